use std::path::Path;

use anyhow::Result;
use baton_model::message::{Kind, NewMessage, Priority, Sent};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{format, values};
use crate::commands::read_text;
use crate::output::remark;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Sending {
    /// Write to a member, to `owner` or to `all`
    Send(Send),
}

impl Sending {
    pub fn run(self, session: &Session) -> Result<()> {
        let Self::Send(command) = self;
        command.run(session)
    }
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Send {
    to: String,
    /// The text, or - to read it from stdin
    #[arg(allow_hyphen_values = true)]
    body: String,
    /// Speak as this member [default: yourself]
    #[arg(long, value_name = "ID", value_parser = values::name)]
    from: Option<String>,
    #[arg(long)]
    thread: Option<String>,
    /// Answer this message, in its thread
    #[arg(long, value_name = "ID")]
    reply_to: Option<i64>,
    /// request, response, query, handoff, ack or error
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<Kind>,
    /// 1 (urgent) to 4 (low) [default: 3]
    #[arg(long, value_parser = values::priority)]
    priority: Option<Priority>,
    /// Structured data to go with it
    #[arg(long, value_name = "JSON", value_parser = |text: &str| text.parse::<Value>())]
    data: Option<Value>,
    /// Stop delivering it after this long
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    ttl: Option<f64>,
    /// Get an error message if nobody has replied after this long
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    deadline: Option<f64>,
    /// Ask the recipient to confirm it with `ack`
    #[arg(long)]
    require_ack: bool,
    /// Sending again with the same key stores nothing new
    #[arg(long)]
    key: Option<String>,
    /// Reach only the team that works on this task
    #[arg(long, value_name = "ID")]
    task: Option<i64>,
}

impl Send {
    fn run(self, session: &Session) -> Result<()> {
        let body = if self.body == "-" { read_text(Path::new("-"))? } else { self.body };
        if body.trim().is_empty() {
            remark("a2a: warning: sending empty message body");
        }
        let request = NewMessage {
            to: self.to,
            body,
            kind: self.kind,
            priority: self.priority,
            thread: self.thread,
            task: self.task,
            reply_to: self.reply_to,
            data: self.data,
            requires_ack: self.require_ack,
            ttl_seconds: self.ttl,
            deadline_seconds: self.deadline,
            from: self.from,
        };
        let Sent { message, outcome } = session.client()?.post_once(
            &session.path("messages")?,
            &request,
            self.key.as_deref(),
        )?;
        let (id, sender, recipient) = (message.id, &message.sender, format::recipient(&message));
        let priority = message.priority.as_str().to_uppercase();
        let mut receipt =
            json!({ "id": id, "sender": sender, "recipient": recipient, "priority": priority });
        if let Some(outcome) = &outcome {
            receipt["outcome"] = json!(outcome);
        }
        session.output.show(&receipt, |_| {
            format!("#{id} {sender} -> {recipient} ({priority})\n{}", outcome.unwrap_or_default())
        })
    }
}
