//! Performs each run's stage. The rules for what comes next are in `baton_model::flow`.

mod advance;
mod attempt;
mod batch;
mod files;
mod handoff;
mod merge;
mod pull_request;
mod questions;
mod quota;
mod remote;
mod start;
mod takeover;
mod transcript;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;

use baton_model::environment::Environment;
use baton_model::error::Code;
use baton_model::event::Change;
use baton_model::flow::{Delivery, Input, Run, Stage};
use baton_model::proof::Proof;
use baton_model::{Error, Result};
use baton_runner::remove_folder;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub(crate) use self::merge::MergeQueue;
use crate::{Scope, outage};

/// Keeps one job going for each run of the project that has an effect due.
pub(crate) fn supervise(scope: Scope) {
    let mut events = scope.follow_from_now();
    let closing = scope.engine.0.closing.clone();
    let mut supervisor = Supervisor { scope, jobs: HashMap::new() };
    tokio::spawn(closing.run_until_cancelled_owned(async move {
        while let Err(error) = supervisor.pick_up().await {
            outage(&error).await;
        }
        loop {
            match events.next().await {
                Ok(logged) => {
                    if let Change::RunAdvanced { task, fence, .. } = logged.event.change {
                        supervisor.assign(task, fence);
                    }
                }
                Err(error) => outage(&error).await,
            }
        }
    }));
}

struct Supervisor {
    scope: Scope,
    /// By task: the fence being worked on, how to stop that, and its end.
    jobs: HashMap<i64, (i64, CancellationToken, JoinHandle<()>)>,
}

impl Supervisor {
    async fn pick_up(&mut self) -> Result<()> {
        let (mut db, project) = (self.scope.read().await?, self.scope.project.id);
        // A finished run's checkouts are still there if the server went before removing them.
        let folders = std::fs::read_dir(self.scope.project.folder.join("tasks"))
            .into_iter()
            .flatten()
            .flatten();
        let left_over = folders
            .filter_map(|folder| folder.file_name().to_str()?.split('-').next()?.parse().ok());
        let due = [db.active_runs(project).await?, db.undelivered_calls(project).await?];
        for task in due.concat().into_iter().chain(left_over.collect::<Vec<i64>>()) {
            if let Some(run) = db.run(project, task).await? {
                self.assign(task, run.fence);
            }
        }
        Ok(())
    }

    fn assign(&mut self, task: i64, fence: i64) {
        if self.jobs.get(&task).is_some_and(|&(current, ..)| current >= fence) {
            return;
        }
        self.jobs.retain(|_, (.., handle)| !handle.is_finished());
        let previous = self.jobs.remove(&task);
        let engine = &self.scope.engine.0;
        let stop = engine.closing.child_token();
        let job = Job { scope: self.scope.clone(), task, fence, stop: stop.clone() };
        let handle = engine.jobs.spawn(async move {
            // A task never has two jobs at once.
            if let Some((_, stop, handle)) = previous {
                stop.cancel();
                let _ = handle.await;
            }
            job.see_through().await;
        });
        self.jobs.insert(task, (fence, stop, handle));
    }
}

/// The work of one stage of one run.
struct Job {
    scope: Scope,
    task: i64,
    fence: i64,
    /// The run has moved on, or the server is closing.
    stop: CancellationToken,
}

impl Job {
    /// However the stage fails, the run either moves on or says why it cannot.
    async fn see_through(&self) {
        while !self.stop.is_cancelled() {
            let Err(problem) = self.perform().await else { return };
            if self.stop.is_cancelled() {
                return;
            }
            match self.report(Input::Stuck { reason: problem.detail }).await {
                Err(error) if error.code == Code::Unavailable => outage(&error).await,
                _ => return,
            }
        }
    }

    async fn perform(&self) -> Result<()> {
        let run = self.scope.read().await?.run(self.scope.project.id, self.task).await?;
        let Some(run) = run.filter(|run| run.fence == self.fence) else { return Ok(()) };
        self.call_off_remote(&run).await?;
        if run.stage == Stage::Done {
            while let Err(error) =
                self.unless_stopped(self.scope.deliver_result(self.task, &run)).await
            {
                outage(&error).await;
            }
        }
        // A merge may wait for a person for days.
        let is_work = run.is_active() && !matches!(run.stage, Stage::Merging { .. });
        let _awake = is_work.then(|| self.scope.engine.stay_awake());
        match &run.stage {
            // A member is stopped in good order, so that its last usage and output are kept.
            Stage::Working { retry } => self.work(&run, retry.as_ref()).await,
            Stage::Combining { .. } => self.unless_stopped(self.combine(&run)).await,
            Stage::Checking => self.unless_stopped(self.check_handoff(&run)).await,
            Stage::Merging { progress } if run.delivery == Delivery::PullRequest => {
                self.unless_stopped(self.follow_pull_request(&run, progress)).await
            }
            Stage::Merging { progress } => self.unless_stopped(self.merge(&run, progress)).await,
            Stage::Done | Stage::Canceled => {
                // Unless it has been given to someone again.
                let task = self.scope.read().await?.task(self.scope.project.id, self.task).await?;
                if task.status.is_final() {
                    self.scope.project.environments.lock().remove(&self.task);
                }
                // A canceled run's checkouts may hold the only copy of some work.
                if (run.stage == Stage::Done || run.delivery == Delivery::Rehearsal)
                    && let Err(error) = self
                        .unless_stopped(remove_folder(
                            &self.scope.project.run_folder(self.task, &run),
                        ))
                        .await
                {
                    tracing::warn!("a finished task's checkouts were left: {error}");
                }
                Ok(())
            }
            Stage::Asking
            | Stage::Waiting
            | Stage::Reviewing
            | Stage::Blocked { .. }
            | Stage::Held { .. } => Ok(()),
        }
    }

    async fn unless_stopped(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        tokio::select! {
            biased;
            () = self.stop.cancelled() => Ok(()),
            outcome = work => outcome,
        }
    }

    async fn report(&self, input: Input) -> Result<()> {
        self.scope.apply(self.task, Some(self.fence), input).await.map(drop)
    }

    /// For a write that no longer matters once the attempt has been stopped.
    fn unless_moved_on(&self, outcome: Result<()>) -> Result<()> {
        outcome.or_else(|error| if error.code == Code::Unavailable { Err(error) } else { Ok(()) })
    }

    async fn check_handoff(&self, run: &Run) -> Result<()> {
        let bench = self.scope.bench(self.task, run, run.latest_base()).await?;
        let checks = bench.judge(&run.head, &run.checks(), &run.criteria).await?;
        self.report(Input::Checked(Proof { commit: run.head.clone(), checks, with: Vec::new() }))
            .await
    }

    fn starter(&self, run: &Run) -> Arc<Environment> {
        self.scope.project.starter(run)
    }

    /// The run whose limits this one shares, as it now is.
    async fn root(&self, run: &Run) -> Result<Run> {
        let root = self.scope.read().await?.run(self.scope.project.id, run.root).await?;
        root.ok_or_else(|| Error::conflict("the run has moved on"))
    }
}
