//! The summary of a project's runs.

use baton_model::access::Access;
use baton_model::attempt::Usage;
use baton_model::flow::Delivery;
use baton_model::recap::{Entry, Recap};
use baton_model::task::Status;
use baton_model::{Millis, Result};

use crate::Scope;

const MOST_UNFINISHED: i64 = 10_000;
const MOST_ENDED: i64 = 1000;

impl Scope {
    /// Each run that is queued or unfinished, or that ended within the last `hours`.
    pub async fn recap(&self, hours: u32) -> Result<Recap> {
        self.caller.require(Access::Viewer, "read the summary")?;
        let (reviews, since) =
            (self.reviews().await?, self.engine.now() - Millis::from(hours) * 3_600_000);
        let (mut db, project, mut recap) = (self.read().await?, self.project.id, Recap::default());
        for &status in Status::ALL {
            let most = if status.is_final() { MOST_ENDED } else { MOST_UNFINISHED };
            let mut tasks = db.whole_tasks(project, status, most).await?;
            tasks.retain(|it| it.team.is_some() || it.given_to.is_some() && !status.is_final());
            for task in tasks.into_iter().filter(|it| !status.is_final() || it.since >= since) {
                let run = if task.team.is_some() { db.run(project, task.id).await? } else { None };
                if run.as_ref().is_some_and(|run| run.delivery == Delivery::Rehearsal) {
                    continue;
                }
                let cost = task.cost.unwrap_or_default();
                recap.cost = recap.cost.plus(Usage {
                    tokens: cost.tokens,
                    usd: cost.usd,
                    unpriced: cost.unpriced,
                    ..Usage::default()
                });
                let review = reviews.iter().find(|it| it.task == task.id);
                recap.entries.push(Entry::of(task, run.as_ref(), review));
            }
        }
        // A task may have moved on between two reads.
        recap.entries.sort_by_key(|it| it.task);
        recap.entries.dedup_by_key(|it| it.task);
        recap.entries.sort_by_key(|it| it.standing);
        Ok(recap)
    }
}
