use std::path::Path;

use anyhow::Result;
use baton_model::message::{Acknowledgement, Member, Message, NewMessage};
use baton_model::paths;
use clap::Subcommand;

use super::read_text;
use crate::output::{indent, or_dash};
use crate::session::Session;

#[derive(Subcommand)]
pub enum Bus {
    /// Write to a member, to `owner` or to `all`
    Send {
        to: String,
        /// The text, or - to read it from stdin
        #[arg(allow_hyphen_values = true)]
        body: String,
        /// Speak as this member [default: yourself]
        #[arg(long, value_name = "ID")]
        from: Option<String>,
        #[arg(long)]
        thread: Option<String>,
        /// Reach only the team that works on this task
        #[arg(long, value_name = "ID")]
        task: Option<i64>,
    },
    /// Print your new messages, then acknowledge them
    Recv {
        /// Receive as this member [default: yourself]
        #[arg(long = "as", value_name = "ID")]
        member: Option<String>,
        /// Wait this long for a first message
        #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
        wait: f64,
    },
    /// List the members
    List,
}

impl Bus {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::Send { to, body, from, thread, task } => {
                let body = if body == "-" { read_text(Path::new("-"))? } else { body };
                let sent: Message =
                    session.post("messages", &NewMessage { to, body, thread, task, from })?;
                output.show(&sent, route)
            }
            Self::Recv { member, wait } => {
                let name = member.as_deref().map(paths::encode);
                let name = name.map(|name| format!("&as={name}")).unwrap_or_default();
                let messages: Vec<Message> = session.get(&format!("inbox?wait={wait}{name}"))?;
                output.show(&messages, |messages| messages.iter().map(describe).collect())?;
                // Only now: if printing failed, or we were killed first, they come again.
                let ids: Vec<i64> = messages.iter().map(|message| message.id).collect();
                if ids.is_empty() {
                    Ok(())
                } else {
                    session.tell("inbox/ack", &Acknowledgement { ids, member })
                }
            }
            Self::List => {
                let members: Vec<Member> = session.get("members")?;
                output.table(&members, ["ID", "ROLE"], |it| {
                    [it.id.clone(), or_dash(it.role.as_ref())]
                })
            }
        }
    }
}

fn route(message: &Message) -> String {
    format!(
        "#{} {} -> {}",
        message.id,
        message.sender,
        message.recipient.as_deref().unwrap_or("ALL")
    )
}

fn describe(message: &Message) -> String {
    let sent = jiff::Timestamp::from_millisecond(message.sent_at).unwrap_or_default();
    let time = sent.to_zoned_datetime(jiff::tz::TimeZone::system());
    let thread = message.thread.as_ref().map(|it| format!(" [thread:{it}]")).unwrap_or_default();
    format!("[{}] {}{thread}\n{}", time.strftime("%H:%M:%S"), route(message), indent(&message.body))
}
