use axum::routing::{get, post};
use axum::{Extension, Router};
use baton_engine::Scope;
use baton_model::attempt::{Rejection, Report, TranscriptPage, Usage, Verdict};
use baton_model::project::ProjectSummary;
use baton_model::task::{Column, NewRun, NewTask, Note, Task, TaskDetail, TaskFilter};
use serde::Deserialize;

use super::extract::{Body, Id, Path, Query};
use super::{Done, Reply, done, reply};
use crate::serve::Shared;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/summary", get(summary))
        .route("/board", get(board))
        .route("/runs", post(start_run))
        .route("/tasks", get(list).post(create))
        .route("/tasks/{id}", get(show))
        .route("/tasks/{id}/cancel", post(cancel))
        .route("/tasks/{id}/resume", post(resume))
        .route("/tasks/{id}/log", post(log))
        .route("/tasks/{id}/done", post(hand_off))
        .route("/tasks/{id}/reject", post(reject))
        .route("/tasks/{id}/usage", post(report_usage))
        .route("/attempts/{id}/transcript", get(transcript))
}

#[derive(Deserialize)]
struct Page {
    limit: Option<u32>,
    #[serde(default)]
    after: u32,
}

async fn summary(scope: Extension<Scope>) -> Reply<ProjectSummary> {
    reply(scope.summary().await)
}

async fn board(scope: Extension<Scope>, Query(page): Query<Page>) -> Reply<Vec<Column>> {
    reply(scope.board(page.limit).await)
}

async fn start_run(scope: Extension<Scope>, body: Body<NewRun>) -> Reply<TaskDetail> {
    reply(scope.start_run(body.0).await)
}

async fn list(scope: Extension<Scope>, filter: Query<TaskFilter>) -> Reply<Vec<Task>> {
    reply(scope.tasks(filter.0).await)
}

async fn create(scope: Extension<Scope>, body: Body<NewTask>) -> Reply<TaskDetail> {
    reply(scope.create_task(body.0).await)
}

async fn show(scope: Extension<Scope>, Path(task): Path<Id>) -> Reply<TaskDetail> {
    reply(scope.task(task.id).await)
}

async fn cancel(scope: Extension<Scope>, Path(task): Path<Id>) -> Reply<Done> {
    done(scope.cancel_task(task.id).await)
}

async fn resume(scope: Extension<Scope>, Path(task): Path<Id>, body: Body<Note>) -> Reply<Done> {
    done(scope.resume_run(task.id, body.0.text).await)
}

async fn log(scope: Extension<Scope>, Path(task): Path<Id>, body: Body<Note>) -> Reply<Done> {
    done(scope.append_work_log(task.id, &body.0.text).await)
}

async fn hand_off(
    scope: Extension<Scope>,
    Path(task): Path<Id>,
    body: Body<Report>,
) -> Reply<Done> {
    done(scope.give_verdict(task.id, Verdict::Done(body.0)).await)
}

async fn reject(
    scope: Extension<Scope>,
    Path(task): Path<Id>,
    body: Body<Rejection>,
) -> Reply<Done> {
    done(scope.give_verdict(task.id, Verdict::Reject(body.0)).await)
}

async fn report_usage(
    scope: Extension<Scope>,
    Path(task): Path<Id>,
    body: Body<Usage>,
) -> Reply<Done> {
    done(scope.report_usage(task.id, body.0).await)
}

async fn transcript(
    scope: Extension<Scope>,
    Path(attempt): Path<Id>,
    Query(page): Query<Page>,
) -> Reply<TranscriptPage> {
    reply(scope.transcript(attempt.id, page.after.into()).await)
}
