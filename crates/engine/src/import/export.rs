//! The board as Beads' `issues.jsonl`. An imported line changes only where its task has.

use std::collections::{HashMap, HashSet};

use baton_model::packet::{Document, Packet};
use baton_model::task::{Comment, Status, Task};
use baton_model::{Error, Result, text};
use serde::Deserialize;
use serde_json::{Value, json};

use super::beads::{BLOCKS, Dependency, Extras, PARENT, WAITS_FOR, plain, status_word};
use super::merge::{describe, own_status};
use super::record::{Record, new_comments};
use crate::Scope;
use crate::context::file::time;

impl Scope {
    pub async fn export(&self) -> Result<String> {
        let (mut db, project) = (self.read().await?, self.project.id);
        let tasks = db.all_tasks(project, None).await?;
        let ids: Vec<i64> = tasks.iter().map(|task| task.id).collect();
        let (packets, comments) =
            (db.packets(project, &ids).await?, db.comments(project, &ids).await?);
        let mut origins = db.origins(project).await?;
        origins.sort_by(|a, b| a.1.key.cmp(&b.1.key));
        drop(db);

        let lines = origins.iter().filter(|(_, record)| record.beads_line.is_some());
        let records: HashMap<i64, &Record> =
            lines.clone().filter_map(|(task, it)| Some(((*task)?, it))).collect();
        let names = names(&self.project.name, &tasks, &records);
        let (mut file, no_packet) = (String::new(), Packet::default());
        for task in &tasks {
            let packet = packets.get(&task.id).unwrap_or(&no_packet);
            let comments = comments.get(&task.id).map_or(&[][..], Vec::as_slice);
            file += &line(task, packet, comments, records.get(&task.id).copied(), &names)?;
            file.push('\n');
        }
        let others =
            lines.filter(|(task, _)| task.is_none()).filter_map(|(_, it)| it.beads_line.as_deref());
        file.extend(others.flat_map(|line| [line, "\n"]));
        Ok(file)
    }
}

/// Each task's id in the file.
fn names(project: &str, tasks: &[Task], records: &HashMap<i64, &Record>) -> HashMap<i64, String> {
    let mut names: HashMap<i64, String> =
        records.iter().filter_map(|(&id, it)| Some((id, it.old_id.clone()?))).collect();
    let mut taken: HashSet<String> = names.values().map(|name| name.to_lowercase()).collect();
    let prefix = project.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
    for task in tasks.iter().filter(|task| !records.contains_key(&task.id)) {
        let old = task.old_id.clone().filter(|id| id.contains('-'));
        let mut name = old.unwrap_or_else(|| format!("{prefix}-{}", task.id));
        while !taken.insert(name.to_lowercase()) {
            name.push('b');
        }
        names.insert(task.id, name);
    }
    names
}

struct Issue {
    fields: Value,
    is_changed: bool,
}

impl Issue {
    /// Beads leaves out what is empty.
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        let (value, fields) = (value.into(), self.fields.as_object_mut());
        let is_empty = [Value::Null, json!(""), json!([]), json!({})].contains(&value);
        let old = fields.and_then(|all| {
            if is_empty { all.remove(key) } else { all.insert(key.to_owned(), value.clone()) }
        });
        self.is_changed |= old != Some(value).filter(|_| !is_empty);
    }

    fn list(&self, key: &str) -> Vec<Value> {
        self.fields[key].as_array().cloned().unwrap_or_default()
    }
}

fn line(
    task: &Task,
    packet: &Packet,
    comments: &[Comment],
    imported: Option<&Record>,
    names: &HashMap<i64, String>,
) -> Result<String> {
    let (id, blank) = (&names[&task.id], Record::default());
    let (record, original) =
        (imported.unwrap_or(&blank), imported.and_then(|it| it.beads_line.as_deref()));
    let fields = match original {
        Some(line) => plain(serde_json::from_str(line).map_err(Error::unavailable)?),
        None => {
            json!({ "id": id, "issue_type": "task", "created_at": time(task.created_at), "priority": task.priority })
        }
    };
    let (mut issue, was) = (Issue { fields, is_changed: false }, describe(record));
    let (status, reason) = (own_status(task), task.reason.clone().filter(|_| task.hold.is_none()));

    for (key, old, new) in [
        ("title", json!(was.title), json!(task.title)),
        ("priority", json!(was.priority), json!(task.priority)),
        ("labels", json!(was.labels), json!(task.labels)),
        ("assignee", json!(was.assignee), json!(task.assignee)),
        ("close_reason", json!(was.result), json!(task.result)),
    ] {
        if old != new {
            issue.set(key, new);
        }
    }
    for (key, document) in [
        ("description", Document::Contract),
        ("design", Document::Plan),
        ("notes", Document::WorkLog),
    ] {
        if packet.get(document).trim_end() != record.document(document).trim_end() {
            issue.set(key, packet.get(document));
            if document == Document::Contract {
                issue.set("acceptance_criteria", "");
            }
        }
    }
    let mut extras = Extras::deserialize(&issue.fields["metadata"]["baton"]).unwrap_or_default();
    if imported.is_none() || (status, &reason) != (was.status, &was.reason) {
        issue.set("status", status_word(status));
        issue.set("closed_at", status.is_final().then(|| time(task.since)));
        let is_plain =
            matches!(status, Status::Open | Status::InProgress | Status::Done) && reason.is_none();
        (extras.status, extras.reason) = (Some(status).filter(|_| !is_plain), reason);
    }
    extras.id = extras.id.or(u32::try_from(task.id).ok().filter(|_| imported.is_none()));
    (extras.review, extras.acceptance) = (packet.review.clone(), packet.acceptance.clone());
    let mut metadata = issue.fields["metadata"].clone();
    if (extras != Extras::default() || metadata.get("baton").is_some())
        && (metadata.is_object() || metadata.is_null())
    {
        metadata["baton"] = json!(extras);
        issue.set("metadata", metadata);
    }

    let mut links = issue.list("dependencies");
    for (kinds, old, new) in [
        (&[BLOCKS, WAITS_FOR][..], &record.depends_on[..], &task.depends_on[..]),
        (&[PARENT], record.parent.as_slice(), task.parent.as_slice()),
    ] {
        let new: Vec<&String> = new.iter().map(|id| &names[id]).collect();
        let is_dropped = |id: &str| {
            old.iter().any(|it| text::same(it, id)) && !new.iter().any(|it| text::same(it, id))
        };
        links.retain(|link| {
            !Dependency::deserialize(link).is_ok_and(|it| {
                kinds.contains(&it.kind().as_str()) && is_dropped(&it.depends_on_id)
            })
        });
        let added = new.iter().filter(|id| !old.iter().any(|it| text::same(it, id)));
        links.extend(added.map(|other| json!({ "issue_id": id, "depends_on_id": other, "type": kinds[0], "created_at": time(task.updated_at) })));
    }
    let mut remarks = issue.list("comments");
    let added = new_comments(comments, &record.comments).into_iter();
    remarks.extend(added.map(|it| json!({ "issue_id": id, "author": it.author, "text": it.text, "created_at": time(it.at) })));
    for (key, list) in [("dependencies", links), ("comments", remarks)] {
        if list != issue.list(key) {
            issue.set(key, list);
        }
    }

    match original.filter(|_| !issue.is_changed) {
        Some(line) => Ok(line.to_owned()),
        None => {
            issue.set(
                "updated_at",
                time(
                    comments
                        .iter()
                        .map(|it| it.at)
                        .chain(packet.revisions.iter().map(|it| it.at))
                        .fold(task.updated_at, i64::max),
                ),
            );
            Ok(issue.fields.to_string())
        }
    }
}
