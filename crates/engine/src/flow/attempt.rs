//! The working stage: one attempt, from its checkout to its handoff.

use baton_model::access::{AttemptKey, BATON, Caller};
use baton_model::attempt::{Attempt, AttemptStatus, Report, Usage, Verdict};
use baton_model::chain::Handoff;
use baton_model::environment::Environment;
use baton_model::error::Code;
use baton_model::flow::{Input, Retry, Run, Stage};
use baton_model::project::Settings;
use baton_model::rehearsal::Mishap;
use baton_model::runtime::{Conversation, Runtime};
use baton_model::{Error, Result, text};
use baton_runner::confinement::Confinement;
use baton_runner::outpost::{Finish, Link};
use baton_runner::runtime::{Ending, Session};

use super::Job;
use super::files::Files;
use super::placement::{Berth, Slot};
use super::start::{Place, private_paths};
use super::watch::Watch;
use crate::people::token_for;
use crate::store::is_outage;
use crate::{Scope, new_secret};

/// What follows an attempt.
enum Next {
    /// The run has moved on.
    Nothing,
    /// Another at once, which is no retry, wherever there is room.
    Another { may_resume: bool },
}

const GO_ON: Next = Next::Another { may_resume: true };

impl Job {
    pub(super) async fn work(&self, run: &Run, retry: Option<&Retry>) -> Result<()> {
        let mut may_resume = run.failures < 2;
        while let Some(berth) = self.stop.run_until_cancelled(self.berth(run, retry)).await {
            let next = match berth? {
                Berth::Unconcluded(attempt) => {
                    let place = Place {
                        workspace: self.workspace(run, &self.scope.settings().await?),
                        seat: None,
                    };
                    Files::open(self, run, &place).await?;
                    let ending = Ending::Clean { summary: None };
                    self.conclude_unless_stopped(run, &place, attempt, ending).await
                }
                Berth::Free(_) if let Some(limited) = self.known_quota(run) => {
                    return self.report(limited).await;
                }
                Berth::Free(slot) => Box::pin(self.attempt(run, may_resume, slot)).await,
                Berth::Held(slot, attempt) => Box::pin(self.adopt(run, attempt, slot)).await,
            };
            match next {
                Ok(Next::Nothing) => break,
                Ok(Next::Another { may_resume: may }) => may_resume &= may,
                // It is picked up again when its runner is back, here or on another server.
                Err(error) if Link::is_to_blame(&error) => {
                    tokio::time::sleep(std::time::Duration::from_millis(100)).await
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn attempt(&self, run: &Run, may_resume: bool, slot: Slot) -> Result<Next> {
        let settings = self.scope.settings().await?;
        let mut variables: Environment = self.scope.secrets_of(&run.roles[run.holder]).await?;
        let (attempt, token) = match self.begin_attempt(run, &settings, may_resume, &slot).await? {
            Ok(begun) => begun,
            Err(next) => return Ok(next),
        };
        let mishap = self.mishap(run).await?;
        if mishap == Some(Mishap::Timeout) {
            let work_millis = self.root(run).await?.millis_left();
            return self
                .report(Input::Used(Usage { work_millis, ..Usage::default() }))
                .await
                .map(|()| Next::Nothing);
        }
        variables.insert("BATON_TOKEN".to_owned(), token);
        variables.extend(mishap.map(|it| ("BATON_FAULT".to_owned(), it.to_string())));
        let mut place = self.place(run, &settings, &slot, attempt.id);
        if place.seat.is_none() {
            place.workspace.equip(&run.packet_folder, std::mem::take(&mut variables))?;
        }
        let start = self.start(run, &attempt, &place, &settings, variables);
        let started = self.stop.run_until_cancelled(start).await;
        self.see_out(run, attempt.clone(), &place, started, slot).await
    }

    async fn adopt(&self, run: &Run, attempt: Attempt, slot: Slot) -> Result<Next> {
        let place = self.place(run, &self.scope.settings().await?, &slot, attempt.id);
        let Some(seat) = &place.seat else { return Ok(GO_ON) };
        let started = match seat.attach().await {
            Err(error) if error.code == Code::NotFound => {
                seat.close().await;
                return self.interrupt(attempt.id, Some(error.detail)).await.map(|()| GO_ON);
            }
            session => (session?, Files::open(self, run, &place).await?),
        };
        self.see_out(run, attempt, &place, Some(Ok(started)), slot).await
    }

    /// With nothing started, the job was stopped meanwhile.
    async fn see_out<'a>(
        &'a self,
        run: &'a Run,
        attempt: Attempt,
        place: &Place,
        started: Option<Result<(Session, Files<'a>)>>,
        mut slot: Slot,
    ) -> Result<Next> {
        let ending = match started {
            Some(Ok((session, files))) => {
                Watch::new(self, run, &attempt, session, files).until_ended(&mut slot).await
            }
            Some(Err(error)) if !is_outage(&error) && !Link::is_to_blame(&error) => {
                Ok(Ending::Failed(self.root_cause(error).await.detail))
            }
            Some(Err(error)) => Err(error),
            None => Ok(Ending::Spent),
        };
        let next = async {
            let (ending, id) = (ending?, attempt.id);
            let latest = self
                .scope
                .read()
                .await?
                .last_attempt(self.scope.project.id, self.task)
                .await?
                .unwrap_or(attempt);
            match ending {
                Ending::OutOfTouch => Err(Link::out_of_touch()),
                _ if self.stop.is_cancelled() => Ok(Next::Nothing),
                _ if latest.id != id || latest.status != AttemptStatus::Running => Ok(GO_ON),
                Ending::Forgotten | Ending::Spent if latest.verdict.is_none() => self
                    .interrupt(id, None)
                    .await
                    .map(|()| Next::Another { may_resume: ending != Ending::Forgotten }),
                _ => self.conclude_unless_stopped(run, place, latest, ending).await,
            }
        };
        let next = next.await;
        let goes_on =
            next.as_ref().is_err_and(|error| is_outage(error) || Link::is_to_blame(error));
        if let Some(seat) = place.seat.as_ref().filter(|_| !goes_on) {
            seat.close().await;
            baton_runner::remove_folder(place.workspace.root()).await?;
        }
        next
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

    /// Halts the run instead, if its project has an obstacle.
    async fn begin_attempt(
        &self,
        run: &Run,
        settings: &Settings,
        may_resume: bool,
        slot: &Slot,
    ) -> Result<Result<(Attempt, String), Next>> {
        let (project, token) = (&self.scope.project, new_secret()?);
        let mut tx = self.scope.write().await?;
        if tx.run(project.id, self.task).await?.is_none_or(|run| run.fence != self.fence) {
            return Err(Error::conflict("the run has moved on"));
        }
        let last = tx.last_attempt(project.id, self.task).await?;
        if last.as_ref().map(|it| it.id) != slot.follows {
            return Ok(Err(GO_ON));
        }
        if let Some(reason) = self.scope.obstacle_to(&mut tx, run).await? {
            self.scope
                .advance(&mut tx, run.root, None, Input::Halt { by: BATON.to_owned(), reason })
                .await?;
            return tx.commit().await.map(|()| Err(Next::Nothing));
        }
        if run.question.is_some()
            || matches!(&run.stage, Stage::Working { retry: Some(retry) } if retry.for_quota)
        {
            self.scope.advance(&mut tx, self.task, None, Input::Asked(None)).await?;
        }
        // Once another member has had the task, only the packet says where it stands.
        let (member, runtime) = (run.member_name(run.holder).to_owned(), run.drive().0);
        let runner = slot.runner.as_ref().map(|it| it.name.clone());
        let offered = self
            .scope
            .engine
            .runners()
            .iter()
            .find(|it| Some(&it.name) == runner.as_ref())
            .cloned();
        let last = last.filter(|it| {
            (may_resume || runtime == Runtime::A2a)
                && it.member == member
                && it.runtime == runtime
                && it.runner == runner
                && (it.turn == run.turn || run.turn > run.first_turn)
        });
        let mut attempt = Attempt {
            runtime,
            protection: offered.filter(|_| settings.confines).map_or_else(
                || Confinement::protection_if(settings.confines),
                |it| it.offer.protection,
            ),
            runner,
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
        let (hash, own) = token_for(&token, self.member_scope(run, &attempt).caller, tx.now);
        tx.add_token(&hash, Some(project.id), &own, false).await?;
        tx.commit().await?;
        Ok(Ok((attempt, token)))
    }

    /// The project as the attempt's member sees it.
    pub(super) fn member_scope(&self, run: &Run, attempt: &Attempt) -> Scope {
        let (project, name) = (self.scope.project.name.clone(), attempt.member.clone());
        let attempt =
            Some(AttemptKey { id: attempt.id, task: self.task, team_task: run.team_task });
        Scope { caller: Caller::Member { project, name, attempt }, ..self.scope.clone() }
    }

    async fn conclude_unless_stopped(
        &self,
        run: &Run,
        place: &Place,
        attempt: Attempt,
        ending: Ending,
    ) -> Result<Next> {
        let conclusion = Box::pin(self.conclude(run, place, attempt, ending));
        self.stop.run_until_cancelled(conclusion).await.unwrap_or(Ok(Next::Nothing))
    }

    /// Ends the attempt and moves the run on, in one write.
    async fn conclude(
        &self,
        run: &Run,
        place: &Place,
        mut attempt: Attempt,
        ending: Ending,
    ) -> Result<Next> {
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
            if tx.running_attempt(self.task).await?.is_some_and(|it| it.id == attempt.id) {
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
                match self.collect(run, place, attempt.id, report).await? {
                    Ok(handoff) => Input::HandedOff(handoff),
                    Err(reason) => failed(reason),
                }
            }
        };

        let mut tx = self.scope.write().await?;
        // It was given up on meanwhile.
        let stored = tx.last_attempt(self.scope.project.id, self.task).await?;
        if stored.is_none_or(|it| it.id != attempt.id || it.status != attempt.status) {
            return Ok(GO_ON);
        }
        attempt.status = AttemptStatus::Finished;
        tx.number_handoff(&mut input);
        if let Input::AttemptFailed { reason } | Input::Unavailable { reason, .. } = &input {
            (attempt.status, attempt.error) = (AttemptStatus::Failed, Some(reason.clone()));
        }
        tx.save_attempt(&mut attempt).await?;
        self.scope.advance(&mut tx, self.task, Some(self.fence), input).await?;
        tx.commit().await.map(|()| Next::Nothing)
    }

    /// Brings the member's work into the mirror. The inner error is the member's own fault.
    pub(super) async fn collect(
        &self,
        run: &Run,
        place: &Place,
        attempt: i64,
        report: Report,
    ) -> Result<Result<Handoff, String>> {
        let (mirror, settings) = (self.mirror(run).await?, self.scope.settings().await?);
        let (subject, workspace) = (text::headline(&report.summary, 72), &place.workspace);
        let commit = async {
            if let Some(seat) = &place.seat {
                // It may have merged commits of the target that this server has yet to see.
                self.scope.refresh(&run.target).await?;
                let finish =
                    Finish { subject, target: run.target.clone(), with_packet: run.commits_packet };
                return seat.collect(Some(finish), &mirror).await;
            }
            let packet = Some(run.packet_folder.as_str()).filter(|_| run.commits_packet);
            workspace.commit(&subject, &run.target, packet, &private_paths(run, &settings)).await?;
            mirror.take_work(&workspace.checkout(), Some(&workspace.launcher), attempt).await
        };
        match commit.await {
            Ok(commit) => self.scope.draft_handoff(self.task, run, commit, report).await,
            Err(error) if Link::is_to_blame(&error) || is_outage(&error) => Err(error),
            Err(error) => mirror.rule_out_damage(&error).await.map(|()| Err(error.detail)),
        }
    }
}

impl Scope {
    /// What a member at work has committed, kept for others to start from.
    pub(crate) async fn work_so_far(&self, task: i64, run: &Run, attempt: i64) -> Result<String> {
        let mirror = self.code(&run.target).await?;
        let last = self.read().await?.last_attempt(self.project.id, task).await?;
        let commit = match last.and_then(|it| it.runner) {
            Some(runner) => {
                let connection = self.connection(&runner).ok_or_else(Link::out_of_touch)?;
                self.refresh(&run.target).await?;
                self.seat_at(&connection, task, attempt).collect(None, &mirror).await?
            }
            None => {
                let (starter, settings) = (Environment::new(), self.settings().await?);
                let workspace = self
                    .site(&starter, &settings)
                    .bare_workspace(self.project.member_folder(task, run));
                mirror.take_work(&workspace.checkout(), Some(&workspace.launcher), attempt).await?
            }
        };
        if commit != run.head {
            self.keep_commit(task, &run.target, &commit, Some(run.latest_base())).await?;
        }
        Ok(commit)
    }
}
