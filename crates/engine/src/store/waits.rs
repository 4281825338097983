use baton_model::access::OWNER;
use baton_model::call::CALLER;
use baton_model::claim::{Awaited, Wait};
use baton_model::event::Change;
use baton_model::{Millis, Result};

use super::sql::to_json;
use super::{Db, Tx};

impl Db {
    /// The newest, oldest first.
    pub async fn waits(&mut self, project: i64, limit: i64) -> Result<Vec<Wait>> {
        let newest = sql!(
            "SELECT json FROM waits WHERE project = $1 ORDER BY message DESC LIMIT $2",
            project,
            limit
        );
        Ok(self.objects(newest).await?.into_iter().rev().collect())
    }

    pub async fn wait(&mut self, project: i64, message: i64) -> Result<Option<Wait>> {
        self.object(sql!(
            "SELECT json FROM waits WHERE project = $1 AND message = $2",
            project,
            message
        ))
        .await
    }

    /// The oldest request of `member` that `other` was asked to answer.
    pub async fn first_wait(
        &mut self,
        project: i64,
        member: &str,
        other: &str,
    ) -> Result<Option<Wait>> {
        // A role crossing is among them too, hence more than one.
        let oldest = sql!(
            "SELECT json FROM waits WHERE project = $1 AND member = $2 AND (other = $3 OR other IS NULL)
             ORDER BY message LIMIT 20",
            project, member, other,
        );
        Ok(self
            .objects::<Wait>(oldest)
            .await?
            .into_iter()
            .find(|wait| wait.awaited == Awaited::Answer))
    }

    /// The messages, from outside any run, that wait for the person's answer.
    pub async fn requests_to_owner(&mut self, project: i64) -> Result<Vec<i64>> {
        self.numbers(sql!("SELECT message FROM waits WHERE project = $1 AND other = $2 AND task = 0 ORDER BY message", project, OWNER)).await
    }

    /// Those of `member`, and those on it.
    pub async fn waits_involving(&mut self, project: i64, member: &str) -> Result<Vec<Wait>> {
        self.objects(sql!(
            "SELECT json FROM waits WHERE project = $1 AND (member = $2 OR other = $2) ORDER BY message",
            project, member,
        ))
        .await
    }

    /// Those whom `member` waits on, within one run or outside any.
    pub async fn awaited_by(
        &mut self,
        project: i64,
        member: &str,
        task: Option<i64>,
    ) -> Result<Vec<String>> {
        let others = sql!(
            "SELECT DISTINCT other FROM waits WHERE project = $1 AND member = $2 AND task = $3 AND other IS NOT NULL",
            project,
            member,
            task.unwrap_or(0),
        );
        self.texts(others).await
    }

    /// Those of `member` that will end by themselves.
    pub async fn timed_waits(&mut self, project: i64, member: &str) -> Result<Vec<Wait>> {
        if let Some(known) = self.recall(|it| &mut it.timed_waits, member) {
            return Ok(known.clone());
        }
        let timed = sql!(
            "SELECT json FROM waits WHERE project = $1 AND member = $2 AND deadline IS NOT NULL",
            project,
            member
        );
        let waits = self.objects(timed).await?;
        self.remember(|it| &mut it.timed_waits, member.to_owned(), &waits);
        Ok(waits)
    }

    /// The soonest first.
    pub async fn waits_due_by(
        &mut self,
        project: i64,
        time: Millis,
        limit: i64,
    ) -> Result<Vec<Wait>> {
        self.objects(sql!(
            "SELECT json FROM waits WHERE project = $1 AND deadline <= $2 ORDER BY deadline LIMIT $3",
            project, time, limit,
        ))
        .await
    }
}

impl Tx {
    pub(super) fn forget_waits(&mut self) {
        self.memory.iter_mut().for_each(|it| it.timed_waits.clear());
    }

    pub async fn begin_wait(&mut self, wait: Wait) -> Result<()> {
        self.forget_waits();
        let row = row![
            self.project,
            wait.message,
            &wait.member,
            wait.on.as_deref(),
            wait.task.unwrap_or(0),
            wait.due(),
            to_json(&wait)?
        ];
        self.insert(
            "INSERT INTO waits (project, message, member, other, task, deadline, json) VALUES {rows}
             ON CONFLICT (project, message) DO UPDATE SET deadline = excluded.deadline, json = excluded.json",
            [row],
        )
        .await?;
        self.emit(Change::WaitBegan { wait })
    }

    pub async fn end_wait(&mut self, message: i64) -> Result<()> {
        self.forget_waits();
        let delete = sql!(
            "DELETE FROM waits WHERE project = $1 AND message = $2 RETURNING json",
            self.project,
            message
        );
        let wait = self.object::<Wait>(delete).await?;
        if let Some(wait) = wait.as_ref().filter(|it| it.on.as_deref() == Some(CALLER)) {
            self.withdraw_question(wait).await?;
        }
        self.emit(Change::WaitEnded { message, task: wait.and_then(|it| it.task) })
    }
}
