//! Each attempt, and on request its transcript.

use baton_model::attempt::{Attempt, AttemptStatus, Entry, EntryKind, TranscriptPage};
use baton_model::task::{Status, TaskDetail};
use baton_model::text::printable;
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::components::{Ago, MemberName, badge, duration, output};
use crate::data::{Api, CurrentProject};

/// Transcripts stay out of the project's log, so an open one is asked for while its member works.
const READ_EVERY_MILLIS: u32 = 1000;

pub fn attempts(detail: Memo<TaskDetail>) -> AnyView {
    let attempt_at =
        move |at: usize| attempt(Memo::new(move |_| detail.read().attempts[at].clone()), false);
    view! {
        <section
            class="stack"
            aria-label="Attempts"
            hidden=move || detail.read().attempts.is_empty()
        >
            <h2>"Attempts"</h2>
            <For each=move || 0..detail.read().attempts.len() key=|&at| at children=attempt_at />
        </section>
    }
    .into_any()
}

pub fn attempt(attempt: Memo<Attempt>, starts_open: bool) -> AnyView {
    let Attempt { member, started_at, runtime, protection, runner, .. } = attempt.get_untracked();
    let outcome = move || {
        let Attempt { status, ended_at, .. } = *attempt.read();
        let (colour, word) = match status {
            AttemptStatus::Running => (Status::InProgress, "Working"),
            AttemptStatus::Finished => (Status::Open, "Finished"),
            AttemptStatus::Failed => (Status::Failed, "Failed"),
            AttemptStatus::Stopped => (Status::Canceled, "Stopped"),
            AttemptStatus::Interrupted => (Status::Canceled, "Interrupted"),
        };
        let took =
            ended_at.map(|end| format!(" after {}", duration((end - started_at).max(0) as u64)));
        badge(colour, format!("{word}{}", took.unwrap_or_default()))
    };

    let transcript = Transcript::default();
    let project = CurrentProject::name();
    let details = NodeRef::<leptos::html::Details>::new();
    let look = move || {
        let is_open = details.get().is_some_and(|it| it.open());
        transcript.wanted.set(is_open);
        if is_open && !transcript.reading.get_untracked() {
            transcript.reading.set(true);
            spawn_local(transcript.read(Api::new(project.clone()), attempt));
        }
    };
    Effect::new(look.clone());
    view! {
        <details
            class="fold transcript"
            node_ref=details
            open=starts_open
            on:toggle=move |_| look()
        >
            <summary>
                <MemberName name=member />
                <span class="muted truncate">
                    {format!(
                        "{}{}{}",
                        runtime.title(),
                        runner.map(|it| format!(" · on {it}")).unwrap_or_default(),
                        if protection.confined { "" } else { " · not confined" },
                    )}
                </span>
                <span class="fold-end">{outcome} <Ago at=started_at /></span>
            </summary>
            <div tabindex="0">
                <div>
                    {move || transcript.wanted.get().then(|| outfit(&attempt.read()))}
                    <For
                        each=move || 0..transcript.entries.read().len()
                        key=|&at| at
                        children=move |at| entry(&transcript.entries.read_untracked()[at])
                    />
                    {move || {
                        transcript
                            .problem
                            .get()
                            .or_else(|| attempt.get().error)
                            .map(|text| entry(
                                &Entry {
                                    kind: EntryKind::Error,
                                    text,
                                },
                            ))
                    }}
                </div>
            </div>
        </details>
    }
    .into_any()
}

#[derive(Clone, Copy, Default)]
struct Transcript {
    entries: RwSignal<Vec<Entry>>,
    cursor: RwSignal<i64>,
    problem: RwSignal<Option<String>>,
    wanted: RwSignal<bool>,
    reading: RwSignal<bool>,
}

impl Transcript {
    async fn read(self, mut api: Api, attempt: Memo<Attempt>) {
        while self.wanted.try_get_untracked() == Some(true) {
            let Attempt { id, status, .. } = attempt.get_untracked();
            let address = format!("attempts/{id}/transcript?after={}", self.cursor.get_untracked());
            let page = api.get::<TranscriptPage>(&address).await;
            self.problem.try_set(page.as_ref().err().map(ToString::to_string));
            let Ok(TranscriptPage { entries, cursor, more }) = page else { break };
            self.entries.try_update(|all| all.extend(entries));
            self.cursor.try_set(cursor);
            match (more, status) {
                (true, _) => {}
                (false, AttemptStatus::Running) => TimeoutFuture::new(READ_EVERY_MILLIS).await,
                (false, _) => break,
            }
        }
        self.reading.try_set(false);
    }
}

/// What the attempt worked with, and within.
fn outfit(Attempt { runtime, protection, loaded, .. }: &Attempt) -> AnyView {
    let abilities = runtime
        .abilities()
        .into_iter()
        .flat_map(|can| [("Role's tools", can.tools), ("Usage", can.usage)]);
    let abilities = abilities.map(|(name, words)| (name.to_owned(), words.to_owned()));
    let loaded = loaded.iter().map(|(kind, names)| (kind.clone(), names.join(", ")));
    let facts = [("Protection".to_owned(), protection.to_string())]
        .into_iter()
        .chain(abilities)
        .chain(loaded);
    let fact = |(name, words): (String, String)| {
        view! {
            <dt>{name}</dt>
            <dd>{printable(&words)}</dd>
        }
    };
    view! { <dl class="facts outfit">{facts.map(fact).collect_view()}</dl> }.into_any()
}

fn entry(Entry { kind, text }: &Entry) -> AnyView {
    let label = match kind {
        EntryKind::Prompt => "Told",
        EntryKind::Text => "Said",
        EntryKind::ToolCall => "Ran",
        EntryKind::ToolResult => "Got",
        EntryKind::Edit => "Edited",
        EntryKind::Output => "Printed",
        EntryKind::Error => "Error",
        EntryKind::Other => "Event",
    };
    view! {
        <div class="entry" data-kind=kind.as_str()>
            <span>{label}</span>
            {output(text)}
        </div>
    }
    .into_any()
}
