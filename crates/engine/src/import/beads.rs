//! Reads Beads' `issues.jsonl`, and the array that `bd list --json` prints.

use std::collections::HashMap;

use baton_model::packet::Document;
use baton_model::task::{Comment, Status, any_priority};
use baton_model::{Error, Result, text};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::record::{self, Kind, Record, filled, hashed, time, with_criteria};
use super::room::Room;
use super::{File, at};

const WORK: [&str; 8] = ["task", "bug", "feature", "epic", "chore", "spike", "story", "decision"];
pub const BLOCKS: &str = "blocks";
pub const WAITS_FOR: &str = "waits-for";
pub const PARENT: &str = "parent-child";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Issue {
    id: String,
    title: String,
    description: String,
    design: String,
    acceptance_criteria: String,
    notes: String,
    status: String,
    #[serde(deserialize_with = "any_priority")]
    priority: Option<u8>,
    issue_type: Option<String>,
    assignee: Option<String>,
    created_at: Option<String>,
    updated_at: Option<String>,
    defer_until: Option<String>,
    close_reason: Option<String>,
    labels: Vec<String>,
    dependencies: Vec<Dependency>,
    comments: Vec<Remark>,
    metadata: Value,
}

#[derive(Deserialize)]
pub struct Dependency {
    /// `bd show --json` gives the other issue itself.
    #[serde(alias = "id")]
    pub depends_on_id: String,
    #[serde(rename = "type", alias = "dependency_type")]
    kind: Option<String>,
}

impl Dependency {
    pub fn kind(&self) -> String {
        filled(self.kind.as_deref())
            .map_or(BLOCKS.to_owned(), |kind| kind.to_lowercase().replace('_', "-"))
    }
}

#[derive(Deserialize)]
struct Remark {
    author: Option<String>,
    text: String,
    created_at: Option<String>,
}

/// What Beads has no field for. It stands in `metadata.baton`.
#[derive(Default, Deserialize, serde::Serialize, PartialEq)]
#[serde(default)]
pub struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub review: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub acceptance: String,
}

pub const fn status_word(status: Status) -> &'static str {
    match status {
        Status::Open => "open",
        Status::InProgress | Status::InReview => "in_progress",
        Status::Blocked => "blocked",
        Status::Done | Status::Failed | Status::Canceled => "closed",
    }
}

/// With its keys in lower case, and none that is null. Users' own metadata stays as it is.
pub fn plain(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(plain).collect(),
        Value::Object(fields) => {
            let filled = fields.into_iter().filter(|(_, value)| !value.is_null());
            let named = filled.map(|(key, value)| (key.to_lowercase(), value));
            let is_ours = |key: &str| ["dependencies", "comments"].contains(&key);
            named
                .map(|(key, value)| if is_ours(&key) { (key, plain(value)) } else { (key, value) })
                .collect::<Map<_, _>>()
                .into()
        }
        other => other,
    }
}

pub fn read(
    file: &File,
    is_own: bool,
    room: &mut Room,
    notes: &mut Vec<String>,
) -> Result<Vec<Record>> {
    let whole = file.text()?;
    let mut lines: Vec<(String, String)> = Vec::new();
    if whole.trim_start().starts_with('[') {
        let invalid = |error| not_json(&file.name, 0, &error);
        // Counting them takes no memory.
        let count = serde_json::from_str::<Vec<IgnoredAny>>(&whole).map_err(invalid)?.len();
        room.take(count, whole.len()).map_err(at(&file.name))?;
        let items: Vec<&RawValue> = serde_json::from_str(&whole).map_err(invalid)?;
        for (item, number) in items.iter().zip(1..) {
            let place = format!("{}, item {number}", file.name);
            let line = parse(item.get()).map_err(at(&place))?.to_string();
            lines.push((place, line));
        }
    } else {
        let mut values = serde_json::Deserializer::from_str(&whole).into_iter::<IgnoredAny>();
        let (mut start, mut number) = (0, 1);
        while let Some(value) = values.next() {
            let gap = whole[start..].len() - whole[start..].trim_start().len();
            number += whole[start..start + gap].matches('\n').count();
            value.map_err(|error| not_json(&file.name, number, &error))?;
            let json = &whole[start + gap..values.byte_offset()];
            room.take(1, json.len()).map_err(at(&file.name))?;
            lines.push((format!("{}:{number}", file.name), json.replace('\n', " ")));
            (start, number) = (values.byte_offset(), number + json.matches('\n').count());
        }
    }

    let (mut records, mut seen) = (Vec::<Record>::new(), HashMap::new());
    for (place, line) in lines {
        let mut record = record(line).map_err(at(&place))?;
        (record.source.place, record.source.is_in_beads) = (place, is_own);
        // A merge in git can leave an issue in the file twice.
        match seen.get(&record.key).map(|&position: &usize| &mut records[position]) {
            Some(first) => {
                notes.push(format!(
                    "{}: the same issue is at {}; the later change is used",
                    record.source.place, first.source.place
                ));
                if record.updated_at >= first.updated_at {
                    *first = record;
                }
            }
            None => {
                seen.insert(record.key.clone(), records.len());
                records.push(record);
            }
        }
    }
    // Beads drops a deleted issue's links, so nothing waits for one.
    let is_deleted = |id: &String| {
        seen.get(&key(id)).is_some_and(|&it| records[it].reason.as_deref() == Some(DELETED))
    };
    let kept: Vec<Vec<String>> = records
        .iter()
        .map(|it| it.depends_on.iter().filter(|id| !is_deleted(id)).cloned().collect())
        .collect();
    records.iter_mut().zip(kept).for_each(|(record, kept)| record.depends_on = kept);
    Ok(records)
}

const DELETED: &str = "Deleted in Beads.";

/// A line that is cut short is noticed only on a later one, so `line` is where its value began.
fn not_json(file: &str, line: usize, error: &serde_json::Error) -> Error {
    Error::invalid(format!(
        "{file}:{}: this is not valid JSON ({error})",
        if line == 0 { error.line() } else { line }
    ))
}

fn key(id: &str) -> String {
    format!("beads:{}", id.trim().to_lowercase())
}

fn parse(issue: &str) -> Result<Value> {
    baton_model::json::check_size(issue.as_bytes())?;
    serde_json::from_str(issue).map_err(Error::invalid)
}

fn record(line: String) -> Result<Record> {
    let value = plain(parse(&line)?);
    if value["_type"].as_str().is_some_and(|kind| !text::same(kind, "issue")) {
        let name = value["key"].as_str().map_or_else(|| line.clone(), str::to_owned);
        let key = hashed("beads-other", &name);
        return Ok(Record { key, kind: Kind::Other, beads_line: Some(line), ..Record::default() });
    }
    let issue: Issue = serde_path_to_error::deserialize(value).map_err(Error::invalid)?;
    text::check_filled("an issue's id", &issue.id, 256)?;
    let extras = Extras::deserialize(&issue.metadata["baton"]).unwrap_or_default();
    let linked = |kinds: &[&str]| -> Vec<String> {
        let links = issue.dependencies.iter().filter(|it| kinds.contains(&it.kind().as_str()));
        links.map(|it| it.depends_on_id.trim().to_owned()).collect()
    };

    let word = issue.status.trim().to_lowercase();
    let is_deferred = time(issue.defer_until.as_deref())?
        .is_some_and(|until| until > jiff::Timestamp::now().as_millisecond());
    let (status, reason) = match (record::status(&word), linked(&["conditional-blocks"]).first()) {
        _ if extras.status.is_some_and(|it| status_word(it) == word) => {
            (extras.status.unwrap_or_default(), extras.reason)
        }
        (Ok(Status::Open), Some(other)) => {
            (Status::Blocked, Some(format!("To be done only if {other} fails.")))
        }
        (Ok(Status::Open), _) if is_deferred => (
            Status::Blocked,
            issue.defer_until.map(|it| {
                format!("Deferred until {it}. Reopen it, or import it again after that.")
            }),
        ),
        (Ok(Status::Blocked), _) => {
            (Status::Blocked, Some("Marked as blocked in Beads.".to_owned()))
        }
        (Ok(status), _) => (status, (word == "tombstone").then(|| DELETED.to_owned())),
        (Err(_), _) => (Status::Blocked, Some(format!("Its status in Beads is '{word}'."))),
    };
    let (created_at, updated_at) =
        (time(issue.created_at.as_deref())?, time(issue.updated_at.as_deref())?);
    let comment = |remark: &Remark| {
        let at = time(remark.created_at.as_deref())?.or(created_at).unwrap_or(0);
        let author = filled(remark.author.as_deref()).unwrap_or_else(|| "unknown".to_owned());
        Ok(Comment { author, text: text::normalize(&remark.text), at })
    };
    let is_work =
        issue.issue_type.as_ref().is_none_or(|kind| WORK.iter().any(|it| text::same(it, kind)));
    let mut record = Record {
        key: key(&issue.id),
        kind: if is_work { Kind::Work } else { Kind::Note },
        old_id: filled(Some(&issue.id)),
        status,
        reason,
        priority: issue.priority,
        assignee: filled(issue.assignee.as_deref()),
        result: filled(issue.close_reason.as_deref()),
        parent: linked(&[PARENT]).into_iter().next(),
        depends_on: linked(&[BLOCKS, WAITS_FOR]),
        comments: issue.comments.iter().map(comment).collect::<Result<_>>()?,
        title: issue.title,
        labels: issue.labels,
        created_at,
        updated_at,
        beads_line: Some(line),
        ..Record::default()
    };
    record.source.number = extras.id.map(i64::from);
    record.set_document(
        Document::Contract,
        &with_criteria(&issue.description, &issue.acceptance_criteria),
    );
    record.set_document(Document::Plan, &issue.design);
    record.set_document(Document::WorkLog, &issue.notes);
    record.set_document(Document::Review, &extras.review);
    record.set_document(Document::Acceptance, &extras.acceptance);
    Ok(record)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn issues_read_the_same_in_each_layout(titles in prop::collection::vec(any::<String>(), 1..4)) {
            let issue = |(id, title)| serde_json::json!({ "id": format!("a-{id}"), "title": title });
            let issues = Vec::from_iter(titles.iter().enumerate().map(issue));
            for layout in [
                issues.iter().map(|it| format!("{it}\r\n")).collect(),
                issues.iter().map(|it| format!("\n{it:#}")).collect(),
                format!("{:#}", Value::from(issues.clone())),
            ] {
                let file = File { name: "a.jsonl".into(), bytes: layout.into_bytes() };
                let records = read(&file, false, &mut Room::default(), &mut Vec::new()).unwrap();
                prop_assert_eq!(&Vec::from_iter(records.into_iter().map(|it| it.title)), &titles);
            }
        }
    }
}
