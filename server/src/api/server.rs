//! Routes that belong to no one project.

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::extract::State;
use axum::{Extension, Json};
use baton_model::Error;
use baton_model::access::{Access, Caller, NewToken, Secret};
use baton_model::project::{
    Demo, Folder, NewProject, Project, ProjectSummary, ServerStatus, Stop, StopAll,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tower_sessions::Session;

use super::extract::{Body, Query};
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/projects", get_with(projects, about("The projects that you can enter")))
        .api_route(
            "/projects",
            post_with(
                add_project,
                about("Add a project, or find the one with that name or folder"),
            ),
        )
        .api_route(
            "/folders",
            get_with(folders, about("The folders that a path, typed so far, could go on to")),
        )
        .api_route("/demo", post_with(demo, about("Start the demo in a new project")))
        .api_route(
            "/tokens",
            post_with(create_token, about("Make a token for a person or a member")),
        )
        .api_route(
            "/sign-in-codes",
            post_with(create_sign_in_code, about("Make a one-time code for /sign-in?code=")),
        )
        .api_route(
            "/stop-all",
            post_with(stop_all, about("Pause every run and end every spawned peer, or go on")),
        )
        .api_route("/sign-out", post_with(sign_out, about("End this browser's session")))
        .api_route("/server", get_with(status, about("The server's address, pid and version")))
        .api_route("/server/stop", post_with(stop, about("Stop the server")))
}

async fn status(server: State<Shared>) -> Json<ServerStatus> {
    Json(server.status.clone())
}

async fn stop(server: State<Shared>, caller: Extension<Caller>, body: Body<Stop>) -> Reply<Done> {
    caller.require(Access::Admin, "stop the server")?;
    // This request is one of those in progress.
    if body.0.if_idle && (server.engine.is_busy() || server.activity.in_progress() > 1) {
        return done(Err(Error::conflict("the server is in use")));
    }
    server.stopping.cancel();
    done(Ok(()))
}

async fn stop_all(
    server: State<Shared>,
    caller: Extension<Caller>,
    body: Body<StopAll>,
) -> Reply<Done> {
    done(server.engine.stop_all(&caller, body.0.stopped).await)
}

async fn create_sign_in_code(server: State<Shared>, caller: Extension<Caller>) -> Reply<Secret> {
    reply(server.engine.create_sign_in_code(&caller).await.map(|secret| Secret { secret }))
}

async fn sign_out(Extension(session): Extension<Session>) -> Reply<Done> {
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

#[derive(Deserialize, JsonSchema)]
struct Typed {
    #[serde(default)]
    path: String,
}

async fn folders(
    server: State<Shared>,
    caller: Extension<Caller>,
    Query(typed): Query<Typed>,
) -> Reply<Vec<Folder>> {
    reply(server.engine.folders(&caller, &typed.path).await)
}
