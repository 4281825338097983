//! Webhooks, and what each has yet to be told.

use baton_model::Result;
use baton_model::event::Change;
use baton_model::hook::{Hook, Notification};

use super::sql::{from_json, to_json};
use super::{Db, Tx};

impl Db {
    /// Each with what is sealed of it.
    pub async fn hooks(&mut self, project: i64) -> Result<Vec<(Hook, String)>> {
        let all = "SELECT json, sealed, (SELECT COUNT(*) FROM outbox o WHERE o.project = h.project AND o.hook = h.name)
                   FROM hooks h WHERE project = $1 ORDER BY name";
        let rows = self.rows::<(String, String, i64)>(sql!(all, project)).await?.into_iter();
        rows.map(|(json, sealed, waiting)| Ok((Hook { waiting, ..from_json(&json)? }, sealed)))
            .collect()
    }

    /// The oldest, with its number and how often it has failed.
    pub async fn next_notification(
        &mut self,
        project: i64,
        hook: &str,
    ) -> Result<Option<(i64, i64, Notification)>> {
        let next = "SELECT seq, failures, json FROM outbox WHERE project = $1 AND hook = $2 ORDER BY seq LIMIT 1";
        let row = self.row::<(i64, i64, String)>(sql!(next, project, hook)).await?;
        row.map(|(seq, failures, json)| Ok((seq, failures, from_json(&json)?))).transpose()
    }
}

impl Tx {
    pub async fn save_hook(&mut self, hook: &Hook, sealed: &str) -> Result<()> {
        let upsert = "INSERT INTO hooks (project, name, sealed, json) VALUES ($1, $2, $3, $4)
                      ON CONFLICT (project, name) DO UPDATE SET sealed = $3, json = $4";
        let upsert = sql!(upsert, self.project, &hook.name, sealed, to_json(hook)?);
        self.execute(upsert).await?;
        self.emit(Change::HooksChanged)
    }

    pub async fn delete_hook(&mut self, name: &str) -> Result<()> {
        let project = self.project;
        self.execute(sql!("DELETE FROM hooks WHERE project = $1 AND name = $2", project, name))
            .await?;
        self.execute(sql!("DELETE FROM outbox WHERE project = $1 AND hook = $2", project, name))
            .await?;
        self.emit(Change::HooksChanged)
    }

    /// For each of the project's webhooks, or for `only`.
    pub async fn post(&mut self, notification: &Notification, only: Option<&str>) -> Result<()> {
        let insert = "INSERT INTO outbox (project, hook, seq, failures, json)
                      SELECT project, name, $2, 0, $3 FROM hooks WHERE project = $1 AND ($4 = '' OR name = $4)";
        let insert = sql!(
            insert,
            self.project,
            self.next_seq(),
            to_json(notification)?,
            only.unwrap_or_default()
        );
        match self.execute(insert).await? {
            0 => Ok(()),
            _ => self.emit(Change::HooksChanged),
        }
    }

    /// With no count of failures, it is through.
    pub async fn note_delivery(
        &mut self,
        hook: &str,
        seq: i64,
        failures: Option<i64>,
    ) -> Result<()> {
        let statement = match failures {
            Some(count) => sql!(
                "UPDATE outbox SET failures = $4 WHERE project = $1 AND hook = $2 AND seq = $3",
                self.project,
                hook,
                seq,
                count
            ),
            None => sql!(
                "DELETE FROM outbox WHERE project = $1 AND hook = $2 AND seq = $3",
                self.project,
                hook,
                seq
            ),
        };
        self.execute(statement).await.map(drop)
    }
}
