//! The server's life, from taking its data folder to its last process ending.

use std::fs::TryLockError;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use baton_cli::Serve;
use baton_cli::home::{Home, SERVER_LOCK, ServerRecord};
use baton_engine::{
    Config, Engine, PARALLEL_ATTEMPTS, PARALLEL_CHECKS, new_secret, system_clock, system_sleep,
};
use baton_model::access::Caller;
use baton_model::paths;
use baton_model::project::ServerStatus;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::activity::Activity;
use crate::{a2a, api, assets, auth, guard, mcp, pages, sessions};

const DEFAULT_PORT: u16 = 7420;
/// Unoptimised, the flow's nested futures need more than the usual 2 MiB. Only what is used is paid for.
const STACK: usize = 16 << 20;
/// For replies already on their way. Streams and long polls are cut; their clients ask again.
const LAST_REPLIES: Duration = Duration::from_millis(200);

/// What every route shares.
pub struct Server {
    pub engine: Engine,
    pub status: ServerStatus,
    pub owner_token: String,
    pub activity: Activity,
    pub stopping: CancellationToken,
}

pub type Shared = Arc<Server>;

pub fn serve(home: Home, options: Serve) -> Result<()> {
    if options.background {
        rustix::process::setsid()?;
    }
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::WARN)
        .with_ansi(false)
        .with_writer(std::io::stderr)
        .init();

    let alone = home.lock_file(SERVER_LOCK)?;
    // One that is on its way out holds the lock until its processes have ended.
    while let Err(TryLockError::WouldBlock) = alone.try_lock() {
        if home.running_server()?.is_some() {
            bail!("a server already runs on {}; `baton server stop` stops it", home.0.display());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(STACK)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(run(&home, options));
    // Deleting a large checkout is not worth waiting for; the next start takes it up again.
    runtime.shutdown_background();
    outcome
}

async fn run(home: &Home, options: Serve) -> Result<()> {
    let last = if options.as_before { home.last_server()? } else { None };
    let (last_port, last_database) = last.map(|(last, _)| (last.port, last.database)).unzip();
    let ports = last_port.into_iter().chain([DEFAULT_PORT]).chain(options.as_before.then_some(0));
    let listener = match options.listen {
        Some(address) => listen(&[address]).await?,
        None => {
            listen(&ports.map(|port| (Ipv4Addr::LOCALHOST, port).into()).collect::<Vec<_>>())
                .await?
        }
    };
    let address = listener.local_addr()?;
    let url = format!("http://{address}");
    let database = options.database.or(last_database.flatten());
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);

    let config = Config {
        home: home.0.clone(),
        database: database.clone(),
        program: std::env::current_exe()?,
        url: url.clone(),
        lends_sign_in: !options.background,
        parallel: options.parallel.map_or(PARALLEL_ATTEMPTS, Into::into),
        parallel_checks: options.parallel_checks.map_or(PARALLEL_CHECKS, Into::into),
        clock: system_clock(),
        slept: system_sleep(),
    };
    let store = match &database {
        Some(url) if url.starts_with("postgres") => "postgres".to_owned(),
        Some(url) => url.clone(),
        None => home.0.join("baton.db").display().to_string(),
    };
    let version = env!("CARGO_PKG_VERSION").to_owned();
    let server = Arc::new(Server {
        engine: Engine::open(config).await?,
        status: ServerStatus { url, pid: std::process::id(), version, store },
        owner_token: new_secret()?,
        activity: Activity::default(),
        stopping: CancellationToken::new(),
    });
    let (status, owner_token) = (server.status.clone(), server.owner_token.clone());
    let record = home.publish(&ServerRecord {
        status,
        port: address.port(),
        background: options.background,
        database,
        owner_token,
    })?;

    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    // Given the router itself, axum would rebuild every route for each connection.
    let serving = axum::serve(listener, routes(&server, address.port()).into_make_service())
        .with_graceful_shutdown(server.stopping.clone().cancelled_owned());
    let serving = tokio::spawn(serving.into_future());
    let greeting =
        if options.background { "ready".into() } else { greeting(&server, options.json).await? };
    // The command that started us may have gone already.
    let _ = writeln!(std::io::stdout(), "{greeting}");

    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        () = server.stopping.cancelled() => {}
        () = server.activity.long_idle(&server.engine), if options.background => {}
    }
    drop(record);
    server.stopping.cancel();
    let _ = tokio::join!(server.engine.close(), tokio::time::timeout(LAST_REPLIES, serving));
    Ok(())
}

/// Binds the first address that is free.
async fn listen(addresses: &[SocketAddr]) -> Result<TcpListener> {
    ensure!(
        addresses.iter().all(|address| address.ip().is_loopback()),
        "Baton listens on loopback only; reach it from elsewhere through an SSH tunnel"
    );
    let listener = TcpListener::bind(addresses).await;
    listener
        .with_context(|| format!("cannot listen on {}; choose another with --listen", addresses[0]))
}

fn routes(server: &Shared, port: u16) -> Router {
    let api = api::routes(server.clone());
    pages::routes(api.clone())
        .merge(api)
        .merge(mcp::routes(server.clone()))
        .layer(middleware::from_fn_with_state(server.clone(), auth::identify))
        .merge(auth::routes().with_state(server.clone()))
        .layer(sessions::layer(server.engine.clone(), port))
        .merge(a2a::routes(server.clone()))
        .merge(assets::routes())
        .layer(middleware::from_fn(guard::guard))
        .route("/healthz", get("ok\n"))
}

async fn greeting(server: &Server, as_json: bool) -> Result<String> {
    let ServerStatus { url, pid, version, .. } = &server.status;
    let code = server.engine.create_sign_in_code(&Caller::OWNER).await?;
    let link = format!("{url}{}", paths::sign_in(&code, None));
    Ok(match as_json {
        true => serde_json::json!({ "url": url, "pid": pid, "version": version, "link": link })
            .to_string(),
        false => format!("Baton {version} is running. Sign in with this one-time link:\n{link}"),
    })
}
