//! Tells when a server that started in the background is no longer wanted.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use baton_engine::Engine;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

const IDLE_SPELL: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub struct Activity {
    seen: AtomicBool,
    open: TaskTracker,
    /// Requests that a stopping server waits for.
    pub replies: TaskTracker,
}

impl Activity {
    /// The server is in use until the token is dropped.
    pub fn hold(&self) -> TaskTrackerToken {
        self.seen.store(true, Ordering::Relaxed);
        self.open.token()
    }

    /// Requests and streams.
    pub fn in_progress(&self) -> usize {
        self.open.len()
    }

    /// Returns after a whole spell with no request, at a moment with no work, share or stream.
    pub async fn long_idle(&self, engine: &Engine) {
        loop {
            tokio::time::sleep(IDLE_SPELL).await;
            if !self.seen.swap(false, Ordering::Relaxed)
                && self.open.is_empty()
                && !engine.is_busy()
                && !engine.is_shared()
            {
                return;
            }
        }
    }
}
