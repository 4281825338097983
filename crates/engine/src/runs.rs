//! Starting runs, and what members and people tell them.

use baton_model::access::{Access, Caller};
use baton_model::attempt::{Attempt, AttemptStatus, Report, Usage, Verdict};
use baton_model::board::TaskEdit;
use baton_model::event::Change;
use baton_model::flow::{Input, Run};
use baton_model::task::{NewRun, NewTask, Status, Task, TaskDetail};
use baton_model::work::{Move, WorkState};
use baton_model::{Error, Result, text};
use baton_runner::git::Repository;

use crate::Scope;
use crate::store::Tx;

pub(crate) const MAX_GOAL_AS_TITLE: usize = 200;

impl Scope {
    pub async fn start_run(&self, request: NewRun) -> Result<TaskDetail> {
        self.caller.require(Access::Operator, "start runs")?;
        text::check_filled("the goal", &request.goal, text::MAX_BODY)?;
        let mut run = self.plan_run(request.team.trim(), request.target).await?;

        // A goal too long for a title is kept whole at the head of the contract.
        let (goal, title) = (request.goal.trim(), text::headline(&request.goal, MAX_GOAL_AS_TITLE));
        let contract = match request.contract.filter(|contract| !contract.trim().is_empty()) {
            Some(contract) if title == goal => contract,
            Some(contract) => format!("{goal}\n\n{}", text::normalize(&contract)),
            None => goal.to_owned(),
        };
        let new_task = NewTask { title, description: Some(contract), ..Default::default() };

        let mut tx = self.write().await?;
        let created = self.add_task(&mut tx, new_task, |task| run.describe(task)).await?;
        self.launch(&mut tx, &created.task, &mut run).await?;
        self.project.environments.lock().insert(created.task.id, self.trusted(request.environment));
        tx.commit().await?;
        Ok(TaskDetail { run: Some(run), ..created })
    }

    pub(crate) async fn target(&self, chosen: Option<String>) -> Result<String> {
        let origin = self.project.mirror()?.origin.clone();
        let place = origin.path.display();
        if Repository::find(&origin.path).await?.is_none() {
            let remedy = "run `git init` there and make a first commit";
            return Err(Error::invalid(format!("{place} is not a git repository; {remedy}")));
        }
        let project = self.engine.project_row(&self.project.name).await?.project;
        match chosen.or(project.target) {
            Some(target) => Ok(target),
            None => origin.current_branch().await?.ok_or_else(|| {
                Error::invalid(format!(
                    "{place} is on no branch; name one with `baton project add --target BRANCH`"
                ))
            }),
        }
    }

    /// Goes on with a run that stopped for a person, with more of any limit that it had used up.
    pub async fn resume_run(&self, task: i64, guidance: String) -> Result<()> {
        self.caller.require(Access::Operator, "resume runs")?;
        text::check("the guidance", &guidance, text::MAX_BODY)?;
        let mut tx = self.write().await?;
        // It is given to a team, and could not start.
        if let Task { team: None, given_to: Some(_), status: Status::Blocked, .. } =
            tx.task(self.project.id, task).await?
        {
            self.set_status(&mut tx, task, Status::Open, None).await?;
            return tx.commit().await;
        }
        if !guidance.trim().is_empty() {
            tx.void_last_verdict(task).await?;
        }
        self.advance(&mut tx, task, None, Input::Resume { guidance }).await?;
        tx.commit().await
    }

    /// Hands on the caller's own task, or finishes one that it has claimed.
    pub async fn finish_task(&self, task: i64, report: Report) -> Result<()> {
        if self.read().await?.task(self.project.id, task).await?.team.is_some() {
            return self.give_verdict(task, Verdict::Done(report)).await;
        }
        if self.caller.attempt().is_some_and(|attempt| attempt.task == task) {
            return Err(Error::conflict("this attempt has ended"));
        }
        let done = Move { to: WorkState::Done, result: Some(report.summary), member: None };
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

    pub async fn report_usage(&self, task: i64, usage: Usage) -> Result<()> {
        let mut tx = self.write().await?;
        self.own_attempt(&mut tx, task).await?;
        if usage.usd.is_some_and(|usd| !(0.0..=1e9).contains(&usd)) {
            return Err(Error::invalid("a cost is from 0 to a billion dollars"));
        }
        // Baton counts messages and time itself.
        let usage = Usage { messages: 0, work_millis: 0, ..usage };
        self.advance(&mut tx, task, None, Input::Used(usage)).await?;
        tx.commit().await
    }

    /// The task's running attempt, if it is the caller's.
    pub(crate) async fn own_attempt(&self, tx: &mut Tx, task: i64) -> Result<Attempt> {
        let key = self.caller.attempt().filter(|key| key.task == task).ok_or_else(|| {
            Error::forbidden(format!("only the member at work on task {task} can do that"))
        })?;
        let attempt = tx.running_attempt(task).await?.filter(|attempt| attempt.id == key.id);
        attempt.ok_or_else(|| Error::conflict("this attempt has ended"))
    }

    pub(crate) async fn apply(&self, task: i64, fence: Option<i64>, input: Input) -> Result<()> {
        let mut tx = self.write().await?;
        self.advance(&mut tx, task, fence, input).await?;
        tx.commit().await
    }

    /// The one place where a run changes. With a `fence`, only if it is still at that stage.
    pub(crate) async fn advance(
        &self,
        tx: &mut Tx,
        id: i64,
        fence: Option<i64>,
        input: Input,
    ) -> Result<Run> {
        let mut task = tx.task(self.project.id, id).await?;
        // A canceled run's last spending can come after its task was reopened.
        let is_attached = task.team.is_some();
        let run = tx
            .run(self.project.id, id)
            .await?
            .filter(|_| is_attached || matches!(input, Input::Used(_)));
        let mut run =
            run.ok_or_else(|| Error::conflict(format!("no team is running task {id}")))?;
        let (fence_before, spent_before, task_before) = (run.fence, run.spent, task.clone());
        if fence.is_some_and(|fence| fence != run.fence) {
            return Err(Error::conflict("the run has moved on"));
        }

        for step in run.apply(input, tx.now)? {
            tx.add_step(id, step).await?;
        }
        tx.save_run(id, &run).await?;
        if run.spent != spent_before {
            tx.emit(Change::UsageChanged { task: id, spent: run.spent })?;
        }
        if run.fence != fence_before {
            tx.end_running_attempt(id, AttemptStatus::Stopped).await?;
            tx.emit(Change::RunAdvanced { task: id, fence: run.fence, stage: run.stage.clone() })?;
        }
        match is_attached {
            true => run.describe(&mut task),
            false => task.cost = Some(run.cost()),
        }
        if task.status.is_final() && !task_before.status.is_final() {
            self.end_waits_of_run(tx, id, &run.team).await?;
        }
        if task.status != task_before.status {
            tx.owe_report(&task).await?;
        }
        if task != task_before {
            tx.update_task(&mut task).await?;
        }
        Ok(run)
    }
}
