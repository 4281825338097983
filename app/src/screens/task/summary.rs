//! Beside the task: its packet, what it has used, and the way to cancel it.

use baton_model::flow::Run;
use baton_model::packet::{Document, Part};
use baton_model::task::TaskDetail;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::details::details;
use crate::components::{Form, Markdown, MemberName, duration};
use crate::data::Submit;
use crate::screens::packet::part_page;
use crate::screens::{confirm_cancel, page, route};

pub fn documents(detail: Memo<TaskDetail>) -> AnyView {
    let document = move |&document: &Document| {
        let text = Memo::new(move |_| detail.read().packet.get(document).to_owned());
        let link = part_page(detail.read_untracked().task.id, &Part::Document(document));
        view! {
            <section
                class="stack"
                aria-label=document.title()
                hidden=move || text.read().is_empty() && document != Document::Contract
            >
                <header class="panel-header">
                    <h2>{document.title()}</h2>
                    <a href=link>
                        {move || if text.read().is_empty() { "Write it" } else { "Edit" }}
                    </a>
                </header>
                <Markdown text />
            </section>
        }
    };
    Document::ALL.iter().map(document).collect_view().into_any()
}

pub fn summary(detail: Memo<TaskDetail>) -> AnyView {
    let id = detail.read_untracked().task.id;
    let assignee = move || {
        let name = detail.read().task.assignee.clone();
        name.map(|name| {
            view! {
                <section class="stack">
                    <h2>"Assignee"</h2>
                    <MemberName name />
                </section>
            }
        })
        .into_any()
    };
    view! {
        {move || detail.read().run.as_ref().map_or_else(assignee, facts)}
        {details(detail)}
        <a href=page(&format!("feed?task={id}"))>"Messages about this task"</a>
        <Show when=move || !detail.read().task.status.is_final()>{cancel(id)}</Show>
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
        if confirm_cancel() {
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
