use axum::routing::{get, post};
use axum::{Extension, Router};
use baton_engine::Scope;
use baton_model::attempt::Rejection;
use baton_model::chain::Review;
use baton_model::diff::FileDiff;
use baton_model::task::TaskDetail;

use super::extract::{Body, Id, Path};
use super::{Reply, reply};
use crate::serve::Shared;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/reviews", get(list))
        .route("/reviews/{id}/diff", get(diff))
        .route("/reviews/{id}/approve", post(approve))
        .route("/reviews/{id}/reject", post(reject))
}

async fn list(scope: Extension<Scope>) -> Reply<Vec<Review>> {
    reply(scope.reviews().await)
}

async fn diff(scope: Extension<Scope>, Path(review): Path<Id>) -> Reply<Vec<FileDiff>> {
    reply(scope.diff(review.id).await)
}

async fn approve(scope: Extension<Scope>, Path(review): Path<Id>) -> Reply<TaskDetail> {
    let task = scope.approve(review.id).await?;
    reply(scope.task(task).await)
}

async fn reject(
    scope: Extension<Scope>,
    Path(review): Path<Id>,
    body: Body<Rejection>,
) -> Reply<TaskDetail> {
    let task = scope.reject(review.id, body.0.feedback).await?;
    reply(scope.task(task).await)
}
