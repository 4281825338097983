//! The machines that do the work: servers, and the runners that dial out to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::{Protection, Runtime};
use crate::{Error, Millis, Result, text};

/// In `runs_on`: keeps a member off the runners.
pub const SERVER_LABEL: &str = "server";
const MAX_LABELS: usize = 50;
pub const MAX_CAPACITY: u32 = 256;

/// What a runner says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub version: String,
    pub host: String,
    pub pid: u32,
    pub labels: Vec<String>,
    /// The agent CLIs that it has.
    pub clis: Vec<Runtime>,
    /// How many attempts it works on at once, not counting subtasks.
    pub capacity: u32,
    pub protection: Protection,
}

impl Offer {
    pub fn validate(&self) -> Result<()> {
        check_labels(&self.labels)?;
        text::check_line("a host's name", &self.host, 300)?;
        text::check("a list of limits", &self.protection.lacks.concat(), 2000)?;
        match (1..=MAX_CAPACITY).contains(&self.capacity) && self.clis.len() <= Runtime::ALL.len() {
            true => Ok(()),
            false => Err(Error::invalid(format!("a capacity is from 1 to {MAX_CAPACITY}"))),
        }
    }
}

pub fn check_labels(labels: &[String]) -> Result<()> {
    if labels.len() > MAX_LABELS {
        return Err(Error::invalid(format!("there can be at most {MAX_LABELS} labels")));
    }
    labels.iter().try_for_each(|label| text::check_name("a label", label))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Runner {
    pub name: String,
    /// The only one that it works for.
    pub project: Option<String>,
    #[serde(flatten)]
    pub offer: Offer,
    /// The id of the server that it is connected to.
    pub server: Option<String>,
    /// It finishes what it has, and is given no more.
    pub draining: bool,
    /// When it last connected, or left.
    pub since: Millis,
}

impl Runner {
    /// Its name counts as one of its labels.
    pub fn fits(&self, project: &str, runtime: Runtime, labels: &[String]) -> bool {
        let has = |label: &String| {
            self.offer.labels.iter().chain([&self.name]).any(|it| it.eq_ignore_ascii_case(label))
        };
        self.project.as_ref().is_none_or(|it| it == project)
            && (runtime.takes_command() || self.offer.clis.contains(&runtime))
            && labels.iter().all(has)
    }

    pub fn is_taking_work(&self) -> bool {
        self.server.is_some() && !self.draining
    }
}

/// An attempt that a runner has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Posting {
    pub runner: String,
    pub project: String,
    pub task: i64,
    pub member: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Server {
    /// New at each start.
    pub id: String,
    pub host: String,
    pub pid: u32,
    pub version: String,
    pub started_at: Millis,
    pub lease_seconds: u64,
    /// The projects whose checks, merges and schedules it sees to.
    pub leads: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fleet {
    pub servers: Vec<Server>,
    pub runners: Vec<Runner>,
    pub attempts: Vec<Posting>,
}

impl Fleet {
    pub fn state_of(&self, runner: &Runner) -> &'static str {
        let is_busy = self.attempts.iter().any(|it| it.runner == runner.name);
        match (runner.server.is_some(), runner.draining, is_busy) {
            (false, ..) => "offline",
            (_, true, true) => "draining",
            (_, true, false) => "drained",
            (_, false, true) => "working",
            (_, false, false) => "idle",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Drain {
    pub name: String,
    /// False lets it take work again.
    pub draining: bool,
}
