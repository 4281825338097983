//! Removing what is old. Of a run it takes all or nothing, and nothing while that goes on.

use baton_model::event::Event;
use baton_model::{Millis, Result};

use super::{Db, Tx};

/// The tasks of the runs that are unfinished, or that have an event after `$2`.
macro_rules! recent {
    () => {
        "(SELECT task FROM runs WHERE project = $1 AND root IN (
            SELECT root FROM runs k WHERE project = $1 AND (unfinished = 1 OR EXISTS
                (SELECT 1 FROM events e WHERE e.project = $1 AND e.task = k.task AND e.seq > $2))))"
    };
}

const AT_ONCE: i64 = 2000;

impl Db {
    /// The last event from before that time, or 0.
    pub async fn last_event_before(
        &mut self,
        project: i64,
        time: Millis,
        last: i64,
    ) -> Result<i64> {
        let (mut old, mut new) = (0, last + 1);
        while new - old > 1 {
            let middle = old.midpoint(new);
            let next = sql!(
                "SELECT json FROM events WHERE project = $1 AND seq >= $2 ORDER BY seq LIMIT 1",
                project,
                middle
            );
            match self.object::<Event>(next).await? {
                Some(event) if event.at < time && event.seq < new => old = event.seq,
                _ => new = middle,
            }
        }
        Ok(old)
    }

    pub async fn last_forgotten(&mut self, project: i64) -> Result<i64> {
        self.number_or_zero(sql!("SELECT last_forgotten FROM projects WHERE id = $1", project))
            .await
    }
}

// Each returns whether there may be more.
impl Tx {
    pub async fn forget_transcripts(&mut self, until: i64) -> Result<bool> {
        let delete = concat!(
            "DELETE FROM transcripts WHERE project = $1 AND attempt IN (SELECT id FROM attempts a WHERE project = $1
             AND EXISTS (SELECT 1 FROM transcripts t WHERE t.project = $1 AND t.attempt = a.id) AND task NOT IN ",
            recent!(),
            " LIMIT 20)"
        );
        let delete = sql!(delete, self.project, until);
        Ok(self.execute(delete).await? > 0)
    }

    pub async fn forget_events(&mut self, until: i64) -> Result<bool> {
        let project = self.project;
        let delete = concat!(
            "DELETE FROM events WHERE project = $1 AND seq IN (SELECT seq FROM events WHERE project = $1
             AND seq <= $2 AND (task IS NULL OR task NOT IN ",
            recent!(),
            ") ORDER BY seq LIMIT $3) RETURNING seq"
        );
        let gone = self.numbers(sql!(delete, project, until, AT_ONCE)).await?;
        let Some(&last) = gone.iter().max() else { return Ok(false) };
        self.unindex(&gone).await?;
        let mark = "UPDATE projects SET last_forgotten = $2 WHERE id = $1 AND last_forgotten < $2";
        self.execute(sql!(mark, project, last)).await.map(|_| true)
    }
}
