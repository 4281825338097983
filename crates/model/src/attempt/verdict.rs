//! How a member ends its turn: with a report, or with what has to change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, text};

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
