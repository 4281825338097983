//! Starts a run on each task that was given to a team or role, as soon as it is ready.
//!
//! The task itself is the record of what is due, so a restart loses nothing.

use baton_model::access::BATON;
use baton_model::event::Change;
use baton_model::flow::{Delivery, PLAIN_FOLDER, Run, Stage};
use baton_model::links::Tie;
use baton_model::project::{DAY, is_obstacle};
use baton_model::runtime::Runtime;
use baton_model::task::{Status, Task};
use baton_model::{Error, Result};

use super::planning::put_on;
use crate::store::{A_RUN, is_outage};
use crate::{Scope, outage};

impl Scope {
    pub(crate) async fn keep_starting(self) {
        let mut was_halted = true;
        loop {
            if let Err(error) = self.start_and_wait(&mut was_halted).await {
                outage(&error).await;
            }
        }
    }

    async fn start_and_wait(&self, was_halted: &mut bool) -> Result<()> {
        let (mut events, now) = (self.follow_from_now(), self.engine.now());
        let (settings, today) = self.read().await?.budget(self.project.id, now).await?;
        if settings.obstacle(today).is_some() {
            *was_halted = true;
            // Work goes on at midnight, so the server has to be there.
            let _busy = (!settings.stopped).then(|| self.engine.0.jobs.token());
            let sleep = self.engine.sleep_towards(now - now % DAY + DAY);
            return events
                .within(sleep, |it| matches!(it, Change::SettingsChanged { .. }))
                .await
                .map(drop);
        }
        if *was_halted {
            let mut tx = self.write().await?;
            self.halt_or_release(&mut tx, BATON).await?;
            tx.commit().await?;
            *was_halted = false;
        }
        let mut runners = self.engine.0.cluster.runners.subscribe();
        let is_queued = self.start_due().await?;
        let is_cause = |change: &Change| {
            let is_halted = |task: &Task| task.reason.as_deref().is_some_and(is_obstacle);
            let may_free_a_slot = matches!(change, Change::RunAdvanced { .. })
                || change.new_state().is_some_and(|task| task.status != Status::InProgress);
            is_queued && may_free_a_slot
                || change.new_state().is_some_and(|task| task.is_due() || is_halted(task))
        };
        tokio::select! {
            cause = events.until(is_cause) => cause.map(drop),
            _ = runners.changed(), if is_queued => Ok(()),
        }
    }

    /// The server's own, and that of the runners which take the project's work.
    fn capacity(&self) -> i64 {
        let runners = self.engine.runners();
        let ours = runners
            .iter()
            .filter(|it| it.is_taking_work() && it.fits(&self.project.name, Runtime::Command, &[]));
        (self.engine.0.config.parallel as i64)
            .max(ours.map(|it| i64::from(it.offer.capacity)).sum())
    }

    /// Starts no more than can work at once, so that each begins from the newest commit and the
    /// most urgent goes next. Returns whether any are left.
    async fn start_due(&self) -> Result<bool> {
        let (project, _busy) = (self.project.id, self.engine.0.jobs.token());
        loop {
            let mut db = self.read().await?;
            let Some(task) = db.next_task(project, A_RUN, 0).await? else { return Ok(false) };
            if db.count_busy_runs(project).await? >= self.capacity() {
                return Ok(true);
            }
            drop(db);
            let planned = self.plan_given(&task).await;
            let mut tx = self.write().await?;
            if tx.task(project, task.id).await? != task {
                continue;
            }
            let mut task = task;
            match planned {
                Ok(mut run) => {
                    (task.given_to, task.target) = (None, None);
                    let earlier = tx.run(project, task.id).await?;
                    put_on(&mut task, &mut run, earlier.as_ref());
                    run.began_after = earlier.map_or(0, |_| tx.counters().event);
                    tx.owe_report(&task).await?;
                    tx.update_task(&mut task).await?;
                    self.launch(&mut tx, task.id, run).await?;
                }
                Err(error) if is_outage(&error) => return Err(error),
                Err(error) => {
                    (task.status, task.reason) =
                        (Status::Blocked, Some(format!("It could not start: {error}.")));
                    tx.update_task(&mut task).await?;
                    self.notify_of(&mut tx, &task, None).await?;
                }
            }
            tx.commit().await?;
        }
    }

    /// Its checkout has to hold its prerequisites' work, so it follows them to their branch.
    async fn plan_given(&self, task: &Task) -> Result<Run> {
        let (mut db, project) = (self.read().await?, self.project.id);
        let prerequisites =
            db.prerequisites(project, &[task.id]).await?.remove(&task.id).unwrap_or_default();
        let mut merged = Vec::new();
        for id in prerequisites.iter().filter(|it| it.tie != Tie::Above).map(|it| it.id) {
            let run = db
                .run(project, id)
                .await?
                .filter(|run| run.stage == Stage::Done && run.delivery != Delivery::Rehearsal);
            merged.extend(
                run.filter(|run| run.handoff.as_ref().is_some_and(|it| !it.empty))
                    .map(|run| (id, run.target, run.head)),
            );
        }
        drop(db);
        let shared =
            merged.first().map(|it| &it.1).filter(|&first| merged.iter().all(|it| it.1 == *first));
        let mut target = task.target.clone();
        if let (None, Some(branch)) = (&target, shared.filter(|it| *it != PLAIN_FOLDER)) {
            target = self.refresh(branch).await.ok().map(|_| branch.clone());
        }
        let mut run = self.plan_run(task.given_to.as_deref().unwrap_or_default(), target).await?;
        if run.target == PLAIN_FOLDER {
            run.to_combine =
                merged.into_iter().filter(|it| it.1 == PLAIN_FOLDER).map(|it| it.2).collect();
            return Ok(run);
        }
        for (id, branch, commit) in
            merged.iter().filter(|it| it.1 != run.target && it.1 != PLAIN_FOLDER)
        {
            if !self.code(branch).await?.is_ancestor(commit, &run.head).await? {
                return Err(Error::conflict(format!(
                    "the work of #{id} went into {branch}, and {} does not have it. Merge it there, or remove the dependency",
                    run.target
                )));
            }
        }
        Ok(run)
    }
}
