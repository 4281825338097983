use baton_model::Result;

use super::{Db, Tx};

impl Db {
    /// Each name, with its value as it is sealed.
    pub async fn secrets(&mut self, project: i64) -> Result<Vec<(String, String)>> {
        self.rows(sql!(
            "SELECT name, sealed FROM secrets WHERE project = $1 ORDER BY name",
            project
        ))
        .await
    }
}

impl Tx {
    pub async fn save_secret(&mut self, name: &str, sealed: Option<&str>) -> Result<()> {
        let statement = match sealed {
            Some(sealed) => sql!(
                "INSERT INTO secrets (project, name, sealed) VALUES ($1, $2, $3) ON CONFLICT (project, name) DO UPDATE SET sealed = $3",
                self.project,
                name,
                sealed,
            ),
            None => {
                sql!("DELETE FROM secrets WHERE project = $1 AND name = $2", self.project, name)
            }
        };
        self.execute(statement).await.map(drop)
    }
}
