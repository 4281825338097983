//! One process working on one task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Millis, Result, text};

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
    pub verdict: Option<Verdict>,
    pub error: Option<String>,
    /// The latest messages that it acknowledged. The next attempt of its turn is told them again.
    pub heard: Vec<i64>,
    pub started_at: Millis,
    pub ended_at: Option<Millis>,
}

/// What a member decided. It takes effect once the member's process has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Verdict {
    Done(Report),
    Reject(Rejection),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The current state of the work.
    pub summary: String,
    #[serde(default)]
    pub steps: Vec<String>,
    #[serde(default)]
    pub constraints: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rejection {
    pub feedback: String,
}

impl Verdict {
    pub fn validate(&self) -> Result<()> {
        const MAX_ITEMS: usize = 200;
        match self {
            Self::Reject(Rejection { feedback }) => {
                text::check_filled("the feedback", feedback, text::MAX_BODY)
            }
            Self::Done(Report { summary, steps, constraints }) => {
                text::check_filled("the summary", summary, text::MAX_BODY)?;
                if steps.len() + constraints.len() > MAX_ITEMS {
                    let detail = format!("a handoff has at most {MAX_ITEMS} steps and constraints");
                    return Err(Error::invalid(detail));
                }
                let lists = steps.concat() + &constraints.concat();
                text::check("the list of steps and constraints", &lists, text::MAX_BODY)
            }
        }
    }
}

/// What a run has used, or an addition to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    pub tokens: u64,
    pub cached_tokens: u64,
    /// Unknown until something reports a price. Unknown is not free.
    pub usd: Option<f64>,
    pub messages: u64,
    pub work_millis: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.messages = self.messages.saturating_add(more.messages);
        self.work_millis = self.work_millis.saturating_add(more.work_millis);
        if let Some(usd) = more.usd {
            self.usd = Some(self.usd.unwrap_or(0.0) + usd);
        }
    }
}

/// What a task has cost, over all its runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    pub tokens: u64,
    /// Unknown until something reports a price.
    pub usd: Option<f64>,
}

impl Cost {
    pub fn plus(self, spent: Usage) -> Self {
        let mut total = Usage { tokens: self.tokens, usd: self.usd, ..Usage::default() };
        total += spent;
        Self { tokens: total.tokens, usd: total.usd }
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.usd {
            Some(usd) => write!(f, "${usd:.2}"),
            None => f.write_str("cost unknown"),
        }
    }
}

words! {
    EntryKind, "transcript entry" {
        /// What Baton told the member.
        Prompt = "prompt",
        Text = "text",
        ToolCall = "tool_call",
        ToolResult = "tool_result",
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
