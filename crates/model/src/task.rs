//! Tasks on the board, and what is known about each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attempt::Attempt;
use crate::chain::Step;
use crate::environment::Environment;
use crate::flow::Run;
use crate::work::Work;
use crate::{Error, Millis, Result};

words! {
    #[derive(Default)]
    Status, "status" {
        #[default]
        Open = "open",
        InProgress = "in_progress",
        Blocked = "blocked",
        InReview = "in_review",
        Done = "done",
        Failed = "failed",
        Canceled = "canceled",
    }
}

impl Status {
    pub const fn is_final(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Canceled)
    }
}

words! {
    /// A part of a task's packet.
    Document, "packet document" {
        Contract = "contract",
        Plan = "plan",
        WorkLog = "work-log",
    }
}

impl Document {
    pub const fn file_name(self) -> &'static str {
        match self {
            Self::Contract => "00-contract.md",
            Self::Plan => "10-plan.md",
            Self::WorkLog => "20-work-log.md",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Packet {
    pub contract: String,
    pub plan: String,
    pub work_log: String,
}

impl Packet {
    pub fn get(&self, document: Document) -> &str {
        match document {
            Document::Contract => &self.contract,
            Document::Plan => &self.plan,
            Document::WorkLog => &self.work_log,
        }
    }
}

pub const DEFAULT_PRIORITY: u8 = 2;

/// Reads `0` (most urgent) to `4`, `P0` to `P4`, or a word.
pub fn parse_priority(text: &str) -> Result<u8> {
    match text.trim().to_ascii_lowercase().as_str() {
        "0" | "p0" | "critical" | "urgent" => Ok(0),
        "1" | "p1" | "high" => Ok(1),
        "2" | "p2" | "normal" | "medium" => Ok(2),
        "3" | "p3" | "low" => Ok(3),
        "4" | "p4" | "backlog" => Ok(4),
        _ => Err(Error::invalid(format!(
            "'{text}' is not a priority; use 0 to 4, P0 to P4, critical, high, normal, low or backlog"
        ))),
    }
}

fn priority<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<u8>, D::Error> {
    let given = Option::<serde_json::Value>::deserialize(input)?;
    let text = given.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    text.map(|text| parse_priority(&text).map_err(serde::de::Error::custom)).transpose()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub id: i64,
    pub title: String,
    pub status: Status,
    pub priority: u8,
    pub team: Option<String>,
    pub assignee: Option<String>,
    /// Why it waits.
    pub reason: Option<String>,
    pub result: Option<String>,
    pub depends_on: Vec<i64>,
    pub created_at: Millis,
    pub updated_at: Millis,
    #[serde(default, skip_serializing_if = "Work::is_blank")]
    pub work: Work,
    /// The contract, in a list that asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub task: Task,
    pub packet: Packet,
    pub chain: Vec<Step>,
    pub attempts: Vec<Attempt>,
    pub run: Option<Run>,
}

/// One status on the board: how many tasks have it, and the newest of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Column {
    pub status: Status,
    pub count: i64,
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TaskFilter {
    pub status: Option<Status>,
    /// Only tasks with a higher id, for paging.
    pub after: Option<i64>,
    pub limit: Option<u32>,
    /// Adds each task's contract, as `description`.
    pub descriptions: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NewTask {
    pub title: String,
    /// Becomes the contract.
    pub description: Option<String>,
    /// From 0, the most urgent, to 4. `"P1"` and words such as `"high"` are taken too.
    #[serde(default, deserialize_with = "priority")]
    pub priority: Option<u8>,
    /// The only member that may claim it.
    pub assignee: Option<String>,
    /// Recorded and shown. It does not stop a claim.
    #[serde(default)]
    pub depends_on: Vec<i64>,
    /// Removes it when the bus is cleared.
    #[serde(default)]
    pub from_bus: bool,
}

// No `Debug`: the environment holds keys.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct NewRun {
    pub team: String,
    pub goal: String,
    pub contract: Option<String>,
    /// The branch to merge into, if not the project's.
    pub target: Option<String>,
    /// The caller's PATH and sign-in variables. Kept in memory only.
    #[serde(default)]
    pub environment: Environment,
}

/// A work log entry, or guidance for a run that is tried again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    #[serde(default)]
    pub text: String,
}
