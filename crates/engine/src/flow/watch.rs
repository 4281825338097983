//! Attends to a member's process: its output, its spending and its messages.

use std::collections::HashSet;
use std::time::Duration;

use baton_model::Result;
use baton_model::attempt::{Attempt, Usage};
use baton_model::brief;
use baton_model::error::Code;
use baton_model::event::Change;
use baton_model::flow::{Input, Run};
use baton_model::message::{Acknowledgement, InboxQuery, Own};
use baton_model::team::Pattern;
use baton_runner::runtime::{Ending, Session, Update};
use tokio::time::{Instant, MissedTickBehavior, sleep_until};

use super::Job;
use super::files::Files;
use super::transcript::Transcript;
use crate::bus::may_reach;

/// How long a member may go on after its verdict.
const LAST_WORDS: Duration = Duration::from_secs(60);
/// Work time is recorded at least this often, so that a crash loses little of it.
const CLOCKING: Duration = Duration::from_secs(60);

/// Nothing announces that a member has written a file.
const LOOK_AT_FILES: Duration = Duration::from_millis(200);

const QUIET: Duration = Duration::from_secs(20);
const QUIET_SUMMARY: &str = "It was only waiting for messages, as all the others were.";

const REMINDER: &str = "You ended your turn without a verdict. Run `baton done --summary TEXT` \
                        if the work is finished, or `baton reject --feedback TEXT` if it is not.";

pub(super) struct Watch<'a> {
    job: &'a Job,
    run: &'a Run,
    attempt: &'a Attempt,
    session: Session,
    files: Files<'a>,
    transcript: Transcript<'a>,
    /// Work time is recorded up to here.
    clocked: Instant,
    next_clocking: Instant,
    /// Set by the verdict.
    leave_by: Option<Instant>,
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
        let now = Instant::now();
        Self {
            job,
            run,
            attempt,
            session,
            files,
            transcript: Transcript::new(&job.scope, attempt.id),
            clocked: now,
            next_clocking: now,
            leave_by: None,
            told: HashSet::new(),
            reminded: false,
        }
    }

    pub async fn until_ended(mut self) -> Result<Ending> {
        let (job, run, attempt) = (self.job, self.run, self.attempt);
        let mut events = job.scope.follow_from_now();
        let is_for_files = |change: &Change| {
            matches!(change, Change::DocumentWritten { .. } | Change::ContextChanged { .. })
                && change.task().is_some_and(|task| task == job.task || task == run.team_task)
        };
        let is_for_us = |change: &Change| match change {
            Change::AttemptChanged { attempt: changed } => changed.id == attempt.id,
            other => may_reach(other, &attempt.member) || is_for_files(other),
        };
        self.plan_clocking().await?;
        self.catch_up().await?;
        self.files.refresh().await;
        let mut looks = tokio::time::interval_at(Instant::now() + LOOK_AT_FILES, LOOK_AT_FILES);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);

        let (mut stopping, mut dismissal) = (false, None);
        let ending = loop {
            tokio::select! {
                update = self.session.next() => match update {
                    Update::Ended(ending) => break ending,
                    update => self.take(update).await?,
                },
                event = events.until(is_for_us), if !stopping => match is_for_files(&event?.event.change) {
                    true => self.files.refresh().await,
                    false => self.catch_up().await?,
                },
                _ = looks.tick() => {
                    self.files.sync(false).await?;
                    if !stopping && self.are_peers_quiet().await? {
                        (stopping, dismissal) = (true, Some(Some(QUIET_SUMMARY.to_owned())));
                    }
                }
                () = at(self.transcript.due()) => self.transcript.flush().await?,
                () = sleep_until(self.next_clocking), if !stopping => {
                    self.clock().await?;
                    self.plan_clocking().await?;
                }
                () = at(self.leave_by), if !stopping => (stopping, dismissal) = (true, Some(None)),
                () = job.stop.cancelled(), if !stopping => stopping = true,
            }
            if stopping {
                self.session.stop();
            }
        };
        self.transcript.flush().await?;
        self.files.sync(true).await?;
        self.clock().await?;
        // We ended it, so its exit code says nothing about its work.
        Ok(dismissal.map_or(ending, |summary| Ending::Clean { summary }))
    }

    async fn take(&mut self, update: Update) -> Result<()> {
        let Job { scope, task, .. } = self.job;
        match update {
            Update::Entry(entry) => self.transcript.add(entry).await?,
            Update::Used(usage) => scope.apply(*task, None, Input::Used(usage)).await.map(drop)?,
            Update::Heard(message) => {
                let heard = Acknowledgement { ids: vec![message], member: None };
                // If the attempt has just been stopped, the message stays for the next.
                match self.job.member_scope(self.run, self.attempt).acknowledge(heard).await {
                    Err(error) if error.code == Code::Unavailable => return Err(error),
                    _ => {}
                }
            }
            Update::Idle => {
                if self.has_verdict().await? || std::mem::replace(&mut self.reminded, true) {
                    self.session.dismiss();
                    self.leave_by.get_or_insert(Instant::now() + LAST_WORDS);
                } else {
                    self.session.say(REMINDER, None);
                }
            }
            Update::Hopeless | Update::Ended(_) => self.session.stop(),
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
                self.session.say(&brief::message(&message), Some(message.id));
            }
        }
        Ok(())
    }

    async fn has_verdict(&mut self) -> Result<bool> {
        let Job { scope, task, .. } = self.job;
        let attempt = scope.read().await?.last_attempt(scope.project.id, *task).await?;
        Ok(attempt.is_some_and(|attempt| attempt.verdict.is_some()))
    }

    /// Whether every peer that is left only waits for a message, with no request open.
    async fn are_peers_quiet(&mut self) -> Result<bool> {
        let (Job { scope, task, .. }, team_task) = (self.job, self.run.team_task);
        let is_quiet = |task| scope.project.listeners.has_waited(task, QUIET);
        if self.run.team.pattern != Pattern::Peer || !self.run.is_branch || !is_quiet(*task) {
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

    /// In time for the run's limit, which the whole team may be using up.
    async fn plan_clocking(&mut self) -> Result<()> {
        let root = self.job.root(self.run).await?;
        let share = root.millis_left()
            / if self.run.parent.is_some() { root.crew().members().len() as u64 } else { 1 };
        self.next_clocking =
            self.clocked + Duration::from_millis(share).clamp(LOOK_AT_FILES, CLOCKING);
        Ok(())
    }

    async fn clock(&mut self) -> Result<()> {
        let work_millis = self.clocked.elapsed().as_millis() as u64;
        self.clocked += Duration::from_millis(work_millis);
        let time = Input::Used(Usage { work_millis, ..Usage::default() });
        self.job.scope.apply(self.job.task, None, time).await.map(drop)
    }
}

/// Never, if there is no such moment.
async fn at(moment: Option<Instant>) {
    match moment {
        Some(moment) => sleep_until(moment).await,
        None => std::future::pending().await,
    }
}
