//! A person at work in a member's checkout.

use baton_model::access::{Access, OWNER};
use baton_model::attempt::{Report, Verdict};
use baton_model::chain::Handoff;
use baton_model::flow::{Input, Run};
use baton_model::review::Checkout;
use baton_model::runtime::{Talk, Terminal};
use baton_model::{Error, Result};
use baton_runner::machine::Tenant;
use baton_runner::runtime::terminal;
use baton_runner::workspace::CHECKOUT;

use super::start::{Place, private_paths};
use super::{Job, Post};
use crate::Scope;

impl Scope {
    /// Stops the run, and readies the checkout of whoever does the work. Asking again is harmless.
    pub async fn take_over(&self, task: i64) -> Result<Checkout> {
        self.caller.require(Access::Operator, "take work over")?;
        self.require_leader().await?;
        let mut tx = self.write().await?;
        let run = self.advance(&mut tx, task, None, Input::TakeOver).await?;
        tx.void_last_verdict(task).await?;
        tx.commit().await?;

        let (settings, mirror) = (self.settings().await?, self.job(task, &run).mirror(&run).await?);
        let (workspace, private) =
            (self.job(task, &run).workspace(&run, &settings), private_paths(&run, &settings));
        if workspace.prepare(&mirror, &run.head, run.turn, &private).await? {
            workspace.disarm(&mirror).await?;
        } else {
            workspace.copy_in(&self.project.mirror()?.origin.path, &settings.copies)?;
        }
        self.checkout(task).await
    }

    /// The one that has been taken over.
    pub async fn checkout(&self, task: i64) -> Result<Checkout> {
        self.caller.require(Access::Operator, "take work over")?;
        let folder = self.project.member_folder(task, &self.taken_over(task).await?).join(CHECKOUT);
        Ok(Checkout { folder: folder.display().to_string() })
    }

    /// The person's files go on as that member's handoff would, through the checks and the verdicts.
    pub async fn hand_back(&self, task: i64, report: Report) -> Result<()> {
        self.caller.require(Access::Operator, "take work over")?;
        Verdict::Done(report.clone()).validate()?;
        let report = self.mask(report).await?;
        let (run, mut tx) = (self.taken_over(task).await?, self.write().await?);
        let keep_as = tx.next_id(|last| &mut last.attempt);
        tx.commit().await?;

        let job = self.job(task, &run);
        let mut workspace = job.workspace(&run, &self.settings().await?);
        let identity = self.project.mirror()?.origin.identity().await?;
        workspace
            .launcher
            .environment
            .extend(identity.variables().map(|(name, value)| (name.to_owned(), value.to_owned())));
        let handoff = job
            .collect(&run, &Place { workspace, seat: None }, keep_as, report)
            .await?
            .map_err(Error::conflict)?;
        let (mut input, mut tx) =
            (Input::HandedBack(Handoff { from: OWNER.to_owned(), ..handoff }), self.write().await?);
        tx.number_handoff(&mut input);
        self.advance(&mut tx, task, Some(run.fence), input).await?;
        tx.commit().await
    }

    /// The member's own CLI, on its last conversation, and confined as the member was.
    pub async fn talk(&self, task: i64, Talk { arguments, environment }: Talk) -> Result<Terminal> {
        self.caller.require(Access::Admin, "open a member's conversation")?;
        let mut run = self.taken_over(task).await?;
        let (name, attempts) = (
            run.member_name(run.holder).to_owned(),
            self.read().await?.attempts(self.project.id, task).await?,
        );
        let last = attempts
            .into_iter()
            .rev()
            .filter(|it| it.member == name)
            .find_map(|it| Some((it.runtime, it.conversation?)));
        let (runtime, conversation) = last.ok_or_else(|| {
            Error::conflict(format!("{name} has no conversation that its CLI can open"))
        })?;
        run.falls_back = runtime != run.team.members[run.holder].runtime();
        let settings = self.settings().await?;
        let workspace =
            self.site(&environment, &settings).members_workspace(&Tenant::of(task, &run));
        self.audit(format!("opened the conversation of {name}, on task {task}")).await?;
        terminal::resume(&workspace, runtime, &conversation, &arguments)
    }

    /// The member would otherwise go on without the person's edits.
    pub(crate) async fn check_resumable(&self, task: i64) -> Result<()> {
        let run = self.read().await?.run(self.project.id, task).await?;
        if run.is_some_and(|it| it.is_taken_over) && self.engine.0.store.is_shared() {
            self.taken_over(task).await?;
            let elsewhere = |_| {
                Error::conflict(
                    "another server leads the project now, and lacks your edits; use `baton task hand-back`",
                )
            };
            self.require_leader().await.map_err(elsewhere)?;
        }
        Ok(())
    }

    async fn taken_over(&self, task: i64) -> Result<Run> {
        let run =
            self.read().await?.run(self.project.id, task).await?.filter(|run| run.is_taken_over);
        let run = run.ok_or_else(|| {
            Error::conflict(format!(
                "task {task} is not taken over; `baton task take-over {task}` does that"
            ))
        })?;
        let is_here = !self.engine.0.store.is_shared()
            || self.project.member_folder(task, &run).join(CHECKOUT).is_dir();
        is_here.then_some(run).ok_or_else(|| {
            Error::conflict(
                "its checkout is on the server where it was taken over; run the command there",
            )
        })
    }

    fn job(&self, task: i64, run: &Run) -> Job {
        Job {
            scope: self.clone(),
            task,
            fence: run.fence,
            post: Post::Leader,
            stop: Default::default(),
        }
    }
}
