use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use baton_engine::Scope;
use baton_model::team::{Match, Role, Team, TeamFile};

use super::extract::{Body, Id, Path};
use super::{Reply, about, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/teams", get_with(list, about("The project's teams")))
        .api_route("/teams", post_with(save, about("Add or replace a team")))
        .api_route("/teams/{id}", get_with(show, about("A team, by name")))
        .api_route(
            "/roles",
            get_with(roles, about("The built-in roles, and those that were imported")),
        )
        .api_route("/team-templates", get_with(templates, about("The built-in teams")))
        .api_route(
            "/capabilities/{id}",
            get_with(find, about("The members that have a role or capability")),
        )
        .api_route("/team-files", post_with(import, about("Add or replace a team from its YAML")))
        .api_route("/team-files/{id}", get_with(export, about("A team's YAML")))
}

async fn list(scope: Extension<Scope>) -> Reply<Vec<Team>> {
    reply(scope.teams().await)
}

async fn roles(scope: Extension<Scope>) -> Reply<Vec<Role>> {
    reply(scope.roles().await)
}

async fn templates(scope: Extension<Scope>) -> Reply<Vec<Team>> {
    reply(Ok(scope.team_templates()))
}

async fn find(scope: Extension<Scope>, Path(wanted): Path<Id<String>>) -> Reply<Vec<Match>> {
    reply(scope.find_members(&wanted.id).await)
}

async fn save(scope: Extension<Scope>, body: Body<Team>) -> Reply<Team> {
    reply(scope.save_team(body.0).await)
}

async fn show(scope: Extension<Scope>, Path(team): Path<Id<String>>) -> Reply<Team> {
    reply(scope.team(&team.id).await)
}

async fn import(scope: Extension<Scope>, body: Body<TeamFile>) -> Reply<Team> {
    reply(scope.import_team(&body.0).await)
}

async fn export(scope: Extension<Scope>, Path(team): Path<Id<String>>) -> Reply<TeamFile> {
    reply(scope.export_team(&team.id).await)
}
