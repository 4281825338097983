//! The Agent2Agent protocol's objects. Each is written as version 1.0, and read in either version.

mod legacy;
mod methods;
mod part;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::methods::{Authentication, Configuration, Listing, Method, PushConfig, Sending};
pub use self::part::Part;

pub const VERSION_HEADER: &str = "a2a-version";
pub const CARD_PATH: &str = ".well-known/agent-card.json";

pub type Metadata = Option<Map<String, Value>>;

words! {
    Version, "A2A version" {
        Legacy = "0.3",
        Current = "1.0",
    }
}

impl Version {
    /// A patch number makes no difference.
    pub fn of(text: &str) -> Option<Self> {
        text.trim().splitn(3, '.').take(2).collect::<Vec<_>>().join(".").parse().ok()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum State {
    // The JavaScript SDK writes a state that was left out as UNRECOGNIZED.
    #[default]
    #[serde(rename = "TASK_STATE_UNSPECIFIED", alias = "unknown", alias = "UNRECOGNIZED")]
    Unknown,
    #[serde(rename = "TASK_STATE_SUBMITTED", alias = "submitted")]
    Submitted,
    #[serde(rename = "TASK_STATE_WORKING", alias = "working", alias = "running")]
    Working,
    #[serde(rename = "TASK_STATE_INPUT_REQUIRED", alias = "input-required")]
    InputRequired,
    #[serde(rename = "TASK_STATE_AUTH_REQUIRED", alias = "auth-required")]
    AuthRequired,
    #[serde(rename = "TASK_STATE_COMPLETED", alias = "completed")]
    Completed,
    #[serde(rename = "TASK_STATE_FAILED", alias = "failed")]
    Failed,
    #[serde(rename = "TASK_STATE_CANCELED", alias = "canceled")]
    Canceled,
    #[serde(rename = "TASK_STATE_REJECTED", alias = "rejected")]
    Rejected,
}

impl State {
    pub const fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }

    /// Nothing more happens unless the caller acts.
    pub const fn is_settled(self) -> bool {
        self.is_final() || matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    /// As version 0.3 spells it.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Submitted => "submitted",
            Self::Working => "working",
            Self::InputRequired => "input-required",
            Self::AuthRequired => "auth-required",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
            Self::Rejected => "rejected",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "A2aRole")]
pub enum Role {
    #[default]
    #[serde(rename = "ROLE_USER", alias = "user")]
    User,
    #[serde(rename = "ROLE_AGENT", alias = "agent")]
    Agent,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "A2aMessage")]
pub struct Message {
    #[serde(default, alias = "message_id")]
    pub message_id: String,
    pub role: Role,
    #[serde(default)]
    pub parts: Vec<Part>,
    #[serde(alias = "context_id", skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    #[serde(alias = "task_id", skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Metadata,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Vec<String>>,
    #[serde(alias = "reference_task_ids", skip_serializing_if = "Option::is_none")]
    pub reference_task_ids: Option<Vec<String>>,
}

impl Message {
    pub fn text(&self) -> String {
        self.parts.iter().map(Part::describe).collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Artifact {
    #[serde(alias = "artifact_id")]
    pub artifact_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub parts: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Metadata,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TaskStatus {
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "A2aTask")]
pub struct Task {
    pub id: String,
    #[serde(default, alias = "context_id")]
    pub context_id: String,
    pub status: TaskStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifacts: Option<Vec<Artifact>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<Message>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Update {
    Task(Task),
    Message(Message),
    StatusUpdate {
        task_id: String,
        #[serde(default)]
        context_id: String,
        status: TaskStatus,
    },
    ArtifactUpdate {
        task_id: String,
        #[serde(default)]
        context_id: String,
        artifact: Artifact,
        append: Option<bool>,
        last_chunk: Option<bool>,
    },
}

impl Update {
    /// Of its task, where it says.
    pub fn state(&self) -> Option<State> {
        match self {
            Self::Task(Task { status, .. }) | Self::StatusUpdate { status, .. } => {
                Some(status.state)
            }
            _ => None,
        }
    }
}

impl Task {
    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Task(task) => *self = task,
            Update::Message(message) => self.history.get_or_insert_default().push(message),
            Update::StatusUpdate { task_id, context_id, status } => {
                self.history.get_or_insert_default().extend(status.message.clone());
                (self.id, self.status) = (task_id, status);
                // An update that leaves it out must not end the conversation.
                if !context_id.is_empty() {
                    self.context_id = context_id;
                }
            }
            Update::ArtifactUpdate { artifact, append, .. } => {
                let all = self.artifacts.get_or_insert_default();
                match all.iter_mut().rfind(|it| it.artifact_id == artifact.artifact_id) {
                    Some(known) if append == Some(true) => known.parts.extend(artifact.parts),
                    Some(known) => *known = artifact,
                    None => all.push(artifact),
                }
            }
        }
    }

    pub fn with_history_of(mut self, length: Option<u32>) -> Self {
        if let (Some(history), Some(length)) = (&mut self.history, length) {
            history.drain(..history.len().saturating_sub(length as usize));
        }
        self.history.take_if(|it| it.is_empty());
        self
    }

    pub fn artifact_parts(&self) -> impl Iterator<Item = &Part> {
        self.artifacts.iter().flatten().flat_map(|it| &it.parts)
    }

    /// The last thing that the agent said.
    pub fn last_word(&self) -> Option<&Message> {
        let last = self.history.iter().flatten().last();
        self.status.message.as_ref().or(last).filter(|it| it.role == Role::Agent)
    }

    /// Its artifacts in words, and its last message unless that says the same.
    pub fn answer(&self) -> String {
        let whole = |artifact: &Artifact| {
            let piece = |part: &Part| part.text.clone().unwrap_or_else(|| part.describe() + "\n");
            artifact.parts.iter().map(piece).collect::<String>().trim_end().to_owned()
        };
        let mut pieces: Vec<String> = self.artifacts.iter().flatten().map(whole).collect();
        let said = self.last_word().map(|it| it.text().trim_end().to_owned());
        pieces.extend(said.filter(|it| !pieces.contains(it)));
        pieces.retain(|it| !it.is_empty());
        pieces.join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_keeps_its_context_through_an_update_that_names_none() {
        let mut task = Task { context_id: "c".into(), ..Task::default() };
        let update = serde_json::json!({ "taskId": "1", "status": { "state": "completed" } });
        task.apply(Update::read(update).unwrap());
        assert_eq!((task.context_id.as_str(), task.status.state), ("c", State::Completed));
    }
}
