//! A task's chain: every handoff and decision, in order. Steps are added and never edited.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::attempt::{Finding, Rejection, Report};
use crate::question::{Decision, Question};
use crate::runtime::Runtime;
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
    },
    /// A person took the work without these gates.
    Overrode {
        commit: String,
        skipped: Vec<String>,
    },
    Merged {
        commit: String,
        target: String,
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

/// Whether a file decides what the checks prove: a test, what sets tests up, or one that they name.
pub fn bears_on_checks(path: &str, checks: &[String]) -> bool {
    const WORDS: [&str; 7] = ["test", "tests", "spec", "specs", "conftest", "fixtures", "e2e"];
    const RUN_BY: [(&str, &str); 8] = [
        ("npm", "package.json"),
        ("pnpm", "package.json"),
        ("yarn", "package.json"),
        ("make", "Makefile"),
        ("just", "justfile"),
        ("cargo", "Cargo.toml"),
        ("pytest", "pyproject.toml"),
        ("tox", "tox.ini"),
    ];
    let words: Vec<&str> = checks
        .iter()
        .flat_map(|it| it.split(|c: char| c.is_whitespace() || ";&|'\"()<>=".contains(c)))
        .collect();
    let is_named = words.iter().any(|word| word.trim_start_matches("./") == path);
    let is_run = RUN_BY
        .iter()
        .any(|(program, file)| words.contains(program) && path.rsplit('/').next() == Some(file));
    let is_test = path
        .split(['/', '.', '_', '-'])
        .any(|word| WORDS.iter().any(|it| word.eq_ignore_ascii_case(it)) || word.ends_with("Test"));
    is_named || is_run || is_test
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
    /// Tests, and files that the checks run, which the work changes.
    pub changed_checks: Vec<String>,
    /// What a partial result lacks.
    pub missing: Vec<String>,
    pub since: Millis,
}

impl Review {
    /// What a person should know before approving, besides the diff.
    pub fn cautions(&self) -> Vec<String> {
        let partial = self.missing.iter().map(|part| format!("The result is partial: {part}."));
        let files = Some(self.changed_checks.join(", ")).filter(|files| !files.is_empty());
        partial
            .chain(
                files.map(|files| {
                    format!("It changes tests, or files that the checks run: {files}.")
                }),
            )
            .collect()
    }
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
                let outcome = match proof.failures().count() {
                    0 => "passed".to_owned(),
                    failed => format!("{failed} failed"),
                };
                let checks = count(proof.checks.len(), "check");
                format!("ran {checks} on {}: {outcome}", short_commit(&proof.commit))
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
            | Self::Resumed { guidance: words } => words.clone(),
            Self::Decided { question, .. } => {
                question.text.lines().map(|line| format!("    {line}\n")).collect()
            }
            Self::Joined { missing, .. } => list("", missing),
            Self::Overrode { skipped, .. } => list("Without ", skipped),
            Self::Checked(_)
            | Self::Reassigned { .. }
            | Self::Approved { .. }
            | Self::Merged { .. }
            | Self::Forked { .. }
            | Self::Canceled => String::new(),
        }
    }
}
