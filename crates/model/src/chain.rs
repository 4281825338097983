//! A task's chain: every handoff and decision, in order. Steps are added and never edited.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::attempt::{Finding, Rejection, Report};
use crate::proof::{Proof, tally};
use crate::question::{Decision, Question};
use crate::runtime::Runtime;
use crate::text::{self, short_commit};

/// The most that a handoff lists.
pub const FILES_NAMED: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub at: Millis,
    pub by: String,
    /// The account, where it was a person who has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(flatten)]
    pub action: Action,
}

impl Step {
    pub fn who(&self) -> &str {
        self.person.as_ref().unwrap_or(&self.by)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    HandedOff(Box<Handoff>),
    Checked(Proof),
    Acknowledged {
        plan: String,
    },
    Refused {
        reason: String,
    },
    SentBack {
        to: String,
        feedback: String,
        findings: Vec<Finding>,
    },
    Delegated {
        to: String,
        instructions: String,
    },
    Joined {
        finished: Vec<String>,
        missing: Vec<String>,
    },
    /// An attempt, which is tried again.
    Failed {
        reason: String,
    },
    FellBack {
        to: Runtime,
        reason: String,
    },
    /// The answer to a member that asked for a permission.
    Decided {
        question: Question,
        decision: Decision,
    },
    Reassigned {
        from: String,
        to: String,
    },
    Approved {
        commit: String,
        contract_revision: i64,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        note: String,
    },
    /// A person took the work without these gates.
    Overrode {
        commit: String,
        skipped: Vec<String>,
    },
    /// The approved commit is in a pull request.
    Pushed {
        commit: String,
        number: u64,
        url: String,
    },
    Merged {
        commit: String,
        target: String,
    },
    TookOver {
        from: String,
    },
    Blocked {
        reason: String,
    },
    Resumed {
        guidance: String,
    },
    /// The run began from another task's handoff, which is its next step.
    Forked {
        task: i64,
        handoff: i64,
    },
    Canceled,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Handoff {
    /// Also the id of its review.
    pub id: i64,
    pub from: String,
    pub objective: String,
    #[serde(flatten)]
    pub report: Report,
    pub commit: String,
    pub target: String,
    /// Where `commit` leaves the target branch. A person reviews the diff between the two.
    pub base: String,
    /// Whether that diff is empty.
    pub empty: bool,
    /// The first of the files in that diff.
    pub files: Vec<String>,
    /// Those that were there before, and that are tests or that the checks run.
    pub changed_checks: Vec<String>,
    /// Others' commits that conflicted, and that it still lacks.
    pub left_out: Vec<String>,
    pub contract_revision: i64,
}

/// A file that a handoff adds or changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Writing {
    pub path: String,
    /// Absent unless it is text, and short enough to show.
    pub text: Option<String>,
}

impl Action {
    /// What happened, to follow the name of who did it.
    pub fn phrase(&self) -> String {
        match self {
            Self::HandedOff(handoff) => format!("handed off {}", short_commit(&handoff.commit)),
            Self::Checked(proof) => {
                let batch = match text::tasks(&proof.with) {
                    none if none.is_empty() => none,
                    others => format!(", in a batch with {others}"),
                };
                format!("checked {}{batch}: {}", short_commit(&proof.commit), tally(&proof.checks))
            }
            Self::SentBack { to, .. } => format!("sent it back to {to}"),
            Self::Acknowledged { .. } => "took the task on".to_owned(),
            Self::Refused { .. } => "refused the task".to_owned(),
            Self::Delegated { to, .. } => format!("delegated to {to}"),
            Self::Joined { finished, missing } if missing.is_empty() => {
                format!("gathered the work of {}", finished.join(", "))
            }
            Self::Joined { finished, missing } => format!(
                "gathered a partial result, {} of {}",
                finished.len(),
                finished.len() + missing.len()
            ),
            Self::Failed { .. } => "failed, and tries again".to_owned(),
            Self::FellBack { to, .. } => format!("fell back on {}", to.title()),
            Self::Decided { question, decision } => match decision {
                Decision::Once => "allowed it once".to_owned(),
                Decision::Always => {
                    format!("allowed {} for the role", question.rule.as_deref().unwrap_or_default())
                }
                Decision::Deny => "denied it".to_owned(),
            },
            Self::Reassigned { from, to } => format!("moved it from {from} to {to}"),
            Self::Overrode { commit, .. } => {
                format!("overrode the gates, and accepted {} as it is", short_commit(commit))
            }
            Self::Approved { commit, .. } => format!("approved {}", short_commit(commit)),
            Self::Merged { commit, target } => {
                format!("merged into {target} as {}", short_commit(commit))
            }
            Self::Pushed { commit, number, .. } => {
                format!("pushed {} to pull request {number}", short_commit(commit))
            }
            Self::TookOver { from } => format!("took the work over from {from}"),
            Self::Blocked { .. } => "stopped the run".to_owned(),
            Self::Resumed { .. } => "resumed the run".to_owned(),
            Self::Forked { task, .. } => format!("started from a handoff of task {task}"),
            Self::Canceled => "canceled the run".to_owned(),
        }
    }

    /// The words that came with it, as Markdown.
    pub fn note(&self) -> String {
        let list = |title: &str, items: &[String]| {
            items.iter().map(|item| format!("- {title}{item}\n")).collect()
        };
        match self {
            Self::HandedOff(handoff) => handoff.report.text(),
            Self::SentBack { feedback, findings, .. } => {
                Rejection { feedback: feedback.clone(), findings: findings.clone() }.text()
            }
            Self::Blocked { reason: words }
            | Self::Refused { reason: words }
            | Self::Failed { reason: words }
            | Self::FellBack { reason: words, .. }
            | Self::Acknowledged { plan: words }
            | Self::Delegated { instructions: words, .. }
            | Self::Approved { note: words, .. }
            | Self::Resumed { guidance: words } => words.clone(),
            Self::Decided { question, .. } => text::indented(&question.text),
            Self::Pushed { url, .. } => format!("<{url}>"),
            Self::Joined { missing, .. } => list("", missing),
            Self::Overrode { skipped, .. } => list("Without ", skipped),
            Self::Checked(_)
            | Self::Reassigned { .. }
            | Self::Merged { .. }
            | Self::TookOver { .. }
            | Self::Forked { .. }
            | Self::Canceled => String::new(),
        }
    }
}
