//! Reads `.a2a-context.json`: one task that holds the context, with the file's tasks below it.

use baton_model::context::Item;
use baton_model::packet::Document;
use baton_model::task::Status;
use baton_model::{Error, Result, json, text};
use serde_json::Value;

use super::record::{self, Kind, Record, filled, hashed, time};
use super::{File, at};
use crate::context::file::{field, fields, items};

pub fn is_in(file: &File, text: &str) -> bool {
    let has_its_parts = |json: Value| {
        ["sections", "conclusions", "message_log"].iter().any(|it| !field(&json, it).is_null())
    };
    file.name.to_lowercase().contains("a2a-context")
        || json::check_size(text.as_bytes()).is_ok()
            && serde_json::from_str(text).is_ok_and(has_its_parts)
}

pub fn read(file: &File) -> Result<Vec<Record>> {
    let text = file.text()?;
    json::check_size(text.as_bytes()).map_err(at(&file.name))?;
    let json: Value = serde_json::from_str(&text).map_err(|error| {
        Error::invalid(format!("{}:{}: this is not valid JSON ({error})", file.name, error.line()))
    })?;
    let words = |object: &Value, name| filled(field(object, name).as_str());
    let line_of = |key: &str| {
        text.lines().position(|line| line.contains(&format!("\"{key}\""))).unwrap_or(0) + 1
    };
    let whole = || {
        let created_at = time(field(&json, "created_at").as_str())?;
        let agents = fields(field(&json, "agents"), "`agents`")?.into_iter();
        let agents = agents.map(|(name, value)| Item {
            section: Some(name),
            field: "agent".to_owned(),
            value,
        });
        let summary = words(field(&json, "conclusions"), "summary")
            .map(|it| format!(": {}", text::headline(&it, 80)));
        Ok(Record {
            key: hashed("context", &created_at.map_or(file.name.clone(), |it| it.to_string())),
            kind: Kind::Note,
            title: format!("Shared context{}", summary.unwrap_or_default()),
            context: agents.chain(items(&json)?).collect(),
            created_at,
            ..Record::default()
        })
    };
    let mut root = whole().map_err(at(&file.name))?;
    root.source.place.clone_from(&file.name);

    let mut records = Vec::new();
    for (id, task) in fields(field(&json, "tasks"), "`tasks`").map_err(at(&file.name))? {
        let place = format!("{}:{}", file.name, line_of(&id));
        let read = || {
            let description = words(&task, "description").unwrap_or_else(|| id.clone());
            let any = |name| {
                words(&task, name).or(Some(field(&task, name))
                    .filter(|it| !it.is_null() && !it.is_string())
                    .map(Value::to_string))
            };
            let mut record = Record {
                key: hashed(&root.key, &id),
                title: text::headline(&description, 200),
                status: record::status(&words(&task, "status").unwrap_or_default())?,
                assignee: words(&task, "assigned_to"),
                result: any("result"),
                reason: any("error"),
                parent: Some(root.key.clone()),
                created_at: time(field(&task, "created_at").as_str())?,
                updated_at: time(field(&task, "updated_at").as_str())?,
                ..Record::default()
            };
            let step = |it: &Value| {
                it.as_str()
                    .map_or_else(|| format!("- {it}\n"), |name| format!("- Held by {name}\n"))
            };
            record.set_document(
                Document::WorkLog,
                &field(&task, "chain")
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(step)
                    .collect::<String>(),
            );
            record.set_document(Document::Contract, &description);
            record.source.place.clone_from(&place);
            Ok(record)
        };
        records.push(read().map_err(at(&place))?);
    }
    root.status = if records.iter().all(|it| it.status == Status::Done) {
        Status::Done
    } else {
        Status::Open
    };
    Ok([root].into_iter().chain(records).collect())
}
