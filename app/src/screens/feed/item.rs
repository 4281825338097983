use baton_model::Millis;
use baton_model::access::OWNER;
use baton_model::chain::Action;
use baton_model::event::{Change, Event};
use baton_model::message::Message;
use baton_model::text::headline;
use leptos::prelude::*;

use crate::components::{Ago, Mark, Markdown, display_name};
use crate::screens::task_page;

pub fn item(Event { at, change, .. }: Event) -> AnyView {
    match change {
        Change::MessageSent { message } => said(message),
        Change::TaskCreated { task } => happened(at, task.id, "New task".into(), task.title, false),
        Change::StepAdded { task, step } => {
            let is_trouble = match &step.action {
                Action::Checked(proof) => !proof.passed(),
                action => matches!(action, Action::Blocked { .. }),
            };
            let what = format!("{} {}", display_name(&step.by), step.action.phrase());
            happened(at, task, what, headline(step.action.note(), 160), is_trouble)
        }
        _ => ().into_any(),
    }
}

fn said(Message { sender, recipient, body, task, sent_at, .. }: Message) -> AnyView {
    let to = match recipient.as_deref() {
        None => "everyone",
        Some(OWNER) => "you",
        Some(member) => member,
    };
    view! {
        <li class="said" class:for-you=recipient.as_deref() == Some(OWNER)>
            <Mark name=sender.clone() />
            <div>
                <p class="byline">
                    <strong>{display_name(&sender).to_owned()}</strong>
                    <span class="muted">{format!("to {to}")}</span>
                    {task.map(task_link)}
                    <Ago at=sent_at />
                </p>
                <Markdown text=body />
            </div>
        </li>
    }
    .into_any()
}

fn happened(at: Millis, task: i64, what: String, detail: String, is_trouble: bool) -> AnyView {
    view! {
        <li class="happened" class:trouble=is_trouble>
            <span class="dot"></span>
            <div>
                <p class="byline">
                    <span>{what}</span>
                    {task_link(task)}
                    <Ago at />
                </p>
                {(!detail.is_empty()).then(|| view! { <p class="muted truncate">{detail}</p> })}
            </div>
        </li>
    }
    .into_any()
}

fn task_link(task: i64) -> impl IntoView {
    view! { <a href=task_page(task)>{format!("#{task}")}</a> }
}
