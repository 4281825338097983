//! Outside workers take their tasks from the board.

use baton_model::claim::{DEFAULT_LEASE, task_resource};
use baton_model::event::Change;
use baton_model::message::patience;
use baton_model::task::{Status, Task, TaskDetail};
use baton_model::{Error, Result};

use crate::Scope;
use crate::store::{ANYONE, Tx};

impl Scope {
    /// Claims the most urgent ready task: of the caller's own, or else of those open to anyone.
    pub async fn next_task(&self, member: Option<&str>, wait: f64) -> Result<Option<TaskDetail>> {
        let deadline = tokio::time::Instant::now() + patience(wait)?;
        if self.caller.attempt().is_some() {
            return Err(Error::forbidden("a team's member works on its own task"));
        }
        loop {
            // Followed before the look, so that nothing can become ready unseen in between.
            let mut events = self.follow_from_now();
            let (mut tx, actor) = self.begin_claiming(member).await?;
            if actor.member.is_none() && member.is_none() {
                return Err(Error::invalid("say which member takes it, with `as`"));
            }
            if let Some(task) = self.first_unclaimed(&mut tx, &actor.name).await? {
                self.take(&mut tx, &actor, &task_resource(task.id), DEFAULT_LEASE).await?;
                tx.commit().await?;
                return self.task(task.id).await.map(Some);
            }
            tx.commit().await?;
            let is_for_us = |change: &Change| {
                change.new_state().is_some_and(|task| {
                    task.status == Status::Open && task.holder().is_none_or(|it| *it == actor.name)
                })
            };
            match tokio::time::timeout_at(deadline, events.until(is_for_us)).await {
                Ok(event) => drop(event?),
                Err(_) => return Ok(None),
            }
        }
    }

    /// A number can be claimed before there is a task that has it.
    async fn first_unclaimed(&self, tx: &mut Tx, member: &str) -> Result<Option<Task>> {
        for taker in [member, ANYONE] {
            for skip in 0.. {
                let Some(task) = tx.next_task(self.project.id, taker, skip).await? else { break };
                if self.live_claim(tx, &task_resource(task.id)).await?.is_none() {
                    return Ok(Some(task));
                }
            }
        }
        Ok(None)
    }
}
