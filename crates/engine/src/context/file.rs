//! The shared context as `.a2a-context.json`.

use baton_model::context::{
    CONCLUSION_FIELDS, Item, SECTION_FIELDS, SUMMARY, SharedContext, check_name,
};
use baton_model::task::{Status, TaskDetail};
use baton_model::{Error, Millis, Result};
use serde_json::{Map, Value, json};

use super::{Edit, check_count};

/// Stands beside the conclusions in the file, and among them here.
const MESSAGE_LOG: &str = "message_log";

fn is_list(field: &str) -> bool {
    let is_known = SECTION_FIELDS.iter().chain(&CONCLUSION_FIELDS).any(|known| *known == field);
    field == MESSAGE_LOG || is_known && !["notes", SUMMARY].contains(&field)
}

/// Writers who set one text at the same time both keep theirs.
fn joined(field: &str, mut values: Vec<Value>) -> Value {
    let texts: Option<Vec<&str>> = values.iter().map(Value::as_str).collect();
    match texts {
        _ if is_list(field) => values.into(),
        Some(texts) => texts.join("\n\n").into(),
        None if values.len() == 1 => values.remove(0),
        None => values.into(),
    }
}

pub fn time(millis: Millis) -> String {
    jiff::Timestamp::from_millisecond(millis).unwrap_or_default().to_string()
}

/// `agents` and `tasks` are Baton's own view, and changes to them are not read back.
pub fn render(TaskDetail { task, run, chain, .. }: &TaskDetail, context: &SharedContext) -> Value {
    let blank =
        |fields: &[&str]| -> Value { fields.iter().map(|it| (*it, joined(it, vec![]))).collect() };
    let last = context.entries.last();
    let mut file = json!({
        "version": "1.0.0",
        "revision": context.revision,
        "created_at": time(task.created_at),
        "last_modified": time(last.map_or(task.created_at, |it| it.at)),
        "last_modified_by": last.map(|it| &it.by),
        "lock": null,
        "agents": {},
        "tasks": { task.id.to_string(): {
            "description": task.title,
            "status": match task.status {
                Status::Open => "PENDING",
                Status::InProgress => "IN_PROGRESS",
                Status::Blocked => "BLOCKED",
                Status::InReview => "HANDED_OFF",
                Status::Done => "COMPLETED",
                Status::Failed | Status::Canceled => "FAILED",
            },
            "assigned_to": task.assignee,
            "created_at": time(task.created_at),
            "updated_at": time(task.updated_at),
            "chain": chain.iter().map(|step| &step.by).collect::<Vec<_>>(),
            "result": task.result,
            "error": task.reason,
        } },
        "sections": {},
        "conclusions": blank(&CONCLUSION_FIELDS),
        MESSAGE_LOG: [],
    });
    for (member, role) in run.iter().flat_map(|run| run.team.members.iter().zip(&run.roles)) {
        let is_working =
            task.status == Status::InProgress && task.assignee.as_ref() == Some(&member.id);
        file["agents"][&member.id] = json!({
            "role": role.name,
            "capabilities": role.capabilities,
            "tools": role.tools,
            "status": if is_working { "WORKING" } else { "IDLE" },
        });
        file["sections"][&member.id] = blank(&SECTION_FIELDS);
    }
    for group in context.grouped() {
        let Item { section, field, .. } = group[0].item.clone();
        let holder = match section {
            Some(name) if file["sections"][&name].is_null() => {
                file["sections"][&name] = blank(&SECTION_FIELDS);
                &mut file["sections"][&name]
            }
            Some(name) => &mut file["sections"][&name],
            None if field == MESSAGE_LOG => &mut file,
            None => &mut file["conclusions"],
        };
        holder[&field] = joined(&field, group.into_iter().map(|it| it.item.value).collect());
    }
    file
}

/// Whatever its letter case.
pub fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

pub fn fields(value: &Value, what: &str) -> Result<Map<String, Value>> {
    match value {
        Value::Object(fields) => Ok(fields.clone()),
        Value::Null => Ok(Map::new()),
        _ => Err(Error::invalid(format!("{what} must be a JSON object"))),
    }
}

/// All that a file holds, with the message log first, since that is the first to be archived.
pub fn items(file: &Value) -> Result<Vec<Item>> {
    if !file.is_object() {
        return Err(Error::invalid("the shared context must be a JSON object"));
    }
    let mut places =
        vec![(None, Map::from_iter([(MESSAGE_LOG.to_owned(), field(file, MESSAGE_LOG).clone())]))];
    for (name, section) in fields(field(file, "sections"), "`sections`")? {
        places.push((Some(name.clone()), fields(&section, &format!("the section of '{name}'"))?));
    }
    places.push((None, fields(field(file, "conclusions"), "`conclusions`")?));
    let mut items = Vec::new();
    for (section, (field, value)) in
        places.iter().flat_map(|(section, all)| all.iter().map(move |it| (section, it)))
    {
        let field = field.to_lowercase();
        let values = value
            .as_array()
            .filter(|_| is_list(&field))
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        // Before each entry gets its own copy of the names.
        section.iter().chain([&field]).try_for_each(|name| check_name(name))?;
        check_count(items.len() + values.len())?;
        let is_blank = |value: &Value| {
            value.is_null() || value.as_str().is_some_and(|it| it.trim().is_empty())
        };
        let values = values.iter().filter(|value| !is_blank(value)).cloned();
        items.extend(values.map(|value| Item {
            section: section.clone(),
            field: field.clone(),
            value,
        }));
    }
    Ok(items)
}

/// What turns `base` into `written`.
pub fn changes(base: &SharedContext, mut written: Vec<Item>) -> Edit {
    let mut archive = Vec::new();
    let mut strike = |item: &Item| {
        written.iter().position(|it| it == item).map(|at| written.remove(at)).is_some()
    };
    for group in base.grouped() {
        let first = &group[0].item;
        if is_list(&first.field) {
            archive.extend(group.iter().filter(|it| !strike(&it.item)).map(|it| it.id));
        } else {
            let value =
                joined(&first.field, group.iter().map(|it| it.item.value.clone()).collect());
            if !strike(&Item { value, ..first.clone() }) {
                archive.extend(group.iter().map(|it| it.id));
            }
        }
    }
    Edit { add: written, archive }
}
