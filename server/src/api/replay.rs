//! Looking back: one run's history and report, and figures over many.

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use axum::response::Response;
use baton_engine::Scope;
use baton_model::flow::Fork;
use baton_model::insights::{Insights, Period};
use baton_model::replay::History;
use baton_model::task::TaskDetail;
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::{Body, Id, Path, Query, TaskId};
use super::packets::as_file;
use super::{Reply, about, reply};
use crate::problem::Problem;
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route(
            "/tasks/{id}/history",
            get_with(history, about("A page of the events of a run and its subtasks")),
        )
        .api_route("/tasks/{id}/report", get_with(report, about("A task's chain, as Markdown")))
        .api_route("/reviews/{id}/fork", post_with(fork, about("Start a new run from any handoff")))
        .api_route(
            "/insights",
            get_with(insights, about("Cost, time and approvals, by team, role or model")),
        )
        .api_route("/insights.csv", get_with(table, about("Those groups, as CSV")))
}

#[derive(Deserialize, JsonSchema)]
struct Later {
    /// The last event that you have.
    #[serde(default)]
    after: i64,
}

async fn history(
    scope: Extension<Scope>,
    task: TaskId,
    Query(page): Query<Later>,
) -> Reply<History> {
    reply(scope.run_history(task.0, page.after).await)
}

async fn report(scope: Extension<Scope>, TaskId(task): TaskId) -> Result<Response, Problem> {
    Ok(as_file(&format!("task-{task}.md"), scope.task_report(task).await?))
}

async fn fork(
    scope: Extension<Scope>,
    Path(handoff): Path<Id>,
    body: Body<Fork>,
) -> Reply<TaskDetail> {
    reply(scope.fork(handoff.id, body.0).await)
}

async fn insights(scope: Extension<Scope>, Query(period): Query<Period>) -> Reply<Insights> {
    reply(scope.insights(period).await)
}

async fn table(scope: Extension<Scope>, Query(period): Query<Period>) -> Result<Response, Problem> {
    Ok(as_file(&format!("insights-by-{}.csv", period.by), scope.insights_csv(period).await?))
}
