//! Starting a run, and waiting for one.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use baton_model::attempt::{Attempt, AttemptStatus, EntryKind};
use baton_model::criteria;
use baton_model::environment::inheritable;
use baton_model::event::Change;
use baton_model::flow::{self, Delivery, Swap};
use baton_model::links::Hold;
use baton_model::rehearsal::Fault;
use baton_model::task::{Give, NewAgent, NewRun, Status, Task, TaskDetail};
use baton_model::text::headline;
use clap::Args;

use super::read_text;
use super::task::{route, transcript_page};
use crate::output::remark;
use crate::session::Session;

/// Transcripts stay out of the project's log, so they are asked for.
const READ_EVERY: Duration = Duration::from_millis(200);
const RECONNECT_EVERY: Duration = Duration::from_millis(500);
const RECONNECTS: usize = 60;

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
    /// Have scripts stand in for the members. Nothing is merged or spent
    #[arg(long)]
    rehearse: bool,
    /// What goes wrong in the rehearsal: reject, crash or timeout, as in crash:builder
    #[arg(long, value_name = "FAULT:MEMBER", requires = "rehearse")]
    inject: Vec<Fault>,
}

/// Put one agent on one task, and print the task's id
#[derive(Args)]
pub struct Agent {
    /// A role, one of a team's members, or a team
    role: String,
    /// A task's id, here or in the repository's Beads; or a goal of several words
    task: String,
    /// The branch to merge into [default: the project's]
    #[arg(long, value_name = "BRANCH")]
    target: Option<String>,
    /// Stay in the foreground, and show its output until it ends or needs you
    #[arg(long, visible_alias = "stream")]
    wait: bool,
}

#[derive(Args)]
pub struct Fork {
    /// Its id, which `baton task show --json` has in the chain
    handoff: i64,
    /// A Markdown file, in place of the old contract; - for stdin
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// The member that gets the handoff [default: the team's first]
    #[arg(long, value_name = "MEMBER")]
    start_with: Option<String>,
    /// Another model for a member
    #[arg(long, value_name = "MEMBER=MODEL")]
    model: Vec<String>,
    /// Follow the run until it ends or needs you
    #[arg(long)]
    wait: bool,
}

impl Fork {
    pub fn run(self, session: &Session) -> Result<()> {
        let swap = |text: &String| {
            let (member, model) = text.split_once('=').context("--model takes MEMBER=MODEL")?;
            Ok(Swap { member: member.to_owned(), model: Some(model.to_owned()), ..Swap::default() })
        };
        let request = flow::Fork {
            goal: None,
            contract: self.contract.as_deref().map(read_text).transpose()?,
            start_with: self.start_with,
            swaps: self.model.iter().map(swap).collect::<Result<_>>()?,
            environment: inheritable(std::env::vars_os()),
        };
        started(
            session,
            session.post(&format!("reviews/{}/fork", self.handoff), &request)?,
            self.wait,
            false,
        )
    }
}

pub fn give(to: String, target: Option<String>) -> Give {
    Give { to, target, environment: inheritable(std::env::vars_os()) }
}

pub fn point_out_flaws(contract: &str) {
    criteria::warning(contract).iter().for_each(|warning| remark(warning));
}

impl Run {
    pub fn run(self, session: &Session) -> Result<()> {
        let request = NewRun {
            team: self.team,
            goal: self.goal,
            contract: self.contract.as_deref().map(read_text).transpose()?,
            rehearse: self.rehearse.then_some(self.inject),
            draft: None,
            target: self.target,
            environment: inheritable(std::env::vars_os()),
        };
        started(session, session.post("runs", &request)?, self.wait, false)
    }
}

impl Agent {
    pub fn run(self, session: &Session) -> Result<()> {
        let request = NewAgent { task: self.task, give: give(self.role, self.target) };
        started(session, session.post("agents", &request)?, self.wait, true)
    }
}

fn started(session: &Session, detail: TaskDetail, waits: bool, shows_output: bool) -> Result<()> {
    match detail.run.as_ref().map(|run| run.delivery) {
        Some(Delivery::Rehearsal) => {}
        Some(Delivery::Document) => remark(
            "This folder is not a git repository, so it stays as it is, and the result is yours to download.",
        ),
        _ => point_out_flaws(&detail.packet.contract),
    }
    detail.task.reason.iter().for_each(|reason| remark(reason));
    // With JSON, waiting prints the task as it ends up, and one document is all there may be.
    if !(waits && session.output.json) {
        session.output.show(&detail, |detail| detail.task.id.to_string())?;
    }
    if waits { wait(session, &detail.task.id.to_string(), shows_output, 0) } else { Ok(()) }
}

/// Succeeds if the task is done or ready for review. It passes over the first `told` steps.
pub fn wait(session: &Session, name: &str, shows_output: bool, mut told: usize) -> Result<()> {
    let (client, address) = (session.client()?, session.path(&route(name, ""))?);
    let is_moving = |task: &Task| {
        matches!(task.status, Status::Open | Status::InProgress) || task.hold == Some(Hold::Waiting)
    };
    let follow = || {
        let (detail, seq) = client.snapshot::<TaskDetail>(&address)?;
        let events = session.path(&format!("events?quiet=true&after={seq}"))?;
        anyhow::Ok((detail, client.events(&events)?))
    };
    let (mut detail, mut events) = follow()?;
    let (id, mut cursors) = (detail.task.id, HashMap::new());
    loop {
        if shows_output {
            show_output(session, &detail.attempts, &mut cursors)?;
        }
        for step in &detail.chain[told..] {
            remark(&format!("{} {}", step.who(), step.action.phrase()));
        }
        told = detail.chain.len();
        if !is_moving(&detail.task) {
            break;
        }
        if let Some(part) = stopped_part(session, &detail)? {
            session.output.show(&detail, |_| String::new())?;
            bail!(
                "subtask {} of task {id} is blocked: {}",
                part.id,
                part.reason.unwrap_or_default()
            );
        }
        let is_news = |change: &Change| {
            change.new_state().is_some_and(|it| it.parent.is_some() && !is_moving(it))
                || change.task() == Some(id)
                    && matches!(
                        change,
                        Change::StepAdded { .. }
                            | Change::TaskChanged { .. }
                            | Change::AttemptChanged { .. }
                    )
        };
        if shows_output
            && detail.attempts.last().is_some_and(|it| it.status == AttemptStatus::Running)
        {
            std::thread::sleep(READ_EVERY);
        } else if !events.any(|event| is_news(&event.change)) {
            // A server is being restarted, or a load balancer has another.
            let mut tries = (0..RECONNECTS).map(|_| {
                std::thread::sleep(RECONNECT_EVERY);
                follow()
            });
            (detail, events) = tries
                .find_map(Result::ok)
                .context("the server went away; the run goes on when it starts again")?;
            continue;
        }
        detail = client.get(&address)?;
    }

    session.output.show(&detail, |_| String::new())?;
    let (TaskDetail { task, run, .. }, baton) = (detail, session.command());
    match (task.status, run.and_then(|run| run.review(&task))) {
        (Status::Done, _) => {
            task.result.iter().for_each(|result| remark(result));
            Ok(())
        }
        (_, Some(review)) => {
            remark(&format!("Task {id} waits for you: `{baton} review show {}`", review.id));
            Ok(())
        }
        (Status::InReview, None) => {
            remark(&format!("Task {id} waits for you: `{baton} task edit {id} --status done`"));
            Ok(())
        }
        (status, None) => match task.reason {
            Some(reason) => bail!("task {id} is {status}: {reason}"),
            None => bail!("task {id} is {status}"),
        },
    }
}

/// A subtask that needs a person, once no other is at work.
fn stopped_part(session: &Session, detail: &TaskDetail) -> Result<Option<Task>> {
    let mut stopped = None;
    for branch in detail.run.iter().flat_map(|run| run.live_branches()) {
        let part: TaskDetail = session.get(&format!("tasks/{}", branch.task))?;
        let found =
            if part.task.needs_person() { Some(part.task) } else { stopped_part(session, &part)? };
        match found {
            Some(task) => stopped = Some(task),
            None => return Ok(None),
        }
    }
    Ok(stopped)
}

/// `cursors` says how far each attempt has been shown; none once that is all of it.
fn show_output(
    session: &Session,
    attempts: &[Attempt],
    cursors: &mut HashMap<i64, Option<i64>>,
) -> Result<()> {
    for attempt in attempts {
        let cursor = cursors.entry(attempt.id).or_insert(Some(0));
        while let Some(after) = *cursor {
            let page = transcript_page(session, attempt.id, after)?;
            for entry in page.entries {
                match entry.kind {
                    EntryKind::Prompt | EntryKind::Other => {}
                    EntryKind::Edit => remark(&format!("> Edit: {}", headline(&entry.text, 200))),
                    EntryKind::ToolCall => remark(&format!("> {}", headline(&entry.text, 200))),
                    EntryKind::ToolResult => remark(&format!("  {}", headline(&entry.text, 200))),
                    EntryKind::Text | EntryKind::Output | EntryKind::Error => remark(&entry.text),
                }
            }
            *cursor =
                Some(page.cursor).filter(|_| page.more || attempt.status == AttemptStatus::Running);
            if !page.more {
                break;
            }
        }
    }
    Ok(())
}
