//! A task's packet and shared context.

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use baton_engine::Scope;
use baton_model::context::{ArchiveQuery, ContextEntry, ContextUpdate, SharedContext};
use baton_model::member::As;
use baton_model::packet::{Part, Revision, RevisionText, Save};
use baton_model::paths;
use baton_model::task::Note;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::extract::{Body, Path, Query, TaskId};
use super::{Done, Reply, about, done, reply};
use crate::problem::Problem;
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/tasks/{id}/log", post_with(log, about("Add to the work log")))
        .api_route(
            "/tasks/{id}/packet/{part}",
            get_with(download, about("A document or attachment, as a file")),
        )
        .api_route(
            "/tasks/{id}/packet/{part}",
            post_with(
                save,
                about("Save a document or attachment. 409 if `base` is stale; the text is kept"),
            ),
        )
        .api_route(
            "/tasks/{id}/packet/{part}/revisions",
            get_with(history, about("Its revisions, newest first")),
        )
        .api_route(
            "/tasks/{id}/packet/{part}/revisions/{revision}",
            get_with(revision, about("One revision, with its diff")),
        )
        .api_route("/tasks/{id}/context", get_with(context, about("The shared context")))
        .api_route(
            "/tasks/{id}/context",
            post_with(update_context, about("Add to the shared context, or archive some of it")),
        )
        .api_route(
            "/tasks/{id}/context/archive",
            get_with(archive, about("Search its archive, newest first")),
        )
        .api_route(
            "/tasks/{id}/context/file",
            get_with(context_file, about("The shared context as .a2a-context.json")),
        )
        .api_route(
            "/tasks/{id}/context/file",
            post_with(write_context_file, about("Apply the changes in a copy of that file")),
        )
}

#[derive(Deserialize, JsonSchema)]
struct InPacket {
    /// `contract`, `plan`, `work-log`, `review`, `acceptance`, or `attachments%2FNAME`.
    part: Part,
}

#[derive(Deserialize, JsonSchema)]
struct OneRevision {
    part: Part,
    revision: i64,
}

#[derive(Deserialize, JsonSchema)]
struct Which {
    /// The current one, unless given.
    revision: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
struct Earlier {
    before: Option<i64>,
}

async fn log(scope: Extension<Scope>, task: TaskId, body: Body<Note>) -> Reply<Done> {
    done(scope.append_work_log(task.0, &body.0.text).await)
}

/// Never as a type that a browser would show, since agents write these.
async fn download(
    scope: Extension<Scope>,
    task: TaskId,
    Path(InPacket { part }): Path<InPacket>,
    Query(which): Query<Which>,
) -> Result<Response, Problem> {
    let content = match (&part, which.revision) {
        (Part::Document(document), None) => scope.task(task.0).await?.packet.get(*document).into(),
        (_, revision) => scope.content(task.0, &part, revision).await?.1,
    };
    Ok(as_file(part.path().rsplit('/').next().unwrap_or_default(), content))
}

pub fn as_file(name: &str, content: impl Into<axum::body::Body>) -> Response {
    let disposition = format!("attachment; filename*=UTF-8''{}", paths::encode(name));
    ([(header::CONTENT_DISPOSITION, disposition)], content.into()).into_response()
}

async fn save(
    scope: Extension<Scope>,
    task: TaskId,
    Path(at): Path<InPacket>,
    body: Body<Save>,
) -> Reply<Revision> {
    reply(scope.save_part(task.0, at.part, body.0).await)
}

async fn history(
    scope: Extension<Scope>,
    task: TaskId,
    Path(at): Path<InPacket>,
    Query(page): Query<Earlier>,
) -> Reply<Vec<Revision>> {
    reply(scope.history(task.0, &at.part, page.before).await)
}

async fn revision(
    scope: Extension<Scope>,
    task: TaskId,
    Path(at): Path<OneRevision>,
) -> Reply<RevisionText> {
    reply(scope.revision(task.0, &at.part, at.revision).await)
}

async fn context(scope: Extension<Scope>, task: TaskId) -> Reply<SharedContext> {
    reply(scope.context(task.0).await)
}

async fn update_context(
    scope: Extension<Scope>,
    task: TaskId,
    body: Body<ContextUpdate>,
) -> Reply<SharedContext> {
    reply(scope.update_context(task.0, body.0).await)
}

async fn archive(
    scope: Extension<Scope>,
    task: TaskId,
    query: Query<ArchiveQuery>,
) -> Reply<Vec<ContextEntry>> {
    reply(scope.context_archive(task.0, query.0).await)
}

async fn context_file(scope: Extension<Scope>, task: TaskId) -> Reply<Value> {
    reply(scope.context_file(task.0).await)
}

async fn write_context_file(
    scope: Extension<Scope>,
    task: TaskId,
    Query(who): Query<As>,
    body: Body<Value>,
) -> Reply<Value> {
    reply(scope.write_context_file(task.0, who.member.as_deref(), body.0).await)
}
