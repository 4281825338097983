//! Starting a run, and waiting for one.

use std::path::PathBuf;

use anyhow::{Result, bail};
use baton_model::environment::inheritable;
use baton_model::event::Change;
use baton_model::task::{NewRun, Status, Task, TaskDetail};
use clap::Args;

use super::read_text;
use crate::output::remark;
use crate::session::Session;

#[derive(Args)]
pub struct Run {
    team: String,
    goal: String,
    /// A Markdown file that says what has to be true at the end; - for stdin
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// The branch to merge into [default: the project's]
    #[arg(long, value_name = "BRANCH")]
    target: Option<String>,
    /// Follow the run until it ends or needs you
    #[arg(long)]
    wait: bool,
}

impl Run {
    pub fn run(self, session: &Session) -> Result<()> {
        let request = NewRun {
            team: self.team,
            goal: self.goal,
            contract: self.contract.as_deref().map(read_text).transpose()?,
            target: self.target,
            environment: inheritable(std::env::vars_os()),
        };
        let started: TaskDetail = session.post("runs", &request)?;
        // With JSON, waiting prints the task as it ends up, and one document is all there may be.
        if !(self.wait && session.output.json) {
            session.output.show(&started, |started| started.task.id.to_string())?;
        }
        if self.wait { wait(session, started.task.id) } else { Ok(()) }
    }
}

/// Succeeds if the task is done or ready for review.
pub fn wait(session: &Session, id: i64) -> Result<()> {
    let (client, address) = (session.client()?, session.path(&format!("tasks/{id}"))?);
    let is_moving = |task: &Task| matches!(task.status, Status::Open | Status::InProgress);
    let (mut detail, seq) = client.snapshot::<TaskDetail>(&address)?;
    let mut events = client.events(&session.path(&format!("events?after={seq}"))?)?;
    let mut told = 0;
    loop {
        for step in &detail.chain[told..] {
            remark(&format!("{} {}", step.by, step.action.phrase()));
        }
        told = detail.chain.len();
        if !is_moving(&detail.task) {
            break;
        }
        let is_news = |change: &Change| {
            change.task() == Some(id)
                && matches!(change, Change::StepAdded { .. } | Change::TaskChanged { .. })
        };
        if !events.any(|event| is_news(&event.change)) {
            bail!("the server went away; the run goes on when it starts again");
        }
        detail = client.get(&address)?;
    }

    session.output.show(&detail, |_| String::new())?;
    let TaskDetail { task, run, .. } = detail;
    match (task.status, run.and_then(|run| run.review(&task))) {
        (Status::Done, _) => {
            task.result.iter().for_each(|result| remark(result));
            Ok(())
        }
        (_, Some(review)) => {
            remark(&format!("Task {id} waits for you: `baton review show {}`", review.id));
            Ok(())
        }
        (status, None) => match task.reason {
            Some(reason) => bail!("task {id} is {status}: {reason}"),
            None => bail!("task {id} is {status}"),
        },
    }
}
