//! Writes to everyone, or to the member that the text starts by mentioning.

use baton_model::message::{NewMessage, is_broadcast};
use baton_model::text::headline;
use icondata_lu::{LuSend, LuX};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::Shared;
use crate::components::{Field, Form, Icon, MemberName, TextArea};
use crate::data::{Submit, draft};
use crate::screens::route;

const EVERYONE: &str = "all";
const SUGGESTED: usize = 6;

/// The recipient and the body. A name that is not known is still meant as one, and the server
/// will say so; sending it to everyone instead could give away something private.
fn addressed<'a>(text: &'a str, names: &'a [String]) -> Option<(&'a str, &'a str)> {
    let rest = text.trim_start().strip_prefix('@')?;
    let is_break = |c: char| c.is_whitespace() || matches!(c, ':' | ',');
    let known = names
        .iter()
        .filter(|name| rest.strip_prefix(name.as_str()).is_some_and(|it| it.starts_with(is_break)));
    let length = known.map(String::len).max().or_else(|| rest.find(is_break)).unwrap_or(rest.len());
    Some((&rest[..length], rest[length..].trim_start_matches(is_break)))
}

#[component]
pub fn Composer() -> impl IntoView {
    let Shared { filter, names, replying_to } = expect_context();
    let (submit, address) = (Submit::default(), route("messages"));
    let text = draft(address.clone(), String::new());
    let area = NodeRef::<leptos::html::Textarea>::new();
    let focus = move || area.get_untracked().map(|area| area.focus());
    Effect::new(move |_| replying_to.read().is_some().then(focus));

    let message = move || {
        let (text, names, parent) = (text.value.get(), names.get(), replying_to.get());
        let fallback = parent.as_ref().map_or(EVERYONE, |parent| &parent.sender);
        let (to, body) = addressed(&text, &names).unwrap_or((fallback, &text));
        let (to, body, reply_to) =
            (to.to_owned(), body.to_owned(), parent.as_ref().map(|parent| parent.id));
        // What is written while looking at one thread or task belongs to it.
        let (thread, task) =
            if parent.is_some() { (None, None) } else { (filter.get().thread, filter.read().task) };
        NewMessage { to, body, reply_to, thread, task, ..Default::default() }
    };
    let send = move || {
        let (message, written) = (untrack(message), text.value.get_untracked());
        if !message.body.trim().is_empty() {
            submit.post(address.clone(), &message, move |_: IgnoredAny| {
                replying_to.set(None);
                if *text.value.read_untracked() == written {
                    text.discard();
                }
            });
        }
    };

    let suggestions = Memo::new(move |_| {
        let typed = text.value.read().trim_start().strip_prefix('@').map(str::to_lowercase);
        let fits = |name: &String| {
            typed.as_ref().is_some_and(|typed| name.to_lowercase().starts_with(typed))
        };
        names
            .get()
            .into_iter()
            .chain([EVERYONE.to_owned()])
            .filter(fits)
            .take(SUGGESTED)
            .collect::<Vec<_>>()
    });
    let choose = move |name: &str| {
        text.value.set(format!("@{name} "));
        focus();
    };
    let complete = move |event: KeyboardEvent| {
        let is_typing =
            area.get_untracked().is_some_and(|area| event.target() == Some(area.into()));
        if let Some(first) =
            suggestions.get_untracked().first().filter(|_| is_typing && event.key() == "Enter")
        {
            event.prevent_default();
            choose(first);
        }
    };
    let suggestion = move |name: String| {
        let chosen = name.clone();
        view! {
            <button type="button" class="button" on:click=move |_| choose(&chosen)>
                <MemberName name />
            </button>
        }
    };
    let quote =
        move || {
            replying_to.get().map(|parent| view! {
                <p class="replying">
                    <span class="truncate">
                        {format!("Replying to {}: {}", parent.sender, headline(&parent.body, 200))}
                    </span>
                    <button
                        type="button"
                        class="button quiet square"
                        aria-label="Do not reply"
                        on:click=move |_| replying_to.set(None)
                    >
                        <Icon icon=LuX />
                    </button>
                </p>
            })
        };
    let recipient = move || match message().to {
        to if is_broadcast(&to) => "To everyone".to_owned(),
        to => format!("To {to}"),
    };
    view! {
        <div on:keydown=complete>
            <Form class="composer content" submit on_submit=send>
                {quote}
                <div class="actions suggestions" role="group" aria-label="Members">
                    <For each=move || suggestions.get() key=Clone::clone children=suggestion />
                </div>
                <Field label="Message">
                    <TextArea
                        area
                        value=text.value
                        rows=2
                        placeholder="Write to everyone, or start with @ to pick a member"
                    />
                </Field>
                <p class="hint truncate">{recipient}</p>
                <button class="button primary">
                    <Icon icon=LuSend />
                    "Send"
                </button>
            </Form>
        </div>
    }
    .into_any()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_leading_mention_names_the_recipient() {
        let names = ["qa".to_owned(), "qa lead".to_owned()];
        for (text, expected) in [
            ("@qa: look", Some(("qa", "look"))),
            (" @qa lead look", Some(("qa lead", "look"))),
            ("@qq look", Some(("qq", "look"))),
            ("ask @qa", None),
        ] {
            assert_eq!(super::addressed(text, &names), expected);
        }
    }
}
