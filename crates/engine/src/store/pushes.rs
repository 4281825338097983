//! Push configurations. Each is a cursor in its task's updates, which makes it an outbox.

use baton_model::Result;
use baton_model::event::Change;

use super::{Db, Tx};

pub struct PushRow {
    pub id: String,
    /// The last update that was delivered, or given up.
    pub cursor: i64,
    /// With the next one.
    pub failures: i64,
    pub is_live: bool,
    pub sealed: String,
}

impl Db {
    pub async fn pushes(&mut self, project: i64, task: i64) -> Result<Vec<PushRow>> {
        let all = sql!(
            "SELECT id, delivered, failures, live, sealed FROM pushes WHERE project = $1 AND task = $2 ORDER BY id",
            project,
            task
        );
        let rows = self.rows::<(String, i64, i64, i64, String)>(all).await?.into_iter();
        Ok(rows
            .map(|(id, cursor, failures, live, sealed)| PushRow {
                id,
                cursor,
                failures,
                is_live: live == 1,
                sealed,
            })
            .collect())
    }

    pub async fn pushed_tasks(&mut self, project: i64) -> Result<Vec<i64>> {
        self.numbers(sql!(
            "SELECT DISTINCT task FROM pushes WHERE project = $1 AND live = 1",
            project
        ))
        .await
    }
}

impl Tx {
    /// One that it replaces hands on what it has yet to deliver.
    pub async fn add_push(
        &mut self,
        task: i64,
        id: &str,
        sealed: &str,
        is_live: bool,
    ) -> Result<()> {
        let row = row![self.project, task, id, self.counters().event, 0, is_live, sealed];
        let upsert = "INSERT INTO pushes (project, task, id, delivered, failures, live, sealed) VALUES {rows}
                      ON CONFLICT (project, task, id) DO UPDATE SET failures = 0, sealed = excluded.sealed";
        self.insert(upsert, [row]).await?;
        self.emit(Change::PushesChanged { task })
    }

    pub async fn save_push_progress(&mut self, task: i64, push: &PushRow) -> Result<()> {
        let update = sql!(
            "UPDATE pushes SET delivered = $5, failures = $6, live = $7 WHERE project = $1 AND task = $2 AND id = $3 AND sealed = $4",
            self.project,
            task,
            &push.id,
            &push.sealed,
            push.cursor,
            push.failures,
            push.is_live,
        );
        self.execute(update).await.map(drop)
    }

    pub async fn delete_push(&mut self, task: i64, id: &str) -> Result<()> {
        let delete = sql!(
            "DELETE FROM pushes WHERE project = $1 AND task = $2 AND id = $3",
            self.project,
            task,
            id
        );
        self.execute(delete).await?;
        self.emit(Change::PushesChanged { task })
    }

    pub async fn delete_pushes_of(&mut self, caller: &str) -> Result<()> {
        let delete = sql!(
            "DELETE FROM pushes WHERE project = $1 AND live = 1
             AND task IN (SELECT task FROM calls WHERE project = $1 AND caller = $2) RETURNING task",
            self.project, caller,
        );
        self.numbers(delete)
            .await?
            .into_iter()
            .try_for_each(|task| self.emit(Change::PushesChanged { task }))
    }
}
