use std::path::PathBuf;

use anyhow::Result;
use baton_model::paths;
use baton_model::team::{self, Match, Role, TeamFile};
use clap::Subcommand;

use super::read_text;
use crate::output::or_dash;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Team {
    /// Add a team from its YAML file, or replace the one with that name
    Add {
        #[arg(required_unless_present = "template")]
        file: Option<PathBuf>,
        /// Copy a built-in team instead
        #[arg(long, value_name = "NAME", conflicts_with = "file")]
        template: Option<String>,
    },
    /// Remove a team; its runs under way go on
    Remove { name: String },
    /// List the project's teams
    List,
    /// List the built-in teams, which run as they are
    Templates,
    /// List the members that have a role or capability
    Find { capability: String },
    /// Print a team's file
    Export { name: String },
    /// List the roles that members can have
    Roles,
}

impl Team {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::Add { file, template } => {
                let yaml = file.as_deref().map(read_text).transpose()?;
                session.make_project()?;
                let file = match yaml {
                    Some(yaml) => TeamFile { yaml },
                    None => session.get(&format!(
                        "team-files/{}",
                        paths::encode(&template.unwrap_or_default())
                    ))?,
                };
                let team: team::Team = session.post("team-files", &file)?;
                output.show(&team, |team| team.name.clone())
            }
            Self::Remove { name } => {
                session.tell(&format!("teams/{}/remove", paths::encode(&name)), &())?;
                output.confirm("The team is removed.")
            }
            Self::Find { capability } => {
                let found: Vec<Match> =
                    session.get(&format!("capabilities/{}", paths::encode(&capability)))?;
                output.table(&found, ["MEMBER", "ROLE", "TEAM"], |it| {
                    [it.member.clone(), or_dash(it.role.as_ref()), or_dash(it.team.as_ref())]
                })
            }
            Self::List | Self::Templates => {
                let teams: Vec<team::Team> = session.get(if matches!(self, Self::List) {
                    "teams"
                } else {
                    "team-templates"
                })?;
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
                output.table(&roles, ["NAME", "CAPABILITIES", "DOES"], |role| {
                    [role.name.clone(), role.capabilities.join(", "), role.description.clone()]
                })
            }
        }
    }
}
