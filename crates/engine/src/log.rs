//! A project's event log, and following it from a cursor.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use baton_model::access::{Access, Caller};
use baton_model::event::{Change, Event, FEED_PAGE};
use baton_model::{Error, Result};
use tokio::sync::broadcast;

use crate::Scope;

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
}

impl Log {
    pub fn new(last: i64) -> Self {
        Self { live: broadcast::Sender::new(LIVE_EVENTS), last: Arc::new(last.into()) }
    }

    /// For events that have committed.
    pub fn publish(&self, events: Vec<Logged>) {
        for logged in events {
            self.last.store(logged.event.seq, Ordering::SeqCst);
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

    /// The feed's latest page before an event, oldest first.
    pub async fn feed(&self, before: Option<i64>) -> Result<Vec<Event>> {
        self.caller.require(Access::Viewer, "read the feed")?;
        // Capped at what is published, so that following from the last of them cannot fail.
        let before = before.unwrap_or(i64::MAX).min(self.last_seq() + 1);
        let mut events =
            self.read().await?.news_before(self.project.id, before, FEED_PAGE as i64).await?;
        events.reverse();
        Ok(events)
    }
}

impl Follower {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Arc<Logged>> {
        loop {
            let logged = self.next_of_all().await?;
            self.cursor = logged.event.seq;
            match (&self.scope.caller, logged.event.change.audience()) {
                (Caller::Member { name, .. }, Some(audience))
                    if !audience.contains(&name.as_str()) => {}
                _ => return Ok(logged),
            }
        }
    }

    /// Safe to cancel.
    pub(crate) async fn until(&mut self, wanted: impl Fn(&Change) -> bool) -> Result<Arc<Logged>> {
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
