//! The project's log, live: over a WebSocket, or as server-sent events.

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use baton_engine::{Follower, Scope};
use baton_model::event::Event;
use futures::{StreamExt, stream};
use serde::Deserialize;

use super::extract::Query;
use super::{Reply, reply};
use crate::problem::Problem;
use crate::serve::Shared;

/// Clients have nothing to say on this socket.
const MAX_INCOMING: usize = 1024;

pub fn routes() -> Router<Shared> {
    Router::new().route("/events", get(follow)).route("/feed", get(feed))
}

#[derive(Deserialize)]
struct Cursor {
    after: Option<i64>,
    before: Option<i64>,
}

async fn feed(scope: Extension<Scope>, Query(cursor): Query<Cursor>) -> Reply<Vec<Event>> {
    reply(scope.feed(cursor.before).await)
}

async fn follow(
    State(server): State<Shared>,
    scope: Extension<Scope>,
    Query(cursor): Query<Cursor>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    // An EventSource reconnects to the same address, and says in this header how far it got.
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    let follower = scope.follow(resumed.or(cursor.after).unwrap_or_else(|| scope.last_seq()))?;
    let in_use = server.activity.hold();

    if let Ok(upgrade) = upgrade {
        let upgrade = upgrade.max_message_size(MAX_INCOMING).max_frame_size(MAX_INCOMING);
        return Ok(upgrade.read_buffer_size(MAX_INCOMING).on_upgrade(async move |socket| {
            server.stopping.run_until_cancelled(forward(follower, socket)).await;
            drop(in_use);
        }));
    }
    let events = stream::unfold((follower, in_use), |(mut follower, in_use)| async move {
        let event = follower.next().await.map(|logged| {
            sse::Event::default().id(logged.event.seq.to_string()).data(&logged.json)
        });
        Some((event, (follower, in_use)))
    });
    let events = events.take_until(server.stopping.clone().cancelled_owned());
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

/// Ends on any failure. The client comes back with the last event that it saw.
async fn forward(mut follower: Follower, mut socket: WebSocket) -> Option<()> {
    loop {
        tokio::select! {
            logged = follower.next() => socket.send(Message::text(&logged.ok()?.json)).await.ok()?,
            incoming = socket.recv() => drop(incoming?.ok()?),
        }
    }
}
