//! Servers and runners.

use std::io;

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use baton_model::Error;
use baton_model::access::{Caller, Named};
use baton_model::fleet::{Drain, Fleet};
use futures::future::ready;
use futures::{SinkExt, TryStreamExt};
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::{Body, Query};
use super::{Done, Reply, about, done, reply};
use crate::auth::Visit;
use crate::problem::Problem;
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route(
            "/fleet",
            get_with(fleet, about("The servers, the runners, and the attempts on those")),
        )
        .api_route(
            "/runners/drain",
            post_with(drain, about("Give a runner no more work, or let it take some again")),
        )
        .api_route(
            "/runners/remove",
            post_with(remove, about("Forget a runner, and end its tokens")),
        )
        .api_route("/runners/connect", get_with(connect, about("The WebSocket of `baton runner`")))
}

async fn fleet(server: State<Shared>, caller: Extension<Caller>) -> Reply<Fleet> {
    reply(server.engine.fleet(&caller).await)
}

async fn drain(server: State<Shared>, caller: Extension<Caller>, body: Body<Drain>) -> Reply<Done> {
    done(server.engine.drain_runner(&caller, body.0).await)
}

async fn remove(
    server: State<Shared>,
    caller: Extension<Caller>,
    body: Body<Named>,
) -> Reply<Done> {
    done(server.engine.remove_runner(&caller, &body.0.name).await)
}

#[derive(Deserialize, JsonSchema)]
struct Hello {
    #[serde(default)]
    version: String,
}

async fn connect(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(visit): Extension<Visit>,
    Query(Hello { version }): Query<Hello>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let (name, _) = server.engine.admit_runner(&caller)?;
    let upgrade = upgrade.map_err(|_| Error::invalid("this address takes only a WebSocket"))?;
    if version != server.status.version {
        return Err(Error::conflict(format!(
            "the server is Baton {}, and a runner has to be too",
            server.status.version
        ))
        .into());
    }
    Ok(upgrade.on_upgrade(async move |socket: WebSocket| {
        let socket = socket.try_filter_map(|it| {
            ready(Ok(matches!(it, Message::Binary(_)).then(|| it.into_data())))
        });
        let socket = socket.map_err(io::Error::other).sink_map_err(io::Error::other);
        let socket = socket.with(|bytes| ready(Ok(Message::Binary(bytes))));
        if let Err(error) = server.engine.serve_runner(&caller, socket, visit.end()).await {
            tracing::warn!(runner = name, "a runner was not let in: {error}");
        }
    }))
}
