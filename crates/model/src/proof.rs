//! What the checks showed, and whose fault a failure is.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::count;

/// Makes a comment of a check's command.
pub const REHEARSED: &str = "# Not run in a rehearsal: ";

/// What Baton saw when it ran the team's checks on a commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub commit: String,
    pub checks: Vec<CheckResult>,
    /// The other tasks whose work is in that commit, where a batch was checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<i64>,
}

impl Proof {
    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.passed)
    }

    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// Whether the work has to go back to its author.
    pub fn faults_the_work(&self) -> bool {
        self.checks.iter().any(CheckResult::faults_the_work)
    }
}

words! {
    Cause, "cause" {
        /// It fails twice with the work, and not without it.
        New = "new",
        /// It failed, and passed when it was run again.
        Flaky = "flaky",
        /// It fails without the work too.
        Base = "base",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    /// The end of what it printed.
    pub output: String,
    pub millis: u64,
    /// Of a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// What it printed as it failed without the work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_output: Option<String>,
    /// It is the failure of the set-up, after which no check is run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_set_up: bool,
    /// It was not run again, as it had been run on the same files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
}

impl CheckResult {
    pub fn faults_the_work(&self) -> bool {
        !self.passed && !matches!(self.cause, Some(Cause::Flaky | Cause::Base))
    }

    /// Whether they printed the same, but for numbers such as times, and for the order of lines.
    pub fn reads_like(&self, other: &Self) -> bool {
        let gist = |it: &Self| {
            BTreeSet::from_iter(
                it.output.lines().map(|line| line.replace(|c: char| c.is_ascii_digit(), "")),
            )
        };
        gist(self) == gist(other)
    }

    pub fn outcome(&self) -> &'static str {
        match (self.passed, self.cause) {
            (true, _) if self.command.starts_with(REHEARSED) => "Not run",
            (true, _) => "Passed",
            (_, Some(Cause::Flaky)) => "Flaky",
            (_, Some(Cause::Base)) => "Already failing",
            _ => "Failed",
        }
    }

    /// For a failure that a person has to weigh, as part of a sentence.
    pub fn doubt(&self) -> Option<String> {
        let how = match self.cause? {
            Cause::New => return None,
            Cause::Flaky => "is flaky: it failed, and passed when it was run again",
            Cause::Base => "fails, and was already failing without this work",
        };
        Some(match (self.is_set_up, self.cause?) {
            (true, Cause::Base) => {
                format!("no check was run, since the set-up `{}` {how}", self.command)
            }
            (true, _) => format!("the set-up `{}` {how}", self.command),
            (false, _) => format!("the check `{}` {how}", self.command),
        })
    }
}

/// Such as "2 checks passed", or "1 of 2 checks passed, 1 flaky".
pub fn tally(checks: &[CheckResult]) -> String {
    let with = |outcome| checks.iter().filter(|it| it.outcome() == outcome).count();
    if let [CheckResult { is_set_up: true, .. }] = checks {
        return "No check was run, the set-up failed".to_owned();
    }
    if with("Not run") > 0 {
        return "No check is run in a rehearsal".to_owned();
    }
    let (all, passed) = (count(checks.len(), "check"), with("Passed"));
    if passed == checks.len() {
        return if checks.is_empty() { "No checks".to_owned() } else { format!("{all} passed") };
    }
    let others = ["Failed", "Flaky", "Already failing"].into_iter().filter(|it| with(it) > 0);
    let others = others.map(|it| format!(", {} {}", with(it), it.to_lowercase()));
    format!("{passed} of {all} passed{}", others.collect::<String>())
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
