//! Performs each run's stage. The rules for what comes next are in `baton_model::flow`.

mod advance;
mod attempt;
mod batch;
pub(crate) mod bench;
mod code;
mod files;
mod handoff;
mod merge;
mod placement;
mod pull_request;
mod questions;
mod quota;
mod remote;
mod start;
mod supervisor;
mod takeover;
mod transcript;
mod watch;

use std::sync::Arc;

use baton_model::environment::Environment;
use baton_model::error::Code;
use baton_model::flow::{Delivery, Input, Run, Stage};
use baton_model::proof::Proof;
use baton_model::{Error, Result};
use baton_runner::git::Mirror;
use baton_runner::remove_folder;
use tokio_util::sync::CancellationToken;

pub(crate) use self::merge::MergeQueue;
pub(crate) use self::supervisor::{Post, supervise};
use crate::store::is_outage;
use crate::{Scope, outage};

/// The work of one stage of one run.
struct Job {
    scope: Scope,
    task: i64,
    fence: i64,
    post: Post,
    /// The run has moved on, or this server no longer has the post.
    stop: CancellationToken,
}

impl Job {
    /// However the stage fails, the run either moves on or says why it cannot.
    async fn see_through(&self) {
        while !self.stop.is_cancelled() {
            let Err(problem) = self.perform().await else { return };
            let problem = self.root_cause(problem).await;
            if self.stop.is_cancelled() {
                return;
            }
            if is_outage(&problem) {
                outage(&problem).await;
                continue;
            }
            match self.report(Input::Stuck { reason: problem.detail }).await {
                Err(error) if error.code == Code::Unavailable => outage(&error).await,
                _ => return,
            }
        }
    }

    async fn root_cause(&self, problem: Error) -> Error {
        match self.scope.project.mirror() {
            Ok(mirror) if !is_outage(&problem) => {
                self.unless_stopped(mirror.rule_out_damage(&problem)).await.err().unwrap_or(problem)
            }
            _ => problem,
        }
    }

    async fn perform(&self) -> Result<()> {
        let run = self.scope.read().await?.run(self.scope.project.id, self.task).await?;
        let Some(run) = run.filter(|run| run.fence == self.fence) else { return Ok(()) };
        if self.post == Post::Gateway {
            return self.attend_to_runners(&run).await;
        }
        self.call_off_remote(&run).await?;
        if run.is_active() && !matches!(run.stage, Stage::Working { .. }) {
            self.unless_stopped(async { self.mirror(&run).await.map(drop) }).await?;
        }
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
            Stage::Working { retry } => Box::pin(self.work(&run, retry.as_ref())).await,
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

    /// With the run's commits, whichever server made them or began the run.
    async fn mirror(&self, run: &Run) -> Result<Arc<Mirror>> {
        let mirror = self.scope.code(&run.target).await?;
        let may_lack_base = self.scope.engine.0.store.is_shared() || !mirror.path.exists();
        if may_lack_base && !mirror.has(&run.head).await? {
            self.scope.refresh(&run.target).await?;
        }
        Ok(mirror)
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
