//! Changing tasks.

use baton_model::access::{Access, OWNER};
use baton_model::board::TaskEdit;
use baton_model::claim::task_resource;
use baton_model::flow::Input;
use baton_model::member::Origin;
use baton_model::task::{Status, Task, TaskName};
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::runs::planning::Gift;
use crate::store::Tx;

impl Scope {
    /// Returns the tasks as they now are.
    pub async fn edit_tasks(&self, mut edit: TaskEdit) -> Result<Vec<Task>> {
        match edit.directs() {
            true => self.caller.require(Access::Operator, "move or assign tasks")?,
            false => self.caller.require_participant("edit tasks")?,
        }
        edit.reason.iter().try_for_each(|it| text::check("the reason", it, text::MAX_BODY))?;
        let gift = self.accept_gift(edit.give.take()).await?;
        let edit = self.mask(edit).await?;
        let mut tx = self.write().await?;
        let ids = self.ids(&mut tx, &edit.tasks).await?;
        if ids.is_empty() {
            return Err(Error::invalid("name at least one task"));
        }
        let added = self.ids(&mut tx, &edit.add_dependencies).await?;
        let removed = self.ids(&mut tx, &edit.remove_dependencies).await?;
        let parent = match &edit.parent {
            Some(TaskName::Text(none)) if none.trim().is_empty() => Some(None),
            Some(name) => Some(Some(self.id(&mut tx, name).await?)),
            None => None,
        };

        if ids.len() > 1 {
            tx.postponed_holds = Some(Vec::new());
        }
        for &id in &ids {
            let before = tx.task(self.project.id, id).await?;
            if before.given_to.is_some() || before.team.is_some() {
                self.caller.require(Access::Operator, "edit a task that a team has")?;
            }
            let mut task = before.clone();
            edit.describe(&mut task)?;
            task.depends_on.retain(|id| !removed.contains(id));
            task.depends_on.extend(&added);
            task.parent = parent.unwrap_or(task.parent);
            task.tidy()?;
            // Either could let a run start that a person had put behind other work.
            if !removed.is_empty() || before.parent.is_some_and(|it| task.parent != Some(it)) {
                self.caller.require(Access::Operator, "remove a link")?;
            }
            if task.parent != before.parent {
                self.check_parent(&mut tx, &task).await?;
            }
            if task != before {
                tx.update_task(&mut task).await?;
            }
            if let Some(status) = edit.status {
                self.set_status(&mut tx, id, status, edit.reason.clone()).await?;
            }
            if let Some(name) = &edit.assignee {
                self.assign(&mut tx, id, name.trim()).await?;
            }
            if let Some(gift) = &gift {
                self.give(&mut tx, id, gift).await?;
            }
        }
        let stale = tx.postponed_holds.take().unwrap_or_default();
        tx.review_holds(stale).await?;
        let tasks = tx.tasks_among(self.project.id, &ids).await?;
        tx.commit().await?;
        Ok(tasks)
    }

    /// Stops its processes. What was handed off stays in the mirror, and its checkouts stay too.
    pub async fn cancel_task(&self, id: i64) -> Result<()> {
        self.caller.require(Access::Operator, "cancel tasks")?;
        let mut tx = self.write().await?;
        let status = tx.task(self.project.id, id).await?.status;
        if status.is_final() {
            return Err(Error::conflict(format!("task {id} is already {status}")));
        }
        self.set_status(&mut tx, id, Status::Canceled, None).await?;
        tx.commit().await
    }

    pub(crate) async fn set_status(
        &self,
        tx: &mut Tx,
        id: i64,
        to: Status,
        reason: Option<String>,
    ) -> Result<()> {
        let mut task = tx.task(self.project.id, id).await?;
        let input = match (&task.team, task.status, to) {
            _ if task.status == to && task.hold.is_none() && reason.is_none() => return Ok(()),
            (None, ..) | (Some(_), Status::Done | Status::Canceled, Status::Open) => {
                task.put(to, tx.now)?;
                task.reason = reason.filter(|_| matches!(to, Status::Blocked | Status::Failed));
                tx.update_task(&mut task).await?;
                return tx.delete_claim(&task_resource(id)).await;
            }
            (Some(_), _, Status::Canceled) => Input::Cancel { by: self.caller.name().to_owned() },
            (Some(_), Status::Blocked, Status::InProgress) => Input::Resume(Default::default()),
            (Some(team), ..) => {
                return Err(Error::conflict(format!(
                    "task #{id} is a run of '{team}', and moves only through its gates"
                )));
            }
        };
        self.advance(tx, id, None, input).await.map(drop)
    }

    async fn assign(&self, tx: &mut Tx, id: i64, name: &str) -> Result<()> {
        if ![OWNER, ""].contains(&name) && tx.member(self.project.id, name).await?.is_none() {
            return Err(self.unknown_member(tx, name).await);
        }
        self.check_assignee(tx, name).await?;
        let mut task = self.free_task(tx, id).await?;
        task.assignee = Some(name.to_owned()).filter(|name| !name.is_empty());
        (task.given_to, task.target) = (None, None);
        tx.update_task(&mut task).await
    }

    pub(crate) async fn give(&self, tx: &mut Tx, id: i64, gift: &Gift) -> Result<()> {
        let status = tx.task(self.project.id, id).await?.status;
        if matches!(status, Status::Canceled | Status::Failed) {
            self.set_status(tx, id, Status::Open, None).await?;
        }
        let mut task = self.free_task(tx, id).await?;
        if let (Status::Blocked, None, None) = (task.status, task.hold, &task.given_to) {
            let reason = task.reason.unwrap_or_default();
            return Err(Error::conflict(
                format!("task #{id} is blocked; reopen it first. {reason}").trim_end(),
            ));
        }
        if task.hold.is_none() {
            task.put(Status::Open, tx.now)?;
        }
        self.bestow(gift, &mut task);
        tx.update_task(&mut task).await
    }

    /// A subtask holds its parent up.
    pub(super) async fn check_parent(&self, tx: &mut Tx, task: &Task) -> Result<()> {
        match tx
            .tasks_among(self.project.id, task.parent.as_slice())
            .await?
            .iter()
            .any(|it| it.given_to.is_some())
        {
            true => self.caller.require(Access::Operator, "add to a task that is given to a team"),
            false => Ok(()),
        }
    }

    /// Those that Baton starts never claim a task, so it would wait for ever.
    pub(super) async fn check_assignee(&self, tx: &mut Tx, name: &str) -> Result<()> {
        let is_started = match tx.member(self.project.id, name).await? {
            Some(member) => member.origin == Origin::Team,
            None => tx.teams(self.project.id).await?.iter().any(|team| team.name == name),
        };
        match is_started {
            true => Err(Error::invalid(format!(
                "Baton starts '{name}', so give it the task with `--to {name}`"
            ))),
            false => Ok(()),
        }
    }

    /// An unfinished task that no run has, and no member holds.
    async fn free_task(&self, tx: &mut Tx, id: i64) -> Result<Task> {
        let claim = self.live_claim(tx, &task_resource(id)).await?;
        let task = tx.task(self.project.id, id).await?;
        let obstacle = match (&task.team, claim) {
            _ if task.status.is_final() => format!("is {}; reopen it first", task.status),
            (Some(team), _) => format!("is already being run by '{team}'"),
            (None, Some(claim)) => format!("is held by '{}'; reopen it first", claim.holder),
            (None, None) => return Ok(task),
        };
        Err(Error::conflict(format!("task #{id} {obstacle}")))
    }
}
