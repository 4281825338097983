//! The record of what people have done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::event::Change;
use crate::text::headline;

pub const PAGE: i64 = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Deed {
    /// Pass the last as `before` to read on.
    pub id: String,
    pub at: Millis,
    pub who: String,
    /// Absent for what concerns the whole server.
    pub project: Option<String>,
    pub what: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeedFilter {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub who: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
}

impl Change {
    /// What a person has done in causing it, with how well that sums up its write: 0 is best.
    pub fn deed(&self) -> Option<(u8, String)> {
        Some(match self {
            Self::BusCleared => (0, "cleared the bus".to_owned()),
            Self::TeamSaved { team } => (0, format!("saved the team {}", team.name)),
            Self::TeamRemoved { name } => (0, format!("removed the team {name}")),
            Self::RoleSaved { role } => (0, format!("saved the role {}", role.name)),
            Self::RoleRemoved { name } => (0, format!("removed the role {name}")),
            Self::ScheduleSaved { schedule } => {
                (0, format!("saved the schedule {}", schedule.name))
            }
            Self::ScheduleRemoved { name } => (0, format!("removed the schedule {name}")),
            Self::SharesChanged => (0, "changed the A2A links".to_owned()),
            Self::RemotesChanged => (0, "changed the A2A peers".to_owned()),
            Self::WatchdogPaused { paused: true } => (0, "paused the watchdog".to_owned()),
            Self::WatchdogPaused { paused: false } => (0, "resumed the watchdog".to_owned()),
            Self::StepAdded { task, step } if step.by == crate::access::OWNER => {
                (1, format!("{}, on task {task}", step.action.phrase()))
            }
            Self::TaskCreated { task } => {
                let team = task.team.as_ref().or(task.given_to.as_ref());
                let team = team.map(|it| format!(" for {it}")).unwrap_or_default();
                (1, format!("created task {}{team}: {}", task.id, headline(&task.title, 100)))
            }
            Self::DocumentWritten { task, revision, .. } => {
                (2, format!("wrote the {} of task {task}", revision.part))
            }
            Self::CommentAdded { task, .. } => (2, format!("commented on task {task}")),
            Self::ContextChanged { task, .. } => (2, format!("changed the context of task {task}")),
            Self::TaskChanged { task } => {
                (3, format!("changed task {}, which is {}", task.id, task.status))
            }
            Self::MemberRemoved { member } => (2, format!("removed the member {member}")),
            Self::MessageSent { message } if message.sender == crate::access::OWNER => {
                let to = message.recipient.as_deref().unwrap_or("everyone");
                (2, format!("sent message {} to {to}", message.id))
            }
            _ => return None,
        })
    }
}
