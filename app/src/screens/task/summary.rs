//! Beside the task: its packet, what it has used, and the ways to stop it.

use baton_model::call::Call;
use baton_model::flow::Run;
use baton_model::packet::{Document, Part};
use baton_model::task::TaskDetail;
use baton_model::text::grouped;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::details::details;
use crate::components::{Form, Markdown, MemberName, duration, pull_request_link};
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
    let can_pause =
        Signal::derive(move || detail.read().run.as_ref().is_some_and(Run::is_under_way));
    let can_take_over = Signal::derive(move || {
        detail
            .read()
            .run
            .as_ref()
            .is_some_and(|run| !run.is_taken_over && run.seat_to_take_over().is_some())
    });
    let team_task = move || detail.read().run.as_ref().map_or(id, |run| run.team_task);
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
        {move || detail.read().task.call.as_ref().map(caller)}
        {details(detail)}
        <a href=move || page(&format!("feed?task={}", team_task()))>"Messages about this task"</a>
        <Show when=move || {
            !detail.read().task.status.is_final()
        }>{stopping(id, can_pause, can_take_over)}</Show>
    }
    .into_any()
}

fn facts(run: &Run) -> AnyView {
    let Run { team, target, spent, allowance, rounds, .. } = run;
    let (cost, link) = spent.usd.map_or(("Unknown".to_owned(), "· limit"), |usd| {
        (format!("{}${usd:.2}", if spent.unpriced { "At least " } else { "" }), "of")
    });
    // A subtask's limits are those of the whole run.
    let fact = |name: &'static str, used: String, limit: String| {
        view! {
            <dt>{name}</dt>
            <dd>{used} <span class="muted">{run.parent.is_none().then_some(limit)}</span></dd>
        }
    };
    view! {
        <section class="stack" aria-label="Run">
            <h2>"Run"</h2>
            <dl class="facts">
                {fact("Team", team.name.clone(), team.pattern.to_string())}
                {run.delivery.lands().then(|| fact("Target", target.clone(), String::new()))}
                {run
                    .pull_request
                    .as_ref()
                    .map(|it| {
                        view! {
                            <dt>"GitHub"</dt>
                            <dd>
                                {pull_request_link(&it.url, format!("Pull request {}", it.number))}
                            </dd>
                        }
                    })} {fact("Cost", cost, format!("{link} ${:.2}", allowance.usd))}
                {fact("Tokens", grouped(spent.tokens), format!("of {}", grouped(allowance.tokens)))}
                {(spent.cached_tokens > 0)
                    .then(|| fact("Cache reads", grouped(spent.cached_tokens), String::new()))}
                {fact("Work", duration(spent.work_millis), format!("of {} min", allowance.minutes))}
                {fact(
                    "Messages",
                    grouped(spent.messages),
                    format!("of {}", grouped(allowance.messages)),
                )} {fact("Rounds", rounds.to_string(), format!("of {}", allowance.rounds))}
            </dl>
        </section>
    }
    .into_any()
}

fn caller(Call { agent, state, .. }: &Call) -> AnyView {
    view! {
        <section class="stack" aria-label="Caller">
            <h2>"Came by A2A"</h2>
            <p class="muted">
                {format!("A caller gave it to {agent}, and sees it as {}.", state.word())}
            </p>
        </section>
    }
    .into_any()
}

fn stopping(task: i64, can_pause: Signal<bool>, can_take_over: Signal<bool>) -> AnyView {
    let submit = Submit::default();
    let [cancellation, pause, takeover] =
        ["cancel", "pause", "take-over"].map(|verb| route(&format!("tasks/{task}/{verb}")));
    let cancel = move || {
        if confirm_cancel() {
            submit.post(cancellation.clone(), &(), |_: IgnoredAny| ());
        }
    };
    let pause = move |_| submit.post(pause.clone(), &(), |_: IgnoredAny| ());
    let take_over = move |_| submit.post(takeover.clone(), &(), |_: IgnoredAny| ());
    view! {
        <Form submit on_submit=cancel>
            <div class="actions">
                <button type="button" class="button" hidden=move || !can_pause.get() on:click=pause>
                    "Pause"
                </button>
                <button
                    type="button"
                    class="button"
                    hidden=move || !can_take_over.get()
                    on:click=take_over
                >
                    "Take over"
                </button>
                <button class="button danger">"Cancel task"</button>
            </div>
        </Form>
    }
    .into_any()
}
