//! Baton's operations. Each takes its caller and checks their rights; every interface only
//! translates to these.
//!
//! [`Engine`] has the operations that span projects. [`Scope`] is a caller within one project,
//! and has the rest.

pub mod backup;
mod board;
mod bus;
mod calls;
mod cluster;
mod context;
mod duty;
mod flow;
mod github;
mod import;
mod log;
mod outbox;
mod overview;
mod people;
mod projects;
mod proposal;
mod runs;
mod schedules;
mod sealing;
mod sleep;
mod store;
mod teams;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use baton_model::access::Caller;
use baton_model::runtime::Runtime;
use baton_model::team::{MAX_DEPTH, MAX_PARALLEL};
use baton_model::{Millis, Result};
use baton_runner::machine::Machine;
use tokio::sync::{RwLock, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::calls::Shares;
pub use crate::calls::{Endpoint, Profile, Subscription};
use crate::duty::outage;
pub use crate::log::{Follower, Logged};
pub use crate::people::{Credential, Pass, Welcome, new_secret};
use crate::projects::OpenProject;
pub use crate::sleep::system_sleep;
use crate::store::{Db, Signal, Store, Tx};

pub const PARALLEL_ATTEMPTS: usize = 8;
pub const PARALLEL_CHECKS: usize = 4;
pub const LEASE: Duration = Duration::from_secs(15);
const PARALLEL_PUSHES: usize = 64;

/// A runtime, a model and a command.
type Drive = (Runtime, Option<String>, Vec<String>);

pub type Clock = Arc<dyn Fn() -> Millis + Send + Sync>;

pub fn system_clock() -> Clock {
    Arc::new(|| jiff::Timestamp::now().as_millisecond())
}

pub struct Config {
    /// The data folder.
    pub home: PathBuf,
    /// A `postgres://` or `sqlite://` URL; without one, a SQLite file in `home`.
    pub database: Option<String>,
    /// The `baton` binary, which members call and which keeps their processes.
    pub program: PathBuf,
    /// Those outside the data folder that members must not read.
    pub secret_files: Vec<PathBuf>,
    /// Where members reach the server.
    pub url: String,
    /// Where people and outsiders do.
    pub public_url: String,
    /// How long a server may be silent before another takes over its work.
    pub lease: Duration,
    /// Whether to go on with a `secrets.key` that opens nothing in a shared database.
    pub takes_new_key: bool,
    /// Whether members may sign in with the server's variables where their starter has none.
    /// Not for a server that merely inherited them from some earlier command.
    pub lends_sign_in: bool,
    /// How many attempts work at once, not counting subtasks.
    pub parallel: usize,
    /// How many sets of checks run at once.
    pub parallel_checks: usize,
    pub clock: Clock,
    /// How long the machine has slept in all.
    pub slept: Clock,
}

/// By depth, so that members who wait for their subtasks cannot keep those from starting.
pub(crate) struct Slots([Arc<Semaphore>; 2 * MAX_DEPTH as usize]);

impl Slots {
    fn new(for_runs: usize, for_subtasks: usize) -> Self {
        Self(std::array::from_fn(|depth| {
            Semaphore::new(if depth == 0 { for_runs } else { for_subtasks }).into()
        }))
    }

    fn at(&self, depth: u32) -> Arc<Semaphore> {
        self.0[(depth as usize).min(self.0.len() - 1)].clone()
    }
}

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    config: Config,
    machine: Machine,
    cluster: cluster::Cluster,
    passes: people::Passes,
    store: Store,
    projects: RwLock<HashMap<String, Arc<OpenProject>>>,
    attempt_slots: Slots,
    check_slots: Semaphore,
    push_slots: Semaphore,
    shares: Shares,
    reading_shares: tokio::sync::Mutex<()>,
    vigil: sleep::Vigil,
    echoes: Arc<log::Echoes>,
    /// Until when each is rate-limited, and the words for that.
    quotas: parking_lot::Mutex<HashMap<Drive, (Millis, String)>>,
    /// Stages being performed.
    jobs: TaskTracker,
    /// Comes first, so that closing stops no member on a runner.
    hanging_up: CancellationToken,
    closing: CancellationToken,
}

/// A caller who has been let into a project.
#[derive(Clone)]
pub struct Scope {
    engine: Engine,
    project: Arc<OpenProject>,
    caller: Caller,
}

impl Engine {
    /// Opens the store, and carries on with every run that was under way.
    pub async fn open(config: Config) -> Result<Self> {
        let machine = config.machine();
        machine.link_commands()?;
        let (parallel, parallel_checks) = (config.parallel, config.parallel_checks);
        let store =
            backup::open_store(&config.home, config.database.as_deref(), config.clock.clone())
                .await?;
        let engine = Self(Arc::new(Shared {
            shares: Shares::load(store.read().await?).await?,
            cluster: cluster::Cluster::new(&config, &store),
            passes: Default::default(),
            reading_shares: Default::default(),
            machine,
            store,
            config,
            projects: RwLock::default(),
            attempt_slots: Slots::new(parallel, MAX_PARALLEL as usize),
            check_slots: Semaphore::new(parallel_checks),
            push_slots: Semaphore::new(PARALLEL_PUSHES),
            echoes: Default::default(),
            vigil: Default::default(),
            quotas: Default::default(),
            jobs: TaskTracker::new(),
            hanging_up: CancellationToken::new(),
            closing: CancellationToken::new(),
        }));
        engine.spawn(engine.clone().keep_vigil());
        engine.join().await.map(|()| engine)
    }

    /// Whether anything is under way, waiting its turn or being watched.
    pub fn is_busy(&self) -> bool {
        !self.0.jobs.is_empty()
    }

    /// Whether outsiders have been given a way to call it.
    pub fn is_shared(&self) -> bool {
        !self.0.shares.is_empty() || self.has_links()
    }

    /// Stops every process here. Their runs go on when the engine is next opened, or on another
    /// server. The store stays open until `last_requests` is through.
    pub async fn close(&self, last_requests: impl Future) {
        self.0.hanging_up.cancel();
        self.0.closing.cancel();
        self.0.jobs.close();
        self.0.jobs.wait().await;
        self.leave().await;
        last_requests.await;
        self.0.store.close().await;
    }

    /// For as long as the engine is open.
    fn spawn(&self, duty: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.0.closing.clone().run_until_cancelled_owned(duty));
    }

    /// For a change to the servers, runners or projects that has committed.
    async fn announce(&self) -> Result<()> {
        self.review().await?;
        self.0.store.signal(&Signal::Fleet).await
    }

    fn now(&self) -> Millis {
        (self.0.config.clock)()
    }
}

impl Scope {
    async fn read(&self) -> Result<Db> {
        self.engine.0.store.read().await
    }

    async fn write(&self) -> Result<Tx> {
        // Boxed, since it is rare and would add its size to every write.
        if self.has_slept() {
            Box::pin(self.make_up_for_sleep()).await?;
        }
        let mut tx = self.project.writer.begin().await?;
        tx.author = self.caller.audited_as().map(|who| (who.to_owned(), self.project.name.clone()));
        Ok(tx)
    }

    fn is_remote(&self) -> bool {
        self.caller.person().is_some_and(|it| it.is_remote)
    }
}
