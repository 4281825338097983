//! One process working on one task.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::{Conversation, Protection, Runtime};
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
    pub runtime: Runtime,
    pub protection: Protection,
    /// Absent where it works on a server.
    pub runner: Option<String>,
    pub conversation: Option<Conversation>,
    /// By kind: the instructions, skills, tools and servers that it began with.
    pub loaded: BTreeMap<String, Vec<String>>,
    /// Whether it has said how it understands its handoff.
    pub acknowledged: bool,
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
    /// What is still open.
    #[serde(default)]
    pub questions: Vec<String>,
    /// Why no file is changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Conclusion>,
    /// Where you disagree with the result. The person reads this, whatever the others conclude.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dissent: Option<String>,
}

words! {
    /// How work ends that changes nothing.
    Conclusion, "outcome" {
        NoChange = "no-change",
        CannotReproduce = "cannot-reproduce",
        /// No reason was given.
        Empty = "empty",
    }
}

impl Conclusion {
    pub const fn title(self) -> &'static str {
        match self {
            Self::NoChange => "No change needed",
            Self::CannotReproduce => "Cannot reproduce",
            Self::Empty => "Changed nothing",
        }
    }
}

impl Report {
    /// As Markdown.
    pub fn text(&self) -> String {
        let lists = [
            ("Completed steps", &self.steps),
            ("Constraints", &self.constraints),
            ("Open questions", &self.questions),
        ];
        let lists = lists
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|(title, items)| format!("\n\n{title}:\n\n- {}", items.join("\n- ")));
        let outcome = self.outcome.iter().map(|it| format!("{}: ", it.title()));
        let dissent = self.dissent.iter().map(|it| format!("\n\nDissent: {}", it.trim()));
        outcome.chain([self.summary.trim().to_owned()]).chain(lists).chain(dissent).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rejection {
    #[serde(default)]
    pub feedback: String,
    #[serde(default)]
    pub findings: Vec<Finding>,
}

words! {
    #[derive(Default)]
    Severity, "severity" {
        Critical = "critical",
        #[default]
        Major = "major",
        Minor = "minor",
    }
}

/// One thing that has to change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    #[serde(default)]
    pub severity: Severity,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub change: String,
}

/// `SEVERITY:FILE:LINE: CHANGE`, where the line, or both it and the file, may be left out.
impl std::str::FromStr for Finding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (place, change) = text
            .split_once(": ")
            .ok_or_else(|| Error::invalid("a finding is 'SEVERITY:FILE:LINE: what to change'"))?;
        let (severity, place) = place.split_once(':').unwrap_or((place, ""));
        let (file, line) = place
            .rsplit_once(':')
            .and_then(|(file, line)| Some((file, Some(line.parse().ok()?))))
            .unwrap_or((place, None));
        Ok(Self {
            severity: severity.parse()?,
            file: Some(file.to_owned()).filter(|it| !it.is_empty()),
            line,
            change: change.trim().to_owned(),
        })
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let place = self.file.iter().cloned().chain(self.line.map(|line| line.to_string()));
        write!(
            f,
            "{}{}: {}",
            self.severity,
            place.map(|it| format!(":{it}")).collect::<String>(),
            self.change
        )
    }
}

impl From<String> for Rejection {
    fn from(feedback: String) -> Self {
        Self { feedback, findings: Vec::new() }
    }
}

impl Rejection {
    pub fn text(&self) -> String {
        let findings: String =
            self.findings.iter().map(|finding| format!("\n- {finding}")).collect();
        if findings.is_empty() {
            self.feedback.clone()
        } else {
            format!("{}\n{findings}", self.feedback).trim_start().to_owned()
        }
    }

    pub fn validate(&self) -> Result<()> {
        text::check_filled("the feedback", &self.text(), text::MAX_BODY)
    }
}

impl Verdict {
    pub fn validate(&self) -> Result<()> {
        const MAX_ITEMS: usize = 200;
        match self {
            Self::Reject(rejection) => rejection.validate(),
            Self::Done(Report { summary, steps, constraints, questions, dissent, .. }) => {
                dissent.iter().try_for_each(|it| text::check("the dissent", it, text::MAX_BODY))?;
                text::check_filled("the summary", summary, text::MAX_BODY)?;
                if steps.len() + constraints.len() + questions.len() > MAX_ITEMS {
                    return Err(Error::invalid(format!(
                        "a handoff has at most {MAX_ITEMS} steps, constraints and questions"
                    )));
                }
                let lists = steps.concat() + &constraints.concat() + &questions.concat();
                text::check("the list of steps, constraints and questions", &lists, text::MAX_BODY)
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
    /// Whether some of its tokens came with no price, so that `usd` is too low.
    pub unpriced: bool,
    pub messages: u64,
    pub work_millis: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.messages = self.messages.saturating_add(more.messages);
        self.work_millis = self.work_millis.saturating_add(more.work_millis);
        self.unpriced |= more.unpriced;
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
    /// Whether some of its tokens came with no price.
    #[serde(default)]
    pub unpriced: bool,
}

impl Cost {
    pub fn plus(self, spent: Usage) -> Self {
        let mut total = Usage {
            tokens: self.tokens,
            usd: self.usd,
            unpriced: self.unpriced,
            ..Usage::default()
        };
        total += spent;
        Self { tokens: total.tokens, usd: total.usd, unpriced: total.unpriced }
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.usd {
            Some(usd) if self.unpriced => write!(f, "at least ${usd:.2}"),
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
        /// A change to a file: its path, and then what changed.
        Edit = "edit",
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_finding_reads_back_as_it_was(
            severity in prop::sample::select(Severity::ALL),
            place in any::<bool>(),
            file in r"\w[\w ./-]{0,10}",
            line in any::<Option<u32>>(),
            change in r"\w([\w :]{0,10}\w)?",
        ) {
            let (file, line) = (place.then_some(file), line.filter(|_| place));
            let finding = Finding { severity, file, line, change };
            prop_assert_eq!(finding.to_string().parse(), Ok(finding));
        }
    }
}
