//! Baton's own side of A2A: the tasks that callers make, who may call, and whom Baton calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Millis;
use crate::a2a::{self, Artifact, Part, State, Version};

/// On the bus: whoever asked for the run.
pub const CALLER: &str = "caller";
pub const SHARE_PREFIX: &str = "baton_share_";

/// On a task that came by A2A.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// The team or member that was called.
    pub agent: String,
    pub context: String,
    /// As the caller was last told. A final one stays, even if the task is reopened.
    pub state: State,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_artifacts: bool,
    /// The request on the bus that the caller has yet to answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<i64>,
}

/// What a member that was called tells its caller. It also renews its lease.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reply {
    /// Replaces one with the same id, unless it is appended.
    pub artifact: Option<Artifact>,
    pub append: bool,
    pub last_chunk: bool,
    /// `working`, `input-required`, `completed`, `failed` or `rejected`.
    pub state: Option<State>,
    /// The message that goes with that state.
    pub text: Option<String>,
    pub parts: Vec<Part>,
    /// With `completed` and no artifacts: a caller that waits gets just the message.
    pub direct: bool,
    #[serde(rename = "as")]
    pub member: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub id: String,
    /// The team or member.
    pub name: String,
    /// The only one that it speaks.
    pub version: Option<Version>,
    pub no_push: bool,
    pub created_at: Millis,
    /// Given only when it is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewShare {
    pub name: String,
    pub version: Option<Version>,
    /// Its callers cannot have Baton send push notifications.
    #[serde(default)]
    pub no_push: bool,
}

/// How to reach another A2A agent.
// No `Debug`: it holds a token.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Address {
    pub url: String,
    pub token: Option<String>,
    /// PEM certificates, which are then the only ones trusted.
    pub ca: Option<String>,
    #[serde(skip)]
    pub trusts_anyone: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct NewRemote {
    /// By default, the one on its card.
    pub name: Option<String>,
    #[serde(flatten)]
    pub address: Address,
}

/// A saved peer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Remote {
    pub name: String,
    /// Its address without the path, which may be a secret.
    pub origin: String,
    pub description: String,
    pub skills: Vec<String>,
}

/// Something to send to a peer. With no text, only its card is fetched.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Probe {
    pub text: String,
    /// The peer's task that the text continues, or that is looked at.
    pub task: Option<String>,
    pub cancel: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Probed {
    pub card: Option<Value>,
    pub version: Option<Version>,
    pub task: Option<a2a::Task>,
    pub problem: Option<String>,
    pub millis: u64,
    /// Each request and reply, as it went.
    pub exchange: Vec<Traffic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Traffic {
    pub is_sent: bool,
    pub text: String,
}
