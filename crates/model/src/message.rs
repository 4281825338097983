//! The bus: who is on it, and what they say.

use serde::{Deserialize, Serialize};

use crate::access::{BATON, OWNER};
use crate::{Error, Millis, Result, text};

pub const MAX_THREAD: usize = 256;

pub fn is_broadcast(to: &str) -> bool {
    ["all", "*", "broadcast"].iter().any(|word| to.eq_ignore_ascii_case(word))
}

pub fn check_member_name(name: &str) -> Result<()> {
    if is_broadcast(name) || [OWNER, BATON].iter().any(|taken| name.eq_ignore_ascii_case(taken)) {
        return Err(Error::invalid(format!("'{name}' is reserved; give the member another name")));
    }
    text::check_name("a member's name", name)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub id: String,
    pub role: Option<String>,
    /// Baton starts it as part of a team, and nobody else may speak for it.
    pub managed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub id: i64,
    pub sender: String,
    /// Absent on a broadcast.
    pub recipient: Option<String>,
    pub body: String,
    pub thread: Option<String>,
    /// The run that it belongs to. Teams on other tasks do not receive it.
    pub task: Option<i64>,
    pub sent_at: Millis,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NewMessage {
    pub to: String,
    pub body: String,
    pub thread: Option<String>,
    pub task: Option<i64>,
    /// Lets an admin speak as a member that joined by itself.
    pub from: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct InboxQuery {
    /// Seconds to wait for a first message.
    pub wait: f64,
    #[serde(rename = "as")]
    pub member: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Acknowledgement {
    pub ids: Vec<i64>,
    #[serde(rename = "as")]
    pub member: Option<String>,
}
