use baton_model::proof::CheckResult;
use baton_model::task::Status;
use baton_model::text::printable;
use icondata_lu::{LuCircleCheck, LuCircleX, LuTriangleAlert};
use leptos::prelude::*;

use super::{Icon, duration};

/// The colour of the worst among them.
pub fn proof_status(checks: &[CheckResult]) -> Status {
    match checks {
        [] => Status::Open,
        all if all.iter().any(CheckResult::faults_the_work) => Status::Failed,
        all if all.iter().all(|it| it.passed) => Status::Done,
        _ => Status::Blocked,
    }
}

pub fn check_result(check: CheckResult) -> AnyView {
    let (status, word) = (proof_status(std::slice::from_ref(&check)), check.outcome());
    let CheckResult { command, passed, output, millis, base_output, reused, .. } = check;
    let icon = match status {
        Status::Done => LuCircleCheck,
        Status::Failed => LuCircleX,
        _ => LuTriangleAlert,
    };
    let time = if reused {
        "on the same files before".to_owned()
    } else {
        format!("in {}", duration(millis))
    };
    let printed = |output: String| {
        let text =
            if output.is_empty() { "It printed nothing.".to_owned() } else { printable(&output) };
        view! {
            <div class="output" tabindex="0">
                {text}
            </div>
        }
    };
    view! {
        <details class="fold" data-status=status.as_str() open=!passed>
            <summary>
                <Icon icon />
                <code class="truncate">{command}</code>
                <span class="fold-end">
                    {format!("{word}{} {time}", if status == Status::Blocked { "," } else { "" })}
                </span>
            </summary>
            {printed(output)}
            {base_output
                .map(|output| {
                    view! {
                        <p class="outfit muted">"Without this work, it printed:"</p>
                        {printed(output)}
                    }
                })}
        </details>
    }
    .into_any()
}
