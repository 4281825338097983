//! Removes old transcripts and events, for a project that asks for that.

use std::time::Duration;

use baton_model::Result;
use baton_model::event::Change;
use baton_model::project::DAY;

use crate::{Follower, Scope};

const EVERY: Duration = Duration::from_secs(60 * 60);

impl Scope {
    pub(crate) async fn keep_forgetting(self) {
        self.keep_doing(|events| self.forget_and_wait(events)).await
    }

    async fn forget_and_wait(&self, mut events: Follower) -> Result<()> {
        let wait = if self.forget_what_is_old().await? { EVERY } else { Duration::MAX };
        events.within(wait, |it| matches!(it, Change::SettingsChanged { .. })).await.map(drop)
    }

    /// A little in each write, so that others' need not wait. Returns whether it has a limit.
    pub(crate) async fn forget_what_is_old(&self) -> Result<bool> {
        let settings = self.settings().await?;
        for (days, are_events) in [(settings.keep_transcripts, false), (settings.keep_events, true)]
        {
            if days == 0 {
                continue;
            }
            let time = self.engine.now() - DAY * i64::from(days);
            let until = self
                .read()
                .await?
                .last_event_before(self.project.id, time, self.last_seq())
                .await?;
            let mut has_more = until > 0;
            while has_more {
                let mut tx = self.write().await?;
                has_more = match are_events {
                    true => tx.forget_events(until).await?,
                    false => tx.forget_transcripts(until).await?,
                };
                tx.commit().await?;
            }
        }
        Ok(settings.keep_transcripts > 0 || settings.keep_events > 0)
    }
}
