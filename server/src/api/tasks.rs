use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use baton_engine::Scope;
use baton_model::attempt::{Rejection, Report, TranscriptPage, Usage, Verdict};
use baton_model::board::{Column, TaskEdit, TaskFilter};
use baton_model::flow::{Delegation, Resumption};
use baton_model::links::Graph;
use baton_model::project::ProjectSummary;
use baton_model::question::Permission;
use baton_model::task::{NewAgent, NewRun, NewTask, Note, Task, TaskDetail};
use baton_model::work::{Move, Moved};
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::{Body, Id, Path, Query, TaskId};
use super::{Done, Reply, about, done, reply};
use crate::problem::Problem;
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/runs", post_with(start_run, about("Give a team a goal")))
        .api_route(
            "/agents",
            post_with(
                start_agent,
                about("Put one agent on one task, from the board or from Beads"),
            ),
        )
        .api_route(
            "/tasks/edit",
            post_with(edit, about("Change, link, move or give out tasks; all of them or none")),
        )
        .api_route(
            "/tasks/next",
            post_with(next, |operation| {
                let claims = about("Claim your next ready task. 204 if there is none");
                claims(operation).response::<200, Json<TaskDetail>>().response::<204, ()>()
            }),
        )
        .api_route("/tasks", get_with(list, about("The tasks that match")))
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
        .api_route(
            "/tasks/{id}/accept",
            post_with(acknowledge, about("Say how you understand the handoff that you were given")),
        )
        .api_route(
            "/tasks/{id}/delegate",
            post_with(delegate, about("Make a subtask of the task that you work on")),
        )
        .api_route(
            "/tasks/{id}/reassign",
            post_with(reassign, about("Move a run's work to another of its team's members")),
        )
        .api_route(
            "/tasks/{id}/pause",
            post_with(pause, about("End a run's processes until it is resumed")),
        )
        .api_route(
            "/tasks/{id}/permit",
            post_with(permit, about("Answer the permission that a member asks for")),
        )
        .api_route(
            "/tasks/{id}/await",
            post_with(
                await_task,
                about("The task, once it ends or needs a person, or the time is up"),
            ),
        )
        .api_route("/tasks/{id}/fail", post_with(fail, about("Give up on a task that you claimed")))
        .api_route("/tasks/{id}/comments", post_with(comment, about("Comment on a task")))
        .api_route("/tasks/{id}/cancel", post_with(cancel, about("Stop a task and its processes")))
        .api_route(
            "/tasks/{id}/resume",
            post_with(resume, about("Go on with a blocked run, with any guidance or new limits")),
        )
        .api_route(
            "/attempts/{id}/transcript",
            get_with(transcript, about("A page of what an attempt was told and did")),
        )
        .api_route("/board", get_with(board, about("Each status, with its count and first tasks")))
        .api_route(
            "/graph",
            get_with(graph, about("Which unfinished tasks wait for which, and the critical path")),
        )
        .api_route(
            "/summary",
            get_with(summary, about("The project, and how much of it needs a person")),
        )
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    #[serde(default)]
    after: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Pull {
    /// Seconds to wait for one.
    #[serde(default)]
    wait: f64,
    /// Lets an admin claim as a member that joined by itself.
    #[serde(rename = "as")]
    member: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Failure {
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
struct Heir {
    /// A member's name, role or capability.
    to: String,
}

#[derive(Deserialize, JsonSchema)]
struct Patience {
    /// Seconds.
    wait: f64,
}

async fn summary(scope: Extension<Scope>) -> Reply<ProjectSummary> {
    reply(scope.summary().await)
}

async fn board(scope: Extension<Scope>, filter: Query<TaskFilter>) -> Reply<Vec<Column>> {
    reply(scope.board(filter.0).await)
}

async fn graph(scope: Extension<Scope>, filter: Query<TaskFilter>) -> Reply<Graph> {
    reply(scope.graph(filter.0).await)
}

async fn start_agent(scope: Extension<Scope>, body: Body<NewAgent>) -> Reply<TaskDetail> {
    reply(scope.start_agent(body.0).await)
}

async fn edit(scope: Extension<Scope>, body: Body<TaskEdit>) -> Reply<Vec<Task>> {
    reply(scope.edit_tasks(body.0).await)
}

async fn next(scope: Extension<Scope>, Query(pull): Query<Pull>) -> Result<Response, Problem> {
    let task = scope.next_task(pull.member.as_deref(), pull.wait).await?;
    Ok(task.map_or(StatusCode::NO_CONTENT.into_response(), |task| Json(task).into_response()))
}

async fn fail(scope: Extension<Scope>, task: TaskId, body: Body<Failure>) -> Reply<Done> {
    done(scope.fail_task(task.0, body.0.reason).await)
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

async fn show(scope: Extension<Scope>, task: TaskId) -> Reply<TaskDetail> {
    reply(scope.task(task.0).await)
}

async fn move_task(scope: Extension<Scope>, task: TaskId, body: Body<Move>) -> Reply<Moved> {
    reply(scope.move_task(task.0, body.0).await)
}

async fn cancel(scope: Extension<Scope>, task: TaskId) -> Reply<Done> {
    done(scope.cancel_task(task.0).await)
}

async fn resume(scope: Extension<Scope>, task: TaskId, body: Body<Resumption>) -> Reply<Done> {
    done(scope.resume_run(task.0, body.0).await)
}

async fn permit(scope: Extension<Scope>, task: TaskId, body: Body<Permission>) -> Reply<Done> {
    done(scope.permit(task.0, body.0).await)
}

async fn await_task(
    scope: Extension<Scope>,
    task: TaskId,
    body: Body<Patience>,
) -> Reply<TaskDetail> {
    reply(scope.await_task(task.0, body.0.wait).await)
}

async fn pause(scope: Extension<Scope>, task: TaskId) -> Reply<Done> {
    done(scope.pause_run(task.0).await)
}

async fn acknowledge(scope: Extension<Scope>, task: TaskId, body: Body<Note>) -> Reply<Done> {
    done(scope.acknowledge_handoff(task.0, body.0.text).await)
}

async fn delegate(scope: Extension<Scope>, task: TaskId, body: Body<Delegation>) -> Reply<Task> {
    reply(scope.delegate(task.0, body.0).await)
}

async fn reassign(scope: Extension<Scope>, task: TaskId, body: Body<Heir>) -> Reply<Task> {
    reply(scope.reassign(task.0, body.0.to).await)
}

async fn comment(scope: Extension<Scope>, task: TaskId, body: Body<Note>) -> Reply<Done> {
    done(scope.comment(task.0, &body.0.text).await)
}

async fn hand_off(scope: Extension<Scope>, task: TaskId, body: Body<Report>) -> Reply<Done> {
    done(scope.finish_task(task.0, body.0).await)
}

async fn reject(scope: Extension<Scope>, task: TaskId, body: Body<Rejection>) -> Reply<Done> {
    done(scope.give_verdict(task.0, Verdict::Reject(body.0)).await)
}

async fn report_usage(scope: Extension<Scope>, task: TaskId, body: Body<Usage>) -> Reply<Done> {
    done(scope.report_usage(task.0, body.0).await)
}

async fn transcript(
    scope: Extension<Scope>,
    Path(attempt): Path<Id>,
    Query(page): Query<Page>,
) -> Reply<TranscriptPage> {
    reply(scope.transcript(attempt.id, page.after.into()).await)
}
