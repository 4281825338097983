use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use baton_model::Millis;
use baton_model::feed::Filter;
use baton_model::member;
use baton_model::message::{
    Acknowledgement, INBOX_PAGE, InboxQuery, MAX_WAIT_SECONDS, Message, Own, Priority, Reached,
    Receipt,
};
use clap::Subcommand;
use serde_json::json;

use super::format::show_messages;
use super::statistics::statistics;
use super::{As, values};
use crate::session::Session;

const MOST_PEEKED: u32 = 1000;
const MOST_FOUND: u32 = 200;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Reading {
    /// Print your new messages, the most urgent first, then acknowledge them
    #[command(allow_negative_numbers = true)]
    Recv {
        #[command(flatten)]
        who: As,
        /// Wait this long for a first message
        #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = values::seconds)]
        wait: f64,
        /// At most this many; 0 for all
        #[arg(long, default_value_t = 0)]
        limit: usize,
        /// Only those sent after this Unix time
        #[arg(long, value_name = "TIME", value_parser = values::moment)]
        since: Option<Millis>,
        /// Also those that you have read
        #[arg(long)]
        all: bool,
        /// Also your own
        #[arg(long)]
        include_self: bool,
        /// Do not acknowledge them
        #[arg(long)]
        peek: bool,
        /// Only those at least this urgent
        #[arg(long, value_name = "PRIORITY", value_parser = values::priority)]
        priority_min: Option<Priority>,
    },
    /// Wait until you have new messages, without reading them; exit 2 on a time-out
    #[command(allow_negative_numbers = true)]
    Wait {
        #[command(flatten)]
        who: As,
        #[arg(long, default_value = "1", value_parser = values::positive)]
        count: u32,
        #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = values::seconds)]
        timeout: f64,
        #[arg(long, value_name = "TIME", value_parser = values::moment)]
        since: Option<Millis>,
    },
    /// Confirm a message that was sent with --require-ack
    Ack {
        id: i64,
        #[command(flatten)]
        who: As,
    },
    /// Print the messages that wait for you to confirm them
    PendingAcks(As),
    /// Print how far a message has got with each recipient
    Receipts { id: i64 },
    /// Print the latest messages, without marking any as read
    #[command(allow_negative_numbers = true)]
    Peek {
        #[arg(long, default_value = "20", value_parser = values::positive)]
        limit: u32,
    },
    /// Print a thread; `#12` is message 12 and its replies
    Thread { id: String },
    /// Find messages by their words; takes "a phrase", prefix*, OR and NOT
    #[command(allow_negative_numbers = true)]
    Search {
        #[arg(allow_hyphen_values = true)]
        query: String,
        #[arg(long, default_value = "50", value_parser = values::positive)]
        limit: u32,
        /// Accepted for older scripts; every search is full-text
        #[arg(long, hide = true)]
        fts: bool,
    },
    /// Count the messages, members and tasks
    Stats,
}

#[derive(Debug)]
pub struct TimedOut(String);

impl std::fmt::Display for TimedOut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for TimedOut {}

impl Reading {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        let unread = InboxQuery { peek: true, own: Own::None, ..InboxQuery::default() };
        match self {
            Self::Recv {
                who: As { member },
                wait,
                limit,
                since,
                all,
                include_self,
                peek,
                priority_min,
            } => {
                let own = if include_self { Own::All } else { Own::None };
                let query = InboxQuery {
                    member: member.clone(),
                    wait,
                    since,
                    all,
                    own,
                    priority: priority_min,
                    ..unread
                };
                let messages =
                    receive(session, query, if limit == 0 { usize::MAX } else { limit })?;
                show_messages(output, &messages, "")?;
                // Only now: if printing failed, or we were killed first, they come again.
                messages.chunks(INBOX_PAGE).filter(|_| !peek).try_for_each(|page| {
                    let ids = page.iter().map(|message| message.id).collect();
                    session.tell("inbox/ack", &Acknowledgement { ids, member: member.clone() })
                })
            }
            Self::Wait { who: As { member }, count, timeout, since } => {
                let query = InboxQuery {
                    member,
                    wait: timeout,
                    count: Some(count as usize),
                    since,
                    ..unread
                };
                match receive(session, query, usize::MAX)?.len() {
                    few if few < count as usize => {
                        Err(TimedOut(format!("timeout: only {few} unread (wanted {count})")).into())
                    }
                    enough => output
                        .show(&json!({ "unread": enough }), |_| format!("ok: {enough} unread")),
                }
            }
            Self::Ack { id, who: As { member } } => {
                session.tell("inbox/confirm", &Acknowledgement { ids: vec![id], member })?;
                output.confirm(&format!("acknowledged message #{id}"))
            }
            Self::PendingAcks(As { member }) => {
                let messages: Vec<Message> =
                    session.query("inbox/unconfirmed", &member::As { member })?;
                show_messages(output, &messages, "(no pending acknowledgments)")
            }
            Self::Receipts { id } => receipts(session, id),
            Self::Peek { limit } => {
                let filter =
                    Filter { limit: Some(limit.min(MOST_PEEKED) as usize), ..Filter::default() };
                show_messages(output, &session.query::<Vec<_>>("messages", &filter)?, "")
            }
            Self::Thread { id } => show_messages(
                output,
                &thread(session, &id)?,
                &format!("(no messages in thread '{id}')"),
            ),
            Self::Search { query, limit, .. } => {
                let filter = Filter {
                    q: Some(query.clone()),
                    limit: Some(limit.min(MOST_FOUND) as usize),
                    ..Filter::default()
                };
                let mut found: Vec<Message> = session.query("messages", &filter)?;
                found.reverse();
                show_messages(output, &found, &format!("(no messages matching '{query}')"))
            }
            Self::Stats => statistics(session),
        }
    }
}

/// Hides the server's limits on a wait and on a page.
fn receive(session: &Session, mut query: InboxQuery, limit: usize) -> Result<Vec<Message>> {
    let (started, wait, wanted) = (Instant::now(), query.wait, query.count.unwrap_or(1));
    let mut messages = Vec::new();
    loop {
        let left = (wait - started.elapsed().as_secs_f64()).max(0.0);
        let page_size = INBOX_PAGE.min(limit - messages.len());
        (query.wait, query.limit) =
            (if messages.is_empty() { left.min(MAX_WAIT_SECONDS) } else { 0.0 }, Some(page_size));
        let page: Vec<Message> = session.query("inbox", &query)?;
        if messages.is_empty() && page.len() < wanted && left > MAX_WAIT_SECONDS {
            continue;
        }
        let is_last = page.len() < page_size;
        query.after = page.last().map(|message| message.id);
        messages.extend(page);
        if is_last || messages.len() == limit {
            return Ok(messages);
        }
    }
}

fn thread(session: &Session, name: &str) -> Result<Vec<Message>> {
    let mut filter =
        Filter { thread: Some(name.to_owned()), limit: Some(INBOX_PAGE), ..Filter::default() };
    let mut newest_first = Vec::new();
    loop {
        let page: baton_model::feed::Page = session.query("feed", &filter)?;
        filter.before = page.events.first().map(|oldest| oldest.seq);
        newest_first
            .extend(page.events.iter().rev().filter_map(|event| event.change.message().cloned()));
        if page.events.len() < INBOX_PAGE {
            let now = super::format::now();
            return Ok(newest_first
                .into_iter()
                .rev()
                .filter(|message| !message.has_expired(now))
                .collect());
        }
    }
}

fn receipts(session: &Session, id: i64) -> Result<()> {
    let receipts: Vec<Receipt> = session.get(&format!("messages/{id}/receipts"))?;
    let mut furthest: BTreeMap<&str, Reached> = BTreeMap::new();
    for Receipt { member, reached, .. } in &receipts {
        furthest
            .entry(member)
            .and_modify(|so_far| *so_far = *reached.max(so_far))
            .or_insert(*reached);
    }
    session.output.show(&receipts, |_| {
        let lines = furthest.iter().map(|(member, reached)| format!("{reached} by {member}\n"));
        format!("#{id} stored\n{}", lines.collect::<String>())
    })
}
