//! What members tell a run: verdicts, delegations and usage.

use baton_model::access::{AttemptKey, Caller};
use baton_model::attempt::{Attempt, Report, Usage, Verdict};
use baton_model::board::TaskEdit;
use baton_model::event::Change;
use baton_model::flow::{Delegation, Input, Stage};
use baton_model::message::patience;
use baton_model::task::{Status, Task, TaskDetail};
use baton_model::work::{Move, WorkState};
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::store::Tx;

impl Scope {
    /// Hands on the caller's own task, or finishes one that it has claimed.
    pub async fn finish_task(&self, task: i64, report: Report) -> Result<()> {
        if self.read().await?.task(self.project.id, task).await?.team.is_some() {
            return self.give_verdict(task, Verdict::Done(report)).await;
        }
        if self.caller.attempt().is_some_and(|attempt| attempt.task == task) {
            return Err(Error::conflict("this attempt has ended"));
        }
        self.finish_claimed(task, report.summary, None).await
    }

    pub async fn finish_claimed(
        &self,
        task: i64,
        result: String,
        member: Option<String>,
    ) -> Result<()> {
        let done = Move { to: WorkState::Done, result: Some(result), member };
        self.move_task(task, done).await.map(drop)
    }

    /// Gives up on a task that no team runs.
    pub async fn fail_task(&self, task: i64, reason: String) -> Result<()> {
        text::check_filled("the reason", &reason, text::MAX_BODY)?;
        if let Caller::Member { .. } = self.caller {
            let failed = Move { to: WorkState::Failed, result: Some(reason), member: None };
            return self.move_task(task, failed).await.map(drop);
        }
        let (tasks, status) = (vec![task.into()], Some(Status::Failed));
        self.edit_tasks(TaskEdit { tasks, status, reason: Some(reason), ..TaskEdit::default() })
            .await
            .map(drop)
    }

    /// Records what the calling member decided. Giving the same verdict twice is harmless.
    pub async fn give_verdict(&self, task: i64, verdict: Verdict) -> Result<()> {
        let verdict = self.mask(verdict).await?;
        let run = self.read().await?.run(self.project.id, task).await?;
        if let Some(run) = run.filter(|run| run.stage == Stage::Asking) {
            return self.take_turn(task, &run, verdict).await;
        }
        let mut tx = self.write().await?;
        let mut attempt = self.own_attempt(&mut tx, task).await?;
        verdict.validate()?;
        if attempt.verdict.as_ref().is_some_and(|given| *given != verdict) {
            return Err(Error::conflict("this attempt has already given its verdict"));
        }
        attempt.verdict = Some(verdict);
        tx.save_attempt(&mut attempt).await?;
        tx.commit().await
    }

    /// Says how the caller understands the work that it was handed.
    pub async fn acknowledge_handoff(&self, task: i64, plan: String) -> Result<()> {
        text::check("the plan", &plan, text::MAX_BODY)?;
        let plan = self.mask(plan).await?;
        let mut tx = self.write().await?;
        let mut attempt = self.own_attempt(&mut tx, task).await?;
        if !std::mem::replace(&mut attempt.acknowledged, true) {
            tx.save_attempt(&mut attempt).await?;
            self.advance(&mut tx, task, None, Input::Acknowledged { plan }).await?;
        }
        tx.commit().await
    }

    /// Returns the subtask. Asking again for the same returns the same.
    pub async fn delegate(&self, task: i64, mut delegation: Delegation) -> Result<Task> {
        delegation.instructions = self.mask(text::normalize(&delegation.instructions)).await?;
        text::check_line("the member", &delegation.to, text::MAX_TITLE)?;
        let check = if delegation.replaces.is_some() { text::check } else { text::check_filled };
        check("the instructions", &delegation.instructions, text::MAX_BODY)?;
        let key = self.attempt_on(task)?;
        self.check_contract("", &delegation.instructions)?;
        let run = self.read().await?.run(self.project.id, task).await?.unwrap_or_default();
        delegation.commit = Some(self.work_so_far(task, &run, key.id).await?);

        let mut tx = self.write().await?;
        self.own_attempt(&mut tx, task).await?;
        let run = self.advance(&mut tx, task, None, Input::Delegate(delegation)).await?;
        let subtask = tx.task(self.project.id, run.branches.last().map_or(0, |it| it.task)).await?;
        tx.commit().await.map(|()| subtask)
    }

    /// The task, once it has ended or needs a person, or when the time is up. A lead waits through
    /// its subtask's escalations, is not charged for the time, and is not woken with what it has seen.
    pub async fn await_task(&self, id: i64, seconds: f64) -> Result<TaskDetail> {
        let (mut events, patience) = (self.follow_from_now(), patience(seconds)?);
        let detail = self.task(id).await?;
        let lead = self
            .caller
            .attempt()
            .map(|it| it.task)
            .filter(|&it| detail.run.as_ref().is_some_and(|run| run.parent == Some(it)));
        let is_over =
            |task: &Task| task.status.is_final() || lead.is_none() && task.waits_for_person();
        if !is_over(&detail.task) {
            let _waiting = lead.map(|task| self.project.listeners.enter(task));
            let is_end =
                |change: &Change| change.new_state().is_some_and(|it| it.id == id && is_over(it));
            events.within(patience, is_end).await?;
        }
        let detail = self.task(id).await?;
        if let Some(lead) = lead.filter(|_| detail.task.status.is_final()) {
            let mut tx = self.write().await?;
            self.own_attempt(&mut tx, lead).await?;
            self.advance(&mut tx, lead, None, Input::Seen { task: id }).await?;
            tx.commit().await?;
        }
        Ok(detail)
    }

    pub async fn report_usage(&self, task: i64, usage: Usage) -> Result<()> {
        let mut tx = self.write().await?;
        self.own_attempt(&mut tx, task).await?;
        if usage.usd.is_some_and(|usd| !(0.0..=1e9).contains(&usd)) {
            return Err(Error::invalid("a cost is from 0 to a billion dollars"));
        }
        // Baton counts messages and time itself.
        let usage = Usage {
            messages: 0,
            work_millis: 0,
            unpriced: usage.usd.is_none() && usage.tokens > 0,
            ..usage
        };
        self.advance(&mut tx, task, None, Input::Used(usage)).await?;
        tx.commit().await
    }

    fn attempt_on(&self, task: i64) -> Result<AttemptKey> {
        self.caller.attempt().filter(|key| key.task == task).ok_or_else(|| {
            Error::forbidden(format!("only the member at work on task {task} can do that"))
        })
    }

    /// The task's running attempt, if it is the caller's.
    pub(crate) async fn own_attempt(&self, tx: &mut Tx, task: i64) -> Result<Attempt> {
        let key = self.attempt_on(task)?;
        let attempt = tx.running_attempt(task).await?.filter(|attempt| attempt.id == key.id);
        attempt.ok_or_else(|| Error::conflict("this attempt has ended"))
    }
}
