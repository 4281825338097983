//! Who holds what, and who waits on whom.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;

pub const DEFAULT_LEASE: Millis = 5 * 60 * 1000;
pub const VETO_WINDOW: Millis = 60 * 1000;
/// Members who ask each other have this long to answer before it counts as a deadlock.
pub const RING_PATIENCE: Millis = 60 * 1000;
pub const MAX_RESOURCE: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub resource: String,
    pub holder: String,
    /// Where the holder is a team's member: the attempt that it ends with.
    pub attempt: Option<i64>,
    /// Where the resource is a task on the board.
    pub task: Option<i64>,
    /// Higher for each new holder, so that other systems can turn away an old one.
    pub fence: i64,
    pub lease: Millis,
    pub expires_at: Millis,
    /// The last member to ask for it in vain. It goes to them if the holder yields.
    pub contender: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ClaimRequest {
    /// Any name that members agree on, or `task 7`.
    pub resource: String,
    /// 300 unless given.
    pub seconds: Option<f64>,
    #[serde(rename = "as")]
    pub member: Option<String>,
}

/// One spelling for each resource, and the task that it could be.
pub fn resource_name(text: &str) -> (String, Option<i64>) {
    let name = crate::text::one_line(text).to_lowercase();
    let number = name.strip_prefix("task").unwrap_or(&name).trim_start_matches([' ', '#', '-']);
    match number.parse::<u32>() {
        Ok(task) => (task_resource(task.into()), Some(task.into())),
        Err(_) => (name, None),
    }
}

pub fn task_resource(task: i64) -> String {
    format!("task {task}")
}

words! {
    Awaited, "kind of wait" {
        Answer = "answer",
        /// The end of the time in which others may veto a member's crossing of its role.
        Veto = "veto",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    /// The message that began it.
    pub message: i64,
    pub member: String,
    /// Absent where anyone may answer.
    pub on: Option<String>,
    /// The run that it ends with.
    pub task: Option<i64>,
    pub awaited: Awaited,
    pub since: Millis,
    pub deadline: Option<Millis>,
    /// Set where it closed a ring of waits. If the ring is still whole by then, it is a deadlock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ring_until: Option<Millis>,
}

impl Wait {
    /// When the watchdog has to look at it.
    pub fn due(&self) -> Option<Millis> {
        self.deadline.into_iter().chain(self.ring_until).min()
    }
}
