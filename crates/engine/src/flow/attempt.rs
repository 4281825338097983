//! The working stage: one attempt, from its checkout to its handoff.

use std::time::Duration;

use baton_model::access::{AttemptKey, BATON, Caller};
use baton_model::attempt::{Attempt, AttemptStatus, Report, Usage, Verdict};
use baton_model::brief::Brief;
use baton_model::chain::Handoff;
use baton_model::environment::Environment;
use baton_model::flow::{Input, Retry, Run};
use baton_model::rehearsal::Mishap;
use baton_model::{Error, Result, text};
use baton_runner::git::Identity;
use baton_runner::runtime::{Assignment, Ending, Session};
use baton_runner::workspace::Workspace;

use super::Job;
use super::files::Files;
use super::watch::Watch;
use crate::{Scope, new_secret};

const MAX_BACK_OFF: i64 = 5 * 60 * 1000;

impl Job {
    pub(super) async fn work(&self, run: &Run, retry: Option<&Retry>) -> Result<()> {
        let engine = &self.scope.engine;
        let root = self.scope.project.member_folder(self.task, run);
        let environment = self.environment(run);
        let mut workspace = Workspace::new(root, &engine.0.config.program, environment);

        if let Some(attempt) = self.unconcluded_attempt(run).await? {
            Files::open(self, run, &workspace).await?;
            let ending = Ending::Clean { summary: None };
            return self.unless_stopped(self.conclude(run, &workspace, attempt, ending)).await;
        }
        let ready = async {
            if let Some(retry) = retry {
                // Capped, in case the clock has been set back.
                let wait = (retry.not_before - engine.now()).clamp(0, MAX_BACK_OFF);
                tokio::time::sleep(Duration::from_millis(wait as u64)).await;
            }
            let slots = &engine.0.attempt_slots;
            slots[(run.depth as usize).min(slots.len() - 1)].acquire().await
        };
        let Some(_slot) = self.stop.run_until_cancelled(ready).await else { return Ok(()) };

        let Some((attempt, token)) = self.begin_attempt(run).await? else { return Ok(()) };
        match self.mishap(run).await? {
            Some(Mishap::Timeout) => {
                let work_millis = self.root(run).await?.millis_left();
                return self.report(Input::Used(Usage { work_millis, ..Usage::default() })).await;
            }
            other => workspace
                .launcher
                .environment
                .extend(other.map(|it| ("BATON_FAULT".to_owned(), it.to_string()))),
        }
        let packet = workspace.checkout().join(&run.packet_folder).display().to_string();
        let variables = [("BATON_TOKEN".to_owned(), token), ("BATON_PACKET".to_owned(), packet)];
        workspace.launcher.environment.extend(variables);

        let Some(started) = self.stop.run_until_cancelled(self.start(run, &workspace)).await else {
            return Ok(());
        };
        let ending = match started {
            Ok((session, files)) => {
                Watch::new(self, run, &attempt, session, files).until_ended().await?
            }
            Err(error) => Ending::Failed(error.detail),
        };
        let latest =
            self.scope.read().await?.last_attempt(self.scope.project.id, self.task).await?;
        self.unless_stopped(self.conclude(run, &workspace, latest.unwrap_or(attempt), ending)).await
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

    /// All but the attempt's own token and packet.
    fn environment(&self, run: &Run) -> Environment {
        let member = &run.team.members[run.holder];
        let mut variables =
            self.scope.member_environment(&member.id, &self.starter(run), member.runtime().cli());
        let (task, identity) = (self.task.to_string(), Identity::of(&member.id));
        let own = [
            ("BATON_TASK", task.as_str()),
            // Nobody is there to type a passphrase or close an editor.
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "commit.gpgsign"),
            ("GIT_CONFIG_VALUE_0", "false"),
            ("GIT_EDITOR", "true"),
        ];
        let own = own.into_iter().chain(identity.variables());
        variables.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        variables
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
    async fn begin_attempt(&self, run: &Run) -> Result<Option<(Attempt, String)>> {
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
        let mut attempt = Attempt {
            id: tx.next_id(|last| &mut last.attempt),
            task: self.task,
            member: run.member_name(run.holder).to_owned(),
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

    async fn start<'a>(
        &'a self,
        run: &'a Run,
        workspace: &'a Workspace,
    ) -> Result<(Session, Files<'a>)> {
        let (project, mirror) = (self.scope.project.id, self.scope.project.mirror_of(&run.target)?);
        // The first turn starts from a mirror that was refreshed as the run began.
        if run.handoff.is_some() {
            mirror.refresh(&run.target).await?;
        }
        let resumed = workspace.prepare(&mirror, &run.head, run.turn, &run.private_paths()).await?;
        let files = Files::open(self, run, workspace).await?;
        let (detail, context) =
            (self.scope.task(self.task).await?, self.scope.context(self.task).await?);
        let mut db = self.scope.read().await?;
        let mut heard = Vec::new();
        for attempt in detail.attempts.iter().filter(|it| it.turn == run.turn) {
            heard.extend(db.messages(project, &attempt.heard).await?);
        }
        let (settings, today) = db.budget(project, self.scope.engine.now()).await?;
        drop(db);
        let assignment = Assignment {
            member: &run.team.members[run.holder],
            role: &run.roles[run.holder],
            brief: &Brief::new(run, &detail, &context, resumed.then_some(&heard)),
            usd_left: self
                .root(run)
                .await?
                .usd_left()
                .min(settings.daily_usd - today.usd.unwrap_or(0.0)),
        };
        Ok((Session::start(workspace, &assignment)?, files))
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
            attempt.verdict =
                Some(Verdict::Done(Report { summary: summary.into(), ..Default::default() }));
            // Saved first, so that a crash while its work is collected does not run it again.
            let mut tx = self.scope.write().await?;
            if tx.running_attempt(self.task).await?.is_some() {
                tx.save_attempt(&mut attempt).await?;
            }
            tx.commit().await?;
        }
        let mut input = match (attempt.verdict.clone(), ending) {
            (Some(Verdict::Reject(feedback)), _) => Input::Rejected { feedback },
            (_, Ending::Failed(reason)) => failed(reason),
            (_, Ending::Unusable(reason)) => Input::Stuck { reason },
            (None, Ending::Clean { .. }) => {
                failed("it ended with neither `baton done` nor `baton reject`".into())
            }
            (Some(Verdict::Done(report)), Ending::Clean { .. }) => {
                match self.collect(run, workspace, &attempt, report).await? {
                    Ok(handoff) => Input::HandedOff(handoff),
                    Err(reason) => failed(reason),
                }
            }
        };

        let mut tx = self.scope.write().await?;
        attempt.status = AttemptStatus::Finished;
        tx.number_handoff(&mut input);
        if let Input::AttemptFailed { reason } | Input::Stuck { reason } = &input {
            (attempt.status, attempt.error) = (AttemptStatus::Failed, Some(reason.clone()));
        }
        tx.save_attempt(&mut attempt).await?;
        self.scope.advance(&mut tx, self.task, Some(self.fence), input).await?;
        tx.commit().await
    }

    /// Brings the member's work into the mirror. The inner error is the member's own fault.
    async fn collect(
        &self,
        run: &Run,
        workspace: &Workspace,
        attempt: &Attempt,
        report: Report,
    ) -> Result<Result<Handoff, String>> {
        let mirror = self.scope.project.mirror_of(&run.target)?;
        let subject = text::headline(&report.summary, 72);
        let commit = async {
            let packet = Some(run.packet_folder.as_str()).filter(|_| run.commits_packet);
            workspace.commit(&subject, &run.target, packet, &run.private_paths()).await?;
            mirror.take_work(&workspace.checkout(), attempt.id).await
        };
        match commit.await {
            Ok(commit) => self.scope.draft_handoff(self.task, run, commit, report).await,
            Err(error) => Ok(Err(error.detail)),
        }
    }
}
