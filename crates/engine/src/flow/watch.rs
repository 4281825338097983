//! Attends to a member's process: its output, its spending and its messages.

use std::collections::HashSet;
use std::time::Duration;

use baton_model::access::OWNER;
use baton_model::attempt::{Attempt, AttemptStatus, Usage, Verdict};
use baton_model::chain::{Action, Step};
use baton_model::event::Change;
use baton_model::flow::{Input, Run};
use baton_model::message::{Acknowledgement, InboxQuery, Kind, NewMessage, Own};
use baton_model::question::Decision;
use baton_model::runtime::Runtime;
use baton_model::team::Pattern;
use baton_model::{Result, brief};
use baton_runner::runtime::{Ending, Session, Update};
use tokio::time::{Instant, MissedTickBehavior, sleep_until};

use super::Job;
use super::files::Files;
use super::placement::Slot;
use super::questions::Questions;
use super::transcript::Transcript;
use crate::bus::{Listening, may_reach};

/// How long a member may go on after its verdict, and after its input is closed.
const LAST_WORDS: Duration = Duration::from_secs(60);
const LEAVING: Duration = Duration::from_secs(2);
/// Work time is recorded at least this often, so that a crash loses little of it.
const CLOCKING: Duration = Duration::from_secs(60);
/// Nothing announces that a member has written a file.
const LOOK: Duration = Duration::from_millis(200);
const QUIET: Duration = Duration::from_secs(20);
const MAX_OUTPUT: usize = 1 << 30;

const QUIET_SUMMARY: &str = "It was only waiting for messages, as all the others were.";
const REMINDER: &str = "You ended your turn without a verdict. Run `baton done --summary TEXT` \
                        if the work is finished, or `baton reject --feedback TEXT` if it is not.";
const PEERS_REMINDER: &str = " To wait for the others, end your turn again.";

pub(super) struct Watch<'a> {
    job: &'a Job,
    run: &'a Run,
    attempt: &'a Attempt,
    session: Session,
    files: Files<'a>,
    transcript: Transcript<'a>,
    questions: Questions<'a>,
    looked: Instant,
    /// Not yet recorded, and how much may gather before it is.
    worked: Duration,
    clocking: Duration,
    silent_since: Instant,
    output: usize,
    /// Its turn has ended, and a message will begin another.
    idle: Option<Listening<'a>>,
    /// Whether what it waits for can be expected to come. Absent until that is looked up.
    has_hope: Option<bool>,
    /// Set by the verdict.
    leave_by: Option<Instant>,
    /// How it ends, if Baton ends it, since its exit then says nothing about its work.
    imposed: Option<Ending>,
    /// Messages already passed on.
    told: HashSet<i64>,
    reminded: bool,
}

impl<'a> Watch<'a> {
    pub fn new(
        job: &'a Job,
        run: &'a Run,
        attempt: &'a Attempt,
        session: Session,
        files: Files<'a>,
    ) -> Self {
        let (transcript, questions) =
            (Transcript::new(&job.scope, attempt.id), Questions::new(job, run));
        let (looked, silent_since) = (Instant::now(), Instant::now());
        let (worked, clocking, output, idle, has_hope, leave_by, imposed, told, reminded) =
            Default::default();
        Self {
            job,
            run,
            attempt,
            session,
            files,
            transcript,
            questions,
            looked,
            worked,
            clocking,
            silent_since,
            output,
            idle,
            has_hope,
            leave_by,
            imposed,
            told,
            reminded,
        }
    }

    /// It gives up its `slot` while it waits for a person, and then takes the next that is free.
    pub async fn until_ended(mut self, Slot { all, held: slot, .. }: &mut Slot) -> Result<Ending> {
        let (job, run, attempt) = (self.job, self.run, self.attempt);
        let mut events = job.scope.follow_from_now();
        let is_for_us = |change: &Change| match change {
            Change::AttemptChanged { attempt: changed } => changed.id == attempt.id,
            Change::DocumentWritten { task, .. } | Change::StepAdded { task, .. } => {
                *task == job.task
            }
            Change::ContextChanged { task, .. } => *task == run.team_task,
            Change::WaitBegan { .. } | Change::WaitEnded { .. } => true,
            other => may_reach(other, &attempt.member),
        };
        if attempt.runner.is_some() {
            self.transcript.go_on().await?;
        }
        self.clock().await?;
        self.catch_up().await?;
        self.files.refresh().await;
        let mut looks = tokio::time::interval_at(Instant::now() + LOOK, LOOK);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);

        let mut is_stopped = false;
        let ending = loop {
            let is_live = !is_stopped && self.imposed.is_none();
            if !is_live {
                self.session.stop();
            }
            let is_asking = self.questions.is_asking();
            slot.take_if(|_| is_asking);
            tokio::select! {
                free = all.clone().acquire_owned(), if slot.is_none() && !is_asking => *slot = free.ok(),
                update = self.session.next() => match update {
                    Update::Ended(ending) => break ending,
                    update => self.take(update).await?,
                },
                event = events.until(is_for_us), if is_live => self.follow(&event?.event.change).await?,
                _ = looks.tick(), if is_live => self.look().await?,
                () = at(self.transcript.due()) => self.transcript.flush().await?,
                () = at(self.leave_by), if is_live => self.imposed = Some(Ending::Clean { summary: None }),
                () = job.stop.cancelled(), if is_live => is_stopped = true,
            }
        };
        job.scope.project.listeners.forget(job.task);
        self.transcript.flush().await?;
        self.worked += self.looked.elapsed();
        if ending == Ending::OutOfTouch {
            return self.clock().await.map(|()| ending);
        }
        self.files.sync(true).await?;
        self.clock().await?;
        Ok(self.imposed.unwrap_or(ending))
    }

    async fn take(&mut self, update: Update) -> Result<()> {
        let Job { scope, task, .. } = self.job;
        self.silent_since = Instant::now();
        match update {
            Update::Entry(entry) => {
                self.output += entry.text.len() + 1;
                if self.output > MAX_OUTPUT {
                    self.imposed =
                        Some(Ending::Failed(format!("it printed over {} GiB", MAX_OUTPUT >> 30)));
                }
                self.transcript.add(entry).await?;
            }
            Update::Used(usage) => {
                // These two give a turn's price after its tokens.
                let unpriced = usage.unpriced
                    || usage.usd.is_none()
                        && ![Runtime::Claude, Runtime::OpenCode].contains(&self.attempt.runtime);
                scope.apply(*task, None, Input::Used(Usage { unpriced, ..usage })).await?;
            }
            Update::Heard(message) => {
                let heard = Acknowledgement { ids: vec![message], member: None };
                // If the attempt has just been stopped, the message stays for the next.
                self.job.unless_moved_on(
                    self.job.member_scope(self.run, self.attempt).acknowledge(heard).await,
                )?;
            }
            Update::Conversation(conversation) => {
                self.amend(|it| it.conversation = Some(conversation)).await?
            }
            Update::Loaded(loaded) => self.amend(|it| it.loaded.extend(loaded)).await?,
            Update::Asks(request) => self.questions.add(request, &mut self.session).await?,
            // Its verdict was given before it could hear this.
            Update::Reopened => {
                if self.has_verdict().await? {
                    self.amend(|it| it.verdict = None).await?;
                    (self.leave_by, self.reminded) = (None, false);
                }
            }
            Update::Question(body) => self.ask(body).await?,
            Update::Rejects(feedback) => {
                let verdict = Verdict::Reject(scope.mask(feedback).await?);
                self.amend(|it| it.verdict = Some(verdict)).await?
            }
            Update::Alive => {}
            Update::Idle => self.rest().await?,
            Update::Hopeless | Update::Ended(_) => self.session.stop(),
        }
        Ok(())
    }

    /// For a member that cannot use the bus itself. After a restart, it has asked already.
    async fn ask(&mut self, body: String) -> Result<()> {
        let told = self.told.len();
        self.catch_up().await?;
        if self.told.len() > told {
            return Ok(());
        }
        if self.questions.open_requests().await?.is_empty() {
            let request = NewMessage {
                to: OWNER.to_owned(),
                body,
                kind: Some(Kind::Request),
                ..NewMessage::default()
            };
            let sent = self.job.member_scope(self.run, self.attempt).send(request, None).await;
            self.job.unless_moved_on(sent.map(drop))?;
        }
        self.idle = Some(self.job.scope.project.listeners.enter(self.job.task));
        Ok(())
    }

    /// For a member that has ended its turn.
    async fn rest(&mut self) -> Result<()> {
        let Job { scope, task, .. } = self.job;
        let is_peer = self.is_peer();
        if self.has_verdict().await? {
            self.dismiss();
            return Ok(());
        }
        // The answer may have come just now.
        let (awaits_answer, told) =
            (!self.questions.open_requests().await?.is_empty(), self.told.len());
        self.catch_up().await?;
        match (awaits_answer, self.reminded) {
            _ if self.told.len() > told => {}
            (false, false) => {
                self.reminded = true;
                self.session
                    .say(&format!("{REMINDER}{}", if is_peer { PEERS_REMINDER } else { "" }), None);
            }
            (false, true) if !is_peer => self.dismiss(),
            _ => self.idle = Some(scope.project.listeners.enter(*task)),
        }
        Ok(())
    }

    fn dismiss(&mut self) {
        self.session.dismiss();
        self.leave_by = Some(Instant::now() + LEAVING);
    }

    async fn follow(&mut self, change: &Change) -> Result<()> {
        match change {
            Change::StepAdded {
                step: Step { action: Action::Decided { question, decision }, .. },
                ..
            } => {
                return self
                    .questions
                    .answer(question.id, *decision != Decision::Deny, &mut self.session)
                    .await;
            }
            // Another server has given it up.
            Change::AttemptChanged { attempt }
                if attempt.status == AttemptStatus::Interrupted
                    && attempt.id == self.attempt.id =>
            {
                self.imposed = Some(Ending::Spent)
            }
            Change::DocumentWritten { .. } | Change::ContextChanged { .. } => {
                self.files.refresh().await
            }
            Change::WaitBegan { .. } | Change::WaitEnded { .. } | Change::StepAdded { .. } => {
                self.has_hope = None
            }
            _ => return self.catch_up().await,
        }
        Ok(())
    }

    /// Passes on new messages, until the member has given its verdict.
    async fn catch_up(&mut self) -> Result<()> {
        if self.leave_by.is_none() && self.has_verdict().await? {
            self.leave_by = Some(Instant::now() + LAST_WORDS);
        }
        if self.leave_by.is_some() || !self.session.converses() {
            return Ok(());
        }
        let unread = InboxQuery { own: Own::None, ..InboxQuery::default() };
        for message in self.job.member_scope(self.run, self.attempt).inbox(unread).await? {
            if self.told.insert(message.id) {
                self.idle = None;
                let is_bare = self.attempt.runtime == Runtime::A2a;
                self.session.say(
                    &if is_bare { message.body.clone() } else { brief::message(&message) },
                    Some(message.id),
                );
            }
        }
        Ok(())
    }

    async fn look(&mut self) -> Result<()> {
        let Job { scope, task, .. } = self.job;
        self.files.sync(false).await?;
        let is_waiting = scope.project.listeners.has_waited(*task, Duration::ZERO);
        let span = std::mem::replace(&mut self.looked, Instant::now()).elapsed();
        if is_waiting && self.has_hope.is_none() {
            let open = self.questions.open_requests().await?;
            let has_subtasks = scope
                .read()
                .await?
                .run(scope.project.id, *task)
                .await?
                .is_some_and(|run| run.live_branches().next().is_some());
            self.has_hope = Some(!open.is_empty() || has_subtasks || self.is_peer());
            self.questions.show_request(&open).await?;
        } else if !is_waiting && !scope.project.listeners.has_just_waited(*task) {
            self.has_hope = None;
            self.questions.show_request(&[]).await?;
        }
        if self.questions.wait_for_permission() || is_waiting && self.has_hope == Some(true) {
            self.silent_since = Instant::now();
        } else if !is_waiting {
            self.worked += span;
        }

        let minutes = self.run.allowance.silence;
        if self.silent_since.elapsed().as_secs_f64() > 60.0 * minutes {
            self.imposed = Some(Ending::Failed(format!("it was silent for {minutes} minutes")));
        } else if is_waiting && self.are_peers_quiet().await? {
            self.imposed = Some(Ending::Clean { summary: Some(QUIET_SUMMARY.to_owned()) });
        }
        if self.worked >= self.clocking { self.clock().await } else { Ok(()) }
    }

    fn is_peer(&self) -> bool {
        self.run.team.pattern == Pattern::Peer && self.run.is_branch
    }

    /// Whether every peer that is left only waits for a message, with no request open.
    async fn are_peers_quiet(&mut self) -> Result<bool> {
        let (Job { scope, task, .. }, team_task) = (self.job, self.run.team_task);
        let is_quiet = |task| scope.project.listeners.has_waited(task, QUIET);
        if !self.is_peer() || !is_quiet(*task) {
            return Ok(false);
        }
        let (mut db, project) = (scope.read().await?, scope.project.id);
        let are_all = db
            .run(project, team_task)
            .await?
            .is_some_and(|run| run.live_branches().all(|it| is_quiet(it.task)));
        Ok(are_all
            && db.waits(project, i64::MAX).await?.iter().all(|wait| wait.task != Some(team_task)))
    }

    async fn has_verdict(&mut self) -> Result<bool> {
        let Job { scope, task, .. } = self.job;
        let attempt = scope.read().await?.last_attempt(scope.project.id, *task).await?;
        Ok(attempt.is_some_and(|attempt| attempt.verdict.is_some()))
    }

    async fn amend(&mut self, change: impl FnOnce(&mut Attempt)) -> Result<()> {
        let Job { scope, task, .. } = self.job;
        let mut tx = scope.write().await?;
        if let Some(mut attempt) =
            tx.last_attempt(scope.project.id, *task).await?.filter(|it| it.id == self.attempt.id)
        {
            change(&mut attempt);
            tx.save_attempt(&mut attempt).await?;
        }
        tx.commit().await
    }

    /// Records its time, and plans to do so again before the whole team can have used up the limit.
    async fn clock(&mut self) -> Result<()> {
        let work_millis = std::mem::take(&mut self.worked).as_millis() as u64;
        if work_millis > 0 {
            self.job
                .scope
                .apply(self.job.task, None, Input::Used(Usage { work_millis, ..Usage::default() }))
                .await?;
        }
        let root = self.job.root(self.run).await?;
        let share = root.millis_left()
            / if self.run.parent.is_some() { root.crew().members().len() as u64 } else { 1 };
        let left =
            self.run.accounts_in(&root).iter().map(|it| it.millis_left()).fold(share, u64::min);
        self.clocking = Duration::from_millis(left).clamp(LOOK, CLOCKING);
        Ok(())
    }
}

/// Never, if there is no such moment.
pub(super) async fn at(moment: Option<Instant>) {
    match moment {
        Some(moment) => sleep_until(moment).await,
        None => std::future::pending().await,
    }
}
