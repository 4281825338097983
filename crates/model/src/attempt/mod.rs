//! One process working on one task.

mod usage;
mod verdict;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::usage::{Cost, Usage};
pub use self::verdict::{Conclusion, Finding, Rejection, Report, Severity, Verdict};
use crate::Millis;
use crate::runtime::{Conversation, Protection, Runtime};

words! {
    AttemptStatus, "attempt status" {
        Running = "running",
        Finished = "finished",
        Failed = "failed",
        /// Ended by a person or a limit.
        Stopped = "stopped",
        /// The server went away under it.
        Interrupted = "interrupted",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub id: i64,
    pub task: i64,
    pub member: String,
    /// The flow's turn. Attempts of one turn share their files.
    pub turn: i64,
    pub status: AttemptStatus,
    pub runtime: Runtime,
    pub protection: Protection,
    /// Absent where it works on a server.
    pub runner: Option<String>,
    pub conversation: Option<Conversation>,
    /// By kind: the instructions, skills, tools and servers that it began with.
    pub loaded: BTreeMap<String, Vec<String>>,
    /// Whether it has said how it understands its handoff.
    pub acknowledged: bool,
    pub verdict: Option<Verdict>,
    pub error: Option<String>,
    /// The latest messages that it acknowledged. The next attempt of its turn is told them again.
    pub heard: Vec<i64>,
    pub started_at: Millis,
    pub ended_at: Option<Millis>,
}

words! {
    EntryKind, "transcript entry" {
        /// What Baton told the member.
        Prompt = "prompt",
        Text = "text",
        ToolCall = "tool_call",
        ToolResult = "tool_result",
        /// A change to a file: its path, and then what changed.
        Edit = "edit",
        Output = "output",
        Error = "error",
        /// An event that Baton does not know, kept as it came.
        Other = "other",
    }
}

/// A piece of an attempt's transcript, in the same form for every runtime.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub kind: EntryKind,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptPage {
    pub entries: Vec<Entry>,
    /// Pass as `after` to read on.
    pub cursor: i64,
    pub more: bool,
}
