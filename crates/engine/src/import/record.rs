//! What a file says about one task, whatever its format.

use std::collections::{BTreeMap, HashSet};

use baton_model::context::Item;
use baton_model::packet::Document;
use baton_model::task::{Comment, DEFAULT_PRIORITY, Status};
use baton_model::{Error, Millis, Result, text};
use serde::{Deserialize, Serialize};

use super::table::Column;
use crate::store::hash;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// Can be given to a team.
    #[default]
    Work,
    /// A task on the board that is not work to do, such as an event in Beads.
    Note,
    /// Adds its documents to a task, and is one only where there is none.
    Packet,
    /// Not a task. It is kept for the export.
    Other,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The same each time that it is read, and unlike that of any other record.
    pub key: String,
    pub kind: Kind,
    pub old_id: Option<String>,
    pub title: String,
    pub status: Status,
    pub priority: Option<u8>,
    pub labels: Vec<String>,
    pub assignee: Option<String>,
    pub given_to: Option<String>,
    pub reason: Option<String>,
    pub result: Option<String>,
    /// Each a key or an old id.
    pub parent: Option<String>,
    pub depends_on: Vec<String>,
    pub created_at: Option<Millis>,
    pub updated_at: Option<Millis>,
    pub documents: BTreeMap<Document, String>,
    pub comments: Vec<Comment>,
    pub context: Vec<Item>,
    /// By name: a hash of the content.
    pub attachments: BTreeMap<String, String>,
    /// Its line in Beads, which has more than Baton uses.
    pub beads_line: Option<String>,
    /// The name of the table that it is a row of.
    pub table: Option<String>,
    #[serde(skip)]
    pub source: Source,
}

/// What matters only while it is being imported.
#[derive(Clone, Default)]
pub struct Source {
    /// The file and line.
    pub place: String,
    /// The number that it would like, or that Baton exported it under.
    pub number: Option<i64>,
    pub packet_folder: Option<String>,
    pub attachments: BTreeMap<String, Vec<u8>>,
    pub is_in_beads: bool,
    /// What its table has no column for, and so says nothing about.
    pub unstated: Vec<Column>,
}

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Record {
    pub fn priority(&self) -> u8 {
        self.priority.unwrap_or(DEFAULT_PRIORITY)
    }

    pub fn document(&self, document: Document) -> &str {
        self.documents.get(&document).map_or("", String::as_str)
    }

    pub fn set_document(&mut self, document: Document, text: &str) {
        if !text.trim().is_empty() {
            self.documents.insert(document, text::normalize(text));
        }
    }

    /// An id such as `7` or `T1` says nothing outside its file.
    pub fn lasting_id(&self) -> Option<String> {
        self.old_id
            .as_ref()
            .filter(|id| self.beads_line.is_some() || id.contains('-'))
            .map(|id| id.to_lowercase())
    }

    /// Takes what its table is silent about from the last import.
    pub fn complete(&mut self, last: &Self) {
        for column in &self.source.unstated {
            match column {
                Column::Status => (self.status, self.reason) = (last.status, last.reason.clone()),
                Column::Priority => self.priority = last.priority,
                Column::Labels => self.labels.clone_from(&last.labels),
                Column::Assignee => self.assignee.clone_from(&last.assignee),
                Column::Parent => self.parent.clone_from(&last.parent),
                Column::DependsOn => self.depends_on.extend(last.depends_on.iter().cloned()),
                Column::Description if !last.documents.is_empty() => {
                    self.documents.clone_from(&last.documents)
                }
                _ => {}
            }
        }
    }

    /// Whether an earlier row is this one, before an edit. Tables share ids and titles by chance,
    /// so one thing in common is never enough.
    pub fn is_edit_of(&self, last: &Self) -> bool {
        let is_same_table = self.table == last.table;
        let is_alike = || {
            similar::TextDiff::from_chars(self.title.as_str(), last.title.as_str()).ratio() >= 0.45
        };
        match self.lasting_id() {
            Some(_) => is_same_table || is_alike(),
            None if self.old_id.is_some() => is_same_table && is_alike(),
            None => is_same_table || self.source.unstated.contains(&Column::Description),
        }
    }

    /// What an earlier row has to share with it for that to be asked.
    pub fn row_name(&self) -> String {
        self.old_id
            .as_ref()
            .map_or_else(|| format!("title {}", self.title), |id| format!("id {id}"))
            .to_lowercase()
    }
}

/// Those of `comments` that are not among `known`. Either can be very many.
pub fn new_comments<'a>(comments: &'a [Comment], known: &[Comment]) -> Vec<&'a Comment> {
    let known: HashSet<_> = known.iter().map(|it| (it.at, &it.author, &it.text)).collect();
    comments.iter().filter(|it| !known.contains(&(it.at, &it.author, &it.text))).collect()
}

pub fn with_criteria(description: &str, criteria: &str) -> String {
    match criteria.trim().is_empty() {
        true => description.to_owned(),
        false => format!("{}\n\n## Acceptance criteria\n\n{criteria}", description.trim_end())
            .trim_start()
            .to_owned(),
    }
}

/// A key of a fixed length, however long the name is.
pub fn hashed(format: &str, name: &str) -> String {
    format!("{format}:{}", &hash(name)[..32])
}

pub fn filled(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// RFC 3339. With no offset, it is in UTC.
pub fn time(text: Option<&str>) -> Result<Option<Millis>> {
    let Some(text) = filled(text) else { return Ok(None) };
    let in_utc = |_| {
        text.parse::<jiff::civil::DateTime>().and_then(|it| jiff::tz::Offset::UTC.to_timestamp(it))
    };
    let time = text.parse::<jiff::Timestamp>().or_else(in_utc);
    let unreadable =
        |_| Error::invalid(format!("'{text}' is not a time such as 2027-01-31T09:30:00Z"));
    time.map(|time| Some(time.as_millisecond())).map_err(unreadable)
}

/// Baton's own words, and those of other trackers.
pub fn status(word: &str) -> Result<Status> {
    Ok(match word.trim().to_lowercase().replace(['_', '-'], " ").as_str() {
        ""
        | "new"
        | "to do"
        | "todo"
        | "backlog"
        | "pending"
        | "planned"
        | "ready"
        | "not started"
        | "triage"
        | "reopened"
        | "selected for development" => Status::Open,
        "doing" | "started" | "working" | "hooked" => Status::InProgress,
        "review" | "handed off" => Status::InReview,
        "closed" | "complete" | "completed" | "resolved" | "finished" => Status::Done,
        "cancelled" | "won't do" | "won't fix" | "not planned" | "wontfix" | "duplicate"
        | "tombstone" => Status::Canceled,
        "on hold" | "waiting" => Status::Blocked,
        _ => word.parse()?,
    })
}
