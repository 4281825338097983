//! Serves a socket's connections, so that idle or slow callers cannot use the server up.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Semaphore;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_http::timeout::{RequestBodyDeadline, RequestBodyTimeout};

const MAX_CONNECTIONS: u64 = 10_000;
/// As the systemd units have it. A shell's usual 1,024 is too few for a busy server.
const OPEN_FILES: u64 = 65_536;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a request's whole head, and for each piece of its body.
const PATIENCE: Duration = Duration::from_secs(30);
/// For a whole body: the largest at one megabit a second.
const BODY_DEADLINE: Duration = Duration::from_secs(10 * 60);

/// Returns once it is stopping, and each connection has closed.
pub async fn serve(mut listener: impl Listener, routes: Router, stopping: CancellationToken) {
    // Without its state, the router would rebuild a route for each request.
    let routes = RequestBodyTimeout::new(routes.with_state::<()>(()), PATIENCE);
    let routes = RequestBodyDeadline::new(routes, BODY_DEADLINE);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_header_size(MAX_HEAD_BYTES);
    let (places, open) = (Arc::new(Semaphore::new(room())), TaskTracker::new());

    while let Some((place, (socket, _))) = stopping
        .run_until_cancelled(async {
            (places.clone().acquire_owned().await, listener.accept().await)
        })
        .await
    {
        // The socket holds the place, since a WebSocket outlives its HTTP connection.
        let socket = InspectReader::new(socket, move |_: &[u8]| {
            let _held = &place;
        });
        let service = TowerToHyperService::new(routes.clone());
        let connection = http.serve_connection(TokioIo::new(socket), service).with_upgrades();
        let stopping = stopping.clone();
        open.spawn(async move {
            let mut connection = pin!(connection);
            if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    open.close();
    open.wait().await;
}

/// A third of the open files for each of two sockets leaves some for the store, git and members.
fn room() -> usize {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(OPEN_FILES).min(OPEN_FILES);
    if limit.current.is_some_and(|it| it < wanted) {
        // Where the system refuses, the lower limit is the one that is shared out.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(OPEN_FILES);
    MAX_CONNECTIONS.min(files / 3) as usize
}
