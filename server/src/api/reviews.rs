use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use axum::response::Response;
use baton_engine::Scope;
use baton_model::attempt::Rejection;
use baton_model::chain::Writing;
use baton_model::diff::{Colours, FileDiff, Patch};
use baton_model::recap::{DEFAULT_HOURS, Recap};
use baton_model::review::{Assent, Preview, Review};
use baton_model::task::TaskDetail;
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::{Body, Id, Path, Query};
use super::packets::as_file;
use super::{Done, Reply, about, done, reply};
use crate::problem::Problem;
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/reviews", get_with(list, about("The handoffs that wait for a person")))
        .api_route(
            "/reviews/{id}/diff",
            get_with(diff, about("What a handoff would bring to the target branch")),
        )
        .api_route(
            "/recap",
            get_with(recap, about("Each recent run's outcome, cost and next action")),
        )
        .api_route("/reviews/{id}", get_with(show, about("A review that is open")))
        .api_route(
            "/reviews/{id}/preview",
            post_with(preview, about("Start that commit's dev server, and wait until it listens")),
        )
        .api_route("/reviews/{id}/preview/stop", post_with(stop_preview, about("Stop it")))
        .api_route("/highlights", post_with(highlight, about("The tokens in each line of a patch")))
        .api_route(
            "/reviews/{id}/files",
            get_with(writings, about("The files that a handoff adds or changes, as text")),
        )
        .api_route(
            "/reviews/{id}/download",
            get_with(download, about("That file, or a zip of those files")),
        )
        .api_route(
            "/reviews/{id}/override",
            post_with(accept, about("Take a stopped run's last handoff as it is, past its gates")),
        )
        .api_route(
            "/reviews/{id}/approve",
            post_with(approve, about("Approve that commit. 409 if the review is no longer open")),
        )
        .api_route(
            "/reviews/{id}/reject",
            post_with(reject, about("Send the work back to its author")),
        )
}

async fn list(scope: Extension<Scope>) -> Reply<Vec<Review>> {
    reply(scope.reviews().await)
}

async fn show(scope: Extension<Scope>, Path(review): Path<Id>) -> Reply<Review> {
    reply(scope.review(review.id).await)
}

#[derive(Deserialize, JsonSchema)]
struct Lately {
    /// How far back it goes for runs that have ended. 24 unless given.
    hours: Option<u32>,
}

async fn recap(scope: Extension<Scope>, Query(Lately { hours }): Query<Lately>) -> Reply<Recap> {
    reply(scope.recap(hours.unwrap_or(DEFAULT_HOURS)).await)
}

async fn preview(scope: Extension<Scope>, Path(review): Path<Id>) -> Reply<Preview> {
    reply(scope.preview(review.id).await)
}

async fn stop_preview(scope: Extension<Scope>, Path(review): Path<Id>) -> Reply<Done> {
    done(scope.stop_preview(review.id))
}

#[derive(Deserialize, JsonSchema)]
struct Since {
    /// Another handoff, to compare with in place of the target branch.
    since: Option<i64>,
}

async fn diff(
    scope: Extension<Scope>,
    Path(review): Path<Id>,
    Query(Since { since }): Query<Since>,
) -> Reply<Vec<FileDiff>> {
    reply(scope.diff(review.id, since).await)
}

async fn highlight(scope: Extension<Scope>, body: Body<Patch>) -> Reply<Colours> {
    reply(scope.highlight(body.0).await)
}

async fn approve(
    scope: Extension<Scope>,
    Path(review): Path<Id>,
    assent: Body<Option<Assent>>,
) -> Reply<TaskDetail> {
    let task = scope.approve(review.id, assent.0.unwrap_or_default()).await?;
    reply(scope.task(task).await)
}

async fn writings(scope: Extension<Scope>, Path(review): Path<Id>) -> Reply<Vec<Writing>> {
    reply(scope.writings(review.id).await)
}

async fn download(scope: Extension<Scope>, Path(review): Path<Id>) -> Result<Response, Problem> {
    let (name, content) = scope.download(review.id).await?;
    Ok(as_file(&name, content))
}

async fn accept(scope: Extension<Scope>, Path(review): Path<Id>) -> Reply<TaskDetail> {
    let task = scope.accept(review.id).await?;
    reply(scope.task(task).await)
}

async fn reject(
    scope: Extension<Scope>,
    Path(review): Path<Id>,
    body: Body<Rejection>,
) -> Reply<TaskDetail> {
    let task = scope.reject(review.id, body.0).await?;
    reply(scope.task(task).await)
}
