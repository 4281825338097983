//! `baton task`.

mod edit;
mod packet;
mod reply;
mod show;
mod steer;
mod takeover;

use anyhow::Result;
use baton_model::board::{Order, TaskFilter};
use baton_model::paths;
use baton_model::task::{self, NewTask, Note, Status, TaskDetail, TaskName, parse_priority};
use baton_model::work::{Move, Moved, WorkState};
use clap::{Args, Subcommand};
use serde_json::json;

pub use self::show::{describe, transcript_page};
use super::bus::As;
use super::run::give;
use crate::output::or_dash;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Task {
    /// Put a task on the board, and print its id
    Create(Create),
    /// Print a task and its chain of handoffs
    Show { id: String },
    /// List the tasks, oldest first
    List {
        /// open, in_progress, blocked, in_review, done, failed or canceled
        #[arg(long)]
        status: Option<Status>,
        #[command(flatten)]
        filter: Filter,
    },
    /// List the tasks that can start, the most urgent first
    Ready(Filter),
    /// List the tasks that are blocked or wait on others, and why
    Blocked(Filter),
    #[command(flatten)]
    Edit(edit::Changes),
    /// Take a task that no team runs, for five minutes unless renewed
    Claim {
        id: String,
        #[command(flatten)]
        who: As,
    },
    /// Claim the most urgent ready task, and print its id
    Next {
        #[command(flatten)]
        who: As,
        /// Wait this long for one
        #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
        wait: f64,
    },
    /// Answer the A2A caller of a task that is yours
    Reply(reply::Reply),
    /// Follow a task until it ends or needs you
    Wait { id: String },
    /// Stop a task and its processes
    Cancel { id: String },
    /// Give up on a task that no team runs, which blocks those that depend on it
    Fail {
        id: String,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    #[command(flatten)]
    Steer(steer::Steering),
    #[command(flatten)]
    Takeover(takeover::Takeover),
    /// Comment on a task
    Comment {
        id: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    #[command(flatten)]
    Packet(packet::Documents),
    /// Print what each attempt on a task was told, and what it did
    Transcript { id: String },
}

#[derive(Args)]
pub struct Create {
    title: String,
    /// Its contract
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// Its contract, from a file; - for stdin
    #[arg(long, value_name = "FILE", conflicts_with = "description")]
    contract: Option<std::path::PathBuf>,
    /// 0 (most urgent) to 4, P0 to P4, or a word such as high
    #[arg(long, value_parser = parse_priority)]
    priority: Option<u8>,
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',')]
    labels: Vec<String>,
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Vec<String>,
    /// Make it a subtask
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// The only member that may claim it
    #[arg(long, value_name = "MEMBER", conflicts_with = "to")]
    assignee: Option<String>,
    /// A team or role, which starts on it as soon as it is ready
    #[arg(long, value_name = "NAME", visible_aliases = ["team", "role"])]
    to: Option<String>,
}

#[derive(Args)]
pub struct Filter {
    #[arg(long)]
    label: Option<String>,
    /// A member, team or role
    #[arg(long, value_name = "NAME")]
    assignee: Option<String>,
    #[arg(long, value_parser = parse_priority)]
    priority: Option<u8>,
    /// Only its subtasks
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Words in the title, labels or id
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
}

/// The API path of a task, or of something of its own.
pub fn route(id: &str, rest: &str) -> String {
    format!("tasks/{}{}{rest}", paths::encode(id), if rest.is_empty() { "" } else { "/" })
}

fn detail(session: &Session, id: &str) -> Result<TaskDetail> {
    session.get(&route(id, ""))
}

fn names(ids: &[String]) -> Vec<TaskName> {
    ids.iter().map(|id| id.as_str().into()).collect()
}

impl Task {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::Create(create) => create.run(session),
            Self::Show { id } => output.show(&detail(session, &id)?, describe),
            Self::List { status, filter } => filter.print(session, status, Order::Oldest),
            Self::Ready(filter) => filter.print(session, Some(Status::Open), Order::Urgent),
            Self::Blocked(filter) => filter.print(session, Some(Status::Blocked), Order::Urgent),
            Self::Edit(command) => command.run(session),
            Self::Claim { id, who } => {
                let claim = Move { to: WorkState::InProgress, result: None, member: who.member };
                let Moved { task, .. } = session.post(&route(&id, "move"), &claim)?;
                output.show(&task, |task| format!("Claimed task {}.", task.id))
            }
            Self::Next { who, wait } => {
                let query = serde_urlencoded::to_string([
                    ("wait", Some(wait.to_string())),
                    ("as", who.member),
                ])?;
                let next: Option<TaskDetail> =
                    session.post(&format!("tasks/next?{query}"), &json!({}))?;
                let next = next.ok_or_else(|| anyhow::anyhow!("no task is ready"))?;
                output.show(&next, |next| next.task.id.to_string())
            }
            Self::Wait { id } => super::wait::wait(session, &id, false, 0),
            Self::Cancel { id } => {
                session.tell(&route(&id, "cancel"), &json!({}))?;
                output.confirm(&format!("Canceled task {id}."))
            }
            Self::Fail { id, reason } => {
                session.tell(&route(&id, "fail"), &json!({ "reason": reason }))?;
                output.confirm(&format!("Task {id} has failed."))
            }
            Self::Reply(reply) => reply.run(session),
            Self::Takeover(command) => command.run(session),
            Self::Steer(command) => command.run(session),
            Self::Comment { id, text } => {
                session.tell(&route(&id, "comments"), &Note { text })?;
                output.confirm("")
            }
            Self::Packet(command) => command.run(session),
            Self::Transcript { id } => show::transcripts(session, detail(session, &id)?.attempts),
        }
    }
}

impl Create {
    fn run(self, session: &Session) -> Result<()> {
        let request = NewTask {
            title: self.title,
            description: self
                .contract
                .as_deref()
                .map(super::read_text)
                .transpose()?
                .or(self.description),
            priority: self.priority,
            labels: self.labels,
            assignee: self.assignee,
            depends_on: names(&self.depends_on),
            parent: names(self.parent.as_slice()).pop(),
            give: self.to.map(|to| give(to, None)),
            from_bus: false,
        };
        session.make_project()?;
        let created: TaskDetail = session.post("tasks", &request)?;
        if request.give.is_some() {
            super::run::point_out_flaws(&created.packet.contract);
        }
        session.output.show(&created, |created| created.task.id.to_string())
    }
}

impl Filter {
    fn print(self, session: &Session, status: Option<Status>, order: Order) -> Result<()> {
        let Self { label, assignee, priority, parent, search: q } = self;
        let parent = parent.map(|id| detail(session, &id)).transpose()?.map(|it| it.task.id);
        let mut tasks = list(
            session,
            TaskFilter { status, label, assignee, priority, parent, q, ..Default::default() },
        )?;
        if order == Order::Urgent {
            tasks.sort_by_key(|task| (!task.needs_person(), task.priority));
        }
        session.output.table(&tasks, ["ID", "STATUS", "PRIORITY", "WITH", "TITLE"], |task| {
            let labels: String = task.labels.iter().map(|label| format!(" [{label}]")).collect();
            let reason = task
                .reason
                .as_ref()
                .map(|it| format!(" — {}", baton_model::text::headline(it, 200)));
            [
                task.id.to_string(),
                task.outcome
                    .filter(|_| task.status.is_final())
                    .map_or(task.status.to_string(), |it| it.to_string()),
                format!("P{}", task.priority),
                or_dash(task.holder()),
                format!("{}{labels}{}", task.title, reason.unwrap_or_default()),
            ]
        })
    }
}

pub fn list(session: &Session, mut filter: TaskFilter) -> Result<Vec<task::Task>> {
    const PAGE: u32 = 5000;
    filter.limit = Some(PAGE);
    let mut tasks: Vec<task::Task> = Vec::new();
    loop {
        filter.after = tasks.last().map(|task| task.id);
        let page: Vec<_> = session.query("tasks", &filter)?;
        let is_last = page.len() < PAGE as usize;
        tasks.extend(page);
        if is_last {
            return Ok(tasks);
        }
    }
}
