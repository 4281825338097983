//! The `a2a` command set. Its output keeps the forms that scripts for those tools read.

mod claims;
mod format;
mod members;
mod peers;
mod reading;
mod sending;
mod statistics;
mod tasks;
mod values;

use anyhow::{Result, ensure};
use baton_model::paths;
use baton_model::project::{ProjectSummary, ServerStatus};
use baton_model::text::project_name;
use clap::{Args, Subcommand};
use serde_json::json;

pub use self::peers::{Launch, Lease, Watchdog};
pub use self::reading::{Reading, TimedOut};
pub use self::sending::Sending;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Bus {
    /// Make the project's bus, if it is not there
    Init,
    /// Print which project this is, as JSON
    Project,
    #[command(flatten)]
    Members(members::Members),
    #[command(flatten)]
    Sending(Sending),
    #[command(flatten)]
    Reading(Reading),
    #[command(flatten)]
    Claims(claims::Claims),
    #[command(flatten)]
    Tasks(tasks::Tasks),
    #[command(flatten)]
    Peers(peers::Peers),
    /// Delete the messages and peers, and the tasks made with task-create
    Clear {
        #[arg(long)]
        yes: bool,
    },
    /// Print the version
    Version,
}

#[derive(Args)]
pub struct As {
    /// Act as this member [default: yourself]
    #[arg(long = "as", value_name = "ID", value_parser = values::name)]
    pub member: Option<String>,
}

impl Bus {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::Init => {
                let (project, store) = (session.make_bus()?, store(session)?);
                output.show(&json!({ "project": project, "db": store }), |_| {
                    format!("a2a project '{project}' ready at {store}")
                })
            }
            Self::Project => {
                let (project, exists) = find_project(session)?;
                let facts = json!({ "project": project, "db": store(session)?, "exists": exists });
                output.show(&facts, |facts| format!("{facts:#}"))
            }
            Self::Members(command) => command.run(session),
            Self::Sending(command) => command.run(session),
            Self::Reading(command) => command.run(session),
            Self::Claims(command) => command.run(session),
            Self::Tasks(command) => command.run(session),
            Self::Peers(command) => command.run(session),
            Self::Clear { yes } => {
                let (project, true) = find_project(session)? else {
                    return output.confirm("(nothing to clear)");
                };
                ensure!(
                    yes,
                    "refusing without --yes: this deletes every message and peer in '{project}'"
                );
                session.tell("clear", &json!({}))?;
                output.confirm(&format!("cleared {project} project database"))
            }
            Self::Version => {
                let version = env!("CARGO_PKG_VERSION");
                output.show(&json!({ "version": version }), |_| format!("a2a {version} (Baton)"))
            }
        }
    }
}

fn store(session: &Session) -> Result<String> {
    Ok(session.client()?.get::<ServerStatus>(&paths::api("server"))?.store)
}

/// The project's name and whether it exists, without making it.
fn find_project(session: &Session) -> Result<(String, bool)> {
    let all: Vec<ProjectSummary> = session.client()?.get(&paths::api("projects"))?;
    if let Some(name) = &session.named_project {
        return Ok((name.clone(), all.iter().any(|it| it.project.name == *name)));
    }
    let folder = std::env::current_dir()?;
    match all.iter().any(|it| it.project.path.as_ref().is_some_and(|path| folder.starts_with(path)))
    {
        true => Ok((session.project()?.to_owned(), true)),
        false => {
            Ok((project_name(&folder.file_name().unwrap_or_default().to_string_lossy()), false))
        }
    }
}
