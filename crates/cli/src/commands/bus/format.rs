//! Messages and times as the `a2a` tools print them.

use anyhow::Result;
use baton_model::Millis;
use baton_model::message::{Kind, Message, Priority};
use baton_model::text::indented;
use serde::Serialize;
use serde_json::Value;

use crate::output::Output;

pub fn epoch_seconds(time: Millis) -> f64 {
    time as f64 / 1000.0
}

pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

pub fn recipient(message: &Message) -> &str {
    message.recipient.as_deref().unwrap_or("ALL")
}

#[derive(Serialize)]
struct Row<'a> {
    id: i64,
    sender: &'a str,
    recipient: Option<&'a str>,
    body: &'a str,
    thread_id: Option<&'a str>,
    priority: i64,
    requires_ack: bool,
    created_at: f64,
    r#type: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_to: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a Value>,
}

/// `if_none` is the text for an empty list.
pub fn show_messages(output: &Output, messages: &[Message], if_none: &str) -> Result<()> {
    let rows = messages.iter().map(|message| Row {
        id: message.id,
        sender: &message.sender,
        recipient: message.recipient.as_deref(),
        body: &message.body,
        thread_id: message.thread.as_deref(),
        priority: message.priority.number(),
        requires_ack: message.requires_ack,
        created_at: epoch_seconds(message.sent_at),
        r#type: message.kind,
        reply_to: message.reply_to,
        deadline: message.deadline.map(epoch_seconds),
        data: message.data.as_ref(),
    });
    output.show(&rows.collect::<Vec<_>>(), |_| match messages {
        [] => if_none.to_owned(),
        _ => messages.iter().map(describe).collect(),
    })
}

fn describe(message: &Message) -> String {
    let sent = jiff::Timestamp::from_millisecond(message.sent_at).unwrap_or_default();
    let time = sent.to_zoned_datetime(jiff::tz::TimeZone::system());
    let priority = match message.priority {
        Priority::Urgent => "URGT",
        Priority::High => "HIGH",
        Priority::Normal => "NORM",
        Priority::Low => "LOW",
    };
    let tags = [
        message.thread.as_ref().map(|thread| format!("thread:{thread}")),
        Some(priority.to_owned()),
        message.requires_ack.then(|| "ACK".to_owned()),
        (message.kind != Kind::Message).then(|| message.kind.to_string()),
        message.reply_to.map(|id| format!("re:#{id}")),
        message.expects_answer().then(|| format!("answer with --reply-to {}", message.id)),
    ];
    let tags: String = tags.into_iter().flatten().map(|tag| format!(" [{tag}]")).collect();
    let data = message.data.as_ref().map(|data| format!("\ndata: {data}")).unwrap_or_default();
    let body = indented(&format!("{}{data}\n", message.body.trim_end_matches('\n')));
    format!(
        "[{}] #{} {} -> {}{tags}\n{body}",
        time.strftime("%H:%M:%S"),
        message.id,
        message.sender,
        recipient(message)
    )
}
