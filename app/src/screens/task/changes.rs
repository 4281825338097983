//! The work's diff: all of it, or what is new since the person last decided.

use baton_model::Result;
use baton_model::access::OWNER;
use baton_model::chain::{Action, Step};
use baton_model::diff::FileDiff;
use baton_model::text::count;
use icondata_lu::{LuArrowUp, LuHistory};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::reading::Reading;
use crate::components::{Button, scroll_to};
use crate::data::{Api, CurrentProject};

/// The last handoff before `current` that the person approved or sent back.
pub fn last_reviewed(chain: &[Step], current: i64) -> Option<i64> {
    let (mut latest, mut reviewed) = (None, None);
    for Step { by, action, .. } in chain {
        match action {
            Action::HandedOff(handoff) if handoff.id == current => break,
            Action::HandedOff(handoff) => latest = Some(handoff.id),
            Action::SentBack { .. } | Action::Approved { .. } if by == OWNER => reviewed = latest,
            _ => {}
        }
    }
    reviewed
}

pub fn changes(
    handoff: i64,
    files: Vec<FileDiff>,
    reviewed: Option<i64>,
    reading: Reading,
) -> AnyView {
    let (recent, project) =
        (RwSignal::new(None::<Result<Vec<FileDiff>>>), StoredValue::new(CurrentProject::name()));
    let toggle = move |since: i64| match recent.with_untracked(Option::is_some) {
        true => recent.set(None),
        false => spawn_local(async move {
            recent.try_set(Some(
                Api::new(project.get_value())
                    .get(&format!("reviews/{handoff}/diff?since={since}"))
                    .await,
            ));
        }),
    };
    let tools = move || {
        let written = Memo::new(move |_| reading.comments.findings().len());
        let finish = move || {
            let label = if written.get() == 0 {
                "Decide".to_owned()
            } else {
                format!("Send {}", count(written.get(), "comment"))
            };
            let act = move || scroll_to(&reading.anchor("decision"));
            reading
                .comments
                .are_wanted
                .get()
                .then(|| view! { <Button class="quiet" icon=LuArrowUp label act /> })
        };
        let is_recent = Signal::derive(move || recent.read().is_some());
        let since = reviewed.map(|since| {
            view! {
                <Button
                    class="quiet"
                    icon=LuHistory
                    label="Since my last review"
                    pressed=is_recent
                    act=move || toggle(since)
                />
            }
        });
        (finish, since).into_any()
    };
    let content = move || match &*recent.read() {
        None => untrack(|| reading.reader.diff(handoff, &files, tools())),
        Some(Ok(files)) => untrack(|| reading.reader.diff(handoff, files, tools())),
        Some(Err(error)) => (tools(), unreadable(error)).into_any(),
    };
    view! {
        <section class="stack changes" id=reading.anchor("changes") aria-label="Changes">
            <h2>"Changes"</h2>
            {content}
        </section>
    }
    .into_any()
}

pub fn unreadable(error: &baton_model::Error) -> AnyView {
    view! {
        <p class="form-error" role="alert">
            {format!("The changes could not be read: {error}")}
        </p>
    }
    .into_any()
}
