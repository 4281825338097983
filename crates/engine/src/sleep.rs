//! The machine's sleep: keeping it off while there is work, and making up for it afterwards.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use baton_model::claim::{Claim, Wait};
use baton_model::{Millis, Result};
use baton_runner::awake::Awake;
use tokio::sync::{Notify, watch};

use crate::{Clock, Engine, Scope, system_clock};

/// Bridges the moment between one stage and the next.
const LINGER: Duration = Duration::from_secs(5);
/// Less than this is the clock being corrected.
const SHORTEST_SLEEP: Millis = 2000;

/// Counts the time that the clock gains on the timers, which stand still during sleep.
pub fn system_sleep() -> Clock {
    let clock = system_clock();
    let (start, timer) = (clock(), Instant::now());
    Arc::new(move || clock() - start - timer.elapsed().as_millis() as Millis)
}

#[derive(Default)]
pub(crate) struct Vigil {
    holders: watch::Sender<()>,
    begun: Notify,
}

impl Engine {
    /// Until what it returns is dropped.
    pub(crate) fn stay_awake(&self) -> watch::Receiver<()> {
        let hold = self.0.vigil.holders.subscribe();
        self.0.vigil.begun.notify_one();
        hold
    }

    pub(crate) async fn keep_vigil(self) {
        let Vigil { holders, begun } = &self.0.vigil;
        loop {
            begun.notified().await;
            let _awake = (!holders.is_closed()).then(Awake::begin);
            while !holders.is_closed() {
                holders.closed().await;
                tokio::time::sleep(LINGER).await;
            }
        }
    }
}

impl Scope {
    pub(crate) fn has_slept(&self) -> bool {
        let made_up = self.project.slept.load(Ordering::SeqCst);
        ((self.engine.0.config.slept)() - made_up).abs() >= SHORTEST_SLEEP
    }

    /// Puts off each lease, deadline and check-in by as long as the machine has slept. A clock that
    /// is set counts the same, in either direction, so each keeps the time that it had left.
    pub(crate) async fn make_up_for_sleep(&self) -> Result<()> {
        let (project, _alone) = (&self.project, self.project.waking.lock().await);
        let slept = (self.engine.0.config.slept)();
        let lost = slept - project.slept.load(Ordering::SeqCst);
        if lost.abs() >= SHORTEST_SLEEP {
            let (later, mut tx) = (|time: Millis| time + lost, project.writer.begin().await?);
            for claim in tx.claims(project.id).await? {
                tx.save_claim(&Claim { expires_at: later(claim.expires_at), ..claim })?;
            }
            for wait in tx.waits_due_by(project.id, Millis::MAX, i64::MAX).await? {
                let (deadline, ring_until) = (wait.deadline.map(later), wait.ring_until.map(later));
                tx.begin_wait(Wait { deadline, ring_until, ..wait }).await?;
            }
            for mut member in tx.members(project.id).await? {
                if let Some(duty) = &mut member.duty {
                    duty.due_at = later(duty.due_at);
                    tx.save_member(&member).await?;
                }
            }
            tx.commit().await?;
        }
        project.slept.store(slept, Ordering::SeqCst);
        Ok(())
    }
}
