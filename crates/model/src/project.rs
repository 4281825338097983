use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Access;
use crate::account::Quorum;
use crate::attempt::Cost;
use crate::environment::Environment;
use crate::flow::Delivery;
use crate::github::Remote;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub name: String,
    /// Absent for a project that is only a bus and a board.
    pub path: Option<String>,
    /// In place of a path: the repository that each server clones, and pushes merges to.
    pub url: Option<String>,
    /// It can be read, and nothing in it changes.
    pub archived: bool,
    /// The branch that runs merge into. Absent where the folder had none when it was added.
    pub target: Option<String>,
    /// The sample project, whose members are scripts.
    pub demo: bool,
    /// Whether its watchdog is paused.
    pub paused: bool,
    #[serde(flatten)]
    pub settings: Settings,
}

/// A project, with how many of its tasks are under way or wait for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectSummary {
    #[serde(flatten)]
    pub project: Project,
    pub in_progress: i64,
    pub in_review: i64,
    /// Leaves out those that only wait for other tasks.
    pub blocked: i64,
    pub spent_today: Cost,
    /// Why nothing starts.
    pub obstacle: Option<String>,
    /// The caller's. Absent for a member.
    pub access: Option<Access>,
}

impl ProjectSummary {
    /// How many of its tasks wait for a person.
    pub fn waiting(&self) -> i64 {
        self.in_review + self.blocked
    }
}

/// Adding a project that is already there returns it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewProject {
    pub name: Option<String>,
    /// A folder on the server's machine, or a git URL.
    pub path: Option<String>,
    pub target: Option<String>,
    /// Gives `path` to the named project, if that has no folder or its folder has gone.
    pub attach: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Whether a run's packet goes into its commits.
    pub commits_packets: bool,
    /// What all its runs together may use in one day, by UTC.
    pub daily_usd: f64,
    pub daily_tokens: u64,
    /// A person has stopped everything, so nothing starts.
    pub stopped: bool,
    /// Whether members and checks are confined, where the system can.
    pub confines: bool,
    /// What they may read, and write to, besides what confinement gives them.
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    /// Run in each fresh checkout.
    pub set_up: String,
    /// Ignored files that are copied into each.
    pub copies: Vec<String>,
    /// For the teams that have none of their own.
    pub checks: Vec<String>,
    /// Serves a checkout on `$PORT`, for a person to look at.
    pub preview: String,
    /// The digest of the last proposal that was accepted.
    pub accepted: Option<String>,
    /// Where approved work goes as pull requests. Without it, nothing is pushed.
    pub pull_requests: Option<Remote>,
    /// By role: what it may do without asking.
    pub grants: BTreeMap<String, Vec<String>>,
    /// The private addresses and ranges that push notifications and webhooks may go to.
    pub push_to: Vec<String>,
    /// The names of its secrets.
    pub secrets: Vec<String>,
    /// Who has to approve all that lands, whatever its team says, and how many of them.
    pub approvers: Vec<String>,
    pub approvals: u32,
    /// For how many days the transcripts of finished runs are kept, and old events. 0 is for good.
    pub keep_transcripts: u32,
    pub keep_events: u32,
}

impl Default for Settings {
    fn default() -> Self {
        let (readable, writable, set_up, copies, grants, push_to, secrets) = Default::default();
        let (checks, preview, accepted, pull_requests) = Default::default();
        Self {
            checks,
            preview,
            accepted,
            pull_requests,
            commits_packets: false,
            daily_usd: 250.0,
            daily_tokens: 50_000_000,
            stopped: false,
            confines: true,
            readable,
            writable,
            set_up,
            copies,
            grants,
            push_to,
            secrets,
            approvers: Vec::new(),
            approvals: 1,
            keep_transcripts: 0,
            keep_events: 0,
        }
    }
}

pub const DAY: crate::Millis = 24 * 60 * 60 * 1000;

const STOPPED: &str = "Everything was stopped. `baton resume-all` goes on.";
const CAPPED: &str = "The project reached its daily cap";

/// Whether a run that stopped for this reason goes on once its project has no obstacle.
pub fn is_obstacle(reason: &str) -> bool {
    reason == STOPPED || reason.starts_with(CAPPED)
}

impl Settings {
    /// How work in a repository lands.
    pub fn delivery(&self) -> Delivery {
        if self.pull_requests.is_some() { Delivery::PullRequest } else { Delivery::Merge }
    }

    pub fn quorum(&self) -> Option<Quorum> {
        Quorum::of(&self.approvers, Some(self.approvals))
    }

    /// Why no member may work just now.
    pub fn obstacle(&self, today: Cost) -> Option<String> {
        let cap = match today.usd.filter(|&usd| usd >= self.daily_usd) {
            _ if self.stopped => return Some(STOPPED.to_owned()),
            Some(usd) => format!("${:.2}, with ${usd:.2} spent", self.daily_usd),
            None if today.tokens >= self.daily_tokens => {
                format!("{} tokens, with {} used", self.daily_tokens, today.tokens)
            }
            None => return None,
        };
        Some(format!(
            "{CAPPED} of {cap}. Work goes on at midnight UTC, or when `baton project set` raises the cap."
        ))
    }
}

/// What is absent stays as it is.
// No `Debug`: the environment holds keys.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingsEdit {
    pub commits_packets: Option<bool>,
    pub daily_usd: Option<f64>,
    pub daily_tokens: Option<u64>,
    pub confines: Option<bool>,
    pub readable: Option<Vec<String>>,
    pub writable: Option<Vec<String>>,
    pub set_up: Option<String>,
    pub copies: Option<Vec<String>>,
    pub checks: Option<Vec<String>>,
    pub preview: Option<String>,
    pub pull_requests: Option<bool>,
    /// The caller's PATH and sign-in variables, for `gh`. Kept in memory only.
    #[serde(default)]
    pub environment: Environment,
    pub push_to: Option<Vec<String>>,
    pub approvers: Option<Vec<String>>,
    pub approvals: Option<u32>,
    pub keep_transcripts: Option<u32>,
    pub keep_events: Option<u32>,
    /// A role that has to ask for everything again.
    pub forget_grants: Option<String>,
}

// No `Debug`, to keep it out of logs.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecretEdit {
    pub name: String,
    /// Absent, to remove it.
    pub value: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StopAll {
    /// False goes on with what was stopped.
    pub stopped: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub paused: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    /// Refuses if any work is under way.
    #[serde(default)]
    pub if_idle: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Demo {
    pub project: String,
    pub task: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ServerStatus {
    pub url: String,
    /// Where people on other machines reach it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub public_url: Option<String>,
    pub pid: u32,
    pub version: String,
    /// The SQLite file, or `postgres`.
    pub store: String,
}

/// A folder on the server's machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Folder {
    pub path: String,
    pub is_repository: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Archive {
    /// False opens it again.
    pub archived: bool,
}

/// Whether it names a repository elsewhere, as `https://…` and `git@host:path` do.
pub fn is_git_url(text: &str) -> bool {
    text.split_once(':').is_some_and(|(start, rest)| {
        let is_scp = start.contains('@') && !start.contains('/') && !start.starts_with('-');
        is_scp || ["https", "http", "ssh", "git", "file"].contains(&start) && rest.starts_with("//")
    })
}
