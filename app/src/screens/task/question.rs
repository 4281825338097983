//! What a member at work waits for the person to say.

use baton_model::message::NewMessage;
use baton_model::question::{Decision, Permission, Question};
use baton_model::task::Status;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::callout::callout;
use crate::components::{Field, Form, Markdown, TextArea, output};
use crate::data::{Draft, Submit};
use crate::screens::route;

#[derive(Clone, PartialEq)]
pub struct Asked {
    pub task: i64,
    pub member: String,
    pub role: String,
    pub question: Question,
}

pub fn question(asked: Asked, words: Draft<String>) -> AnyView {
    match asked.question.rule.clone() {
        Some(rule) => permission(asked, &rule),
        None => request(asked, words),
    }
}

fn permission(Asked { task, member, role, question }: Asked, rule: &str) -> AnyView {
    let (submit, address, id) =
        (Submit::default(), StoredValue::new(route(&format!("tasks/{task}/permit"))), question.id);
    let decide = move |decision| {
        submit.post(address.get_value(), &Permission { question: id, decision }, |_: IgnoredAny| ())
    };
    let always = format!("Always allow {rule} for {role}");
    let form = view! {
        <Form class="stack" submit on_submit=move || decide(Decision::Once)>
            <div class="fold">{output(&question.text)}</div>
            <div class="actions">
                <button class="button primary">"Allow once"</button>
                <button type="button" class="button" on:click=move |_| decide(Decision::Always)>
                    {always}
                </button>
                <button
                    type="button"
                    class="button danger"
                    on:click=move |_| decide(Decision::Deny)
                >
                    "Deny"
                </button>
            </div>
        </Form>
    };
    callout(Status::InReview, &format!("{member} asks for permission"), form.into_any())
}

fn request(Asked { task, member, question, .. }: Asked, words: Draft<String>) -> AnyView {
    let title = format!("{member} asks you");
    let reply = NewMessage {
        to: member,
        reply_to: Some(question.id),
        task: Some(task),
        ..NewMessage::default()
    };
    let placeholder = "It waits for this, and spends nothing meanwhile";
    callout(Status::InReview, &title, reply_form(question.text, reply, placeholder, words))
}

/// Sends `reply`, with `words` as its body.
pub fn reply_form(
    question: String,
    reply: NewMessage,
    placeholder: &'static str,
    words: Draft<String>,
) -> AnyView {
    let (submit, address) = (Submit::default(), route("messages"));
    let send = move || {
        let reply = NewMessage { body: words.value.get_untracked(), ..reply.clone() };
        submit.post(address.clone(), &reply, move |_: IgnoredAny| words.discard());
    };
    view! {
        <Form class="stack" submit on_submit=send>
            <Markdown text=question />
            <Field label="Your answer">
                <TextArea value=words.value rows=2 placeholder />
            </Field>
            <button class="button primary" disabled=move || words.value.read().trim().is_empty()>
                "Answer"
            </button>
        </Form>
    }
    .into_any()
}
