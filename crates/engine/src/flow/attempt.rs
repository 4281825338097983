//! The working stage: one attempt, from its checkout to its handoff.

use baton_model::access::{AttemptKey, BATON, Caller};
use baton_model::attempt::{Attempt, AttemptStatus, Report, Usage, Verdict};
use baton_model::chain::Handoff;
use baton_model::flow::{Input, Retry, Run, Stage};
use baton_model::project::Settings;
use baton_model::rehearsal::Mishap;
use baton_model::runtime::{Conversation, Runtime};
use baton_model::{Error, Result, text};
use baton_runner::confinement::Confinement;
use baton_runner::runtime::Ending;
use baton_runner::workspace::Workspace;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::Job;
use super::files::Files;
use super::start::private_paths;
use super::watch::Watch;
use crate::{Scope, new_secret};

impl Job {
    pub(super) async fn work(&self, run: &Run, retry: Option<&Retry>) -> Result<()> {
        if let Some(attempt) = self.unconcluded_attempt(run).await? {
            let workspace = self.workspace(run, &self.scope.settings().await?);
            Files::open(self, run, &workspace).await?;
            let ending = Ending::Clean { summary: None };
            return self.unless_stopped(self.conclude(run, &workspace, attempt, ending)).await;
        }
        let ready = async {
            self.sit_out(run, retry).await;
            self.slots(run).acquire().await.ok()
        };
        let Some(mut slot) = self.stop.run_until_cancelled(ready).await else { return Ok(()) };
        if let Some(limited) = self.known_quota(run) {
            return self.report(limited).await;
        }
        let mut may_resume = run.failures < 2;
        while let Some(ending) =
            self.attempt(run, may_resume, &mut slot).await?.filter(|_| !self.stop.is_cancelled())
        {
            may_resume = ending != Ending::Forgotten;
        }
        Ok(())
    }

    pub(super) fn slots(&self, run: &Run) -> &Semaphore {
        let slots = &self.scope.engine.0.attempt_slots;
        &slots[(run.depth as usize).min(slots.len() - 1)]
    }

    /// Returns its ending, if that calls for another attempt at once, which is no retry.
    async fn attempt<'a>(
        &'a self,
        run: &Run,
        may_resume: bool,
        slot: &mut Option<SemaphorePermit<'a>>,
    ) -> Result<Option<Ending>> {
        let settings = self.scope.settings().await?;
        let (mut workspace, secrets) =
            (self.workspace(run, &settings), self.scope.secrets_of(&run.roles[run.holder]).await?);
        let Some((attempt, token)) = self.begin_attempt(run, &settings, may_resume).await? else {
            return Ok(None);
        };
        let mishap = self.mishap(run).await?;
        if mishap == Some(Mishap::Timeout) {
            let work_millis = self.root(run).await?.millis_left();
            return self
                .report(Input::Used(Usage { work_millis, ..Usage::default() }))
                .await
                .map(|()| None);
        }
        workspace.lend_ports()?;
        let packet = workspace.checkout().join(&run.packet_folder).display().to_string();
        let own = [
            ("BATON_TOKEN", Some(token)),
            ("BATON_PACKET", Some(packet)),
            ("BATON_FAULT", mishap.map(|it| it.to_string())),
        ];
        workspace.launcher.environment.extend(
            own.into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?)))
                .chain(secrets),
        );

        let start = self.start(run, &attempt, &workspace, &settings);
        let Some(started) = self.stop.run_until_cancelled(start).await else { return Ok(None) };
        let ending = match started {
            Ok((session, files)) => {
                Watch::new(self, run, &attempt, session, files)
                    .until_ended(self.slots(run), slot)
                    .await?
            }
            Err(error) => Ending::Failed(error.detail),
        };
        let latest = self
            .scope
            .read()
            .await?
            .last_attempt(self.scope.project.id, self.task)
            .await?
            .unwrap_or(attempt);
        if matches!(ending, Ending::Forgotten | Ending::Spent) && latest.verdict.is_none() {
            return Ok(Some(ending));
        }
        self.unless_stopped(self.conclude(run, &workspace, latest, ending)).await.map(|()| None)
    }

    /// What a rehearsal makes go wrong in the attempt that has just begun.
    async fn mishap(&self, run: &Run) -> Result<Option<Mishap>> {
        let name = run.member_name(run.holder);
        let faults: Vec<Mishap> =
            run.faults.iter().filter(|it| it.member == name).map(|it| it.kind).collect();
        if faults.is_empty() {
            return Ok(None);
        }
        let attempts =
            self.scope.read().await?.attempts_from(self.scope.project.id, run.root).await?;
        Ok(faults.get(attempts.iter().filter(|it| it.member == name).skip(1).count()).copied())
    }

    /// An attempt of this turn that gave its verdict before a restart or a limit cut it short.
    /// Its work is finished, so it is not paid for twice.
    async fn unconcluded_attempt(&self, run: &Run) -> Result<Option<Attempt>> {
        let last = self.scope.read().await?.last_attempt(self.scope.project.id, self.task).await?;
        Ok(last.filter(|attempt| {
            let is_concluded =
                matches!(attempt.status, AttemptStatus::Finished | AttemptStatus::Failed);
            attempt.turn == run.turn && attempt.verdict.is_some() && !is_concluded
        }))
    }

    /// Halts the run instead, if its project has an obstacle.
    async fn begin_attempt(
        &self,
        run: &Run,
        settings: &Settings,
        may_resume: bool,
    ) -> Result<Option<(Attempt, String)>> {
        let (project, token) = (&self.scope.project, new_secret()?);
        let mut tx = self.scope.write().await?;
        if tx.run(project.id, self.task).await?.is_none_or(|run| run.fence != self.fence) {
            return Err(Error::conflict("the run has moved on"));
        }
        tx.end_running_attempt(self.task, AttemptStatus::Interrupted).await?;
        if let Some(reason) = self.scope.obstacle_to(&mut tx, run).await? {
            self.scope
                .advance(&mut tx, run.root, None, Input::Halt { by: BATON.to_owned(), reason })
                .await?;
            return tx.commit().await.map(|()| None);
        }
        if run.question.is_some()
            || matches!(&run.stage, Stage::Working { retry: Some(retry) } if retry.for_quota)
        {
            self.scope.advance(&mut tx, self.task, None, Input::Asked(None)).await?;
        }
        // Once another member has had the task, only the packet says where it stands.
        let (member, runtime) = (run.member_name(run.holder).to_owned(), run.drive().0);
        let last = tx.last_attempt(project.id, self.task).await?;
        let last = last.filter(|it| {
            (may_resume || runtime == Runtime::A2a)
                && it.member == member
                && it.runtime == runtime
                && (it.turn == run.turn || run.turn > run.first_turn)
        });
        let mut attempt = Attempt {
            runtime,
            protection: Confinement::protection_if(settings.confines),
            conversation: last.and_then(|it| {
                let earlier = it.conversation?;
                Some(Conversation { task: earlier.task.filter(|_| it.turn == run.turn), ..earlier })
            }),
            loaded: Default::default(),
            id: tx.next_id(|last| &mut last.attempt),
            task: self.task,
            member,
            turn: run.turn,
            status: AttemptStatus::Running,
            acknowledged: false,
            verdict: None,
            error: None,
            heard: Vec::new(),
            started_at: tx.now,
            ended_at: None,
        };
        tx.save_attempt(&mut attempt).await?;
        tx.amend_tally(run, |tally| tally.charge(run, Usage::default())).await?;
        let member = self.member_scope(run, &attempt).caller;
        tx.add_token(&token, Some(project.id), &member, false, attempt.started_at).await?;
        tx.commit().await?;
        Ok(Some((attempt, token)))
    }

    /// The project as the attempt's member sees it.
    pub(super) fn member_scope(&self, run: &Run, attempt: &Attempt) -> Scope {
        let (project, name) = (self.scope.project.name.clone(), attempt.member.clone());
        let attempt =
            Some(AttemptKey { id: attempt.id, task: self.task, team_task: run.team_task });
        Scope { caller: Caller::Member { project, name, attempt }, ..self.scope.clone() }
    }

    /// Ends the attempt and moves the run on, in one write.
    async fn conclude(
        &self,
        run: &Run,
        workspace: &Workspace,
        mut attempt: Attempt,
        ending: Ending,
    ) -> Result<()> {
        let failed = |reason: String| Input::AttemptFailed { reason };
        if let (None, Ending::Clean { summary: Some(printed) }) = (&attempt.verdict, &ending) {
            let summary =
                if printed.trim().is_empty() { "Done, with no summary." } else { printed };
            attempt.verdict = Some(Verdict::Done(Report {
                summary: self.scope.mask(summary.to_owned()).await?,
                ..Default::default()
            }));
            // Saved first, so that a crash while its work is collected does not run it again.
            let mut tx = self.scope.write().await?;
            if tx.running_attempt(self.task).await?.is_some() {
                tx.save_attempt(&mut attempt).await?;
            }
            tx.commit().await?;
        }
        let mut input = match (attempt.verdict.clone(), ending) {
            (Some(Verdict::Reject(feedback)), _) => Input::Rejected { feedback },
            (_, Ending::Failed(reason)) => failed(self.scope.mask(reason).await?),
            (None, Ending::Unusable(reason)) => {
                Input::Unavailable { reason: self.scope.mask(reason).await?, until: None }
            }
            (None, Ending::Limited { seconds, detail }) => {
                self.note_quota(run, seconds, &self.scope.mask(detail).await?)
            }
            (None, _) => failed("it ended with neither `baton done` nor `baton reject`".into()),
            // Its model was lost only once the work was done.
            (Some(Verdict::Done(report)), _) => {
                match self.collect(run, workspace, attempt.id, report).await? {
                    Ok(handoff) => Input::HandedOff(handoff),
                    Err(reason) => failed(reason),
                }
            }
        };

        let mut tx = self.scope.write().await?;
        attempt.status = AttemptStatus::Finished;
        tx.number_handoff(&mut input);
        if let Input::AttemptFailed { reason } | Input::Unavailable { reason, .. } = &input {
            (attempt.status, attempt.error) = (AttemptStatus::Failed, Some(reason.clone()));
        }
        tx.save_attempt(&mut attempt).await?;
        self.scope.advance(&mut tx, self.task, Some(self.fence), input).await?;
        tx.commit().await
    }

    /// Brings the member's work into the mirror. The inner error is the member's own fault.
    pub(super) async fn collect(
        &self,
        run: &Run,
        workspace: &Workspace,
        attempt: i64,
        report: Report,
    ) -> Result<Result<Handoff, String>> {
        let mirror = self.scope.project.mirror_of(&run.target)?;
        let settings = self.scope.settings().await?;
        let subject = text::headline(&report.summary, 72);
        let commit = async {
            let packet = Some(run.packet_folder.as_str()).filter(|_| run.commits_packet);
            workspace.commit(&subject, &run.target, packet, &private_paths(run, &settings)).await?;
            mirror.take_work(&workspace.checkout(), Some(&workspace.launcher), attempt).await
        };
        match commit.await {
            Ok(commit) => self.scope.draft_handoff(self.task, run, commit, report).await,
            Err(error) => Ok(Err(error.detail)),
        }
    }
}
