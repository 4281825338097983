//! What a person does with a run: pausing it, going on with it, and taking a turn in it.

use baton_model::access::{Access, OWNER};
use baton_model::attempt::Verdict;
use baton_model::flow::{Delegation, Input, Resumption, Run};
use baton_model::question::{Decision, Permission};
use baton_model::task::{Status, Task};
use baton_model::{Error, Result, text};

use crate::Scope;

impl Scope {
    /// Its processes end, and their files stay for when it is resumed.
    pub async fn pause_run(&self, task: i64) -> Result<()> {
        self.caller.require(Access::Operator, "pause runs")?;
        let halt = Input::Halt { by: OWNER.to_owned(), reason: "You paused it.".to_owned() };
        self.apply(task, None, halt).await.map(drop)
    }

    /// Goes on with a run that stopped for a person, with more of any limit that it had used up.
    pub async fn resume_run(&self, task: i64, resumption: Resumption) -> Result<()> {
        self.caller.require(Access::Operator, "resume runs")?;
        self.check_resumable(task).await?;
        text::check("the guidance", &resumption.guidance, text::MAX_BODY)?;
        resumption
            .member
            .iter()
            .try_for_each(|it| text::check_line("the member", it, text::MAX_TITLE))?;
        let resumption = self.mask(resumption).await?;
        let (project, mut tx) = (self.project.id, self.write().await?);
        // It is given to a team, and could not start.
        if let Task { team: None, given_to: Some(_), status: Status::Blocked, .. } =
            tx.task(project, task).await?
        {
            self.set_status(&mut tx, task, Status::Open, None).await?;
            return tx.commit().await;
        }
        if !resumption.guidance.trim().is_empty() {
            tx.void_last_verdict(task).await?;
        }
        let run = self.advance(&mut tx, task, None, Input::Resume(resumption)).await?;
        // The person may have bought more, or signed in as someone else.
        self.engine.0.quotas.lock().clear();
        if let Some(obstacle) =
            self.obstacle_to(&mut tx, &run).await?.filter(|_| run.needs_members())
        {
            return Err(Error::conflict(obstacle));
        }
        tx.commit().await
    }

    /// Answers the permission that the task's member waits for.
    pub async fn permit(&self, task: i64, permission: Permission) -> Result<()> {
        self.caller.require(Access::Operator, "give permissions")?;
        let (project, mut tx) = (self.project.id, self.write().await?);
        let asked = tx
            .run(project, task)
            .await?
            .and_then(|run| Some((run.roles[run.holder].name.clone(), run.question?.rule?)));
        let is_lasting = permission.decision == Decision::Always;
        self.advance(&mut tx, task, None, Input::Decided(permission)).await?;
        if let Some((role, rule)) = asked.filter(|_| is_lasting) {
            let mut settings = tx.settings(project).await?;
            settings.grants.entry(role).or_default().push(rule);
            tx.save_settings(settings).await?;
        }
        tx.commit().await
    }

    /// By a person, or by the lead that delegated the task. Returns the task that `to` now has.
    pub async fn reassign(&self, task: i64, to: String) -> Result<Task> {
        let (mut db, project) = (self.read().await?, self.project.id);
        let parent = db.run(project, task).await?.and_then(|run| run.parent);
        drop(db);
        if let Some(lead) = self.caller.attempt().filter(|it| Some(it.task) == parent) {
            return self
                .delegate(
                    lead.task,
                    Delegation { to, replaces: Some(task), ..Delegation::default() },
                )
                .await;
        }
        self.caller
            .require(Access::Operator, "reassign a task, besides the lead that delegated it")?;
        self.resume_run(task, Resumption { member: Some(to), ..Resumption::default() }).await?;
        self.read().await?.task(project, task).await
    }

    /// The verdict of a member that is a person. It hands on the commit that it was handed.
    pub(crate) async fn take_turn(&self, task: i64, run: &Run, verdict: Verdict) -> Result<()> {
        let name = run.member_name(run.holder);
        self.caller.require(Access::Operator, &format!("answer as '{name}'"))?;
        verdict.validate()?;
        let mut input = match verdict {
            Verdict::Reject(feedback) => Input::Rejected { feedback },
            Verdict::Done(report) => Input::HandedOff(
                self.draft_handoff(task, run, run.head.clone(), report)
                    .await?
                    .map_err(Error::conflict)?,
            ),
        };
        let mut tx = self.write().await?;
        tx.number_handoff(&mut input);
        self.advance(&mut tx, task, Some(run.fence), input).await?;
        tx.commit().await
    }
}
