//! What a card says of a team or member.

use baton_model::access::Caller;
use baton_model::error::Code;
use baton_model::member::Origin;
use baton_model::team::{Approval, Role};
use baton_model::{Error, Result};

use super::Endpoint;
use crate::store::Db;
use crate::{Engine, Scope};

pub struct Profile {
    pub description: String,
    /// One for each different role.
    pub roles: Vec<Role>,
    /// Who has which role, for callers that have been let in.
    members: String,
}

impl Engine {
    /// Cards are public, so this names nothing that was not asked for.
    pub async fn profile(&self, project: &str, agent: &str) -> Result<Profile> {
        let scope = self.scope(&Caller::baton(), project).await.map_err(discreet)?;
        scope.profile_in(&mut scope.read().await?, agent).await
    }
}

impl Endpoint {
    /// It says more than the public one.
    pub async fn profile(&self) -> Result<Profile> {
        let mut profile = self.scope.profile_in(&mut self.scope.read().await?, &self.agent).await?;
        profile.description += &format!(" Its members: {}.", profile.members);
        Ok(profile)
    }
}

fn discreet(error: Error) -> Error {
    if error.code == Code::NotFound {
        Error::not_found("there is no such team or member")
    } else {
        error
    }
}

impl Scope {
    pub(super) async fn profile_in(&self, db: &mut Db, agent: &str) -> Result<Profile> {
        let known = self.all_roles(db).await?;
        if let Some(member) =
            db.member(self.project.id, agent).await?.filter(|it| it.origin != Origin::Team)
        {
            let name = member.role.unwrap_or_else(|| agent.to_owned());
            let description = format!("A member with the role '{name}'.");
            let own =
                || Role { name: name.clone(), description: description.clone(), ..Role::default() };
            let role = Role::find(&known, &name).map_or_else(|_| own(), Clone::clone);
            return Ok(Profile { description, roles: vec![role], members: agent.to_owned() });
        }
        let team = self.team_for(db, agent).await.map_err(discreet)?;
        let mut roles: Vec<Role> = Vec::new();
        for role in team.members.iter().filter_map(|it| Role::find(&known, &it.role).ok()) {
            roles.extend((!roles.contains(role)).then(|| role.clone()));
        }
        let names = roles.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
        let approval =
            if team.approval == Approval::None { "" } else { " A person approves each result." };
        let members = team
            .members
            .iter()
            .map(|it| format!("{} ({})", it.id, it.role))
            .collect::<Vec<_>>()
            .join(", ");
        Ok(Profile {
            description: format!("A {} team: {names}.{approval}", team.pattern),
            roles,
            members,
        })
    }
}
