//! All that differs in how version 0.3 writes an object.

use serde::Deserialize;
use serde_json::{Value, json};

use super::part::WRAPPED;
use super::{Artifact, Message, Part, PushConfig, Role, Task, TaskStatus, Update, Version};

impl Version {
    pub fn message(self, message: &Message) -> Value {
        if self == Self::Current { json!(message) } else { legacy_message(message) }
    }

    pub fn task(self, task: &Task) -> Value {
        if self == Self::Current { json!(task) } else { legacy_task(task) }
    }

    pub fn update(self, update: &Update) -> Value {
        match update {
            _ if self == Self::Current => json!(update),
            Update::Task(task) => legacy_task(task),
            Update::Message(message) => legacy_message(message),
            Update::StatusUpdate { task_id, context_id, status } => json!({
                "kind": "status-update", "taskId": task_id, "contextId": context_id,
                "status": legacy_status(status), "final": status.state.is_settled(),
            }),
            Update::ArtifactUpdate { task_id, context_id, artifact, append, last_chunk } => json!({
                "kind": "artifact-update", "taskId": task_id, "contextId": context_id,
                "artifact": legacy_artifact(artifact), "append": append, "lastChunk": last_chunk,
            }),
        }
    }

    pub fn push_config(self, task: i64, config: &PushConfig) -> Value {
        let (mut written, task) = (json!(config), task.to_string());
        if self == Self::Current {
            written["taskId"] = task.into();
            return written;
        }
        if let Some(Value::Object(authentication)) = written.get_mut("authentication") {
            let scheme = authentication.remove("scheme");
            authentication.insert("schemes".to_owned(), json!([scheme]));
        }
        json!({ "taskId": task, "pushNotificationConfig": written })
    }
}

impl Update {
    /// In either version, whatever else is beside it.
    pub fn read(mut value: Value) -> serde_json::Result<Self> {
        const FORMS: [(&str, &str); 4] = [
            ("task", "status"),
            ("statusUpdate", "status"),
            ("artifactUpdate", "artifact"),
            ("message", "parts"),
        ];
        let has = |key: &str| value.get(key).is_some_and(|it| !it.is_null());
        if let Some((form, _)) = FORMS.into_iter().find(|it| has(it.0)) {
            return Self::deserialize(json!({ form: value[form].take() }));
        }
        // Some servers leave `kind` out.
        let form = FORMS[1..].iter().find(|it| has(it.1) && !has("id")).map_or("task", |it| it.0);
        Self::deserialize(json!({ form: value }))
    }
}

fn legacy_part(part: &Part) -> Value {
    let mut written = match &part.data {
        _ if part.text.is_some() => json!({ "kind": "text", "text": part.text }),
        Some(data @ Value::Object(_)) => json!({ "kind": "data", "data": data }),
        Some(data) => {
            json!({ "kind": "data", "data": { "value": data }, "metadata": { WRAPPED: true } })
        }
        None => {
            let fields = [
                ("bytes", &part.raw),
                ("uri", &part.url),
                ("name", &part.filename),
                ("mimeType", &part.media_type),
            ];
            let file: Value =
                fields.into_iter().filter_map(|(key, value)| Some((key, value.clone()?))).collect();
            json!({ "kind": "file", "file": file })
        }
    };
    for (key, value) in part.metadata.iter().flatten() {
        written["metadata"][key] = value.clone();
    }
    written
}

fn legacy_message(message: &Message) -> Value {
    let mut written = json!(message);
    written["kind"] = "message".into();
    written["role"] = if message.role == Role::User { "user" } else { "agent" }.into();
    written["parts"] = message.parts.iter().map(legacy_part).collect();
    written
}

fn legacy_artifact(artifact: &Artifact) -> Value {
    let mut written = json!(artifact);
    written["parts"] = artifact.parts.iter().map(legacy_part).collect();
    written
}

fn legacy_status(status: &TaskStatus) -> Value {
    let mut written = json!({ "state": status.state.word(), "timestamp": status.timestamp });
    if let Some(message) = &status.message {
        written["message"] = legacy_message(message);
    }
    written
}

fn legacy_task(task: &Task) -> Value {
    let mut written = json!({ "kind": "task", "id": task.id, "contextId": task.context_id, "status": legacy_status(&task.status) });
    if let Some(artifacts) = &task.artifacts {
        written["artifacts"] = artifacts.iter().map(legacy_artifact).collect();
    }
    if let Some(history) = &task.history {
        written["history"] = history.iter().map(legacy_message).collect();
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_update_reads_back_the_same_from_either_version() {
        let parts = json!([
            { "text": "a\u{0}b", "metadata": { "k": 1 } },
            { "raw": "AAE=", "filename": "a.bin", "mediaType": "application/x-a" },
            { "url": "https://example.com/a" },
            { "data": { "value": 0.1 } },
            { "data": [1], "metadata": { "k": 2 } },
            { "data": null },
        ]);
        let message =
            json!({ "messageId": "m", "role": "ROLE_AGENT", "parts": parts, "taskId": "1" });
        let status = json!({ "state": "TASK_STATE_INPUT_REQUIRED", "message": message });
        let artifact = json!({ "artifactId": "a", "parts": parts });
        for sent in [
            json!({ "message": message }),
            json!({ "task": { "id": "1", "contextId": "c", "status": status, "history": [message], "artifacts": [artifact] } }),
            json!({ "statusUpdate": { "taskId": "1", "contextId": "c", "status": status } }),
            json!({ "artifactUpdate": { "taskId": "1", "contextId": "c", "artifact": artifact, "append": true, "lastChunk": false } }),
        ] {
            let update = Update::read(sent.clone()).unwrap();
            assert_eq!(Version::Current.update(&update), sent);
            assert_eq!(Update::read(Version::Legacy.update(&update)).unwrap(), update);
        }
    }
}
