use std::path::PathBuf;

use anyhow::Result;
use baton_model::paths;
use baton_model::team::{self, Role, TeamFile};
use clap::Subcommand;

use super::read_text;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Team {
    /// Add a team from its YAML file, or replace the one with that name
    Add { file: PathBuf },
    /// List the project's teams
    List,
    /// Print a team's file
    Export { name: String },
    /// List the roles that members can have
    Roles,
}

impl Team {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::Add { file } => {
                let file = TeamFile { yaml: read_text(&file)? };
                session.make_project()?;
                let team: team::Team = session.post("team-files", &file)?;
                output.show(&team, |team| team.name.clone())
            }
            Self::List => {
                let teams: Vec<team::Team> = session.get("teams")?;
                output.table(&teams, ["NAME", "PATTERN", "APPROVAL", "MEMBERS"], |team| {
                    let members: Vec<&str> = team.members.iter().map(|it| it.id.as_str()).collect();
                    [&team.name, team.pattern.as_str(), team.approval.as_str(), &members.join(", ")]
                        .map(String::from)
                })
            }
            Self::Export { name } if output.json => {
                let team: team::Team = session.get(&format!("teams/{}", paths::encode(&name)))?;
                output.show(&team, |_| String::new())
            }
            Self::Export { name } => {
                let file: TeamFile =
                    session.get(&format!("team-files/{}", paths::encode(&name)))?;
                output.show(&file, |file| file.yaml.clone())
            }
            Self::Roles => {
                let roles: Vec<Role> = session.get("roles")?;
                output.table(&roles, ["NAME", "DOES"], |role| {
                    [role.name.clone(), role.description.clone()]
                })
            }
        }
    }
}
