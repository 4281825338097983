//! What a member at work waits for the person to say.

use baton_model::message::NewMessage;
use baton_model::question::{Decision, Permission, Question};
use baton_model::task::Status;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::decision::callout;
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
    let (submit, address, title) =
        (Submit::default(), route("messages"), format!("{member} asks you"));
    let answer = move || {
        let (to, body) = (member.clone(), words.value.get_untracked());
        let message = NewMessage {
            to,
            body,
            reply_to: Some(question.id),
            task: Some(task),
            ..NewMessage::default()
        };
        submit.post(address.clone(), &message, move |_: IgnoredAny| words.discard());
    };
    let form = view! {
        <Form class="stack" submit on_submit=answer>
            <Markdown text=question.text />
            <Field label="Your answer">
                <TextArea
                    value=words.value
                    rows=2
                    placeholder="It waits for this, and spends nothing meanwhile"
                />
            </Field>
            <button class="button primary" disabled=move || words.value.read().trim().is_empty()>
                "Answer"
            </button>
        </Form>
    };
    callout(Status::InReview, &title, form.into_any())
}
