//! Where an attempt works: on a runner that fits, if there is one, and else on the leader.
//!
//! The leader's job and each gateway's all come to the same view from the store. Whichever has a
//! free slot there begins the attempt, and a write lets only one of them.

use std::sync::Arc;

use baton_model::attempt::{Attempt, AttemptStatus};
use baton_model::event::Change;
use baton_model::fleet::Runner;
use baton_model::flow::{Delivery, Retry, Run, Stage};
use baton_model::{Error, Result};
use baton_runner::machine::run_folder;
use baton_runner::outpost::{SeatAt, SeatId};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use super::watch::at;
use super::{Job, Post};
use crate::Scope;
use crate::cluster::Connection;

pub(super) enum Berth {
    Free(Slot),
    /// An attempt that is under way on a runner, with no server attending to it.
    Held(Slot, Attempt),
    /// An attempt here that gave its verdict before a restart or a limit cut it short. Its work is
    /// finished, so it is not paid for twice.
    Unconcluded(Attempt),
}

pub(super) struct Slot {
    /// Absent for this server's own.
    pub runner: Option<Arc<Connection>>,
    pub all: Arc<Semaphore>,
    pub held: Option<OwnedSemaphorePermit>,
    /// The task's last attempt. If there is another by now, someone else was quicker.
    pub follows: Option<i64>,
}

impl Scope {
    pub(super) fn seat_at(&self, connection: &Connection, task: i64, attempt: i64) -> SeatAt {
        SeatAt {
            link: connection.link.clone(),
            id: SeatId { project: self.project.uuid.clone(), task, attempt },
        }
    }

    pub(super) fn connection(&self, runner: &str) -> Option<Arc<Connection>> {
        let all = self.engine.0.cluster.connections.borrow();
        all.get(runner).filter(|it| !it.link.0.ended.is_cancelled()).cloned()
    }
}

impl Job {
    pub(super) async fn attend_to_runners(&self, run: &Run) -> Result<()> {
        if let Stage::Working { retry } = &run.stage {
            return Box::pin(self.work(run, retry.as_ref())).await;
        }
        // A canceled run's checkouts may hold the only copy of some work.
        if run.stage == Stage::Done {
            let connections =
                Vec::from_iter(self.scope.engine.0.cluster.connections.borrow().values().cloned());
            for it in connections {
                let _ = it
                    .link
                    .forget(self.scope.project.uuid.clone(), run_folder(self.task, run))
                    .await;
            }
        }
        Ok(())
    }

    /// Safe to cancel.
    pub(super) async fn berth(&self, run: &Run, retry: Option<&Retry>) -> Result<Berth> {
        let (scope, cluster) = (&self.scope, &self.scope.engine.0.cluster);
        let (mut runners, mut connections) =
            (cluster.runners.subscribe(), cluster.connections.subscribe());
        let (mut events, mut missed_since) = (scope.follow_from_now(), None);
        loop {
            let (all, _) = (runners.borrow_and_update().clone(), connections.mark_unchanged());
            let last = scope.read().await?.last_attempt(scope.project.id, self.task).await?;
            let follows = last.as_ref().map(|it| it.id);
            let slot = |runner: Option<Arc<Connection>>| {
                let all = runner
                    .as_ref()
                    .map_or(&scope.engine.0.attempt_slots, |it| &it.slots)
                    .at(run.depth);
                Slot { runner, all, held: None, follows }
            };
            let (mut candidates, mut is_missing) = (Vec::new(), false);
            match last.as_ref().map(|it| (it, it.status == AttemptStatus::Running, &it.runner)) {
                Some((attempt, true, Some(name))) => {
                    if let Some(connection) =
                        scope.connection(name).filter(|_| self.post == Post::Gateway)
                    {
                        return Ok(Berth::Held(slot(Some(connection)), attempt.clone()));
                    }
                    let runner = all.iter().find(|it| it.name == *name);
                    is_missing = runner.is_none_or(|it| it.server.is_none());
                    let is_overdue = missed_since
                        .is_some_and(|it: Instant| it.elapsed() >= scope.engine.grace());
                    if self.post == Post::Leader && is_missing && (is_overdue || runner.is_none()) {
                        self.interrupt(
                            attempt.id,
                            Some(format!("its runner, {name}, was given up on")),
                        )
                        .await?;
                        missed_since = None;
                        continue;
                    }
                }
                Some((attempt, _, None))
                    if is_unconcluded(attempt, run) || attempt.status == AttemptStatus::Running =>
                {
                    if self.post == Post::Leader {
                        if is_unconcluded(attempt, run)
                            && self.has_checkout_of(run, attempt).await?
                        {
                            return Ok(Berth::Unconcluded(attempt.clone()));
                        }
                        self.interrupt(attempt.id, None).await?;
                        continue;
                    }
                }
                _ => match self.runners_for(run, &all, last.as_ref()) {
                    None if self.post == Post::Leader => candidates.push(slot(None)),
                    None => {}
                    Some(names) if self.post == Post::Gateway => candidates.extend(
                        names.iter().filter_map(|it| scope.connection(it)).map(|it| slot(Some(it))),
                    ),
                    Some(names) => {
                        is_missing = names.is_empty();
                        if is_missing
                            && missed_since
                                .is_some_and(|it: Instant| it.elapsed() >= scope.engine.grace())
                        {
                            return Err(no_runner(run));
                        }
                    }
                },
            }
            missed_since = is_missing.then(|| missed_since.unwrap_or_else(Instant::now));
            let deadline = missed_since
                .filter(|_| self.post == Post::Leader)
                .map(|it| it + scope.engine.grace());
            let mut free =
                FuturesUnordered::from_iter(candidates.into_iter().map(async |mut slot: Slot| {
                    self.sit_out(run, retry).await;
                    if let Some(runner) =
                        slot.runner.as_ref().filter(|it| it.open_from > Instant::now())
                    {
                        sleep_until(runner.open_from).await;
                    }
                    slot.held = slot.all.clone().acquire_owned().await.ok();
                    slot
                }));
            let is_ours = |change: &Change| matches!(change, Change::AttemptChanged { attempt } if attempt.task == self.task);
            tokio::select! {
                Some(slot) = free.next() => return Ok(Berth::Free(slot)),
                changed = events.until(is_ours) => drop(changed?),
                _ = runners.changed() => {}
                _ = connections.changed() => {}
                () = at(deadline) => {}
            }
        }
    }

    /// Nothing, where it is to work on the leader.
    fn runners_for(
        &self,
        run: &Run,
        all: &[Runner],
        last: Option<&Attempt>,
    ) -> Option<Vec<String>> {
        let (member, runtime) = (&run.team.members[run.holder], run.drive().0);
        let is_kept_here = member.is_kept_on_the_server() || run.taken_turn == Some(run.turn);
        if is_kept_here || !runtime.is_program() || run.delivery == Delivery::Rehearsal {
            return None;
        }
        let fit = all.iter().filter(|it| {
            it.is_taking_work() && it.fits(&self.scope.project.name, runtime, &member.runs_on)
        });
        // Its server has to pack the code, and only the leader is sure to have a project's folder.
        let only = self.scope.project.folders_server.lock().clone();
        let fit = fit.filter(|it| only.is_none() || it.server == only);
        let names = Vec::from_iter(fit.map(|it| it.name.clone()));
        // Its files and its conversation are there.
        match last.filter(|it| it.member == member.id).and_then(|it| it.runner.clone()) {
            Some(usual) if names.contains(&usual) => Some(vec![usual]),
            _ => Some(names).filter(|it| !it.is_empty() || !member.runs_on.is_empty()),
        }
    }

    /// Its token ends, and so does its verdict, whose work is out of reach.
    pub(super) async fn interrupt(&self, id: i64, error: Option<String>) -> Result<()> {
        let mut tx = self.scope.write().await?;
        let last = tx.last_attempt(self.scope.project.id, self.task).await?;
        let is_open =
            |it: &Attempt| !matches!(it.status, AttemptStatus::Finished | AttemptStatus::Failed);
        if let Some(last) = last.filter(|it| it.id == id && is_open(it)) {
            tx.save_attempt(&mut Attempt {
                status: AttemptStatus::Interrupted,
                verdict: None,
                error,
                ..last
            })
            .await?;
        }
        tx.commit().await
    }
}

fn is_unconcluded(attempt: &Attempt, run: &Run) -> bool {
    let is_concluded = matches!(attempt.status, AttemptStatus::Finished | AttemptStatus::Failed);
    attempt.turn == run.turn && attempt.verdict.is_some() && !is_concluded
}

fn no_runner(run: &Run) -> Error {
    let (member, runtime) = (&run.team.members[run.holder], run.drive().0);
    let cli =
        if runtime.takes_command() { String::new() } else { format!(" and {}", runtime.title()) };
    let labels = member.runs_on.join(", ");
    Error::conflict(format!(
        "no runner with {labels}{cli} takes work for {}. Start one, and resume the run",
        member.id
    ))
}
