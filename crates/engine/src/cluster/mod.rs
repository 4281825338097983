//! This server among others on the same database, and the runners that are connected to them.
//!
//! With SQLite there is one server, which goes through the same steps and never has to wait.

mod key;
mod leading;
mod lease;
mod runners;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use baton_model::Result;
use baton_model::access::{Access, Caller};
use baton_model::attempt::AttemptStatus;
use baton_model::fleet::{Fleet, Posting, Runner, Server};
use baton_runner::machine::host;
use tokio::sync::watch;

pub(crate) use self::runners::Connection;
use crate::store::Store;
use crate::{Config, Engine};

pub(crate) struct Cluster {
    own: Server,
    place: String,
    /// Whether it would be told of another server's write.
    hears: AtomicBool,
    reviewing: tokio::sync::Mutex<()>,
    /// The ids of the servers, and the runners, as they were last read.
    servers: parking_lot::Mutex<Vec<String>>,
    pub runners: watch::Sender<Arc<Vec<Runner>>>,
    /// Those to this server, by runner.
    pub connections: watch::Sender<HashMap<String, Arc<Connection>>>,
}

impl Cluster {
    pub fn new(config: &Config, store: &Store) -> Self {
        let (reviewing, servers, runners, connections) = Default::default();
        let own = Server {
            id: store.id.to_string(),
            host: host(),
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            started_at: (config.clock)(),
            lease_seconds: config.lease.as_secs(),
            leads: Vec::new(),
        };
        let (place, hears) =
            (format!("{}:{}", own.host, config.home.display()), (!store.is_shared()).into());
        Self { own, place, hears, reviewing, servers, runners, connections }
    }
}

impl Engine {
    pub(crate) fn id(&self) -> &str {
        &self.0.cluster.own.id
    }

    pub(crate) fn hears_others(&self) -> bool {
        self.0.cluster.hears.load(Ordering::SeqCst)
    }

    pub(crate) fn is_another_server(&self, id: &str) -> bool {
        id != self.id() && self.0.cluster.servers.lock().iter().any(|it| it == id)
    }

    pub(crate) fn runners(&self) -> Arc<Vec<Runner>> {
        self.0.cluster.runners.borrow().clone()
    }

    pub(crate) fn has_links(&self) -> bool {
        !self.0.cluster.connections.borrow().is_empty()
    }

    /// How long a runner may be away before its attempts are run elsewhere.
    pub(crate) fn grace(&self) -> Duration {
        4 * self.0.config.lease
    }

    /// The error says why a load balancer should pass this server over.
    pub async fn readiness(&self) -> Result<()> {
        let asked = async { self.0.store.read().await?.fact("").await };
        match tokio::time::timeout(Duration::from_secs(2), asked).await {
            Ok(Ok(_)) if self.hears_others() && !self.0.closing.is_cancelled() => Ok(()),
            _ => Err(baton_model::Error::unavailable("the database cannot be reached")),
        }
    }

    /// Of the projects that the caller can see.
    pub async fn fleet(&self, caller: &Caller) -> Result<Fleet> {
        let rights = &caller.require_person("see the machines")?.rights;
        if rights.projects.is_empty() {
            caller.require(Access::Viewer, "see the machines")?;
        }
        let mut db = self.0.store.read().await?;
        let mut fleet = Fleet { runners: db.runners().await?, ..Fleet::default() };
        fleet
            .runners
            .retain(|it| it.project.as_deref().is_none_or(|it| caller.within(it).is_some()));
        fleet.servers.extend(db.servers().await?.into_iter().map(|it| it.server));
        for row in
            db.projects().await?.into_iter().filter(|it| caller.within(&it.project.name).is_some())
        {
            let leader = fleet.servers.iter_mut().find(|it| Some(&it.id) == row.leader.as_ref());
            leader.into_iter().for_each(|it| it.leads.push(row.project.name.clone()));
            for attempt in db.latest_attempts(row.id).await? {
                if let (Some(runner), AttemptStatus::Running) = (attempt.runner, attempt.status) {
                    let (project, task, member) =
                        (row.project.name.clone(), attempt.task, attempt.member);
                    fleet.attempts.push(Posting { runner, project, task, member });
                }
            }
        }
        Ok(fleet)
    }
}
