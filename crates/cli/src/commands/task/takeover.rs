//! Working in a member's place.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use baton_model::attempt::Report;
use baton_model::environment::inheritable;
use baton_model::review::Checkout;
use baton_model::runtime::{KEEPER, Talk, Terminal};
use clap::Subcommand;
use serde_json::json;

use super::route;
use crate::output::remark;
use crate::session::Session;

/// What a program needs to draw in the person's terminal.
const TERMINAL: [&str; 3] = ["TERM", "COLORTERM", "TERM_PROGRAM"];

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Takeover {
    /// Stop a run, and print the folder of its author's checkout, for you to work in
    TakeOver { id: String },
    /// Take it over, and go on with that member's conversation in its own CLI
    Talk {
        id: String,
        /// More words for that CLI
        #[arg(last = true)]
        arguments: Vec<String>,
    },
    /// Hand on your edits, to be checked like anyone's. `task resume` gives them to the member instead
    HandBack {
        id: String,
        #[arg(
            long,
            value_name = "TEXT",
            default_value = "Edited by hand.",
            allow_hyphen_values = true
        )]
        summary: String,
    },
}

impl Takeover {
    pub fn run(self, session: &Session) -> Result<()> {
        let take_over = |id: &str| {
            let checkout: Checkout = session.post(&route(id, "take-over"), &json!({}))?;
            remark(&format!(
                "When you are done: `baton task hand-back {id}`, or `baton task resume {id}` to have the member go on."
            ));
            anyhow::Ok(checkout)
        };
        match self {
            Self::TakeOver { id } => session.output.show(&take_over(&id)?, |it| it.folder.clone()),
            Self::Talk { id, arguments } => {
                take_over(&id)?;
                let talk = Talk { arguments, environment: inheritable(std::env::vars_os()) };
                let Terminal { folder, environment } = session.post(&route(&id, "talk"), &talk)?;
                let terminal =
                    std::env::vars_os().filter(|(name, _)| TERMINAL.iter().any(|it| name == it));
                let mut keeper = Command::new(std::env::current_exe()?);
                let error = keeper
                    .arg(KEEPER)
                    .current_dir(&folder)
                    .env_clear()
                    .envs(environment)
                    .envs(terminal)
                    .exec();
                Err(error).with_context(|| {
                    format!("cannot work in {folder}; run this on the server's machine")
                })
            }
            Self::HandBack { id, summary } => {
                session.tell(&route(&id, "hand-back"), &Report { summary, ..Report::default() })?;
                session.output.confirm(&format!("Handed task {id} back."))
            }
        }
    }
}
