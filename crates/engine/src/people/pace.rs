//! Keeps a process that Baton started, and that is stuck in a loop, from flooding the server.

use std::time::Duration;

use baton_model::error::Code;
use baton_model::{Error, Result};
use parking_lot::Mutex;
use tokio::time::Instant;

const BURST: u32 = 10_000;
const EACH_SECOND: u32 = 100;

/// Holds the time by which the requests so far would have been made at the steady rate.
#[derive(Debug, Default)]
pub struct Pace(Mutex<Option<Instant>>);

impl Pace {
    pub fn admit(&self) -> Result<()> {
        let (now, step) = (Instant::now(), Duration::from_secs(1) / EACH_SECOND);
        let mut paid_by = self.0.lock();
        let next = paid_by.unwrap_or(now).max(now) + step;
        if next > now + step * BURST {
            return Err(Error::new(
                Code::TooMany,
                format!(
                    "a member makes at most {EACH_SECOND} requests a second, after {BURST} at once; slow down"
                ),
            ));
        }
        *paid_by = Some(next);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_let_in_and_then_only_the_steady_rate() {
        let pace = Pace::default();
        let admitted = || (0..20_000).filter(|_| pace.admit().is_ok()).count();
        assert_eq!(admitted(), 10_000);
        for (seconds, more) in [(2, 200), (3600, 10_000)] {
            tokio::time::advance(Duration::from_secs(seconds)).await;
            assert_eq!(admitted(), more);
        }
    }
}
