use anyhow::Result;
use baton_model::access::{Named, Secret};
use baton_model::hook::{Hook, HookFormat, NewHook};
use clap::Subcommand;

use crate::output::or_dash;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Webhook {
    /// Add or replace one, send it a test, and print the key that signs its notices
    Add {
        name: String,
        url: String,
        /// json or slack [default: slack at hooks.slack.com, and else json]
        #[arg(long)]
        format: Option<HookFormat>,
    },
    /// List them, each with what is waiting for it
    List,
    /// Remove one
    Remove { name: String },
}

impl Webhook {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { name, url, format } => {
                let key: Secret = session.post("webhooks", &NewHook { name, url, format })?;
                session.output.show(&key, |it| it.secret.clone())
            }
            Self::List => {
                let all: Vec<Hook> = session.get("webhooks")?;
                session.output.table(&all, ["NAME", "TO", "FORMAT", "WAITING", "PROBLEM"], |it| {
                    [
                        it.name.clone(),
                        it.origin.clone(),
                        it.format.to_string(),
                        it.waiting.to_string(),
                        or_dash(it.problem.as_ref()),
                    ]
                })
            }
            Self::Remove { name } => {
                session.tell("webhooks/remove", &Named { name })?;
                session.output.confirm("")
            }
        }
    }
}
