//! What background work has in common: it acts, waits for a cause, and outlasts a failing database.

use std::time::{Duration, Instant};

use baton_model::{Error, Millis, Result};

use crate::{Engine, Follower, Scope};

/// Timers stand still while the machine sleeps, and the clock can be set.
const LONGEST_SLEEP: Millis = 60_000;

/// Background work waits out a failing database, and never gives up.
pub(crate) async fn outage(error: &Error) {
    // Every duty of every project meets the same one.
    static LAST: parking_lot::Mutex<Option<(String, Instant)>> = parking_lot::Mutex::new(None);
    let is_known = LAST
        .lock()
        .as_ref()
        .is_some_and(|it| it.0 == error.detail && it.1.elapsed().as_secs() < 60);
    if !is_known {
        *LAST.lock() = Some((error.detail.clone(), Instant::now()));
        tracing::error!("{error}; trying again");
    }
    tokio::time::sleep(Duration::from_secs(2)).await;
}

impl Engine {
    /// How long to sleep before looking at the clock again. It may end short of `time`.
    pub(crate) fn sleep_towards(&self, time: Millis) -> Duration {
        Duration::from_millis((time - self.now()).clamp(0, LONGEST_SLEEP) as u64)
    }
}

impl Scope {
    /// Each round follows the log from before it begins, so that it misses nothing while it acts.
    pub(crate) async fn keep_doing<F>(&self, round: impl Fn(Follower) -> F)
    where
        F: Future<Output = Result<()>>,
    {
        loop {
            if let Err(error) = round(self.follow_from_now()).await {
                outage(&error).await;
            }
        }
    }
}
