use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use baton_engine::Scope;
use baton_model::attempt::{Rejection, Report, TranscriptPage, Usage, Verdict};
use baton_model::project::ProjectSummary;
use baton_model::task::{Column, NewRun, NewTask, Note, Task, TaskDetail, TaskFilter};
use baton_model::work::{Move, Moved};
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::{Body, Id, Path, Query};
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/runs", post_with(start_run, about("Give a team a goal")))
        .api_route("/tasks", get_with(list, about("Tasks, oldest first")))
        .api_route("/tasks", post_with(create, about("Put a task on the board")))
        .api_route(
            "/tasks/{id}",
            get_with(show, about("A task, with its packet, chain, attempts and run")),
        )
        .api_route(
            "/tasks/{id}/move",
            post_with(move_task, about("Claim or move a task that no team runs")),
        )
        .api_route(
            "/tasks/{id}/done",
            post_with(
                hand_off,
                about("Hand on the task that you work on, or finish one that you claimed"),
            ),
        )
        .api_route(
            "/tasks/{id}/reject",
            post_with(reject, about("Send back the task that you work on")),
        )
        .api_route(
            "/tasks/{id}/usage",
            post_with(report_usage, about("Add to your run's spending")),
        )
        .api_route("/tasks/{id}/log", post_with(log, about("Add to the work log")))
        .api_route("/tasks/{id}/cancel", post_with(cancel, about("Stop a task and its processes")))
        .api_route(
            "/tasks/{id}/resume",
            post_with(resume, about("Go on with a blocked run, with any guidance")),
        )
        .api_route(
            "/attempts/{id}/transcript",
            get_with(transcript, about("A page of what an attempt was told and did")),
        )
        .api_route("/board", get_with(board, about("Each status, with its count and newest tasks")))
        .api_route(
            "/summary",
            get_with(summary, about("The project, and how much of it needs a person")),
        )
}

#[derive(Deserialize, JsonSchema)]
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

async fn move_task(
    scope: Extension<Scope>,
    Path(task): Path<Id>,
    body: Body<Move>,
) -> Reply<Moved> {
    reply(scope.move_task(task.id, body.0).await)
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
    done(scope.finish_task(task.id, body.0).await)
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
