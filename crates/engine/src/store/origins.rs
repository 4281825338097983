//! What was imported, as it was then, and what is owed to Beads.

use baton_model::Result;

use super::sql::{from_json, to_json};
use super::{Db, Tx};
use crate::import::Record;

impl Db {
    /// Each with its task if it is one.
    pub async fn origins(&mut self, project: i64) -> Result<Vec<(Option<i64>, Record)>> {
        let all = sql!("SELECT task, json FROM origins WHERE project = $1", project);
        let rows = self.rows::<(Option<i64>, String)>(all).await?;
        rows.into_iter().map(|(task, json)| Ok((task, from_json(&json)?))).collect()
    }

    pub async fn owed_reports(&mut self, project: i64) -> Result<Vec<i64>> {
        self.numbers(sql!(
            "SELECT task FROM owed_reports WHERE project = $1 ORDER BY task",
            project
        ))
        .await
    }
}

impl Tx {
    pub fn save_origin(&mut self, task: Option<i64>, record: &Record) -> Result<()> {
        let upsert = "INSERT INTO origins (project, name, task, json) VALUES {rows}
                      ON CONFLICT (project, name) DO UPDATE SET task = excluded.task, json = excluded.json";
        let row = row![self.project, &record.key, task, to_json(record)?];
        self.deferred.add(upsert, [row])
    }

    pub async fn delete_origin(&mut self, key: &str) -> Result<()> {
        let delete =
            sql!("DELETE FROM origins WHERE project = $1 AND name = $2", self.project, key);
        self.execute(delete).await.map(drop)
    }

    pub async fn set_report_owed(&mut self, task: i64, is_owed: bool) -> Result<()> {
        let statement = match is_owed {
            true => {
                "INSERT INTO owed_reports (project, task) VALUES ($1, $2) ON CONFLICT DO NOTHING"
            }
            false => "DELETE FROM owed_reports WHERE project = $1 AND task = $2",
        };
        let statement = sql!(statement, self.project, task);
        self.execute(statement).await.map(drop)
    }
}
