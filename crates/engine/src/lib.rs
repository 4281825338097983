//! Baton's operations. Each takes its caller and checks their rights; every interface only
//! translates to these.
//!
//! [`Engine`] has the operations that span projects. [`Scope`] is a caller within one project,
//! and has the rest.

mod access;
mod attention;
mod beads;
mod bench;
mod board;
mod budget;
mod bus;
mod calls;
mod context;
mod demo;
mod doctor;
mod environment;
mod escalations;
mod feed;
mod flow;
mod github;
mod highlight;
mod import;
mod insights;
mod log;
mod packets;
mod peers;
mod previews;
mod project_setup;
mod projects;
mod proposal;
mod recap;
mod remotes;
mod replay;
mod reviews;
mod roles;
mod runs;
mod schedules;
mod sealing;
mod search;
mod secrets;
mod settings;
mod sleep;
mod starter;
mod store;
mod teams;
#[cfg(test)]
mod tests;
mod watchdog;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use baton_model::access::Caller;
use baton_model::runtime::Runtime;
use baton_model::team::{MAX_DEPTH, MAX_PARALLEL};
use baton_model::{Millis, Result};
use tokio::sync::{RwLock, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use crate::access::new_secret;
use crate::calls::Shares;
pub use crate::calls::{Endpoint, Profile, Subscription};
pub use crate::log::{Follower, Logged};
use crate::projects::OpenProject;
pub use crate::sleep::system_sleep;
use crate::store::{Db, Store, Tx};

pub const PARALLEL_ATTEMPTS: usize = 8;
pub const PARALLEL_CHECKS: usize = 4;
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
    /// Where members reach the server.
    pub url: String,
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

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    config: Config,
    store: Store,
    projects: RwLock<HashMap<String, Arc<OpenProject>>>,
    /// By depth, so that members who wait for their subtasks cannot keep those from starting.
    attempt_slots: [Semaphore; 2 * MAX_DEPTH as usize],
    check_slots: Semaphore,
    push_slots: Semaphore,
    shares: Shares,
    vigil: sleep::Vigil,
    pulse: tokio::sync::watch::Sender<()>,
    /// Until when each is rate-limited, and the words for that.
    quotas: parking_lot::Mutex<HashMap<Drive, (Millis, String)>>,
    /// Stages being performed.
    jobs: TaskTracker,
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
        config.link_commands()?;
        let (parallel, parallel_checks) = (config.parallel, config.parallel_checks);
        let store = Store::open(&config).await?;
        let engine = Self(Arc::new(Shared {
            shares: Shares::load(store.read().await?).await?,
            store,
            config,
            projects: RwLock::default(),
            attempt_slots: std::array::from_fn(|depth| {
                Semaphore::new(if depth == 0 { parallel } else { MAX_PARALLEL as usize })
            }),
            check_slots: Semaphore::new(parallel_checks),
            push_slots: Semaphore::new(PARALLEL_PUSHES),
            pulse: Default::default(),
            vigil: Default::default(),
            quotas: Default::default(),
            jobs: TaskTracker::new(),
            closing: CancellationToken::new(),
        }));
        tokio::spawn(
            engine.0.closing.clone().run_until_cancelled_owned(engine.clone().keep_vigil()),
        );
        let rows = engine.0.store.read().await?.projects().await?;
        for row in rows {
            engine.open_project(&row.project.name).await?;
        }
        Ok(engine)
    }

    /// Whether anything is under way, waiting its turn or being watched.
    pub fn is_busy(&self) -> bool {
        !self.0.jobs.is_empty()
    }

    /// Whether outsiders have been given a way to call it.
    pub fn is_shared(&self) -> bool {
        !self.0.shares.is_empty()
    }

    /// Stops every process. Their runs go on when the engine is next opened.
    pub async fn close(&self) {
        self.0.closing.cancel();
        self.0.jobs.close();
        self.0.jobs.wait().await;
        self.0.store.close().await;
    }

    fn now(&self) -> Millis {
        (self.0.config.clock)()
    }
}

/// Background work waits out a failing database, and never gives up.
async fn outage(error: &baton_model::Error) {
    tracing::error!("{error}; trying again");
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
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
        self.project.writer.begin().await
    }
}
