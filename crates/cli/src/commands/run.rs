//! Starting a run.

use std::path::PathBuf;

use anyhow::{Context, Result};
use baton_model::criteria;
use baton_model::environment::inheritable;
use baton_model::flow::{self, Delivery, Swap};
use baton_model::rehearsal::Fault;
use baton_model::task::{Give, NewAgent, NewRun, TaskDetail};
use clap::Args;

use super::read_text;
use super::wait::wait;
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
