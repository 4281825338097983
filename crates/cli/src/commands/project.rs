use std::path::PathBuf;

use anyhow::Result;
use baton_model::paths;
use baton_model::project::{self, NewProject, Pause, ProjectSummary, StopAll};
use clap::Subcommand;

use crate::output::or_dash;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Project {
    /// Add a repository, change its target branch, or with --project say where it has moved to
    Add {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// The branch that runs merge into [default: the one checked out]
        #[arg(long, value_name = "BRANCH")]
        target: Option<String>,
    },
    /// Propose a set-up and checks for this repository, and try them once you accept
    Init {
        /// Accept them without being asked
        #[arg(long, short)]
        yes: bool,
    },
    /// Run the set-up and every team's checks on the target branch
    Prove,
    /// Change a setting
    Set(super::settings::Set),
    /// Print its settings
    Show,
    /// List the projects
    List,
    /// Keep the project's watchdog quiet: no notices, wake-ups or deadlines
    Pause,
    /// Let the watchdog go on
    Resume,
}

pub fn stop_all(session: &Session, stopped: bool) -> Result<()> {
    session.client()?.tell(&paths::api("stop-all"), &StopAll { stopped })?;
    session.output.confirm(if stopped {
        "Everything is stopped. `baton resume-all` goes on."
    } else {
        "Work goes on."
    })
}

impl Project {
    pub fn run(self, session: &Session) -> Result<()> {
        let (client, address) = (session.client()?, paths::api("projects"));
        match self {
            Self::Add { path, target } => {
                let path = Some(std::path::absolute(path)?.to_string_lossy().into_owned());
                let request =
                    NewProject { name: session.named_project.clone(), path, target, attach: true };
                let project: project::Project = client.post(&address, &request)?;
                session.output.show(&project, |project| project.name.clone())
            }
            Self::Pause | Self::Resume => {
                let paused = matches!(self, Self::Pause);
                session.tell("watchdog/pause", &Pause { paused })?;
                session.output.confirm(if paused {
                    "The watchdog is paused."
                } else {
                    "The watchdog is running."
                })
            }
            Self::Init { yes } => super::proposal::init(session, yes),
            Self::Prove => super::proposal::prove(session),
            Self::Set(settings) => settings.run(session),
            Self::Show => super::settings::show(session),
            Self::List => {
                let projects: Vec<ProjectSummary> = client.get(&address)?;
                session.output.table(&projects, ["NAME", "TARGET", "NEEDS YOU", "PATH"], |it| {
                    let project::Project { name, path, target, .. } = &it.project;
                    let needs_you = (it.in_review + it.blocked).to_string();
                    [name.clone(), or_dash(target.as_ref()), needs_you, or_dash(path.as_ref())]
                })
            }
        }
    }
}
