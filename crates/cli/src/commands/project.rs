use std::path::PathBuf;

use anyhow::Result;
use baton_model::paths;
use baton_model::project::{self, NewProject, ProjectSummary};
use clap::Subcommand;

use crate::output::or_dash;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Project {
    /// Add a repository or folder, or change its target branch, and print its name
    Add {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// The branch that runs merge into [default: the one checked out]
        #[arg(long, value_name = "BRANCH")]
        target: Option<String>,
    },
    /// List the projects
    List,
}

impl Project {
    pub fn run(self, session: &Session) -> Result<()> {
        let (client, address) = (session.client()?, paths::api("projects"));
        match self {
            Self::Add { path, target } => {
                let path = Some(std::path::absolute(path)?.to_string_lossy().into_owned());
                let request = NewProject { name: session.named_project.clone(), path, target };
                let project: project::Project = client.post(&address, &request)?;
                session.output.show(&project, |project| project.name.clone())
            }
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
