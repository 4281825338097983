//! The rows of a project's log.

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::attempt::{Attempt, Usage};
use crate::chain::Step;
use crate::flow::Stage;
use crate::message::{Member, Message};
use crate::task::{Document, Task};
use crate::team::Team;

/// Goes up when an event's form changes in a way that old readers would misread.
pub const VERSION: u32 = 1;
/// How many events the feed gives at a time.
pub const FEED_PAGE: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Counts up from 1 within the project, with no gaps.
    pub seq: i64,
    pub v: u32,
    pub at: Millis,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Change {
    MemberJoined { member: Member },
    MessageSent { message: Message },
    MessagesAcknowledged { member: String, ids: Vec<i64> },
    TeamSaved { team: Team },
    TaskCreated { task: Task },
    TaskChanged { task: Task },
    DocumentWritten { task: i64, document: Document, revision: i64, by: String, text: String },
    AttemptChanged { attempt: Attempt },
    RunAdvanced { task: i64, fence: i64, stage: Stage },
    UsageChanged { task: i64, spent: Usage },
    StepAdded { task: i64, step: Step },
}

impl Change {
    /// The only members who may see it, where it is not for all. People see everything.
    pub fn audience(&self) -> Option<[&str; 2]> {
        match self {
            Self::MessageSent { message } => {
                message.recipient.as_deref().map(|recipient| [message.sender.as_str(), recipient])
            }
            Self::MessagesAcknowledged { member, .. } => Some([member, member]),
            _ => None,
        }
    }

    /// Whether the feed tells of it.
    pub fn is_news(&self) -> bool {
        matches!(self, Self::MessageSent { .. } | Self::TaskCreated { .. } | Self::StepAdded { .. })
    }

    /// The task whose page it changes.
    pub fn task(&self) -> Option<i64> {
        match self {
            Self::TaskCreated { task } | Self::TaskChanged { task } => Some(task.id),
            Self::AttemptChanged { attempt } => Some(attempt.task),
            Self::DocumentWritten { task, .. }
            | Self::RunAdvanced { task, .. }
            | Self::UsageChanged { task, .. }
            | Self::StepAdded { task, .. } => Some(*task),
            Self::MemberJoined { .. }
            | Self::MessageSent { .. }
            | Self::MessagesAcknowledged { .. }
            | Self::TeamSaved { .. } => None,
        }
    }
}
