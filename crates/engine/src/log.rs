//! A project's event log, and following it from a cursor.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use baton_model::access::Caller;
use baton_model::event::{Change, Event};
use baton_model::{Error, Result};
use tokio::sync::{broadcast, watch};

use crate::Scope;
use crate::calls::Watchers;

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
    /// The engine's, which all projects share.
    pulse: watch::Sender<()>,
}

impl Log {
    pub fn new(last: i64, pulse: watch::Sender<()>) -> Self {
        Self {
            pulse,
            live: broadcast::Sender::new(LIVE_EVENTS),
            last: Arc::new(last.into()),
            calls: Watchers::default(),
        }
    }

    /// For events that have committed.
    pub fn publish(&self, events: Vec<Logged>) {
        if events.iter().any(|it| it.event.change.bears_on_attention()) {
            self.pulse.send_replace(());
        }
        for logged in events {
            self.last.store(logged.event.seq, Ordering::SeqCst);
            if let Change::CallUpdated { task, state } = logged.event.change {
                self.calls.wake(task, logged.event.seq, state);
            }
            let _ = self.live.send(Arc::new(logged));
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

    pub fn follow(&self, after: i64) -> Result<Follower> {
        let last = self.last_seq();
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
