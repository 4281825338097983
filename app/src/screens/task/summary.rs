//! Beside the task: its packet, what it has used, and the way to cancel it.

use baton_model::flow::Run;
use baton_model::task::{Document, TaskDetail};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{Form, Markdown, MemberName, duration};
use crate::data::Submit;
use crate::screens::{page, route};

pub fn summary(detail: Memo<TaskDetail>) -> AnyView {
    let document = move |title: &'static str, document: Document| {
        let text = Memo::new(move |_| detail.read().packet.get(document).to_owned());
        view! {
            <section class="stack" aria-label=title hidden=move || text.read().is_empty()>
                <h2>{title}</h2>
                <Markdown text />
            </section>
        }
    };
    let not_started = move || match detail.read().task.assignee.clone() {
        Some(name) => view! {
            <section class="stack">
                <h2>"Assignee"</h2>
                <MemberName name />
            </section>
        }
        .into_any(),
        None => view! { <p class="muted">"Nobody has taken this task."</p> }.into_any(),
    };
    view! {
        <aside class="task-side stack wide-gaps">
            {document("Contract", Document::Contract)} {document("Plan", Document::Plan)}
            {document("Work log", Document::WorkLog)}
            {move || detail.read().run.as_ref().map_or_else(not_started, facts)}
            <a href=page(
                &format!("feed?task={}", detail.read_untracked().task.id),
            )>"Messages about this task"</a>
            <Show when=move || {
                !detail.read().task.status.is_final()
            }>{cancel(detail.read_untracked().task.id)}</Show>
        </aside>
    }
    .into_any()
}

fn facts(Run { team, target, spent, allowance, rounds, .. }: &Run) -> AnyView {
    let (cost, link) =
        spent.usd.map_or(("Unknown".to_owned(), "· limit"), |usd| (format!("${usd:.2}"), "of"));
    let fact = |name: &'static str, used: String, limit: String| {
        view! {
            <dt>{name}</dt>
            <dd>{used} <span class="muted">{limit}</span></dd>
        }
    };
    view! {
        <section class="stack" aria-label="Run">
            <h2>"Run"</h2>
            <dl class="facts">
                {fact("Team", team.name.clone(), String::new())}
                {fact("Target", target.clone(), String::new())}
                {fact("Cost", cost, format!("{link} ${:.2}", allowance.usd))}
                {fact("Tokens", grouped(spent.tokens), format!("of {}", grouped(allowance.tokens)))}
                {fact("Work", duration(spent.work_millis), format!("of {} min", allowance.minutes))}
                {fact("Rounds", rounds.to_string(), format!("of {}", allowance.rounds))}
            </dl>
        </section>
    }
    .into_any()
}

fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn cancel(task: i64) -> AnyView {
    let (submit, address) = (Submit::default(), route(&format!("tasks/{task}/cancel")));
    let cancel = move || {
        if window().confirm_with_message("Cancel this task? It cannot be resumed.") == Ok(true) {
            submit.post(address.clone(), &(), |_: IgnoredAny| ());
        }
    };
    view! {
        <Form submit on_submit=cancel>
            <button class="button danger">"Cancel task"</button>
        </Form>
    }
    .into_any()
}
