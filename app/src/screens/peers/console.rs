//! One peer: its card, and a place to try it.

use baton_model::a2a::{State, Task};
use baton_model::call::{Probe, Probed, Remote, Traffic};
use baton_model::paths;
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::peer_route;
use crate::components::{Field, Form, Labels, Markdown, TextArea, fold, output};
use crate::data::{Submit, draft};
use crate::screens::{confirm, navigator, page};

pub fn console(Remote { name, description, skills, .. }: Remote) -> AnyView {
    let (submit, go, probed) = (Submit::default(), navigator(), RwSignal::new(Probed::default()));
    let (address, words) = (
        StoredValue::new(peer_route(&name, "probe")),
        draft(peer_route(&name, "probe"), String::new()),
    );
    let open_task = move || probed.get().task.filter(|it| !it.status.state.is_final());
    let probe = move |text: String, cancel| {
        let (task, is_sent) = (untrack(open_task).map(|it| it.id), !text.is_empty());
        submit.post(address.get_value(), &Probe { text, task, cancel }, move |outcome: Probed| {
            if is_sent && outcome.problem.is_none() {
                words.discard();
            }
            probed.set(outcome);
        });
    };
    Effect::new(move || probe(String::new(), false));
    let (removal, question, list) =
        (peer_route(&name, "remove"), format!("Remove {name}?"), StoredValue::new(page("peers")));
    let remove = move |_| {
        if confirm(&question) {
            submit.post(removal.clone(), &(), move |_: IgnoredAny| go(list.get_value()));
        }
    };
    let is_asked = move || open_task().is_some_and(|it| it.status.state == State::InputRequired);
    let designer = page(&format!("teams/edit?peer={}", paths::encode(&name)));
    view! {
        <Form
            class="panel stack"
            submit
            on_submit=move || probe(words.value.get_untracked(), false)
        >
            <header class="panel-header">
                <h2>
                    {name}
                    <span class="muted">
                        {move || probed.read().version.map(|it| format!(" A2A {it}"))}
                    </span>
                </h2>
                <div class="actions">
                    <a class="button" href=designer>
                        "Put it in a team"
                    </a>
                    <a class="button quiet" href=page("peers")>
                        "Add another"
                    </a>
                    <button type="button" class="button quiet" on:click=remove>
                        "Remove"
                    </button>
                </div>
            </header>
            <p>{description}</p>
            <div class="tags">
                <Labels labels=skills />
            </div>
            {move || probed.get().card.map(|card| fold("Agent card", format!("{card:#}")))}
            <Field label="Message">
                <TextArea
                    value=words.value
                    rows=2
                    placeholder="Try it. It does the work for real."
                />
            </Field>
            <div class="actions">
                <button
                    class="button primary"
                    disabled=move || words.value.read().trim().is_empty()
                >
                    {move || if is_asked() { "Answer" } else { "Send" }}
                </button>
                <Show when=move || open_task().is_some()>
                    <button
                        type="button"
                        class="button"
                        on:click=move |_| probe(String::new(), false)
                    >
                        "Look again"
                    </button>
                    <button
                        type="button"
                        class="button danger"
                        on:click=move |_| probe(String::new(), true)
                    >
                        "Cancel its task"
                    </button>
                </Show>
            </div>
            {move || {
                probed
                    .get()
                    .problem
                    .map(|why| {
                        view! {
                            <p class="form-error sentence" role="alert">
                                {why}
                            </p>
                        }
                    })
            }}
            {move || probed.get().task.map(answer)}
            {move || exchange(probed.get().exchange)}
        </Form>
    }
    .into_any()
}

fn answer(task: Task) -> AnyView {
    view! {
        <section class="stack" aria-label="Its answer">
            <h2>"Its answer " <span class="muted">{task.status.state.word()}</span></h2>
            <Markdown text=task.answer() />
        </section>
    }
    .into_any()
}

/// From the first call on, since the card is shown above.
fn exchange(traffic: Vec<Traffic>) -> Option<AnyView> {
    let first = traffic.iter().position(|it| it.is_sent && it.text.starts_with('{'))?;
    let entry = |Traffic { is_sent, text }: &Traffic| {
        let text =
            serde_json::from_str::<Value>(text).map_or(text.clone(), |json| format!("{json:#}"));
        view! {
            <div class="entry">
                <span>{if *is_sent { "Sent" } else { "Got" }}</span>
                {output(&text)}
            </div>
        }
    };
    let entries = traffic[first..].iter().map(entry).collect_view();
    Some(
        view! {
            <details class="fold" open>
                <summary>"The raw exchange"</summary>
                {entries}
            </details>
        }
        .into_any(),
    )
}
