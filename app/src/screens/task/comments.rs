use baton_model::task::{Comment, Note, TaskDetail};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{Ago, Field, Form, Mark, Markdown, TextArea, display_name};
use crate::data::{Submit, draft};
use crate::screens::route;

pub fn comments(detail: Memo<TaskDetail>) -> AnyView {
    // Comments are only ever added, so a position names one for good.
    let comment = move |position: usize| {
        let Comment { author, text, at } = detail.read_untracked().comments[position].clone();
        view! {
            <li>
                <Mark name=author.clone() />
                <div>
                    <p class="byline">
                        <strong>{display_name(&author).to_owned()}</strong>
                        <Ago at />
                    </p>
                    <Markdown text />
                </div>
            </li>
        }
    };
    view! {
        <section class="stack" aria-label="Comments">
            <h2 hidden=move || detail.read().comments.is_empty()>"Comments"</h2>
            <ol class="chain" hidden=move || detail.read().comments.is_empty()>
                <For each=move || 0..detail.read().comments.len() key=|&at| at children=comment />
            </ol>
            {note_form(
                format!("tasks/{}/comments", detail.read_untracked().task.id),
                "Comment",
                "The latest comments go into each brief",
                "Add the comment",
            )}
        </section>
    }
    .into_any()
}

/// Posts some words to a route that takes a [`Note`].
pub fn note_form(
    address: String,
    label: &'static str,
    placeholder: &'static str,
    action: &'static str,
) -> AnyView {
    let (submit, address) = (Submit::default(), route(&address));
    let words = draft(address.clone(), String::new());
    let send = move || {
        submit.post(
            address.clone(),
            &Note { text: words.value.get_untracked() },
            move |_: IgnoredAny| words.discard(),
        )
    };
    view! {
        <Form class="stack" submit on_submit=send>
            <Field label>
                <TextArea value=words.value rows=2 placeholder />
            </Field>
            <button class="button" disabled=move || words.value.read().trim().is_empty()>
                {action}
            </button>
        </Form>
    }
    .into_any()
}
