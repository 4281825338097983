//! Runners that connect to this server, and what an admin does with any runner.

use std::sync::Arc;
use std::time::Duration;

use baton_model::access::{Access, Caller};
use baton_model::attempt::AttemptStatus;
use baton_model::fleet::{Drain, Offer, Runner};
use baton_model::{Error, Result};
use baton_runner::outpost::{Greeting, Link, SILENCE, SeatAt, Socket, Terms};
use tokio::time::{Instant, timeout};

use crate::{Engine, Slots, outage};

/// For the attempts that it brings to take their slots again, before new ones are let in.
const SETTLING: Duration = Duration::from_secs(1);

pub(crate) struct Connection {
    pub name: String,
    pub link: Link,
    pub slots: Slots,
    pub open_from: Instant,
}

impl Engine {
    /// Returns its name, and the only project that it works for.
    pub fn admit_runner(&self, caller: &Caller) -> Result<(String, Option<String>)> {
        match caller {
            Caller::Runner { name, project } => Ok((name.clone(), project.clone())),
            _ => {
                Err(Error::forbidden("this takes a token from `baton token create --runner NAME`"))
            }
        }
    }

    /// Returns when the connection has ended. `until` ends it too.
    pub async fn serve_runner(
        &self,
        caller: &Caller,
        socket: impl Socket,
        until: impl Future,
    ) -> Result<()> {
        let ((name, project), ended) =
            (self.admit_runner(caller)?, self.0.hanging_up.child_token());
        let _hang_up = ended.clone().drop_guard();
        let api = self.0.config.url.trim_start_matches("http://").to_owned();
        let link = Link::over(socket, api, ended.clone());
        let greeting = timeout(SILENCE, link.greet(Terms { grace: self.grace() })).await;
        let Greeting { offer, seats } = greeting.map_err(Error::unavailable)??;
        if let Err(error) = self.vet_runner(&name, &offer).await {
            let _ = timeout(SILENCE, link.refuse(&error)).await;
            return Err(error);
        }

        let (capacity, connections) = (offer.capacity as usize, &self.0.cluster.connections);
        let open_from = Instant::now() + if seats.is_empty() { Duration::ZERO } else { SETTLING };
        let slots = Slots::new(capacity, capacity);
        let connection =
            Arc::new(Connection { name: name.clone(), link: link.clone(), slots, open_from });
        let (server, since) = (Some(self.id().to_owned()), self.now());
        let runner = Runner { name: name.clone(), project, offer, server, draining: false, since };
        let life = async {
            // What was run elsewhere or canceled while it was away is fenced off.
            let projects = self.open_projects().await;
            for id in seats {
                let project =
                    projects.iter().find(|it| it.uuid == id.project).map_or(0, |it| it.id);
                let last = self.0.store.read().await?.last_attempt(project, id.task).await?;
                if last.is_none_or(|it| it.id != id.attempt || it.status != AttemptStatus::Running)
                {
                    SeatAt { link: link.clone(), id }.close().await;
                }
            }
            connections.send_modify(|all| {
                all.insert(name.clone(), connection.clone())
                    .inspect(|old| old.link.0.ended.cancel());
            });
            self.0.store.write_directly().await?.connect_runner(&runner).await?;
            self.announce().await?;
            tracing::info!(runner = name, host = runner.offer.host, "a runner has connected");
            let mut runners = self.0.cluster.runners.subscribe();
            let is_ours = |it: &Runner| it.name == name && it.server == runner.server;
            let _ = runners.wait_for(|all| !all.iter().any(is_ours)).await;
            Ok(())
        };
        let outcome = tokio::select! {
            outcome = life => outcome,
            _ = until => Ok(()),
            () = ended.cancelled() => Ok(()),
        };
        ended.cancel();
        let is_latest = |all: &std::collections::HashMap<_, _>| {
            all.get(&name).is_some_and(|it| Arc::ptr_eq(it, &connection))
        };
        if connections.send_if_modified(|all| is_latest(all) && all.remove(&name).is_some()) {
            tracing::info!(runner = name, "a runner has gone");
            self.0.closing.run_until_cancelled(self.see_runner_off(runner)).await;
        }
        outcome
    }

    async fn vet_runner(&self, name: &str, offer: &Offer) -> Result<()> {
        offer.validate()?;
        let all = self.0.store.read().await?.runners().await?;
        let is_twin = |it: &&Runner| {
            it.name == name
                && it.server.is_some()
                && (&it.offer.host, it.offer.pid) != (&offer.host, offer.pid)
        };
        match all.iter().find(is_twin) {
            Some(Runner { offer: Offer { host, pid, .. }, .. }) => Err(Error::conflict(format!(
                "{name} is connected already, from {host} (pid {pid}). Each runner needs a token of its own"
            ))),
            None => Ok(()),
        }
    }

    async fn see_runner_off(&self, runner: Runner) {
        let runner = Runner { since: self.now(), ..runner };
        let is_back = || self.0.cluster.connections.borrow().contains_key(&runner.name);
        let note = async || {
            if !is_back() {
                self.0.store.write_directly().await?.disconnect_runner(&runner).await?;
            }
            self.announce().await
        };
        while let Err(error) = note().await {
            outage(&error).await;
        }
    }

    pub async fn drain_runner(
        &self,
        caller: &Caller,
        Drain { name, draining }: Drain,
    ) -> Result<()> {
        let runner = self.runner_to_manage(caller, &name).await?;
        let mut db = self.0.store.atomic().await?;
        db.drain_runner(&name, draining).await?;
        let deed = format!("{} the runner {name}", if draining { "drained" } else { "resumed" });
        db.add_deed(self.now(), caller.author(), runner.project.as_deref(), deed)?;
        db.commit(None).await?;
        self.announce().await
    }

    /// Its tokens end, and its attempts are run elsewhere.
    pub async fn remove_runner(&self, caller: &Caller, name: &str) -> Result<()> {
        let runner = self.runner_to_manage(caller, name).await?;
        let mut db = self.0.store.atomic().await?;
        db.delete_runner(name).await?;
        for (hash, token) in db.tokens(self.now()).await? {
            if matches!(&token.holder, Caller::Runner { name: own, .. } if own == name) {
                db.delete_token(&hash).await?;
            }
        }
        self.commit_rights(
            db,
            caller,
            runner.project.as_deref(),
            format!("removed the runner {name}"),
        )
        .await?;
        self.announce().await
    }

    async fn runner_to_manage(&self, caller: &Caller, name: &str) -> Result<Runner> {
        let all = self.0.store.read().await?.runners().await?;
        let runner = all.iter().find(|it| it.name == name);
        caller.require_in(
            runner.and_then(|it| it.project.as_deref()),
            Access::Admin,
            "drain or remove a runner",
        )?;
        runner.cloned().ok_or_else(|| {
            Error::unknown("runner", name, &Vec::from_iter(all.iter().map(|it| &it.name)))
        })
    }
}
