//! Staying a member of the cluster: renewing this server's lease, ending others' and hearing them.
//!
//! A lease is a counter. Each server times the others' by its own clock, so no two clocks have to
//! agree, and only while it can reach the database itself, so an outage ends nobody's.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use baton_model::{Error, Result};
use tokio::time::{Instant, timeout};

use crate::Engine;
use crate::store::Signal;

const BEATS_A_LEASE: u32 = 5;
const RECONNECTING: Duration = Duration::from_millis(200);

impl Engine {
    pub(crate) async fn join(&self) -> Result<()> {
        let (cluster, store) = (&self.0.cluster, &self.0.store);
        let mut db = store.atomic().await?;
        // The lock on the data folder shows that the last server here has gone.
        db.end_leases_at(store.is_shared().then_some(&cluster.place)).await?;
        db.renew_lease(&cluster.own, &cluster.place).await?;
        db.commit(Some(&Signal::Fleet)).await?;
        if store.is_shared() {
            let (listening, is_listening) = tokio::sync::oneshot::channel();
            self.spawn(self.clone().keep_listening(listening));
            self.spawn(self.clone().keep_lease());
            self.share_key().await?;
            let _ = timeout(self.0.config.lease, is_listening).await;
        }
        self.review().await
    }

    /// Another server can take over at once.
    pub(crate) async fn leave(&self) {
        let leave = async {
            let mut db = self.0.store.atomic().await?;
            db.end_lease(self.id(), i64::MAX).await?;
            db.commit(Some(&Signal::Fleet)).await
        };
        let _ = timeout(Duration::from_secs(2), leave).await;
    }

    async fn keep_lease(self) {
        let (lease, mut renewed, mut beats) = (self.0.config.lease, Instant::now(), HashMap::new());
        loop {
            tokio::time::sleep(lease / BEATS_A_LEASE).await;
            let began = Instant::now();
            let outcome = timeout(lease / 2, self.beat(&mut beats)).await;
            match outcome
                .unwrap_or_else(|_| Err(Error::unavailable("the database is slow to answer")))
            {
                Ok(()) => {
                    renewed = began;
                    // Apart, since it may wait for the database for longer than a lease.
                    let engine = self.clone();
                    self.spawn(async move {
                        if engine.0.cluster.reviewing.try_lock().is_ok()
                            && engine.review().await.is_ok()
                        {
                            let _ = engine.even_out().await;
                        }
                    });
                }
                Err(error) => {
                    tracing::warn!("this server's lease was not renewed: {error}");
                    beats.clear();
                    // Another may lead by now, and what members spend here could not be counted.
                    if renewed.elapsed() > lease {
                        self.step_down().await;
                    }
                }
            }
        }
    }

    /// `beats` has each other server's last, and since when that has stood.
    async fn beat(&self, beats: &mut HashMap<String, (i64, Instant)>) -> Result<()> {
        let (cluster, mut db) = (&self.0.cluster, self.0.store.for_lease().await?);
        db.renew_lease(&cluster.own, &cluster.place).await?;
        let (rows, before) = (db.servers().await?, std::mem::take(beats));
        for row in rows.into_iter().filter(|it| it.server.id != self.id()) {
            let still = before.get(&row.server.id).filter(|it| it.0 == row.beat);
            let since = still.map_or_else(Instant::now, |it| it.1);
            if since.elapsed().as_secs() >= row.server.lease_seconds {
                tracing::warn!(
                    host = row.server.host,
                    pid = row.server.pid,
                    "a server has gone silent, so its work is taken over"
                );
                db.end_lease(&row.server.id, row.beat).await?;
            }
            beats.insert(row.server.id, (row.beat, since));
        }
        Ok(())
    }

    async fn keep_listening(self, listening: tokio::sync::oneshot::Sender<()>) {
        let mut listening = Some(listening);
        loop {
            if let Err(error) = self.listen(&mut listening).await {
                tracing::warn!("other servers cannot be heard: {error}");
            }
            self.0.cluster.hears.store(false, Ordering::SeqCst);
            tokio::time::sleep(RECONNECTING).await;
        }
    }

    /// Returns when the connection is lost.
    async fn listen(&self, listening: &mut Option<tokio::sync::oneshot::Sender<()>>) -> Result<()> {
        let (mut signals, lease) = (self.0.store.listen().await?, self.0.config.lease);
        // All that a missed signal would have said is read again.
        self.doubt_passes();
        self.0.cluster.hears.store(true, Ordering::SeqCst);
        for project in self.open_projects().await {
            project.log.behind.notify_one();
        }
        listening.take().into_iter().for_each(|it| _ = it.send(()));
        loop {
            let Ok(signal) = timeout(lease, signals.next()).await else {
                match timeout(lease, signals.is_alive()).await {
                    Ok(true) => continue,
                    _ => return Ok(()),
                }
            };
            match signal {
                None => return Ok(()),
                Some(Signal::Rights) => self.doubt_passes(),
                Some(Signal::Fleet) => {
                    let engine = self.clone();
                    self.spawn(async move { drop(engine.review().await) });
                }
                Some(Signal::Events { project }) => {
                    let all = self.0.projects.read().await;
                    all.values()
                        .filter(|it| it.id == project)
                        .for_each(|it| it.log.behind.notify_one());
                }
                Some(Signal::StopPeers { project, only }) => {
                    let all = self.0.projects.read().await;
                    all.values()
                        .filter(|it| it.id == project)
                        .for_each(|it| drop(it.stop_peers(only.as_deref())));
                }
            }
        }
    }
}
