//! Routes that belong to no one project.

use std::time::Duration;

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::extract::State;
use axum::{Extension, Json};
use baton_model::Error;
use baton_model::access::{Access, Caller};
use baton_model::project::{
    Demo, Folder, NewProject, Project, ProjectSummary, ServerStatus, Stop, StopAll,
};
use schemars::JsonSchema;
use serde::Deserialize;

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
            "/stop-all",
            post_with(stop_all, about("Pause every run and end every spawned peer, or go on")),
        )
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
    // It stops even if the database is down.
    let _ = tokio::time::timeout(
        Duration::from_secs(2),
        server.engine.audit(&caller, None, "stopped the server"),
    )
    .await;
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
