use std::path::PathBuf;

use anyhow::Result;
use baton_model::access::Named;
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
        /// A folder on the server's machine, or a git URL
        #[arg(default_value = ".")]
        path: String,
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
    Set(Box<super::settings::Set>),
    /// Print its settings
    Show,
    /// List the projects
    List,
    /// Keep the project's watchdog quiet: no notices, wake-ups or deadlines
    Pause,
    /// Let the watchdog go on
    Resume,
    /// Make it read-only, and stop its schedules
    Archive,
    /// Open an archived project again
    Unarchive,
    /// Save a backup of it alone
    Export { file: PathBuf },
    /// Delete an archived project for good. Its repository is not touched
    Delete { name: String },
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
                let path = Some(if project::is_git_url(&path) {
                    path
                } else {
                    std::path::absolute(path)?.to_string_lossy().into_owned()
                });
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
            Self::Archive | Self::Unarchive => {
                session.tell(
                    "archive",
                    &project::Archive { archived: matches!(self, Self::Archive) },
                )?;
                session.output.confirm("")
            }
            Self::Export { file } => {
                super::server::back_up(session, &session.path("backup")?, &file)
            }
            Self::Delete { name } => {
                client.tell(&paths::project_api(&name, "delete"), &Named { name })?;
                session.output.confirm("")
            }
            Self::Init { yes } => super::proposal::init(session, yes),
            Self::Prove => super::proposal::prove(session),
            Self::Set(settings) => settings.run(session),
            Self::Show => super::settings::show(session),
            Self::List => {
                let projects: Vec<ProjectSummary> = client.get(&address)?;
                session.output.table(&projects, ["NAME", "TARGET", "NEEDS YOU", "PATH"], |it| {
                    let project::Project { name, path, url, target, archived, .. } = &it.project;
                    let needs_you =
                        if *archived { "archived".to_owned() } else { it.waiting().to_string() };
                    [
                        name.clone(),
                        or_dash(target.as_ref()),
                        needs_you,
                        or_dash(path.as_ref().or(url.as_ref())),
                    ]
                })
            }
        }
    }
}
