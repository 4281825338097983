//! Tasks on the board, and what is known about each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attempt::{Attempt, Conclusion, Cost};
use crate::call::Call;
use crate::chain::Step;
use crate::environment::Environment;
use crate::flow::Run;
use crate::links::Hold;
use crate::packet::Packet;
use crate::work::Work;
use crate::{Error, Millis, Result, text};

pub const DEFAULT_PRIORITY: u8 = 2;
const MAX_DEPENDENCIES: usize = 1000;
pub(crate) const MAX_LABELS: usize = 100;
pub(crate) const MAX_LABEL: usize = 256;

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

/// Reads `0` (most urgent) to `4`, `P0` to `P4`, or a word.
pub fn parse_priority(text: &str) -> Result<u8> {
    match text.trim().trim_end_matches(".0").to_ascii_lowercase().as_str() {
        "0" | "p0" | "critical" | "urgent" | "highest" | "blocker" => Ok(0),
        "1" | "p1" | "high" => Ok(1),
        "2" | "p2" | "normal" | "medium" | "major" | "no priority" | "none" => Ok(2),
        "3" | "p3" | "low" | "minor" => Ok(3),
        "4" | "p4" | "backlog" | "lowest" | "trivial" => Ok(4),
        _ => Err(Error::invalid(format!(
            "'{text}' is not a priority; use 0 to 4, P0 to P4, critical, high, normal, low or backlog"
        ))),
    }
}

/// For a field that takes a priority as a number or as text.
pub fn any_priority<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<u8>, D::Error> {
    let given = Option::<serde_json::Value>::deserialize(input)?;
    let text = given.as_ref().map(crate::json::unquoted);
    text.map(|text| parse_priority(&text).map_err(serde::de::Error::custom)).transpose()
}

/// A task's number, or the id that it had before it was imported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum TaskName {
    Number(i64),
    Text(String),
}

impl std::fmt::Display for TaskName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(id) => id.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl From<i64> for TaskName {
    fn from(id: i64) -> Self {
        Self::Number(id)
    }
}

impl From<&str> for TaskName {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub id: i64,
    pub title: String,
    pub status: Status,
    pub priority: u8,
    pub labels: Vec<String>,
    /// Set once a run has started on it.
    pub team: Option<String>,
    pub assignee: Option<String>,
    /// Why it waits.
    pub reason: Option<String>,
    pub result: Option<String>,
    /// Set where its run's work is finished, and changes nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Conclusion>,
    pub depends_on: Vec<i64>,
    pub parent: Option<i64>,
    pub created_at: Millis,
    pub updated_at: Millis,
    /// When its status or assignee last changed.
    pub since: Millis,
    /// The team or role that starts on it as soon as it is ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given_to: Option<String>,
    /// The branch for that run, if not the project's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Set while other tasks keep it from starting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    /// What its runs have used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// Its id in the file that it was imported from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_id: Option<String>,
    #[serde(default, skip_serializing_if = "Work::is_blank")]
    pub work: Work,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
    /// The contract, in a list that asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Task {
    /// Puts what people typed into its one stored form, and refuses what cannot be stored.
    pub fn tidy(&mut self) -> Result<()> {
        text::check_filled("the title", &self.title, text::MAX_TITLE)?;
        self.title = text::one_line(&self.title);
        parse_priority(&self.priority.to_string())?;
        for (what, name) in [("the assignee", &self.assignee), ("the old id", &self.old_id)] {
            name.iter().try_for_each(|name| text::check_line(what, name, MAX_LABEL))?;
        }
        self.depends_on.sort_unstable();
        self.depends_on.dedup();
        if self.depends_on.len() > MAX_DEPENDENCIES || self.labels.len() > MAX_LABELS {
            return Err(Error::invalid(format!(
                "a task has at most {MAX_DEPENDENCIES} dependencies and {MAX_LABELS} labels"
            )));
        }
        for label in std::mem::take(&mut self.labels).iter().map(|label| text::one_line(label)) {
            text::check_line("a label", &label, MAX_LABEL)?;
            if !self.labels.iter().any(|known| text::same(known, &label)) {
                self.labels.push(label);
            }
        }
        Ok(())
    }

    /// Whether Baton has to start a run on it now.
    pub fn is_due(&self) -> bool {
        self.status == Status::Open && self.given_to.is_some()
    }

    /// If it came by A2A, and its caller has not been told that it ended.
    pub fn open_call(&self) -> Option<&Call> {
        self.call.as_ref().filter(|it| !it.state.is_final())
    }

    /// Blocked, and not merely until other work is done.
    pub fn needs_person(&self) -> bool {
        self.status == Status::Blocked && self.hold != Some(Hold::Waiting)
    }

    pub fn waits_for_person(&self) -> bool {
        self.needs_person() || self.status == Status::InReview
    }

    /// The member that has it, or else whoever is to.
    pub fn holder(&self) -> Option<&String> {
        self.assignee.as_ref().or(self.team.as_ref()).or(self.given_to.as_ref())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub task: Task,
    pub packet: Packet,
    pub comments: Vec<Comment>,
    /// Its parent, prerequisites, subtasks and dependents; the first thousand.
    pub related: Vec<Task>,
    pub chain: Vec<Step>,
    pub attempts: Vec<Attempt>,
    pub run: Option<Run>,
    /// As its A2A caller sees it, with each part as it was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub a2a: Option<crate::a2a::Task>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Comment {
    pub author: String,
    pub text: String,
    pub at: Millis,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    pub title: String,
    /// Becomes the contract.
    pub description: Option<String>,
    /// From 0, the most urgent, to 4. `"P1"` and words such as `"high"` are taken too.
    #[serde(default, deserialize_with = "any_priority")]
    pub priority: Option<u8>,
    #[serde(default)]
    pub labels: Vec<String>,
    /// The only member that may claim it.
    pub assignee: Option<String>,
    #[serde(default)]
    pub depends_on: Vec<TaskName>,
    pub parent: Option<TaskName>,
    pub give: Option<Give>,
    /// Removes it when the bus is cleared.
    #[serde(default)]
    pub from_bus: bool,
}

/// Has a run start on a task as soon as it is ready.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Give {
    /// A team, one of a team's members, or a role.
    pub to: String,
    /// The branch to merge into, if not the project's.
    pub target: Option<String>,
    /// The caller's PATH and sign-in variables. Kept in memory only.
    #[serde(default)]
    pub environment: Environment,
}

/// Leaves out the environment, which holds keys.
impl std::fmt::Debug for Give {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Give").field("to", &self.to).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NewAgent {
    /// A task on the board, the id of one in the repository's Beads, or a goal of several words.
    pub task: String,
    #[serde(flatten)]
    pub give: Give,
}

// No `Debug`: the environment holds keys.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct NewRun {
    pub team: String,
    pub goal: String,
    pub contract: Option<String>,
    /// Has scripts stand in for the members, with these faults. Nothing is merged or spent.
    #[serde(default)]
    pub rehearse: Option<Vec<crate::rehearsal::Fault>>,
    /// For a rehearsal: a team that is not saved, in place of the named one.
    #[serde(default)]
    pub draft: Option<crate::team::Team>,
    /// The branch to merge into, if not the project's.
    pub target: Option<String>,
    /// The caller's PATH and sign-in variables. Kept in memory only.
    #[serde(default)]
    pub environment: Environment,
}

/// A comment, a work log entry, or the plan with which a handoff is accepted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    #[serde(default)]
    pub text: String,
}
