use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use axum::http::HeaderMap;
use baton_engine::Scope;
use baton_model::Error;
use baton_model::claim::{Claim, ClaimRequest, Wait};
use baton_model::feed::Filter;
use baton_model::member::As;
use baton_model::message::{
    Acknowledgement, InboxQuery, Message, NewMessage, Receipt, Sent, Statistics,
};

use super::extract::{Body, Id, Path, Query};
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route(
            "/messages",
            post_with(
                send,
                about("Send a message. A repeated Idempotency-Key header stores nothing new"),
            ),
        )
        .api_route(
            "/messages",
            get_with(find, about("The latest messages that match, without marking any as read")),
        )
        .api_route(
            "/messages/{id}/receipts",
            get_with(receipts, about("How far a message has got with each recipient")),
        )
        .api_route(
            "/inbox",
            get_with(
                inbox,
                about("Your messages, the most urgent first. They come again until acknowledged"),
            ),
        )
        .api_route("/inbox/ack", post_with(acknowledge, about("Take messages out of your inbox")))
        .api_route(
            "/inbox/confirm",
            post_with(confirm, about("Confirm messages that asked for it")),
        )
        .api_route(
            "/inbox/unconfirmed",
            get_with(unconfirmed, about("Messages that wait for you to confirm them")),
        )
        .api_route("/waits", get_with(waits, about("Who waits on whom")))
        .api_route("/claims", get_with(claims, about("Who holds what")))
        .api_route(
            "/claims",
            post_with(claim, about("Take or renew a lease. 409 names the holder")),
        )
        .api_route("/claims/release", post_with(release, about("Give up a claim")))
        .api_route("/statistics", get_with(statistics, about("Counts of messages")))
        .api_route(
            "/clear",
            post_with(
                clear,
                about("Delete the messages, the peers and the tasks made through the bus"),
            ),
        )
}

async fn send(scope: Extension<Scope>, headers: HeaderMap, body: Body<NewMessage>) -> Reply<Sent> {
    let key = headers.get("idempotency-key").map(|key| key.to_str()).transpose();
    let key = key.map_err(|_| Error::invalid("an Idempotency-Key is printable ASCII"))?;
    reply(scope.send(body.0, key).await)
}

async fn find(scope: Extension<Scope>, filter: Query<Filter>) -> Reply<Vec<Message>> {
    reply(scope.messages(filter.0).await)
}

async fn receipts(scope: Extension<Scope>, Path(message): Path<Id>) -> Reply<Vec<Receipt>> {
    reply(scope.receipts(message.id).await)
}

async fn inbox(scope: Extension<Scope>, query: Query<InboxQuery>) -> Reply<Vec<Message>> {
    reply(scope.inbox(query.0).await)
}

async fn acknowledge(scope: Extension<Scope>, body: Body<Acknowledgement>) -> Reply<Done> {
    done(scope.acknowledge(body.0).await)
}

async fn confirm(scope: Extension<Scope>, body: Body<Acknowledgement>) -> Reply<Done> {
    done(scope.confirm(body.0).await)
}

async fn unconfirmed(scope: Extension<Scope>, Query(who): Query<As>) -> Reply<Vec<Message>> {
    reply(scope.unconfirmed(who.member.as_deref()).await)
}

async fn waits(scope: Extension<Scope>) -> Reply<Vec<Wait>> {
    reply(scope.waits().await)
}

async fn claims(scope: Extension<Scope>) -> Reply<Vec<Claim>> {
    reply(scope.claims().await)
}

async fn claim(scope: Extension<Scope>, body: Body<ClaimRequest>) -> Reply<Claim> {
    reply(scope.claim(body.0).await)
}

async fn release(scope: Extension<Scope>, body: Body<ClaimRequest>) -> Reply<Done> {
    done(scope.release(body.0).await)
}

async fn statistics(scope: Extension<Scope>) -> Reply<Statistics> {
    reply(scope.statistics().await)
}

async fn clear(scope: Extension<Scope>) -> Reply<Done> {
    done(scope.clear_bus().await)
}
