use axum::routing::{get, post};
use axum::{Extension, Router};
use baton_engine::Scope;
use baton_model::team::{Team, TeamFile};

use super::extract::{Body, Id, Path};
use super::{Reply, reply};
use crate::serve::Shared;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/teams", get(list).post(save))
        .route("/teams/{id}", get(show))
        .route("/team-files", post(import))
        .route("/team-files/{id}", get(export))
}

async fn list(scope: Extension<Scope>) -> Reply<Vec<Team>> {
    reply(scope.teams().await)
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
