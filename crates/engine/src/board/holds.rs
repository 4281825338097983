//! Keeps each task blocked for just as long as others hold it up, in the write that changes them.

use std::collections::HashSet;

use baton_model::links::{describe_cycle, in_order};
use baton_model::task::{Status, Task};
use baton_model::{Error, Result};

use crate::store::Tx;

impl Tx {
    /// Saves a changed task, and returns it as its prerequisites leave it.
    pub async fn update_task(&mut self, task: &mut Task) -> Result<()> {
        let (project, id) = (self.project, task.id);
        let before = self.task(project, id).await?;
        self.write_task(task, &before).await?;
        let is_relinked = task.links() != before.links();
        if is_relinked {
            self.relink(task, before.parent).await?;
        }
        let mut stale = Vec::new();
        if task.standing() != before.standing() {
            stale = self.waiters(project, &[id, -id]).await?;
        }
        let is_reopened = task.status == Status::Open && before.status != Status::Open;
        stale.extend(is_reopened.then_some(id));
        self.review_holds(stale).await?;
        if is_relinked || is_reopened {
            *task = self.task(project, id).await?;
        }
        Ok(())
    }

    /// For a saved task whose links are new.
    pub async fn relink(&mut self, task: &Task, old_parent: Option<i64>) -> Result<()> {
        let project = self.project;
        in_order(&self.links_from(project, task.id).await?)
            .map_err(|cycle| Error::invalid(describe_cycle(&cycle, |id| format!("#{id}"))))?;
        let mut stale = self.waiters(project, &[-task.id]).await?;
        stale.extend([task.id].into_iter().chain(task.parent).chain(old_parent));
        self.review_holds(stale).await
    }

    pub async fn review_holds(&mut self, mut stale: Vec<i64>) -> Result<()> {
        if let Some(later) = &mut self.postponed_holds {
            later.append(&mut stale);
        }
        let project = self.project;
        while !stale.is_empty() {
            stale.sort_unstable();
            stale.dedup();
            let mut tasks = self.tasks_among(project, &stale).await?;
            tasks.retain(Task::is_unstarted);
            let ids: Vec<i64> = tasks.iter().map(|task| task.id).collect();
            let mut prerequisites = self.prerequisites(project, &ids).await?;
            // A task that a failure blocks is itself news to those that wait for it.
            let mut changed = Vec::new();
            for before in tasks {
                let mut task = before.clone();
                task.wait_for(prerequisites.remove(&task.id).unwrap_or_default());
                if task != before {
                    self.write_task(&mut task, &before).await?;
                    changed.extend((task.standing() != before.standing()).then_some(task.id));
                }
            }
            stale = self.waiters(project, &changed).await?;
        }
        Ok(())
    }

    /// Those made through the bus go, unless a team or role has had them.
    pub async fn delete_bus_tasks(&mut self) -> Result<()> {
        let project = self.project;
        let is_the_buses =
            |task: &Task| task.work.from_bus && task.cost.is_none() && task.given_to.is_none();
        let (gone, kept): (Vec<Task>, Vec<Task>) =
            self.all_tasks(project, None).await?.into_iter().partition(is_the_buses);
        let ids: Vec<i64> = gone.iter().map(|task| task.id).collect();
        self.delete_tasks(&ids).await?;
        let ids: HashSet<i64> = ids.into_iter().collect();
        let mut stale = Vec::new();
        for before in kept {
            let mut task = before.clone();
            task.depends_on.retain(|id| !ids.contains(id));
            task.parent.take_if(|id| ids.contains(id));
            if task != before {
                self.write_task(&mut task, &before).await?;
            }
            stale.extend(task.hold.map(|_| task.id));
        }
        self.review_holds(stale).await
    }
}
