//! A task's packet: its documents and attachments, each with its revisions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Millis, Result, text};

pub const MAX_ATTACHMENT: usize = 5 << 20;
pub const MAX_ATTACHMENTS: usize = 100;
/// The folder of attachments within a packet's.
pub const ATTACHMENTS: &str = "attachments";
/// Where packets are within a repository.
pub const PACKETS: &str = ".ai/tasks";

words! {
    Document, "packet document" {
        Contract = "contract",
        Plan = "plan",
        WorkLog = "work-log",
        Review = "review",
        Acceptance = "acceptance",
    }
}

impl Document {
    pub const fn file_name(self) -> &'static str {
        match self {
            Self::Contract => "00-contract.md",
            Self::Plan => "10-plan.md",
            Self::WorkLog => "20-work-log.md",
            Self::Review => "30-review.md",
            Self::Acceptance => "40-acceptance.md",
        }
    }

    pub const fn title(self) -> &'static str {
        match self {
            Self::Contract => "Contract",
            Self::Plan => "Plan",
            Self::WorkLog => "Work log",
            Self::Review => "Review",
            Self::Acceptance => "Acceptance",
        }
    }
}

/// Written as a document's name, or as `attachments/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub enum Part {
    Document(Document),
    Attachment(String),
}

impl Part {
    pub const CONTRACT: Self = Self::Document(Document::Contract);
    pub const WORK_LOG: Self = Self::Document(Document::WorkLog);

    pub fn attachment(name: &str) -> Result<Self> {
        const MAX_BYTES: usize = 200;
        text::check_line("an attachment's name", name, MAX_BYTES)?;
        match name.starts_with('.') || name.contains(['/', '\\']) || name.len() > MAX_BYTES {
            true => Err(Error::invalid(format!(
                "an attachment's name has at most {MAX_BYTES} bytes, no slash and no leading dot"
            ))),
            false => Ok(Self::Attachment(name.to_owned())),
        }
    }

    /// Within the packet's folder.
    pub fn path(&self) -> String {
        match self {
            Self::Document(document) => document.file_name().to_owned(),
            Self::Attachment(_) => self.to_string(),
        }
    }

    pub fn title(&self) -> &str {
        match self {
            Self::Document(document) => document.title(),
            Self::Attachment(name) => name,
        }
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Document(document) => document.fmt(f),
            Self::Attachment(name) => write!(f, "{ATTACHMENTS}/{name}"),
        }
    }
}

impl std::str::FromStr for Part {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/') {
            Some((ATTACHMENTS, name)) => Self::attachment(name),
            _ => text.parse().map(Self::Document),
        }
    }
}

impl TryFrom<String> for Part {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Part> for String {
    fn from(part: Part) -> Self {
        part.to_string()
    }
}

words! {
    RevisionKind, "kind of revision" {
        Saved = "saved",
        /// One more entry of the work log.
        Appended = "appended",
        /// A save from a stale copy. It is kept, and replaces nothing.
        Conflict = "conflict",
        Removed = "removed",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    pub part: Part,
    /// Counts up from 1 for each part.
    pub revision: i64,
    pub kind: RevisionKind,
    pub author: String,
    pub at: Millis,
    /// Of the whole part, in bytes.
    pub size: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RevisionText {
    #[serde(flatten)]
    pub revision: Revision,
    /// Absent for a file that is not text.
    pub text: Option<String>,
    /// A unified diff from the text that was current before it.
    pub patch: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Packet {
    pub contract: String,
    pub plan: String,
    pub work_log: String,
    pub review: String,
    pub acceptance: String,
    /// The current revision of each document and attachment, and any conflicts since.
    pub revisions: Vec<Revision>,
}

impl Packet {
    /// The first document that has all of the words, in any letter case.
    pub fn find(&self, words: &str) -> Option<(Document, &str)> {
        let words = words.to_lowercase();
        Document::ALL.iter().map(|&it| (it, self.get(it))).find(|(_, text)| {
            let text = text.to_lowercase();
            words.split_whitespace().all(|word| text.contains(word))
        })
    }

    pub fn get(&self, document: Document) -> &str {
        match document {
            Document::Contract => &self.contract,
            Document::Plan => &self.plan,
            Document::WorkLog => &self.work_log,
            Document::Review => &self.review,
            Document::Acceptance => &self.acceptance,
        }
    }

    pub fn get_mut(&mut self, document: Document) -> &mut String {
        match document {
            Document::Contract => &mut self.contract,
            Document::Plan => &mut self.plan,
            Document::WorkLog => &mut self.work_log,
            Document::Review => &mut self.review,
            Document::Acceptance => &mut self.acceptance,
        }
    }

    pub fn current(&self) -> impl Iterator<Item = &Revision> {
        self.revisions.iter().filter(|it| it.kind != RevisionKind::Conflict)
    }

    pub fn conflicts(&self) -> impl Iterator<Item = &Revision> {
        self.revisions.iter().filter(|it| it.kind == RevisionKind::Conflict)
    }

    pub fn attachments(&self) -> impl Iterator<Item = &Revision> {
        self.current().filter(|it| matches!(it.part, Part::Attachment(_)))
    }

    /// What a save of `part` names as its base.
    pub fn base(&self, part: &Part) -> i64 {
        self.current().find(|it| it.part == *part).map_or(0, |it| it.revision)
    }
}

/// With neither `text` nor `base64`, it removes an attachment.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Save {
    pub text: Option<String>,
    pub base64: Option<String>,
    /// The revision that was edited, or 0 if there was none.
    pub base: i64,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_part_reads_back_and_stays_in_its_folder(name in r"[./\\ aé\n]{0,5}") {
            if let Ok(part) = format!("attachments/{name}").parse::<Part>() {
                prop_assert!(text::is_inner_path(&part.path()));
                prop_assert_eq!(part.path().matches('/').count(), 1);
                prop_assert_eq!(part.to_string().parse(), Ok(part));
            }
        }
    }
}
