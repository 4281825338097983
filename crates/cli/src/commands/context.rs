//! `baton context`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use baton_model::context::{Addition, ArchiveQuery, ContextEntry, ContextUpdate, SharedContext};
use baton_model::member;
use baton_model::text::{indented, normalize};
use clap::{Args, Subcommand};
use serde_json::Value;

use super::bus::As;
use super::read_text;
use super::task::route;
use crate::output::time;
use crate::session::Session;

#[derive(Args)]
pub struct Context {
    /// The run's task [default: your own]
    #[arg(long, global = true, env = "BATON_TASK", value_name = "ID")]
    task: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Print it
    Show,
    /// Add to your own section, or to the conclusions
    Add {
        /// findings, notes or artifacts; or summary, decisions, open_questions or next_steps
        field: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Archive what the field holds
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        who: As,
    },
    /// Search the archive, newest first
    Search {
        words: Vec<String>,
        /// Only entries with a lower number
        #[arg(long, value_name = "N")]
        before: Option<i64>,
    },
    /// Print it as .a2a-context.json
    Export,
    /// Apply what you changed in such a file; - for stdin
    Write {
        file: PathBuf,
        #[command(flatten)]
        who: As,
    },
}

impl Context {
    pub fn run(self, session: &Session) -> Result<()> {
        let (output, task) =
            (&session.output, self.task.context("say which task, with --task ID")?);
        let address = route(&task, "context");
        match self.command {
            Command::Show => output.show(&session.get(&address)?, |context: &SharedContext| {
                match context.archived {
                    0 => context.to_markdown(),
                    more => format!(
                        "{}\n{more} more in the archive: `baton context search WORDS`",
                        context.to_markdown()
                    ),
                }
            }),
            Command::Add { field, text, replace, who } => {
                let add = vec![Addition { field, value: text.into(), replace }];
                let updated: SharedContext = session
                    .post(&address, &ContextUpdate { add, archive: vec![], member: who.member })?;
                output.show(&updated, |_| String::new())
            }
            Command::Search { words, before } => {
                let query = ArchiveQuery { q: Some(words.join(" ")), before };
                let found: Vec<ContextEntry> =
                    session.query(&format!("{address}/archive"), &query)?;
                let entry = |it: &ContextEntry| {
                    format!(
                        "{}. {} ({}, {})\n{}",
                        it.id,
                        it.item.place(),
                        it.by,
                        time(it.at),
                        indented(&it.item.text())
                    )
                };
                output.show(&found, |found| found.iter().map(entry).collect())
            }
            Command::Export => output
                .show(&session.get(&format!("{address}/file"))?, |file: &Value| {
                    format!("{file:#}")
                }),
            Command::Write { file, who } => {
                let written: Value = serde_json::from_str(&normalize(&read_text(&file)?))
                    .with_context(|| format!("{} is not JSON", file.display()))?;
                let query = serde_urlencoded::to_string(member::As { member: who.member })?;
                output.show(
                    &session.post::<Value>(&format!("{address}/file?{query}"), &written)?,
                    |_| String::new(),
                )
            }
        }
    }
}
