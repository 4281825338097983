//! A handoff that waits for a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::attempt::Conclusion;
use crate::flow::Remark;
use crate::proof::CheckResult;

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
    /// Why it is empty.
    pub outcome: Option<Conclusion>,
    pub checks: Vec<CheckResult>,
    /// Tests, and files that the checks run, which the work changes.
    pub changed_checks: Vec<String>,
    /// What a partial result lacks.
    pub missing: Vec<String>,
    pub dissent: Vec<Remark>,
    /// The tasks in review that cannot be merged as well as this one.
    pub conflicts_with: Vec<i64>,
    pub approved_by: Vec<String>,
    /// The approvals that it lacks, where a gate names people or a number.
    pub waits_for: Option<String>,
    pub since: Millis,
}

impl Review {
    /// What a person should know before approving, besides the diff.
    pub fn cautions(&self) -> Vec<String> {
        let doubts = self.checks.iter().filter_map(CheckResult::doubt);
        let mut all = Vec::from_iter(doubts.map(|doubt| format!("Not a pass: {doubt}.")));
        all.extend(self.waits_for.iter().map(|lack| match self.approved_by.join(", ") {
            nobody if nobody.is_empty() => format!("It needs {lack}."),
            names => format!("Approved by {names}. It still needs {lack}."),
        }));
        all.extend(self.missing.iter().map(|part| format!("The result is partial: {part}.")));
        if !self.changed_checks.is_empty() {
            let files = self.changed_checks.join(", ");
            all.push(format!("It changes tests, or files that the checks run: {files}."));
        }
        all.extend(
            self.conflict().map(|words| {
                format!("{words}. Whichever is merged later goes back to its author.")
            }),
        );
        all
    }

    pub fn conflict(&self) -> Option<String> {
        conflict_with(&self.conflicts_with)
    }
}

pub fn conflict_with(tasks: &[i64]) -> Option<String> {
    (!tasks.is_empty()).then(|| format!("Conflicts with {}", crate::text::tasks(tasks)))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Assent {
    /// It goes into the chain, and to the author.
    pub note: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    /// On a host name of its own, to which a browser sends none of the dashboard's cookies.
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Checkout {
    /// On the server's machine.
    pub folder: String,
}
