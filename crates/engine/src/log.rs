//! A project's event log, and following it from a cursor.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use baton_model::access::Caller;
use baton_model::event::{Change, Event};
use baton_model::{Error, Result};
use tokio::sync::{Notify, broadcast, watch};

use crate::Scope;
use crate::calls::Watchers;
use crate::store::Store;

/// A follower that falls further behind than this reads from the store.
const LIVE_EVENTS: usize = 1024;
const CATCH_UP_PAGE: i64 = 256;

/// An event, serialised once for the store and every follower.
#[derive(Debug)]
pub struct Logged {
    pub event: Event,
    pub json: String,
}

#[derive(Clone)]
pub(crate) struct Log {
    live: broadcast::Sender<Arc<Logged>>,
    last: Arc<AtomicI64>,
    pub calls: Watchers,
    /// Held while events are published, so that they go out in order.
    publishing: Arc<parking_lot::Mutex<()>>,
    catching_up: Arc<tokio::sync::Mutex<()>>,
    /// Another server has written.
    pub behind: Arc<Notify>,
    /// It may have changed the secrets.
    pub has_new_settings: Arc<AtomicBool>,
    engine: Arc<Echoes>,
}

/// What all projects' logs tell the engine.
#[derive(Default)]
pub(crate) struct Echoes {
    pub pulse: watch::Sender<()>,
    /// Counts the events that may have ended a member's token.
    pub members: watch::Sender<u64>,
    pub has_new_shares: AtomicBool,
}

impl Log {
    pub fn new(last: i64, engine: Arc<Echoes>) -> Self {
        let (calls, publishing, catching_up, behind, has_new_settings) = Default::default();
        let (live, last) = (broadcast::Sender::new(LIVE_EVENTS), Arc::new(last.into()));
        Self { live, last, calls, publishing, catching_up, behind, has_new_settings, engine }
    }

    /// For events that have committed. Returns false, and publishes none, if some before them are
    /// still to be read from the store.
    pub fn publish(&self, events: Vec<Logged>, are_stored: bool) -> bool {
        let _in_order = self.publishing.lock();
        let last = self.last.load(Ordering::SeqCst);
        if !are_stored && events.first().is_some_and(|it| it.event.seq > last + 1) {
            return false;
        }
        if events.iter().any(|it| it.event.change.bears_on_attention()) {
            self.engine.pulse.send_replace(());
        }
        for logged in events.into_iter().filter(|it| it.event.seq > last) {
            self.last.store(logged.event.seq, Ordering::SeqCst);
            match &logged.event.change {
                &Change::CallUpdated { task, state } => {
                    self.calls.wake(task, logged.event.seq, state)
                }
                Change::AttemptChanged { attempt } if attempt.ended_at.is_none() => {}
                Change::AttemptChanged { .. }
                | Change::MemberChanged { .. }
                | Change::MemberRemoved { .. } => {
                    self.engine.members.send_modify(|count| *count += 1)
                }
                Change::SharesChanged => self.engine.has_new_shares.store(true, Ordering::SeqCst),
                Change::SettingsChanged { .. } => {
                    self.has_new_settings.store(true, Ordering::SeqCst)
                }
                _ => {}
            }
            let _ = self.live.send(Arc::new(logged));
        }
        true
    }

    /// Publishes what other servers have written.
    pub async fn catch_up(&self, store: &Store, project: i64) -> Result<()> {
        let _alone = self.catching_up.lock().await;
        loop {
            let last = self.last.load(Ordering::SeqCst);
            let page = store.read().await?.events_after(project, last, CATCH_UP_PAGE).await?;
            let is_last = (page.len() as i64) < CATCH_UP_PAGE;
            self.publish(page, true);
            if is_last {
                return Ok(());
            }
        }
    }
}

/// Yields each event that its caller may see, once and in order.
pub struct Follower {
    scope: Scope,
    cursor: i64,
    live: broadcast::Receiver<Arc<Logged>>,
    stored: VecDeque<Arc<Logged>>,
}

impl Scope {
    /// Whatever is read after this call includes the events up to this one.
    pub fn last_seq(&self) -> i64 {
        self.project.log.last.load(Ordering::SeqCst)
    }

    /// Has this server's log reach all that any server has written.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let store = &self.engine.0.store;
        if store.is_shared() {
            self.project.log.catch_up(store, self.project.id).await
        } else {
            Ok(())
        }
    }

    pub(crate) async fn keep_up(self) {
        loop {
            while let Err(error) = self.catch_up().await {
                crate::outage(&error).await;
            }
            self.project.log.behind.notified().await;
        }
    }

    /// With no event, from now.
    pub async fn follow(&self, after: Option<i64>) -> Result<Follower> {
        self.catch_up().await?;
        let last = self.last_seq();
        let after = after.unwrap_or(last);
        let forgotten = if after < last {
            self.read().await?.last_forgotten(self.project.id).await?
        } else {
            0
        };
        if (0..forgotten).contains(&after) {
            let detail =
                format!("the events up to {forgotten} are no longer all kept. Start afresh");
            return Err(Error::conflict(detail));
        }
        if !(0..=last).contains(&after) {
            let detail = format!("there is no event {after}; the log ends at {last}. Start afresh");
            return Err(Error::conflict(detail));
        }
        Ok(Follower { cursor: after, ..self.follow_from_now() })
    }

    pub(crate) fn follow_from_now(&self) -> Follower {
        let live = self.project.log.live.subscribe();
        Follower { scope: self.clone(), cursor: self.last_seq(), live, stored: VecDeque::new() }
    }

    pub(crate) fn may_see(&self, change: &Change) -> bool {
        !matches!(&self.caller, Caller::Member { name, .. } if !change.is_visible_to(name))
    }
}

impl Follower {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Arc<Logged>> {
        loop {
            let logged = self.next_of_all().await?;
            self.cursor = logged.event.seq;
            if self.scope.may_see(&logged.event.change) {
                return Ok(logged);
            }
        }
    }

    /// Safe to cancel.
    pub async fn until(&mut self, wanted: impl Fn(&Change) -> bool) -> Result<Arc<Logged>> {
        loop {
            let logged = self.next().await?;
            if wanted(&logged.event.change) {
                return Ok(logged);
            }
        }
    }

    /// `None` if the time is up first.
    pub(crate) async fn within(
        &mut self,
        time: Duration,
        wanted: impl Fn(&Change) -> bool,
    ) -> Result<Option<Arc<Logged>>> {
        tokio::time::timeout(time, self.until(wanted)).await.ok().transpose()
    }

    async fn next_of_all(&mut self) -> Result<Arc<Logged>> {
        loop {
            if let Some(logged) = self.stored.pop_front() {
                return Ok(logged);
            }
            // With nothing on its way and nothing missed, waiting is right.
            if !self.live.is_empty() || self.cursor >= self.scope.last_seq() {
                match self.live.recv().await {
                    Ok(logged) if logged.event.seq <= self.cursor => continue,
                    Ok(logged) if logged.event.seq == self.cursor + 1 => return Ok(logged),
                    _ => {}
                }
            }
            let (project, cursor) = (self.scope.project.id, self.cursor);
            let page =
                self.scope.read().await?.events_after(project, cursor, CATCH_UP_PAGE).await?;
            if page.is_empty() && cursor < self.scope.last_seq() {
                return Err(Error::unavailable(format!("the events after {cursor} are missing")));
            }
            self.stored.extend(page.into_iter().map(Arc::new));
        }
    }
}
