//! What needs a person, in all projects at once.

use baton_model::Result;
use baton_model::access::Caller;
use baton_model::attention::{Attention, Need, ProjectTask};
use baton_model::board::{Order, TaskFilter};
use baton_model::task::Status;
use tokio::sync::watch;

use crate::Engine;
use crate::store::ProjectRow;

const NEEDS: i64 = 100;
const LISTED: i64 = 50;

impl Engine {
    pub async fn attention(&self, caller: &Caller) -> Result<Attention> {
        caller.require_person("see all projects")?;
        let rows = self.rows_for(caller).await?;
        let (mut db, mut all) = (self.0.store.read().await?, Attention::default());
        for ProjectRow { id, project, .. } in rows {
            let urgent = TaskFilter { order: Order::Urgent, ..TaskFilter::default() };
            for filter in [
                TaskFilter { status: Some(Status::InReview), ..urgent.clone() },
                TaskFilter { needs_person: true, ..urgent },
            ] {
                all.count += db.count_tasks(id, &filter).await?;
                for task in db.tasks(id, &filter, NEEDS).await? {
                    let run = if task.team.is_some() { db.run(id, task.id).await? } else { None };
                    all.needs.push(Need::of_task(&project.name, task, run.as_ref()));
                }
            }
            let requests = db.requests_to_owner(id).await?;
            all.count += requests.len() as i64;
            let oldest = db.messages(id, &requests[..requests.len().min(NEEDS as usize)]).await?;
            all.needs.extend(oldest.into_iter().map(|it| Need::of_request(&project.name, it)));

            let placed = |task| ProjectTask { project: project.name.clone(), task };
            all.running.extend(
                db.whole_tasks(id, Status::InProgress, LISTED).await?.into_iter().map(placed),
            );
            for status in [Status::Done, Status::Failed, Status::Canceled] {
                all.ended.extend(db.whole_tasks(id, status, LISTED).await?.into_iter().map(placed));
            }
        }
        all.needs.sort_by_key(|it| (it.priority, it.kind, it.since));
        all.needs.truncate(NEEDS as usize);
        all.running.sort_by_key(|it| (it.task.priority, it.task.created_at));
        all.ended.sort_by_key(|it| -it.task.since);
        all.running.truncate(LISTED as usize);
        all.ended.truncate(LISTED as usize);
        Ok(all)
    }

    /// Changes whenever [`Self::attention`] may have.
    pub fn pulse(&self, caller: &Caller) -> Result<watch::Receiver<()>> {
        caller.require_person("see all projects")?;
        Ok(self.0.echoes.pulse.subscribe())
    }
}
