//! What a person looks at across projects.

use std::pin::pin;
use std::time::Duration;

use aide::axum::ApiRouter;
use aide::axum::routing::get_with;
use axum::Extension;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use baton_model::Error;
use baton_model::access::Caller;
use baton_model::attention::{Attention, Hit};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;

use super::events::one_way;
use super::extract::Query;
use super::{Reply, about, reply};
use crate::auth::Visit;
use crate::problem::Problem;
use crate::serve::Shared;

const REST: Duration = Duration::from_millis(300);

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/attention", get_with(attention, about("What needs you, is running and has ended, in all projects")))
        .api_route("/pulse", get_with(pulse, about("A WebSocket that sends an empty frame at first, and whenever that may have changed")))
        .api_route("/search", get_with(search, about("Tasks, packets and messages, in all projects")))
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    q: String,
    /// The project whose results come first.
    first: Option<String>,
}

async fn attention(server: State<Shared>, caller: Extension<Caller>) -> Reply<Attention> {
    reply(server.engine.attention(&caller).await)
}

async fn search(
    server: State<Shared>,
    caller: Extension<Caller>,
    Query(search): Query<Search>,
) -> Reply<Vec<Hit>> {
    reply(server.engine.search(&caller, &search.q, search.first.as_deref()).await)
}

async fn pulse(
    State(server): State<Shared>,
    caller: Extension<Caller>,
    Extension(visit): Extension<Visit>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let changes = server.engine.pulse(&caller)?;
    let upgrade = upgrade.map_err(|_| Error::invalid("this address takes only a WebSocket"))?;
    Ok(one_way(upgrade).on_upgrade(async move |socket| {
        futures::future::select(pin!(beat(changes, socket)), pin!(visit.end())).await;
    }))
}

async fn beat(mut changes: watch::Receiver<()>, mut socket: WebSocket) -> Option<()> {
    changes.mark_changed();
    loop {
        tokio::select! {
            changed = changes.changed() => {
                changed.ok()?;
                socket.send(Message::text("")).await.ok()?;
                tokio::time::sleep(REST).await;
            }
            incoming = socket.recv() => drop(incoming?.ok()?),
        }
    }
}
