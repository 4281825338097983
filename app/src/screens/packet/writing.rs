//! Edits a document. A draft remembers the revision that it began from.

use baton_model::packet::{Document, Part, Revision, Save};
use baton_model::task::{Status, TaskDetail};
use leptos::prelude::*;

use super::{part_page, part_route};
use crate::components::{Editor, Form, display_name};
use crate::data::{Submit, lasting_draft};
use crate::screens::route;
use crate::screens::task::callout;

pub fn writing(detail: Memo<TaskDetail>, document: Document) -> AnyView {
    let (id, part) = (detail.read_untracked().task.id, Part::Document(document));
    let (submit, address) = (Submit::default(), StoredValue::new(route(&part_route(id, &part))));
    let draft = lasting_draft(address.get_value(), None::<(i64, String)>);
    let stored = Memo::new(move |_| {
        let packet = &detail.read().packet;
        (packet.base(&Part::Document(document)), packet.get(document).to_owned())
    });
    // What was just saved, until the page has read it back.
    let saved = RwSignal::new((0, String::new()));
    let current = Memo::new(move |_| stored.get().max(saved.get()));
    let shown = Memo::new(move |_| draft.value.get().unwrap_or_else(|| current.get()));
    let edit = move |text: String| {
        let edited = (shown.read_untracked().0, text);
        draft.value.set(Some(edited).filter(|it| *it != current.get_untracked()));
    };
    let save = move |base: i64| {
        let text = shown.get_untracked().1;
        submit.post(
            address.get_value(),
            &Save { text: Some(text.clone()), base, base64: None },
            move |revision: Revision| {
                // Whatever was typed meanwhile goes on as a draft of the new revision.
                let typed = shown.get_untracked().1;
                draft.value.set((typed != text).then_some((revision.revision, typed)));
                saved.set((revision.revision, text));
            },
        );
    };

    let is_stale = Memo::new(move |_| shown.read().0 != current.read().0 && !submit.pending.get());
    let overtaken = move || {
        let author = move || {
            let latest = detail
                .read()
                .packet
                .current()
                .find(|it| it.part == Part::Document(document))
                .map(|it| it.author.clone());
            format!(
                "{} saved this while your draft was open. Take what you need of it into yours.",
                display_name(&latest.unwrap_or_default())
            )
        };
        let content = view! {
            <p>{author}</p>
            <div class="output" tabindex="0" role="region" aria-label="The saved text">
                {move || current.get().1}
            </div>
            <button type="button" class="button" on:click=move |_| save(current.read_untracked().0)>
                "Save mine in its place"
            </button>
        };
        callout(Status::Blocked, "There is a newer revision", content.into_any())
    };
    let conflicts = move || {
        let conflicts: Vec<Revision> =
            detail.read().packet.conflicts().filter(|it| it.part == part).cloned().collect();
        let line = |it: Revision| {
            let words = format!("Revision {} by {}", it.revision, display_name(&it.author));
            view! {
                <p>
                    <a href=format!(
                        "{}&revision={}",
                        part_page(id, &it.part),
                        it.revision,
                    )>{words}</a>
                    " began from an older text, so it is kept beside this one. The next save settles it."
                </p>
            }
        };
        (!conflicts.is_empty()).then(|| {
            callout(
                Status::Blocked,
                "Two texts were saved",
                conflicts.into_iter().map(line).collect_view().into_any(),
            )
        })
    };
    let has_conflict =
        move || detail.read().packet.conflicts().any(|it| it.part == Part::Document(document));
    let state = move || {
        let is_running = detail.read().run.as_ref().is_some_and(|run| !run.has_ended());
        match (draft.value.read().is_some(), current.read().0) {
            (true, _) if is_running && document == Document::Contract => "Draft kept in this browser. Saving new terms has the author go over the work again.".to_owned(),
            (true, _) => "Draft kept in this browser.".to_owned(),
            (false, 0) => String::new(),
            (false, revision) => format!("Saved as revision {revision}."),
        }
    };
    view! {
        <Form class="stack wide-gaps" submit on_submit=move || save(shown.read_untracked().0)>
            <Show when=move || is_stale.get() fallback=move || conflicts.clone()>
                {overtaken}
            </Show>
            <Editor document rows=16 value=Signal::derive(move || shown.get().1) set=edit />
            <div class="inline-fields">
                <button
                    class="button primary"
                    disabled=move || draft.value.read().is_none() && !has_conflict()
                >
                    "Save"
                </button>
                <button
                    type="button"
                    class="button"
                    hidden=move || draft.value.read().is_none()
                    on:click=move |_| draft.discard()
                >
                    "Discard the draft"
                </button>
                <span class="hint" role="status" aria-label="Draft">
                    {state}
                </span>
            </div>
        </Form>
    }
    .into_any()
}
