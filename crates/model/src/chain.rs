//! A task's chain: every handoff and decision, in order. Steps are added and never edited.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::attempt::Report;
use crate::text::{count, short_commit};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub at: Millis,
    pub by: String,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    HandedOff(Handoff),
    Checked(Proof),
    SentBack { to: String, feedback: String },
    Approved { commit: String },
    Merged { commit: String, target: String },
    Blocked { reason: String },
    Resumed { guidance: String },
    Canceled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Handoff {
    /// Also the id of its review.
    pub id: i64,
    pub from: String,
    pub objective: String,
    #[serde(flatten)]
    pub report: Report,
    pub commit: String,
    /// Where `commit` leaves the target branch. A person reviews the diff between the two.
    pub base: String,
    /// Whether that diff is empty.
    pub empty: bool,
    pub contract_revision: i64,
}

/// What Baton saw when it ran the team's checks on a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub commit: String,
    pub checks: Vec<CheckResult>,
}

impl Proof {
    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.passed)
    }

    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    /// The end of what it printed.
    pub output: String,
    pub millis: u64,
}

/// A handoff that waits for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub id: i64,
    pub task: i64,
    pub title: String,
    pub from: String,
    pub summary: String,
    pub commit: String,
    pub target: String,
    pub empty: bool,
    pub checks: Vec<CheckResult>,
    pub since: Millis,
}

impl Action {
    /// What happened, to follow the name of who did it.
    pub fn phrase(&self) -> String {
        match self {
            Self::HandedOff(handoff) => format!("handed off {}", short_commit(&handoff.commit)),
            Self::Checked(proof) => {
                let outcome = match proof.failures().count() {
                    0 => "passed".to_owned(),
                    failed => format!("{failed} failed"),
                };
                let checks = count(proof.checks.len(), "check");
                format!("ran {checks} on {}: {outcome}", short_commit(&proof.commit))
            }
            Self::SentBack { to, .. } => format!("sent it back to {to}"),
            Self::Approved { commit } => format!("approved {}", short_commit(commit)),
            Self::Merged { commit, target } => {
                format!("merged into {target} as {}", short_commit(commit))
            }
            Self::Blocked { .. } => "stopped the run to ask you".to_owned(),
            Self::Resumed { .. } => "resumed the run".to_owned(),
            Self::Canceled => "canceled the run".to_owned(),
        }
    }

    /// The words that came with it.
    pub fn note(&self) -> &str {
        match self {
            Self::HandedOff(handoff) => &handoff.report.summary,
            Self::SentBack { feedback, .. } => feedback,
            Self::Blocked { reason } => reason,
            Self::Resumed { guidance } => guidance,
            Self::Checked(_) | Self::Approved { .. } | Self::Merged { .. } | Self::Canceled => "",
        }
    }
}
