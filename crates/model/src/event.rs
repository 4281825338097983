//! The rows of a project's log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::a2a::State;
use crate::attempt::{Attempt, Usage};
use crate::chain::Step;
use crate::claim::{Claim, Wait};
use crate::context::ContextEntry;
use crate::flow::Stage;
use crate::member::Member;
use crate::message::{Message, Reached};
use crate::packet::Revision;
use crate::project::Settings;
use crate::schedule::{Firing, Schedule};
use crate::task::{Comment, Task};
use crate::team::{Role, Team};

/// Goes up when an event's form changes in a way that old readers would misread.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Counts up from 1 within the project.
    pub seq: i64,
    pub v: u32,
    pub at: Millis,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Change {
    /// Leaves out its prompt.
    MemberChanged {
        member: Member,
    },
    MemberRemoved {
        member: String,
    },
    MessageSent {
        message: Message,
    },
    MessagesReceived {
        member: String,
        ids: Vec<i64>,
        reached: Reached,
    },
    WaitBegan {
        wait: Wait,
    },
    WaitEnded {
        message: i64,
        task: Option<i64>,
    },
    ClaimChanged {
        claim: Claim,
    },
    ClaimEnded {
        resource: String,
    },
    WatchdogPaused {
        paused: bool,
    },
    /// The messages, and the tasks made through the bus, are gone from the log too.
    BusCleared,
    TeamSaved {
        team: Team,
    },
    TeamRemoved {
        name: String,
    },
    TaskCreated {
        task: Task,
    },
    TaskChanged {
        task: Task,
    },
    DocumentWritten {
        task: i64,
        revision: Revision,
        /// Left out for an attachment.
        text: Option<String>,
    },
    CommentAdded {
        task: i64,
        comment: Comment,
    },
    ContextChanged {
        task: i64,
        added: Vec<ContextEntry>,
        archived: Vec<i64>,
    },
    RoleSaved {
        role: Role,
    },
    RoleRemoved {
        name: String,
    },
    SettingsChanged {
        settings: Settings,
    },
    ScheduleSaved {
        schedule: Schedule,
    },
    ScheduleRemoved {
        name: String,
    },
    ScheduleFired {
        name: String,
        firing: Firing,
    },
    /// Its A2A caller has news, which is in the task's `a2a`.
    CallUpdated {
        task: i64,
        state: Option<State>,
    },
    PushesChanged {
        task: i64,
    },
    SharesChanged,
    RemotesChanged,
    /// A webhook was added or removed, or has something to deliver or to report.
    HooksChanged,
    AttemptChanged {
        attempt: Attempt,
    },
    RunAdvanced {
        task: i64,
        fence: i64,
        stage: Stage,
    },
    UsageChanged {
        task: i64,
        spent: Usage,
    },
    StepAdded {
        task: i64,
        step: Step,
    },
}

impl Change {
    /// People see everything.
    pub fn is_visible_to(&self, name: &str) -> bool {
        match self {
            Self::MessageSent { message } => message.is_visible_to(name),
            Self::MessagesReceived { member, .. } => member == name,
            _ => true,
        }
    }

    /// Receipts, and messages outside runs, which can be most of a log.
    pub fn is_traffic(&self) -> bool {
        matches!(self, Self::MessageSent { .. } | Self::MessagesReceived { .. })
            && self.task().is_none()
    }

    /// Whether it may change what needs a person, or what is running.
    pub fn bears_on_attention(&self) -> bool {
        match self {
            Self::TaskCreated { task } => task.status != crate::task::Status::Open,
            Self::WaitBegan { wait } => wait.on.as_deref() == Some(crate::access::OWNER),
            other => matches!(
                other,
                Self::TaskChanged { .. } | Self::WaitEnded { .. } | Self::BusCleared
            ),
        }
    }

    /// Whether the feed tells of it.
    pub fn is_news(&self) -> bool {
        matches!(self, Self::MessageSent { .. } | Self::TaskCreated { .. } | Self::StepAdded { .. })
    }

    pub fn message(&self) -> Option<&Message> {
        match self {
            Self::MessageSent { message } => Some(message),
            _ => None,
        }
    }

    /// The task as it now is.
    pub fn new_state(&self) -> Option<&Task> {
        match self {
            Self::TaskCreated { task } | Self::TaskChanged { task } => Some(task),
            _ => None,
        }
    }

    /// The task whose page it changes.
    pub fn task(&self) -> Option<i64> {
        match self {
            Self::TaskCreated { task } | Self::TaskChanged { task } => Some(task.id),
            Self::AttemptChanged { attempt } => Some(attempt.task),
            Self::MessageSent { message } => message.task,
            Self::WaitBegan { wait } => wait.task,
            Self::WaitEnded { task, .. } => *task,
            Self::DocumentWritten { task, .. }
            | Self::CommentAdded { task, .. }
            | Self::ContextChanged { task, .. }
            | Self::CallUpdated { task, .. }
            | Self::PushesChanged { task }
            | Self::RunAdvanced { task, .. }
            | Self::UsageChanged { task, .. }
            | Self::StepAdded { task, .. } => Some(*task),
            _ => None,
        }
    }
}
