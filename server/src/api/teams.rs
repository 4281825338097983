use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use baton_engine::Scope;
use baton_model::runtime::Runtime;
use baton_model::team::{Match, Role, Team, TeamDraft, TeamFile};

use super::extract::{Body, Id, Path};
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/teams", get_with(list, about("The project's teams")))
        .api_route("/teams", post_with(save, about("Add or replace a team")))
        .api_route("/teams/{id}", get_with(show, about("A team, by name")))
        .api_route("/roles", get_with(roles, about("The built-in roles, and the project's own")))
        .api_route("/roles", post_with(save_role, about("Add or replace a role")))
        .api_route(
            "/roles/{id}/remove",
            post_with(remove_role, about("Remove one of the project's own roles")),
        )
        .api_route(
            "/teams/{id}/remove",
            post_with(remove, about("Remove a team. 409 while anything uses it")),
        )
        .api_route(
            "/team-drafts",
            post_with(draft, about("Turn a team into YAML, or YAML into a team, and save nothing")),
        )
        .api_route("/runtimes", get_with(runtimes, about("The agent CLIs on the server's PATH")))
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

async fn remove(scope: Extension<Scope>, Path(team): Path<Id<String>>) -> Reply<Done> {
    done(scope.remove_team(&team.id).await)
}

async fn draft(scope: Extension<Scope>, body: Body<TeamDraft>) -> Reply<TeamDraft> {
    reply(scope.draft_team(body.0))
}

async fn save_role(scope: Extension<Scope>, body: Body<Role>) -> Reply<Role> {
    reply(scope.save_role(body.0).await)
}

async fn remove_role(scope: Extension<Scope>, Path(role): Path<Id<String>>) -> Reply<Done> {
    done(scope.remove_role(&role.id).await)
}

async fn runtimes(scope: Extension<Scope>) -> Reply<Vec<Runtime>> {
    reply(Ok(scope.installed_clis()))
}
