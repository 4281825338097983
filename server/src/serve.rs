//! The server's life, from taking its data folder to its last process ending.

use std::fs::TryLockError;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use axum::extract::State;
use axum::routing::get;
use axum::{Router, middleware};
use baton_cli::home::{Home, SERVER_LOCK, ServerRecord};
use baton_cli::local::{Serve, Settings};
use baton_engine::{
    Config, Engine, LEASE, PARALLEL_ATTEMPTS, PARALLEL_CHECKS, new_secret, system_clock,
    system_sleep,
};
use baton_model::access::Caller;
use baton_model::paths;
use baton_model::project::ServerStatus;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::activity::Activity;
use crate::listen::Sockets;
use crate::metrics::{self, Metrics};
use crate::problem::Problem;
use crate::sign_in::{self, Provider, sessions};
use crate::{a2a, api, assets, auth, config, guard, logs, mcp, pages};

const DEFAULT_PORT: u16 = 7420;
/// Unoptimised, the flow's nested futures need more than the usual 2 MiB. Only what is used is paid for.
const STACK: usize = 16 << 20;
/// For requests that are being worked on, and then for replies on their way. Streams and long polls
/// are cut; their clients ask again.
const LAST_REQUESTS: Duration = Duration::from_secs(5);
const LAST_REPLIES: Duration = Duration::from_millis(200);
/// A killed server's locks stay held by a child that it was just starting, until that child is its own program.
const LINGERING: Duration = Duration::from_secs(1);

/// What every route shares.
pub struct Server {
    pub engine: Engine,
    pub status: ServerStatus,
    /// Whether callers can be on other machines.
    pub is_public: bool,
    pub provider: Option<Provider>,
    pub owner_token: String,
    pub activity: Activity,
    pub metrics: Metrics,
    pub stopping: CancellationToken,
}

impl Server {
    pub fn public_url(&self) -> &str {
        self.status.public_url.as_ref().unwrap_or(&self.status.url)
    }
}

pub type Shared = Arc<Server>;

pub fn serve(home: Home, mut options: Serve) -> Result<()> {
    if options.background {
        rustix::process::setsid()?;
    }
    let (settings, file) =
        config::complete(&home, options.config.take(), std::mem::take(&mut options.settings))?;
    logs::start(settings.log_format.unwrap_or_default(), settings.log_level.unwrap_or_default());

    let alone = home.lock_file(SERVER_LOCK)?;
    // One that is on its way out holds the lock until its processes have ended.
    let began = Instant::now();
    while let Err(TryLockError::WouldBlock) = alone.try_lock() {
        if began.elapsed() > LINGERING && home.running_server()?.is_some() {
            bail!("a server already runs on {}; `baton server stop` stops it", home.0.display());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    on_runtime(run(&home, options, settings, file))
}

pub fn on_runtime<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(STACK)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(Box::pin(work));
    // Deleting a large checkout is not worth waiting for; the next start takes it up again.
    runtime.shutdown_background();
    outcome
}

pub fn asked_to_stop() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

async fn run(home: &Home, options: Serve, settings: Settings, file: Option<PathBuf>) -> Result<()> {
    let last = if options.as_before { home.last_server()? } else { None };
    let (last_port, last_database) = last.map(|(last, _)| (last.port, last.database)).unzip();
    let ports = last_port.into_iter().chain([DEFAULT_PORT]).chain(options.as_before.then_some(0));
    let sockets = Sockets::bind(&settings, &Vec::from_iter(ports)).await?;
    let (address, stop) = (sockets.local_address()?, asked_to_stop()?);
    let (url, public_url) = (format!("http://{address}"), settings.public_url);
    let database = settings.database.or(last_database.flatten()).or(home.remembered_database()?);

    let config = Config {
        home: home.0.clone(),
        database: database.clone(),
        program: std::env::current_exe()?,
        secret_files: file
            .iter()
            .chain(&settings.tls_key)
            .flat_map(std::fs::canonicalize)
            .collect(),
        url: url.clone(),
        public_url: public_url.clone().unwrap_or(url.clone()),
        lease: settings.lease_seconds.map_or(LEASE, |it| Duration::from_secs(it.get().into())),
        takes_new_key: options.new_key,
        lends_sign_in: !options.background,
        parallel: settings.parallel.map_or(PARALLEL_ATTEMPTS, |it| it.get().into()),
        parallel_checks: settings.parallel_checks.map_or(PARALLEL_CHECKS, |it| it.get().into()),
        clock: system_clock(),
        slept: system_sleep(),
    };
    let store = match &database {
        Some(url) if url.starts_with("postgres") => "postgres".to_owned(),
        Some(url) => url.clone(),
        None => home.0.join("baton.db").display().to_string(),
    };
    let provider = settings.oidc_issuer.zip(settings.oidc_client_id).map(|(issuer, client_id)| {
        let trusts_email = settings.oidc_trust_email.unwrap_or(false);
        Provider { issuer, client_id, client_secret: settings.oidc_client_secret, trusts_email }
    });
    let version = env!("CARGO_PKG_VERSION").to_owned();
    let server = Arc::new(Server {
        engine: Engine::open(config).await?,
        is_public: public_url.as_ref().is_some_and(|it| it.starts_with("https://")),
        status: ServerStatus { url, public_url, pid: std::process::id(), version, store },
        provider,
        owner_token: new_secret()?,
        activity: Activity::default(),
        metrics: Metrics::default(),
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

    let serving = tokio::spawn(sockets.serve(routes(&server), server.stopping.clone()));
    let greeting =
        if options.background { "ready".into() } else { greeting(&server, options.json).await? };
    // The command that started us may have gone already.
    let _ = writeln!(std::io::stdout(), "{greeting}");
    tracing::info!(url = server.public_url(), "the server has started");

    tokio::select! {
        () = stop => {}
        () = server.stopping.cancelled() => {}
        () = server.activity.long_idle(&server.engine), if options.background && server.status.public_url.is_none() => {}
    }
    drop(record);
    let last_requests = async {
        server.activity.replies.close();
        let _ = timeout(LAST_REQUESTS, server.activity.replies.wait()).await;
        timeout(LAST_REPLIES, serving).await
    };
    tracing::info!("the server is stopping");
    tokio::join!(biased; server.engine.close(last_requests), async { server.stopping.cancel() });
    Ok(())
}

fn routes(server: &Shared) -> Router {
    let api = api::routes(server.clone());
    pages::routes(api.clone())
        .merge(api)
        .merge(mcp::routes(server.clone()))
        .route("/metrics", get(metrics::show).with_state(server.clone()))
        .layer(middleware::from_fn_with_state(server.clone(), auth::identify))
        .merge(sign_in::routes().with_state(server.clone()))
        .layer(sessions::layer(server.engine.clone(), server.public_url()))
        .merge(a2a::routes(server.clone()))
        .merge(assets::routes())
        .layer(middleware::from_fn_with_state(server.clone(), guard::guard))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness).with_state(server.clone()))
}

async fn readiness(State(server): State<Shared>) -> Result<&'static str, Problem> {
    Ok(server.engine.readiness().await.map(|()| "ready\n")?)
}

async fn greeting(server: &Server, as_json: bool) -> Result<String> {
    let ServerStatus { url, pid, version, .. } = &server.status;
    // Its output goes to a journal, which is no place for a way in.
    if server.is_public && !as_json && !std::io::stdout().is_terminal() {
        return Ok(format!(
            "Baton {version} is running at {}. `baton open --print` gives a sign-in link.",
            server.public_url()
        ));
    }
    let code = server.engine.create_sign_in_code(&Caller::OWNER).await?;
    let link = format!("{}{}", server.public_url(), paths::sign_in(&code, None));
    Ok(match as_json {
        true => serde_json::json!({ "url": url, "pid": pid, "version": version, "link": link })
            .to_string(),
        false => format!("Baton {version} is running. Sign in with this one-time link:\n{link}"),
    })
}
