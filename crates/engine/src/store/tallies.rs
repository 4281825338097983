use baton_model::insights::Tally;
use baton_model::{Millis, Result};

use super::sql::{from_json, to_json};
use super::{Db, Tx};

impl Db {
    pub async fn tallies(&mut self, project: i64, since: Millis) -> Result<Vec<Tally>> {
        self.objects(sql!(
            "SELECT json FROM tallies WHERE project = $1 AND started_at >= $2",
            project,
            since
        ))
        .await
    }
}

impl Tx {
    /// With the number of its run.
    pub async fn latest_tally(&mut self, task: i64) -> Result<Option<(i64, Tally)>> {
        let latest = sql!(
            "SELECT run, json FROM tallies WHERE project = $1 AND task = $2 ORDER BY run DESC LIMIT 1",
            self.project,
            task
        );
        let row = self.row::<(i64, String)>(latest).await?;
        row.map(|(run, json)| Ok((run, from_json(&json)?))).transpose()
    }

    pub async fn save_tally(&mut self, task: i64, run: i64, tally: &Tally) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO tallies (project, task, run, started_at, json) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (project, task, run) DO UPDATE SET started_at = $4, json = $5",
            self.project,
            task,
            run,
            tally.started_at,
            to_json(tally)?,
        );
        self.execute(upsert).await.map(drop)
    }
}
