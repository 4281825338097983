//! Routes that belong to no one project.

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use baton_engine::built_in_roles;
use baton_model::Error;
use baton_model::access::{Access, Caller, NewToken, Secret};
use baton_model::project::{Demo, NewProject, Project, ProjectSummary, ServerStatus};
use tower_sessions::Session;

use super::extract::Body;
use super::{Done, Reply, done, reply};
use crate::serve::Shared;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/server", get(status))
        .route("/server/stop", post(stop))
        .route("/sign-in-codes", post(create_sign_in_code))
        .route("/sign-out", post(sign_out))
        .route("/tokens", post(create_token))
        .route("/roles", get(async || Json(built_in_roles())))
        .route("/projects", get(projects).post(add_project))
        .route("/demo", post(demo))
}

async fn status(server: State<Shared>) -> Json<ServerStatus> {
    Json(server.status.clone())
}

async fn stop(server: State<Shared>, caller: Extension<Caller>) -> Reply<Done> {
    done(caller.require(Access::Admin, "stop the server").map(|()| server.stopping.cancel()))
}

async fn create_sign_in_code(server: State<Shared>, caller: Extension<Caller>) -> Reply<Secret> {
    reply(server.engine.create_sign_in_code(&caller).await.map(|secret| Secret { secret }))
}

async fn sign_out(session: Session) -> Reply<Done> {
    done(session.flush().await.map_err(Error::unavailable))
}

async fn create_token(
    server: State<Shared>,
    caller: Extension<Caller>,
    body: Body<NewToken>,
) -> Reply<Secret> {
    reply(server.engine.create_token(&caller, body.0).await.map(|secret| Secret { secret }))
}

async fn projects(server: State<Shared>, caller: Extension<Caller>) -> Reply<Vec<ProjectSummary>> {
    reply(server.engine.projects(&caller).await)
}

async fn add_project(
    server: State<Shared>,
    caller: Extension<Caller>,
    body: Body<NewProject>,
) -> Reply<Project> {
    reply(server.engine.add_project(&caller, body.0).await)
}

async fn demo(server: State<Shared>, caller: Extension<Caller>) -> Reply<Demo> {
    reply(server.engine.start_demo(&caller).await)
}
