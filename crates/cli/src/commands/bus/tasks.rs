//! The `task-*` commands, on Baton's own board.

use anyhow::Result;
use baton_model::board::TaskFilter;
use baton_model::message::Priority;
use baton_model::task::{NewTask, Task, TaskDetail};
use baton_model::work::{Move, Moved, WorkState};
use clap::Subcommand;
use serde::Serialize;

use super::format::epoch_seconds;
use super::{As, values};
use crate::commands::task::list;
use crate::output::or_dash;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Tasks {
    /// Put a task on the board
    #[command(name = "task-create")]
    Create {
        title: String,
        #[arg(long, allow_hyphen_values = true)]
        description: Option<String>,
        #[arg(long, value_name = "ID")]
        assigned_to: Option<String>,
        /// 1 (urgent) to 4 (low)
        #[arg(long, default_value = "3", value_parser = values::priority)]
        priority: Priority,
        #[arg(long, value_name = "TASK", num_args = 0.., value_delimiter = ',')]
        depends_on: Vec<i64>,
    },
    /// List the tasks, the most urgent first
    #[command(name = "task-list")]
    List {
        #[arg(long)]
        status: Option<WorkState>,
        #[arg(long, value_name = "ID")]
        assigned_to: Option<String>,
    },
    /// Take a task, or renew your lease on it
    #[command(name = "task-claim")]
    Claim {
        id: i64,
        #[command(flatten)]
        who: As,
    },
    /// Move a task to in_progress, review_pending, approved, blocked or done; a person also to planned
    #[command(name = "task-status")]
    Status {
        id: i64,
        state: WorkState,
        #[command(flatten)]
        who: As,
    },
    /// Finish a task
    #[command(name = "task-complete")]
    Complete {
        id: i64,
        #[arg(long, allow_hyphen_values = true)]
        result: Option<String>,
        #[command(flatten)]
        who: As,
    },
}

#[derive(Serialize)]
struct Row {
    id: i64,
    title: String,
    description: Option<String>,
    assigned_to: Option<String>,
    status: WorkState,
    /// The board counts from 0, and these tools from 1 to 4.
    priority: u8,
    dependencies: Option<Vec<i64>>,
    result: Option<String>,
    claimed_at: Option<f64>,
    completed_at: Option<f64>,
    created_at: f64,
    updated_at: f64,
}

impl From<Task> for Row {
    fn from(task: Task) -> Self {
        Self {
            status: task.work_state(),
            id: task.id,
            title: task.title,
            description: task.description,
            assigned_to: task.assignee,
            priority: (task.priority + 1).min(4),
            dependencies: Some(task.depends_on).filter(|ids| !ids.is_empty()),
            result: task.result,
            claimed_at: task.work.claimed_at.map(epoch_seconds),
            completed_at: task.work.completed_at.map(epoch_seconds),
            created_at: epoch_seconds(task.created_at),
            updated_at: epoch_seconds(task.updated_at),
        }
    }
}

fn move_task(
    session: &Session,
    id: i64,
    to: WorkState,
    member: Option<String>,
    result: Option<String>,
) -> Result<Moved> {
    session.post(&format!("tasks/{id}/move"), &Move { to, result, member })
}

impl Tasks {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        let holder = |task: &Row| {
            task.assigned_to.clone().unwrap_or_else(|| baton_model::access::OWNER.to_owned())
        };
        match self {
            Self::Create { title, description, assigned_to, priority, depends_on } => {
                session.make_bus()?;
                let (priority, assignee) =
                    (Some(priority as u8), assigned_to.filter(|name| !name.is_empty()));
                let request = NewTask {
                    title,
                    description,
                    priority,
                    assignee,
                    depends_on: depends_on.into_iter().map(Into::into).collect(),
                    from_bus: true,
                    ..Default::default()
                };
                let TaskDetail { task, .. } = session.post("tasks", &request)?;
                output.show(&Row::from(task), |it| {
                    format!("task #{} created: {} (planned)", it.id, it.title)
                })
            }
            Self::List { status, assigned_to } => {
                let tasks =
                    list(session, TaskFilter { descriptions: output.json, ..Default::default() })?;
                let mut rows: Vec<Row> = tasks.into_iter().map(Row::from).collect();
                rows.retain(|it| {
                    status.is_none_or(|status| status == it.status)
                        && (assigned_to.is_none() || assigned_to == it.assigned_to)
                });
                rows.sort_by_key(|it| (it.priority, -it.id));
                if rows.is_empty() {
                    return output.show(&rows, |_| "(no tasks)".to_owned());
                }
                output.table(&rows, ["ID", "TITLE", "STATUS", "ASSIGNED", "PRIO"], |it| {
                    let ids = it
                        .dependencies
                        .as_ref()
                        .map(|ids| ids.iter().map(i64::to_string).collect::<Vec<_>>());
                    let ending =
                        ids.map(|ids| format!("  [deps: {}]", ids.join(","))).unwrap_or_default();
                    [
                        it.id.to_string(),
                        it.title.clone(),
                        it.status.to_string(),
                        or_dash(it.assigned_to.as_ref()),
                        format!("{}{ending}", it.priority),
                    ]
                })
            }
            Self::Claim { id, who } => output.show(
                &Row::from(move_task(session, id, WorkState::InProgress, who.member, None)?.task),
                |it| format!("task #{id} claimed by '{}' -> in_progress", holder(it)),
            ),
            Self::Status { id, state, who } => {
                let by = who.member.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
                let Moved { from, task } = move_task(session, id, state, who.member, None)?;
                output
                    .show(&Row::from(task), |_| format!("task #{id} status: {from} -> {state}{by}"))
            }
            Self::Complete { id, result, who } => {
                let note = result.as_ref().map(|result| format!(": {result}")).unwrap_or_default();
                let Moved { task, .. } =
                    move_task(session, id, WorkState::Done, who.member, result)?;
                output.show(&Row::from(task), |it| {
                    format!("task #{id} completed by {}{note}", holder(it))
                })
            }
        }
    }
}
