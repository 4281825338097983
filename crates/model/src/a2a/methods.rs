//! The methods, and what they take.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Message, State, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Send,
    Stream,
    Get,
    List,
    Cancel,
    Subscribe,
    /// From before 0.3. Its clients wait for `data: [DONE]`.
    OldSubscribe,
    SetPush,
    GetPush,
    ListPushes,
    DeletePush,
    ExtendedCard,
}

/// In 1.0, and in 0.3.
const NAMES: [(Method, &str, &str); 14] = [
    (Method::Send, "SendMessage", "message/send"),
    (Method::Stream, "SendStreamingMessage", "message/stream"),
    (Method::Get, "GetTask", "tasks/get"),
    (Method::List, "ListTasks", "tasks/list"),
    (Method::Cancel, "CancelTask", "tasks/cancel"),
    (Method::Subscribe, "SubscribeToTask", "tasks/resubscribe"),
    (Method::SetPush, "CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"),
    (Method::GetPush, "GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"),
    (Method::ListPushes, "ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"),
    (Method::DeletePush, "DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete"),
    (Method::ExtendedCard, "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"),
    (Method::OldSubscribe, "SubscribeToTask", "tasks/subscribe"),
    (Method::SetPush, "CreateTaskPushNotificationConfig", "tasks/pushNotification/set"),
    (Method::GetPush, "GetTaskPushNotificationConfig", "tasks/pushNotification/get"),
];

impl Method {
    /// With the version that the name belongs to.
    pub fn named(name: &str) -> Option<(Self, Version)> {
        let row = NAMES.iter().find(|it| it.1 == name || it.2 == name)?;
        Some((row.0, if row.1 == name { Version::Current } else { Version::Legacy }))
    }

    pub fn name(self, version: Version) -> &'static str {
        let row = NAMES.iter().find(|it| it.0 == self);
        row.map_or("", |it| if version == Version::Current { it.1 } else { it.2 })
    }
}

#[derive(Deserialize)]
pub struct Sending {
    pub message: Message,
    pub configuration: Option<Configuration>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    pub blocking: Option<bool>,
    #[serde(alias = "return_immediately")]
    pub return_immediately: Option<bool>,
    #[serde(alias = "history_length")]
    pub history_length: Option<u32>,
    #[serde(alias = "task_push_notification_config", alias = "pushNotificationConfig")]
    pub task_push_notification_config: Option<PushConfig>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    #[serde(alias = "context_id")]
    pub context_id: Option<String>,
    pub status: Option<State>,
    #[serde(alias = "status_timestamp_after")]
    pub status_timestamp_after: Option<String>,
    #[serde(alias = "page_size")]
    pub page_size: Option<u32>,
    #[serde(alias = "page_token")]
    pub page_token: Option<String>,
    #[serde(alias = "history_length")]
    pub history_length: Option<u32>,
    #[serde(alias = "include_artifacts")]
    pub include_artifacts: Option<bool>,
}

// No `Debug`: it holds credentials.
#[derive(Clone, Serialize, Deserialize)]
pub struct PushConfig {
    pub id: Option<String>,
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authentication: Option<Authentication>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Authentication {
    /// Version 0.3 lists several, and the first is used.
    #[serde(alias = "schemes", deserialize_with = "first")]
    pub scheme: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials: Option<String>,
}

fn first<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let given = Value::deserialize(input)?;
    String::deserialize(given.get(0).unwrap_or(&given)).map_err(serde::de::Error::custom)
}
