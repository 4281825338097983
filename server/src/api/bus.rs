use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Extension, Router};
use baton_engine::Scope;
use baton_model::Error;
use baton_model::message::{Acknowledgement, InboxQuery, Member, Message, NewMessage};

use super::extract::{Body, Query};
use super::{Done, Reply, done, reply};
use crate::serve::Shared;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/members", get(members))
        .route("/messages", post(send))
        .route("/inbox", get(inbox))
        .route("/inbox/ack", post(acknowledge))
}

async fn members(scope: Extension<Scope>) -> Reply<Vec<Member>> {
    reply(scope.members().await)
}

async fn send(
    scope: Extension<Scope>,
    headers: HeaderMap,
    body: Body<NewMessage>,
) -> Reply<Message> {
    let key = headers.get("idempotency-key").map(|key| key.to_str()).transpose();
    let key = key.map_err(|_| Error::invalid("an Idempotency-Key is printable ASCII"))?;
    reply(scope.send(body.0, key).await)
}

async fn inbox(scope: Extension<Scope>, query: Query<InboxQuery>) -> Reply<Vec<Message>> {
    reply(scope.inbox(query.0).await)
}

async fn acknowledge(scope: Extension<Scope>, body: Body<Acknowledgement>) -> Reply<Done> {
    done(scope.acknowledge(body.0).await)
}
