use baton_model::attempt::{Attempt, AttemptStatus, Entry, EntryKind};
use baton_model::event::Change;
use baton_model::text::headline;
use baton_model::{Millis, Result};

use super::sql::to_json;
use super::{Db, Tx};

impl Db {
    pub async fn attempts(&mut self, project: i64, task: i64) -> Result<Vec<Attempt>> {
        let all = sql!(
            "SELECT json FROM attempts WHERE project = $1 AND task = $2 ORDER BY id",
            project,
            task
        );
        self.objects(all).await
    }

    /// Those of a run, and of all below it.
    pub async fn attempts_from(&mut self, project: i64, root: i64) -> Result<Vec<Attempt>> {
        self.objects(sql!(
            "SELECT a.json FROM runs r JOIN attempts a ON a.project = r.project AND a.task = r.task
             WHERE r.project = $1 AND r.root = $2",
            project,
            root,
        ))
        .await
    }

    pub async fn last_attempt(&mut self, project: i64, task: i64) -> Result<Option<Attempt>> {
        self.object(sql!(
            "SELECT json FROM attempts WHERE project = $1 AND task = $2 ORDER BY id DESC LIMIT 1",
            project,
            task,
        ))
        .await
    }

    /// Positions count up from 1.
    pub async fn add_transcript(
        &mut self,
        project: i64,
        attempt: i64,
        position: i64,
        entries: &[Entry],
        at: Millis,
    ) -> Result<()> {
        let calls =
            entries.iter().filter(|it| matches!(it.kind, EntryKind::ToolCall | EntryKind::Edit));
        let calls: Vec<_> = calls.map(|it| (at, headline(&it.text, 120))).collect();
        let calls = (!calls.is_empty()).then(|| to_json(&calls)).transpose()?;
        let insert = sql!(
            "INSERT INTO transcripts (project, attempt, position, json, calls) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING",
            project,
            attempt,
            position,
            to_json(&entries)?,
            calls.as_deref(),
        );
        self.execute(insert).await.map(drop)
    }

    /// How many batches it has, and their size.
    pub async fn transcript_extent(&mut self, project: i64, attempt: i64) -> Result<(i64, i64)> {
        let both =
            "SELECT COALESCE(MAX(position), 0), CAST(COALESCE(SUM(LENGTH(json)), 0) AS BIGINT)
                    FROM transcripts WHERE project = $1 AND attempt = $2";
        Ok(self.row(sql!(both, project, attempt)).await?.unwrap_or_default())
    }

    pub async fn tool_calls(
        &mut self,
        project: i64,
        attempt: i64,
    ) -> Result<Vec<(Millis, String)>> {
        let batches = sql!(
            "SELECT calls FROM transcripts WHERE project = $1 AND attempt = $2 AND calls IS NOT NULL ORDER BY position",
            project,
            attempt,
        );
        Ok(self.objects::<Vec<_>>(batches).await?.concat())
    }

    pub async fn transcript(
        &mut self,
        project: i64,
        attempt: i64,
        after: i64,
        limit: i64,
    ) -> Result<Vec<Vec<Entry>>> {
        self.objects(sql!(
            "SELECT json FROM transcripts WHERE project = $1 AND attempt = $2 AND position > $3
             ORDER BY position LIMIT $4",
            project,
            attempt,
            after,
            limit,
        ))
        .await
    }
}

impl Tx {
    /// An attempt that is no longer running loses its token and its claims in the same write.
    pub async fn save_attempt(&mut self, attempt: &mut Attempt) -> Result<()> {
        let project = self.project;
        if attempt.status != AttemptStatus::Running {
            attempt.ended_at.get_or_insert(self.now);
            self.revoke_process_token(project, &attempt.member, Some(attempt.id)).await?;
            self.free_claims(|claim| claim.attempt == Some(attempt.id)).await?;
        }
        self.execute(sql!(
            "INSERT INTO attempts (project, id, task, json) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project, id) DO UPDATE SET json = $4",
            project,
            attempt.id,
            attempt.task,
            to_json(attempt)?,
        ))
        .await?;
        self.emit(Change::AttemptChanged { attempt: attempt.clone() })
    }

    /// The task's attempt that is running, if one is.
    pub async fn running_attempt(&mut self, task: i64) -> Result<Option<Attempt>> {
        let project = self.project;
        let last = self.last_attempt(project, task).await?;
        Ok(last.filter(|attempt| attempt.status == AttemptStatus::Running))
    }

    /// The verdict of an attempt that was cut short is otherwise collected as it is.
    pub async fn void_last_verdict(&mut self, task: i64) -> Result<()> {
        let project = self.project;
        match self.last_attempt(project, task).await? {
            Some(
                last @ Attempt {
                    status: AttemptStatus::Stopped | AttemptStatus::Interrupted,
                    verdict: Some(_),
                    ..
                },
            ) => self.save_attempt(&mut Attempt { verdict: None, ..last }).await,
            _ => Ok(()),
        }
    }

    pub async fn end_running_attempt(&mut self, task: i64, status: AttemptStatus) -> Result<()> {
        match self.running_attempt(task).await? {
            Some(attempt) => self.save_attempt(&mut Attempt { status, ..attempt }).await,
            None => Ok(()),
        }
    }
}
