//! What members say on the bus.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::member::MAX_MEMBER_NAME;
use crate::{Error, Millis, Result, text};

pub const MAX_THREAD: usize = 256;
/// Messages received or acknowledged in one request.
pub const INBOX_PAGE: usize = 1000;
pub const MAX_WAIT_SECONDS: f64 = 3600.0;

pub fn is_broadcast(to: &str) -> bool {
    ["all", "*", "broadcast"].iter().any(|word| to.eq_ignore_ascii_case(word))
}

/// A positive number of seconds, up to ten years, in milliseconds.
pub fn span(what: &str, seconds: f64) -> Result<Millis> {
    match seconds > 0.0 && seconds <= 3.2e8 {
        true => Ok((seconds * 1000.0).ceil() as Millis),
        false => Err(Error::invalid(format!(
            "{what} must be a positive number of seconds, up to ten years"
        ))),
    }
}

/// How long a request waits for something to arrive.
pub fn patience(seconds: f64) -> Result<std::time::Duration> {
    match (0.0..=MAX_WAIT_SECONDS).contains(&seconds) {
        true => Ok(std::time::Duration::from_secs_f64(seconds)),
        false => Err(Error::invalid(format!("a wait is from 0 to {MAX_WAIT_SECONDS} seconds"))),
    }
}

words! {
    #[derive(Default)]
    Kind, "message type" {
        #[default]
        Message = "message",
        Request = "request",
        Response = "response",
        Query = "query",
        Handoff = "handoff",
        Ack = "ack",
        Error = "error",
    }
}

words! {
    /// The most urgent comes first, here and in an inbox.
    #[derive(Default)]
    Priority, "priority" {
        Urgent = "urgent",
        High = "high",
        #[default]
        Normal = "normal",
        Low = "low",
    }
}

impl Priority {
    /// From 1, the most urgent, to 4.
    pub const fn number(self) -> i64 {
        self as i64 + 1
    }

    pub fn from_number(number: i64) -> Option<Self> {
        Self::ALL.iter().copied().find(|priority| priority.number() == number)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub id: i64,
    pub sender: String,
    /// Absent on a broadcast.
    pub recipient: Option<String>,
    pub body: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub priority: Priority,
    pub thread: Option<String>,
    pub sent_at: Millis,
    /// The run that it belongs to. Teams on other tasks do not receive it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    /// The recipient is asked to confirm it, beyond having received it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub requires_ack: bool,
    /// From then on it is no longer delivered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Millis>,
    /// With no reply by then, the sender gets an error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Millis>,
}

impl Message {
    /// The thread that its replies join. One with no thread starts its own.
    pub fn thread_name(&self) -> String {
        self.thread.clone().unwrap_or_else(|| format!("#{}", self.id))
    }

    pub fn expects_answer(&self) -> bool {
        matches!(self.kind, Kind::Request | Kind::Query) || self.deadline.is_some()
    }

    pub fn is_visible_to(&self, member: &str) -> bool {
        self.sender == member || self.recipient.as_deref().is_none_or(|to| to == member)
    }

    pub fn has_expired(&self, now: Millis) -> bool {
        self.expires_at.is_some_and(|expiry| expiry <= now)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NewMessage {
    /// A member, `owner`, or `all`.
    pub to: String,
    pub body: String,
    /// By default `request` if there is a deadline, `response` if it answers a request, and else
    /// `message`.
    #[serde(rename = "type")]
    pub kind: Option<Kind>,
    pub priority: Option<Priority>,
    pub thread: Option<String>,
    pub task: Option<i64>,
    pub reply_to: Option<i64>,
    pub data: Option<Value>,
    #[serde(default)]
    pub requires_ack: bool,
    pub ttl_seconds: Option<f64>,
    pub deadline_seconds: Option<f64>,
    /// Lets an admin speak as a member that joined by itself.
    pub from: Option<String>,
}

impl NewMessage {
    pub fn validate(&self) -> Result<()> {
        text::check_filled("the recipient", &self.to, MAX_MEMBER_NAME)?;
        text::check("the message", &self.body, text::MAX_BODY)?;
        self.thread
            .iter()
            .try_for_each(|thread| text::check_filled("the thread", thread, MAX_THREAD))?;
        self.data.iter().try_for_each(|data| {
            crate::json::check_depth(data)?;
            text::check("the data", &data.to_string(), text::MAX_BODY)
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sent {
    #[serde(flatten)]
    pub message: Message,
    /// What Baton did about a `CLAIM:`, `VETO` or the like.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
}

words! {
    /// Which of a member's own messages it receives. Each includes the one before.
    #[derive(Default)]
    Own, "choice of own messages" {
        None = "none",
        /// Those that it addressed to itself.
        #[default]
        Direct = "direct",
        /// Its broadcasts too.
        All = "all",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InboxQuery {
    /// Seconds to wait for `count` messages.
    pub wait: f64,
    /// 1 unless given.
    pub count: Option<usize>,
    pub limit: Option<usize>,
    /// Lets an admin receive as a member that joined by itself.
    #[serde(rename = "as")]
    pub member: Option<String>,
    /// Gives no receipt of delivery.
    pub peek: bool,
    /// Includes what was acknowledged.
    pub all: bool,
    pub own: Own,
    /// Only messages sent later than this.
    pub since: Option<Millis>,
    /// Only messages at least this urgent.
    pub priority: Option<Priority>,
    /// The last message of the page before.
    pub after: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Acknowledgement {
    pub ids: Vec<i64>,
    #[serde(rename = "as")]
    pub member: Option<String>,
}

words! {
    /// How far a stored message has got with one recipient.
    Reached, "receipt" {
        Delivered = "delivered",
        Acknowledged = "acknowledged",
        /// Said in so many words, as `requires_ack` asks.
        Confirmed = "confirmed",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub message: i64,
    pub member: String,
    pub reached: Reached,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Statistics {
    pub direct: i64,
    pub broadcasts: i64,
    pub threads: i64,
    pub priorities: Vec<(Priority, i64)>,
    pub confirmations_asked: i64,
    pub confirmations_given: i64,
    pub top_senders: Vec<(String, i64)>,
}
