use baton_model::Result;
use baton_model::call::Remote;
use baton_model::event::Change;

use super::sql::to_json;
use super::{Db, Tx};

impl Db {
    pub async fn remotes(&mut self, project: i64) -> Result<Vec<Remote>> {
        self.objects(sql!("SELECT json FROM remotes WHERE project = $1 ORDER BY name", project))
            .await
    }

    pub async fn sealed_address(&mut self, project: i64, name: &str) -> Result<Option<String>> {
        let one =
            sql!("SELECT sealed FROM remotes WHERE project = $1 AND name = $2", project, name);
        Ok(self.texts(one).await?.pop())
    }
}

impl Tx {
    pub async fn save_remote(&mut self, remote: &Remote, sealed: &str) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO remotes (project, name, sealed, json) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project, name) DO UPDATE SET sealed = $3, json = $4",
            self.project,
            &remote.name,
            sealed,
            to_json(remote)?,
        );
        self.execute(upsert).await?;
        self.emit(Change::RemotesChanged)
    }

    pub async fn delete_remote(&mut self, name: &str) -> Result<()> {
        let delete =
            sql!("DELETE FROM remotes WHERE project = $1 AND name = $2", self.project, name);
        self.execute(delete).await?;
        self.emit(Change::RemotesChanged)
    }
}
