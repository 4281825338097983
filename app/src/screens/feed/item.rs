use baton_model::Millis;
use baton_model::access::{BATON, OWNER, WATCHDOG};
use baton_model::chain::Action;
use baton_model::event::{Change, Event};
use baton_model::feed::Filter;
use baton_model::message::{Kind, Message, Priority, Reached};
use baton_model::task::Status;
use baton_model::text::headline;
use leptos::prelude::*;

use super::list::Receipts;
use super::{Shared, address};
use crate::components::{Ago, Mark, Markdown, badge, display_name, output};
use crate::data::Browser;
use crate::screens::{page, task_page};

pub fn item(Event { at, change, .. }: Event, receipts: Receipts) -> AnyView {
    match change {
        Change::MessageSent { message } => said(message, receipts),
        Change::TaskCreated { task } => happened(at, task.id, "New task".into(), task.title, false),
        Change::StepAdded { task, step } => {
            let is_trouble = match &step.action {
                Action::Checked(proof) => !proof.passed(),
                action => matches!(action, Action::Blocked { .. }),
            };
            let what = format!("{} {}", display_name(step.who()), step.action.phrase());
            happened(at, task, what, headline(&step.action.note(), 160), is_trouble)
        }
        _ => ().into_any(),
    }
}

fn said(message: Message, receipts: Receipts) -> AnyView {
    let Message {
        id, sender, recipient, body, task, sent_at, kind, priority, data, reply_to, ..
    } = message.clone();
    let to = match recipient.as_deref() {
        None => "everyone",
        Some(OWNER) => "you",
        Some(member) => member,
    };
    let kind_colour = match kind {
        Kind::Error => Status::Failed,
        Kind::Request | Kind::Query => Status::InProgress,
        _ => Status::Open,
    };
    let thread = message.thread.clone().map(|thread| {
        let label =
            reply_to.map_or(format!("in {thread}"), |parent| format!("reply to message {parent}"));
        view! {
            <a
                class="truncate"
                href=address(
                    &page("feed"),
                    &Filter {
                        thread: Some(thread),
                        ..Filter::default()
                    },
                )
            >
                {label}
            </a>
        }
    });
    let can_answer = ![OWNER, BATON, WATCHDOG].contains(&sender.as_str());
    let (replying_to, now) =
        (expect_context::<Shared>().replying_to, expect_context::<Browser>().now);
    let message = StoredValue::new(message);
    view! {
        <li class="said" class:for-you=recipient.as_deref() == Some(OWNER)>
            <Mark name=sender.clone() />
            <div>
                <p class="byline">
                    <strong>{display_name(&sender).to_owned()}</strong>
                    <span class="muted">{format!("to {to}")}</span>
                    {(kind != Kind::Message).then(|| badge(kind_colour, kind.as_str()))}
                    {(priority < Priority::Normal)
                        .then(|| badge(Status::Blocked, priority.as_str()))}
                    {task.map(task_link)}
                    <Ago at=sent_at />
                </p>
                <Markdown text=body />
                {data.map(|data| output(&data.to_string()))}
                <p class="byline footnote">
                    <span>{format!("Message {id}")}</span>
                    <span class="receipt">
                        {move || receipt(&message.read_value(), &receipts.read(), now.get())}
                    </span>
                    {thread}
                    {can_answer
                        .then(|| {
                            view! {
                                <button on:click=move |_| {
                                    replying_to.set(Some(message.get_value()))
                                }>"Reply"</button>
                            }
                        })}
                </p>
            </div>
        </li>
    }
    .into_any()
}

fn receipt(
    message: &Message,
    receipts: &std::collections::BTreeMap<String, Reached>,
    now: Millis,
) -> String {
    let readers = receipts.iter().filter(|(member, reached)| {
        **member != message.sender && **reached >= Reached::Acknowledged
    });
    let readers: Vec<&str> = readers.map(|(member, _)| display_name(member)).collect();
    match (&message.recipient, receipts.values().max()) {
        (None, _) if readers.len() > 3 => {
            return format!("Acknowledged by {} members", readers.len());
        }
        (None, _) if !readers.is_empty() => {
            return format!("Acknowledged by {}", readers.join(", "));
        }
        (Some(_), Some(Reached::Confirmed)) => "Confirmed",
        (Some(_), Some(Reached::Acknowledged)) => "Acknowledged",
        _ if message.has_expired(now) => "Expired",
        (_, Some(Reached::Delivered)) => "Delivered",
        _ => "Stored",
    }
    .to_owned()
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
