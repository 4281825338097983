//! Work that recurs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::environment::Environment;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Schedule {
    /// Saving replaces a schedule of the same name.
    pub name: String,
    /// A team, a role or a member.
    pub to: String,
    /// Its first line is the task's title, and the whole is its contract.
    pub goal: String,
    /// Five fields, or a word such as `@daily`.
    pub cron: Option<String>,
    /// Such as `Europe/Berlin`. The server's own, unless given.
    pub zone: Option<String>,
    /// In place of `cron`: an interval such as `15m`. A member that joined by itself then gets a
    /// message, and no task.
    pub heartbeat: Option<String>,
    /// Fires even while the last firing's work is unfinished.
    #[serde(default)]
    pub overlap: bool,
    #[serde(default)]
    pub paused: bool,
}

// No `Debug`: the environment holds keys.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct NewSchedule {
    #[serde(flatten)]
    pub schedule: Schedule,
    /// The caller's PATH and sign-in variables. Kept in memory only.
    #[serde(default)]
    pub environment: Environment,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleState {
    #[serde(flatten)]
    pub schedule: Schedule,
    /// When it fires, in words.
    pub when: String,
    /// Its next few times. None while it is paused.
    pub upcoming: Vec<Time>,
    /// The latest, oldest first.
    pub firings: Vec<Firing>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Time {
    pub at: Millis,
    /// In the schedule's time zone.
    pub words: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Firing {
    pub due: Millis,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    Task { task: i64 },
    Message { message: i64 },
    Skipped { reason: String },
}

impl Outcome {
    pub fn phrase(&self) -> String {
        match self {
            Self::Task { task } => format!("made task #{task}"),
            Self::Message { .. } => "sent a heartbeat".to_owned(),
            Self::Skipped { reason } => format!("skipped: {reason}"),
        }
    }
}
