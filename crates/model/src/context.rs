//! A run's shared context: a section for each member, and conclusions that all of them write.
//!
//! It is a set of entries that are added and archived, never edited. So writers cannot overwrite
//! each other, and any earlier state can be read again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Millis, Result, macros, text};

pub const FILE: &str = ".a2a-context.json";
/// Past this many bytes, the oldest entries go to the archive until half as many are left.
pub const MAX_SIZE: usize = 50_000;
pub const SECTION_FIELDS: [&str; 3] = ["findings", "notes", "artifacts"];
pub const CONCLUSION_FIELDS: [&str; 4] = [SUMMARY, "decisions", "open_questions", "next_steps"];
pub const SUMMARY: &str = "summary";

/// Some words or data, and their place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// A member's name. Absent for the conclusions.
    pub section: Option<String>,
    pub field: String,
    pub value: Value,
}

impl Item {
    /// In the conclusions or in `member`'s section, whichever has that field.
    pub fn new(member: &str, field: &str, value: Value) -> Result<Self> {
        let fields = [&SECTION_FIELDS[..], &CONCLUSION_FIELDS].concat();
        let at = macros::find_word("field", field, &fields)?;
        let section = (at < SECTION_FIELDS.len()).then(|| member.to_owned());
        Ok(Self { section, field: fields[at].to_owned(), value })
    }

    pub fn text(&self) -> String {
        crate::json::unquoted(&self.value)
    }

    /// Such as "ada: findings".
    pub fn place(&self) -> String {
        let field = self.field.replace('_', " ");
        format!("{}: {field}", self.section.as_deref().unwrap_or("conclusions"))
    }

    pub fn shares_place(&self, other: &Self) -> bool {
        (&self.section, &self.field) == (&other.section, &other.field)
    }

    pub fn validate(&self) -> Result<()> {
        self.section.iter().chain([&self.field]).try_for_each(|name| check_name(name))?;
        crate::json::check_depth(&self.value)?;
        text::check_filled("an entry", &self.text(), text::MAX_BODY)
    }

    pub fn check_writer(&self, member: &str) -> Result<()> {
        match self.section.as_deref().filter(|&section| section != member) {
            Some(other) => Err(Error::forbidden(format!(
                "'{member}' writes only its own section and the conclusions, not that of '{other}'"
            ))),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ContextEntry {
    pub id: i64,
    #[serde(flatten)]
    pub item: Item,
    pub by: String,
    pub at: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SharedContext {
    pub revision: i64,
    /// Oldest first.
    pub entries: Vec<ContextEntry>,
    /// How many entries are in the archive.
    pub archived: i64,
}

impl SharedContext {
    /// By place, with the conclusions first.
    pub fn grouped(&self) -> Vec<Vec<ContextEntry>> {
        let fields = [&CONCLUSION_FIELDS[..], &SECTION_FIELDS].concat();
        let mut entries = self.entries.clone();
        entries.sort_by_cached_key(|ContextEntry { item, .. }| {
            let known = fields.iter().position(|field| *field == item.field);
            (item.section.clone(), known.unwrap_or(fields.len()), item.field.clone())
        });
        entries.chunk_by(|a, b| a.item.shares_place(&b.item)).map(<[_]>::to_vec).collect()
    }

    pub fn to_markdown(&self) -> String {
        let group = |entries: &Vec<ContextEntry>| {
            let lines =
                entries.iter().map(|it| format!("- {}\n", it.item.text().replace('\n', "\n  ")));
            format!("### {}\n\n{}", entries[0].item.place(), lines.collect::<String>())
        };
        self.grouped().iter().map(group).collect::<Vec<_>>().join("\n")
    }
}

pub fn check_name(name: &str) -> Result<()> {
    text::check_line("a name in the context", name, 256)
}

pub fn size(entry: &ContextEntry) -> usize {
    entry.item.text().len() + entry.item.place().len()
}

/// The entries that have to go to the archive: any that could never fit, then the oldest, and
/// the summary last.
pub fn overflow(entries: &[ContextEntry]) -> Vec<i64> {
    let mut left: usize = entries.iter().map(size).sum();
    if left <= MAX_SIZE {
        return Vec::new();
    }
    let mut leaving: Vec<&ContextEntry> = entries.iter().collect();
    leaving.sort_by_cached_key(|it| {
        (size(it) <= MAX_SIZE / 2, it.item.section.is_none() && it.item.field == SUMMARY, it.id)
    });
    let needed = |entry: &&ContextEntry| {
        let is_over = left > MAX_SIZE / 2;
        left -= size(entry);
        is_over
    };
    leaving.into_iter().take_while(needed).map(|entry| entry.id).collect()
}

/// All of it happens, or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ContextUpdate {
    pub add: Vec<Addition>,
    /// Entries to move to the archive.
    pub archive: Vec<i64>,
    /// Lets an admin write as a member that joined by itself.
    #[serde(rename = "as")]
    pub member: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    /// `findings`, `notes` or `artifacts`, in your own section; or `summary`, `decisions`,
    /// `open_questions` or `next_steps`, in the conclusions.
    pub field: String,
    pub value: Value,
    /// Moves what the field holds to the archive.
    #[serde(default)]
    pub replace: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ArchiveQuery {
    /// Words that all have to be in an entry.
    pub q: Option<String>,
    /// Only entries with a lower id, for paging.
    pub before: Option<i64>,
}
