use baton_model::access::BATON;
use baton_model::chain::{Action, Step};
use baton_model::task::TaskDetail;
use icondata_lu::LuDownload;
use leptos::prelude::*;

use crate::components::{Ago, Icon, Mark, Markdown, check_result, display_name};
use crate::screens::{route, task_page};

pub fn chain(detail: Memo<TaskDetail>) -> AnyView {
    let id = detail.read_untracked().task.id;
    // Steps are only ever added, so a position names one for good.
    let step_at = move |at: usize| {
        let chain = &detail.read_untracked().chain;
        let follows_checks =
            at > 0 && matches!(&chain[at - 1].action, Action::Checked(proof) if !proof.passed());
        step(id, chain[at].clone(), follows_checks)
    };
    view! {
        <section class="stack" hidden=move || detail.read().chain.is_empty()>
            <header class="panel-header">
                <h2>"Handoffs"</h2>
                <a class="button quiet" href=route(&format!("tasks/{id}/report")) download>
                    <Icon icon=LuDownload />
                    "Report"
                </a>
            </header>
            <ol class="chain" aria-label="Handoffs">
                <For each=move || 0..detail.read().chain.len() key=|&at| at children=step_at />
            </ol>
        </section>
    }
    .into_any()
}

fn step(task: i64, Step { at, by, person, action }: Step, follows_failed_checks: bool) -> AnyView {
    let note = match &action {
        // It would only repeat the output just above it.
        Action::SentBack { .. } if by == BATON && follows_failed_checks => String::new(),
        other => other.note(),
    };
    let phrase = action.phrase();
    let link = match &action {
        Action::HandedOff(handoff) => {
            Some((format!("{}/fork?from={}", task_page(task), handoff.id), "New run from here"))
        }
        Action::Forked { .. } => Some((format!("{}/compare", task_page(task)), "Compare")),
        _ => None,
    };
    let checks = match action {
        Action::Checked(proof) => proof.checks,
        _ => Vec::new(),
    };
    view! {
        <li>
            <Mark name=by.clone() />
            <div>
                <p class="byline">
                    <span>
                        <strong>{display_name(person.as_ref().unwrap_or(&by)).to_owned()}</strong>
                        {format!(" {phrase}")}
                    </span>
                    <Ago at />
                    {link
                        .map(|(address, words)| {
                            view! {
                                <a class="aside" href=address>
                                    {words}
                                </a>
                            }
                        })}
                </p>
                {(!note.trim().is_empty()).then(|| view! { <Markdown text=note /> })}
                {checks.into_iter().map(check_result).collect_view()}
            </div>
        </li>
    }
    .into_any()
}
