//! The project's log, live: over a WebSocket, or as server-sent events.

use std::pin::pin;

use aide::axum::ApiRouter;
use aide::axum::routing::get_with;
use axum::Extension;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use baton_engine::{Follower, Scope};
use baton_model::event::Change;
use baton_model::feed::{Filter, Page};
use futures::future::select;
use futures::stream;
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::Query;
use super::{Reply, about, reply};
use crate::auth::Visit;
use crate::problem::Problem;
use crate::serve::Shared;

/// For a socket on which clients have nothing to say.
pub fn one_way(upgrade: WebSocketUpgrade) -> WebSocketUpgrade {
    const MAX_INCOMING: usize = 1024;
    upgrade
        .max_message_size(MAX_INCOMING)
        .max_frame_size(MAX_INCOMING)
        .read_buffer_size(MAX_INCOMING)
}

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route(
            "/events",
            get_with(follow, about("The log, live: a WebSocket, or else server-sent events")),
        )
        .api_route(
            "/feed",
            get_with(feed, about("The latest news that matches, with its receipts")),
        )
}

#[derive(Deserialize, JsonSchema)]
struct Cursor {
    /// The last event that you have. Without it, the stream starts from now.
    after: Option<i64>,
    /// Leaves out receipts, and messages outside runs.
    #[serde(default)]
    quiet: bool,
}

async fn feed(scope: Extension<Scope>, filter: Query<Filter>) -> Reply<Page> {
    reply(scope.feed(filter.0).await)
}

async fn follow(
    Extension(visit): Extension<Visit>,
    scope: Extension<Scope>,
    Query(cursor): Query<Cursor>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    // An EventSource reconnects to the same address, and says in this header how far it got.
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    let follower = scope.follow(resumed.or(cursor.after)).await?;
    let is_wanted = move |change: &Change| !(cursor.quiet && change.is_traffic());

    if let Ok(upgrade) = upgrade {
        return Ok(one_way(upgrade).on_upgrade(async move |socket| {
            select(pin!(forward(follower, is_wanted, socket)), pin!(visit.end())).await;
        }));
    }
    let events = stream::unfold(follower, move |mut follower| async move {
        let event = follower.until(is_wanted).await.map(|logged| {
            sse::Event::default().id(logged.event.seq.to_string()).data(&logged.json)
        });
        Some((event, follower))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

/// Ends on any failure. The client comes back with the last event that it saw.
async fn forward(
    mut follower: Follower,
    is_wanted: impl Fn(&Change) -> bool + Copy,
    mut socket: WebSocket,
) -> Option<()> {
    loop {
        tokio::select! {
            logged = follower.until(is_wanted) => socket.send(Message::text(&logged.ok()?.json)).await.ok()?,
            incoming = socket.recv() => drop(incoming?.ok()?),
        }
    }
}
