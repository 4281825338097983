use baton_model::proof::CheckResult;
use baton_model::{Millis, Result};

use super::sql::to_json;
use super::{Db, Tx};

/// What a check depends on besides its files, such as the toolchain, changes too.
const PASS_HOLDS: Millis = 12 * 60 * 60 * 1000;
/// And what made it fail may have been mended.
const FAILURE_HOLDS: Millis = 30 * 60 * 1000;

impl Db {
    pub async fn check_result(
        &mut self,
        project: i64,
        key: &str,
        now: Millis,
    ) -> Result<Option<CheckResult>> {
        self.object(sql!(
            "SELECT json FROM check_results WHERE project = $1 AND key = $2 AND expires_at > $3",
            project,
            key,
            now
        ))
        .await
    }
}

impl Tx {
    pub async fn save_check_result(&mut self, key: &str, result: &CheckResult) -> Result<()> {
        let forget = sql!(
            "DELETE FROM check_results WHERE project = $1 AND expires_at <= $2",
            self.project,
            self.now
        );
        self.execute(forget).await?;
        let upsert = sql!(
            "INSERT INTO check_results (project, key, expires_at, json) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project, key) DO UPDATE SET expires_at = $3, json = $4",
            self.project,
            key,
            self.now + if result.passed { PASS_HOLDS } else { FAILURE_HOLDS },
            to_json(result)?,
        );
        self.execute(upsert).await.map(drop)
    }
}
