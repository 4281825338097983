//! Waiting out a back-off, or a rate limit that holds for every member on that runtime and model.

use baton_model::Millis;
use baton_model::flow::{Input, Retry, Run};

use super::Job;
use crate::Drive;

const MAX_BACK_OFF: Millis = 5 * 60 * 1000;
const LONGEST_QUOTA: u64 = 32 * 24 * 60 * 60;

fn drive(run: &Run) -> Drive {
    let (runtime, model) = run.drive();
    let command = &run.team.members[run.holder].command;
    (
        runtime,
        model.map(String::from),
        if runtime.takes_command() { command.clone() } else { Vec::new() },
    )
}

impl Job {
    pub(super) async fn sit_out(&self, run: &Run, retry: Option<&Retry>) {
        let engine = &self.scope.engine;
        let Some(Retry { not_before, after, for_quota }) = retry else { return };
        // Capped, in case the clock has been set back.
        let end =
            if *for_quota { *not_before } else { (*not_before).min(engine.now() + MAX_BACK_OFF) };
        if *for_quota {
            // After a restart, this is how it is known.
            engine.0.quotas.lock().entry(drive(run)).or_insert((end, after.clone()));
        }
        while engine.now() < end {
            tokio::time::sleep(engine.sleep_towards(end)).await;
        }
    }

    pub(super) fn known_quota(&self, run: &Run) -> Option<Input> {
        let (until, reason) = self.scope.engine.0.quotas.lock().get(&drive(run))?.clone();
        (until > self.scope.engine.now())
            .then_some(Input::Unavailable { reason, until: Some(until) })
    }

    /// With no time given, or a short one, it waits longer each time.
    pub(super) fn note_quota(&self, run: &Run, seconds: Option<u64>, detail: &str) -> Input {
        let back_off = (if seconds.is_some() { 5 } else { 30 }) << run.postponements.min(6);
        let until = self.scope.engine.now()
            + 1000 * seconds.unwrap_or(0).clamp(back_off, LONGEST_QUOTA) as Millis;
        let time = jiff::Timestamp::from_millisecond(until)
            .unwrap_or_default()
            .to_zoned_datetime(jiff::tz::TimeZone::system());
        let reason = format!(
            "{} is rate-limited, so this waits until {}. It said: {detail}",
            run.drive().0.title(),
            time.strftime("%F %T %Z")
        );
        self.scope.engine.0.quotas.lock().insert(drive(run), (until, reason.clone()));
        Input::Unavailable { reason, until: Some(until) }
    }
}
