use baton_model::proof::CheckResult;
use baton_model::{Millis, Result};

use super::sql::to_json;
use super::{Db, Tx};

/// What a check depends on besides its files, such as the toolchain, changes too.
const KEPT_FOR: Millis = 12 * 60 * 60 * 1000;

impl Db {
    pub async fn check_result(
        &mut self,
        project: i64,
        key: &str,
        now: Millis,
    ) -> Result<Option<CheckResult>> {
        self.object(sql!(
            "SELECT json FROM check_results WHERE project = $1 AND key = $2 AND ran_at > $3",
            project,
            key,
            now - KEPT_FOR
        ))
        .await
    }
}

impl Tx {
    pub async fn save_check_result(&mut self, key: &str, result: &CheckResult) -> Result<()> {
        let forget = sql!(
            "DELETE FROM check_results WHERE project = $1 AND ran_at <= $2",
            self.project,
            self.now - KEPT_FOR
        );
        self.execute(forget).await?;
        let upsert = sql!(
            "INSERT INTO check_results (project, key, ran_at, json) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project, key) DO UPDATE SET ran_at = $3, json = $4",
            self.project,
            key,
            self.now,
            to_json(result)?,
        );
        self.execute(upsert).await.map(drop)
    }
}
