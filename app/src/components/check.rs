use baton_model::proof::CheckResult;
use baton_model::task::Status;
use icondata_lu::{LuCircleCheck, LuCircleDashed, LuCircleX, LuTriangleAlert};
use leptos::prelude::*;

use super::{Icon, duration, output};

/// The colour of the worst among them.
pub fn proof_status(checks: &[CheckResult]) -> Status {
    match checks {
        [] => Status::Open,
        all if all.iter().any(CheckResult::faults_the_work) => Status::Failed,
        all if all.iter().all(|it| it.passed) => Status::Done,
        _ => Status::Blocked,
    }
}

pub fn proof_icon(status: Status) -> icondata_core::Icon {
    match status {
        Status::Done => LuCircleCheck,
        Status::Failed => LuCircleX,
        Status::Blocked => LuTriangleAlert,
        _ => LuCircleDashed,
    }
}

pub fn check_result(check: CheckResult) -> AnyView {
    let (status, word) = (proof_status(std::slice::from_ref(&check)), check.outcome());
    let CheckResult { command, passed, output: own, millis, base_output, reused, .. } = check;
    let time = if reused {
        "on the same files before".to_owned()
    } else {
        format!("in {}", duration(millis))
    };
    let printed = |text: &str| output(if text.is_empty() { "It printed nothing." } else { text });
    view! {
        <details class="fold" data-status=status.as_str() open=!passed>
            <summary>
                <Icon icon=proof_icon(status) />
                <code class="truncate">{command}</code>
                <span class="fold-end">
                    {format!("{word}{} {time}", if status == Status::Blocked { "," } else { "" })}
                </span>
            </summary>
            {printed(&own)}
            {base_output
                .map(|text| {
                    view! {
                        <p class="outfit muted">"Without this work, it printed:"</p>
                        {printed(&text)}
                    }
                })}
        </details>
    }
    .into_any()
}
