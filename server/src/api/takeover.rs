use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use baton_engine::Scope;
use baton_model::attempt::Report;
use baton_model::review::Checkout;
use baton_model::runtime::{Talk, Terminal};

use super::extract::{Body, TaskId};
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route(
            "/tasks/{id}/take-over",
            post_with(take_over, about("Stop a run, and get its author's checkout")),
        )
        .api_route("/tasks/{id}/checkout", get_with(checkout, about("Where that checkout is")))
        .api_route(
            "/tasks/{id}/hand-back",
            post_with(hand_back, about("Hand on what is in that checkout")),
        )
        .api_route(
            "/tasks/{id}/talk",
            post_with(talk, about("The command that opens that member's conversation")),
        )
}

async fn take_over(scope: Extension<Scope>, task: TaskId) -> Reply<Checkout> {
    reply(scope.take_over(task.0).await)
}

async fn checkout(scope: Extension<Scope>, task: TaskId) -> Reply<Checkout> {
    reply(scope.checkout(task.0).await)
}

async fn hand_back(scope: Extension<Scope>, task: TaskId, body: Body<Report>) -> Reply<Done> {
    done(scope.hand_back(task.0, body.0).await)
}

async fn talk(scope: Extension<Scope>, task: TaskId, body: Body<Talk>) -> Reply<Terminal> {
    reply(scope.talk(task.0, body.0).await)
}
