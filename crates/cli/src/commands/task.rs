use anyhow::Result;
use baton_model::attempt::{Attempt, TranscriptPage};
use baton_model::chain::{Action, Step};
use baton_model::task::{
    self, Document, NewTask, Note, Status, TaskDetail, TaskFilter, parse_priority,
};
use clap::Subcommand;
use serde_json::json;

use super::bus::{As, claim_task};
use crate::output::{indent, or_dash};
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Task {
    /// Put a task on the board, and print its id
    Create {
        title: String,
        /// Its contract
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        description: Option<String>,
        /// 0 (most urgent) to 4, P0 to P4, or a word such as high
        #[arg(long, value_parser = parse_priority)]
        priority: Option<u8>,
    },
    /// Print a task and its chain of handoffs
    Show { id: i64 },
    /// List the tasks, oldest first
    List {
        /// open, in_progress, blocked, in_review, done, failed or canceled
        #[arg(long)]
        status: Option<Status>,
    },
    /// Take a task that no team runs, for five minutes unless renewed
    Claim {
        id: i64,
        #[command(flatten)]
        who: As,
    },
    /// Follow a task until it ends or needs you
    Wait { id: i64 },
    /// Stop a task and its processes
    Cancel { id: i64 },
    /// Go on with a run that has stopped for you, with more of any limit that it used up
    Resume {
        id: i64,
        /// Added to the next brief
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        guidance: String,
    },
    /// Add an entry to a task's work log
    Log {
        id: i64,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Print a task's contract, plan or work-log
    Packet { id: i64, document: Document },
    /// Print what each attempt on a task was told, and what it did
    Transcript { id: i64 },
}

impl Task {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        let detail = |id| session.get::<TaskDetail>(&format!("tasks/{id}"));
        match self {
            Self::Create { title, description, priority } => {
                session.make_project()?;
                let created: TaskDetail = session.post(
                    "tasks",
                    &NewTask { title, description, priority, ..Default::default() },
                )?;
                output.show(&created, |created| created.task.id.to_string())
            }
            Self::Show { id } => output.show(&detail(id)?, describe),
            Self::List { status } => output.table(
                &list(session, TaskFilter { status, ..Default::default() })?,
                ["ID", "STATUS", "ASSIGNEE", "TITLE"],
                |task| {
                    let assignee = or_dash(task.assignee.as_ref());
                    [task.id.to_string(), task.status.to_string(), assignee, task.title.clone()]
                },
            ),
            Self::Claim { id, who } => output
                .show(&claim_task(session, id, who.member)?, |_| format!("Claimed task {id}.")),
            Self::Wait { id } => super::run::wait(session, id),
            Self::Cancel { id } => {
                session.tell(&format!("tasks/{id}/cancel"), &json!({}))?;
                output.confirm(&format!("Canceled task {id}."))
            }
            Self::Resume { id, guidance } => {
                session.tell(&format!("tasks/{id}/resume"), &Note { text: guidance })?;
                output.confirm(&format!("Resumed task {id}."))
            }
            Self::Log { id, text } => {
                session.tell(&format!("tasks/{id}/log"), &Note { text })?;
                output.confirm("")
            }
            Self::Packet { id, document } => {
                let text = detail(id)?.packet.get(document).to_owned();
                output.show(&json!({ "document": document, "text": text }), |_| text.clone())
            }
            Self::Transcript { id } => transcripts(session, detail(id)?.attempts),
        }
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

fn transcripts(session: &Session, attempts: Vec<Attempt>) -> Result<()> {
    let (mut all, mut text) = (Vec::new(), String::new());
    for attempt in attempts {
        let mut page = TranscriptPage { entries: vec![], cursor: 0, more: true };
        let mut entries = Vec::new();
        while page.more {
            page = session
                .get(&format!("attempts/{}/transcript?after={}", attempt.id, page.cursor))?;
            entries.append(&mut page.entries);
        }
        text += &format!("Attempt {} by {}: {}\n", attempt.id, attempt.member, attempt.status);
        text.extend(
            entries.iter().map(|entry| format!("  {}\n{}", entry.kind, indent(&entry.text))),
        );
        all.push(json!({ "attempt": attempt, "entries": entries }));
    }
    session.output.show(&all, |_| text)
}

pub fn describe(TaskDetail { task, chain, run, .. }: &TaskDetail) -> String {
    let spent = run.as_ref().map(|run| {
        let cost = run.spent.usd.map_or("cost unknown".to_owned(), |usd| format!("${usd:.2}"));
        format!("{} tokens, {cost}", run.spent.tokens)
    });
    let facts = [
        ("Status", Some(&task.status.to_string())),
        ("Priority", Some(&format!("P{}", task.priority))),
        ("Team", task.team.as_ref()),
        ("Target", run.as_ref().map(|run| &run.target)),
        ("Assignee", task.assignee.as_ref()),
        ("Spent", spent.as_ref()),
        ("Reason", task.reason.as_ref()),
        ("Result", task.result.as_ref()),
    ];
    let facts = facts.iter().filter_map(|(name, value)| Some(format!("{name:<9}{}\n", (*value)?)));
    let steps = chain.iter().map(describe_step);
    format!(
        "Task {}: {}\n{}\n{}",
        task.id,
        task.title,
        facts.collect::<String>(),
        steps.collect::<String>()
    )
}

fn describe_step(Step { by, action, .. }: &Step) -> String {
    let mut details = action.note().to_owned();
    match action {
        Action::HandedOff(handoff) => {
            details.extend(handoff.report.steps.iter().map(|step| format!("\n- {step}")));
            details
                .extend(handoff.report.constraints.iter().map(|it| format!("\nConstraint: {it}")));
        }
        Action::Checked(proof) => details.extend(proof.checks.iter().map(|check| {
            format!("{}  {}\n", if check.passed { "passed" } else { "FAILED" }, check.command)
        })),
        _ => {}
    }
    format!("{by} {}\n{}", action.phrase(), indent(&details))
}
