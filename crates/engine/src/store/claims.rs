use baton_model::Result;
use baton_model::claim::Claim;
use baton_model::event::Change;

use super::sql::to_json;
use super::{Db, Tx};

impl Db {
    /// Some may have just run out.
    pub async fn claims(&mut self, project: i64) -> Result<Vec<Claim>> {
        self.objects(sql!("SELECT json FROM claims WHERE project = $1 ORDER BY resource", project))
            .await
    }

    pub async fn claim(&mut self, project: i64, resource: &str) -> Result<Option<Claim>> {
        self.object(sql!(
            "SELECT json FROM claims WHERE project = $1 AND resource = $2",
            project,
            resource
        ))
        .await
    }
}

impl Tx {
    pub async fn save_claim(&mut self, claim: &Claim) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO claims (project, resource, json) VALUES ($1, $2, $3)
             ON CONFLICT (project, resource) DO UPDATE SET json = $3",
            self.project,
            &claim.resource,
            to_json(claim)?,
        );
        self.execute(upsert).await?;
        self.emit(Change::ClaimChanged { claim: claim.clone() })
    }

    pub async fn delete_claim(&mut self, resource: &str) -> Result<()> {
        let delete =
            sql!("DELETE FROM claims WHERE project = $1 AND resource = $2", self.project, resource);
        match self.execute(delete).await? {
            0 => Ok(()),
            _ => self.emit(Change::ClaimEnded { resource: resource.to_owned() }),
        }
    }

    /// Frees what a claim held. `lapsed` says that its holder did not give it up.
    pub async fn free_claim(&mut self, claim: &Claim, lapsed: bool) -> Result<()> {
        if let Some(id) = claim.task {
            let project = self.project;
            let mut task = self.task(project, id).await?;
            task.reopen(lapsed);
            self.update_task(&mut task).await?;
        }
        self.delete_claim(&claim.resource).await
    }

    pub async fn free_claims(&mut self, is_ended: impl Fn(&Claim) -> bool) -> Result<()> {
        let project = self.project;
        for claim in self.claims(project).await? {
            if is_ended(&claim) {
                self.free_claim(&claim, true).await?;
            }
        }
        Ok(())
    }
}
