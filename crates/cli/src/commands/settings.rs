//! A project's settings and secrets, and the doctor.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Result, ensure};
use baton_model::environment::inheritable;
use baton_model::project::{ProjectSummary, SecretEdit, SettingsEdit};
use baton_model::runtime::{Checkup, Diagnosis, Health};
use baton_model::text::normalize;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, Subcommand};

use super::read_text;
use crate::session::Session;

/// A list replaces the one before, and '' empties it.
#[derive(Args)]
#[command(arg_required_else_help = true)]
pub struct Set {
    /// Whether each run's packet goes into its commits
    #[arg(long, value_name = "true|false", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    commit_packets: Option<bool>,
    /// What all its runs may cost in a day, by UTC
    #[arg(long, value_name = "X")]
    daily_usd: Option<f64>,
    /// The tokens that they may use in a day
    #[arg(long, value_name = "N")]
    daily_tokens: Option<u64>,
    /// A shell command for each fresh checkout, such as 'npm ci'
    #[arg(long, value_name = "COMMAND")]
    set_up: Option<String>,
    /// Ignored files to copy into each checkout, such as .env
    #[arg(long, value_name = "FILE", num_args = 1..)]
    copy: Option<Vec<String>>,
    /// Checks for the teams that have none of their own
    #[arg(long, value_name = "COMMAND", num_args = 1..)]
    check: Option<Vec<String>>,
    /// A shell command that serves a checkout on $PORT
    #[arg(long, value_name = "COMMAND")]
    preview: Option<String>,
    /// Whether approved work is pushed to GitHub, as pull requests
    #[arg(long, value_name = "true|false", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    pull_requests: Option<bool>,
    /// Whether members and checks are confined
    #[arg(long, value_name = "true|false", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    confine: Option<bool>,
    /// What else they may read
    #[arg(long, value_name = "PATH", num_args = 1..)]
    allow_read: Option<Vec<String>>,
    /// What else they may write to, or connect to
    #[arg(long, value_name = "PATH", num_args = 1..)]
    allow_write: Option<Vec<String>>,
    /// Private addresses or ranges that A2A push notifications and webhooks may go to
    #[arg(long, value_name = "ADDRESS", num_args = 1..)]
    allow_push: Option<Vec<String>>,
    /// The accounts whose approval all that lands needs, whatever its team says
    #[arg(long, value_name = "NAME", num_args = 1..)]
    approvers: Option<Vec<String>>,
    /// How many people have to approve
    #[arg(long, value_name = "N")]
    approvals: Option<u32>,
    /// Remove the transcripts of runs that ended longer ago; 0 keeps them
    #[arg(long, value_name = "DAYS")]
    keep_transcripts: Option<u32>,
    /// Remove older events, and so their feed and replay; 0 keeps them
    #[arg(long, value_name = "DAYS")]
    keep_events: Option<u32>,
    /// Take back what a role was always allowed
    #[arg(long, value_name = "ROLE")]
    forget_permissions: Option<String>,
}

impl Set {
    pub fn run(self, session: &Session) -> Result<()> {
        let full = |path: String| {
            std::path::absolute(&path)
                .ok()
                .filter(|_| !path.starts_with('~'))
                .map_or(path, |it| it.display().to_string())
        };
        let [readable, writable] = [self.allow_read, self.allow_write]
            .map(|paths| Some(paths?.into_iter().map(full).collect()));
        let edit = SettingsEdit {
            commits_packets: self.commit_packets,
            daily_usd: self.daily_usd,
            daily_tokens: self.daily_tokens,
            confines: self.confine,
            readable,
            writable,
            set_up: self.set_up,
            copies: self.copy,
            checks: self.check,
            preview: self.preview,
            pull_requests: self.pull_requests,
            environment: inheritable(std::env::vars_os()),
            push_to: self.allow_push,
            approvers: self.approvers,
            approvals: self.approvals,
            keep_transcripts: self.keep_transcripts,
            keep_events: self.keep_events,
            forget_grants: self.forget_permissions,
        };
        session.tell("settings", &edit)?;
        session.output.confirm("")
    }
}

pub fn show(session: &Session) -> Result<()> {
    let summary: ProjectSummary = session.get("summary")?;
    session
        .output
        .show(&summary.project, |project| serde_json::to_string_pretty(project).unwrap_or_default())
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Secret {
    /// Store the value on stdin, for the roles that name it
    Set { name: String },
    /// List their names
    List,
    /// Delete one
    Remove { name: String },
}

impl Secret {
    pub fn run(self, session: &Session) -> Result<()> {
        let edit = match self {
            Self::List => {
                let names = session.get::<ProjectSummary>("summary")?.project.settings.secrets;
                return session.output.show(&names, |names| names.join("\n"));
            }
            Self::Remove { name } => SecretEdit { name, value: None },
            Self::Set { name } => {
                ensure!(
                    !std::io::stdin().is_terminal(),
                    "pipe the value in, so that it shows nowhere: `baton secret set {name} <FILE`"
                );
                SecretEdit {
                    name,
                    value: Some(
                        normalize(&read_text(Path::new("-"))?).trim_end_matches('\n').to_owned(),
                    ),
                }
            }
        };
        session.tell("secrets", &edit)?;
        session.output.confirm("")
    }
}

pub fn doctor(session: &Session) -> Result<()> {
    let all: Vec<Diagnosis> =
        session.post("doctor", &Checkup { environment: inheritable(std::env::vars_os()) })?;
    session.output.table(&all, ["WHAT", "STATE", "FOUND"], |it| {
        [it.subject.clone(), it.state.to_string(), it.detail.clone()]
    })?;
    let problems: Vec<&str> =
        all.iter().filter(|it| it.state == Health::Problem).map(|it| it.subject.as_str()).collect();
    ensure!(problems.is_empty(), "this project's teams need {}", problems.join(", "));
    Ok(())
}
