use std::collections::HashMap;

use baton_model::Result;
use baton_model::claim::Claim;
use baton_model::event::Change;

use super::memory::{Claims, MOST};
use super::sql::to_json;
use super::{Db, Tx};

impl Db {
    /// Some may have just run out.
    pub async fn claims(&mut self, project: i64) -> Result<Vec<Claim>> {
        self.objects(sql!("SELECT json FROM claims WHERE project = $1 ORDER BY resource", project))
            .await
    }

    pub async fn claim(&mut self, project: i64, resource: &str) -> Result<Option<Claim>> {
        if self.memory.as_ref().is_some_and(|it| matches!(it.claims, Claims::Unread)) {
            let first =
                sql!("SELECT json FROM claims WHERE project = $1 LIMIT $2", project, MOST as i64);
            let first = self.objects::<Claim>(first).await?;
            self.memory.get_or_insert_default().claims = match first.len() {
                MOST => Claims::TooMany,
                _ => Claims::All(first.into_iter().map(|it| (it.resource.clone(), it)).collect()),
            };
        }
        if let Some(all) = self.all_claims() {
            return Ok(all.get(resource).cloned());
        }
        let one =
            sql!("SELECT json FROM claims WHERE project = $1 AND resource = $2", project, resource);
        self.object(one).await
    }

    fn all_claims(&mut self) -> Option<&mut HashMap<String, Claim>> {
        match &mut self.memory.as_mut()?.claims {
            Claims::All(all) => Some(all),
            _ => None,
        }
    }
}

impl Tx {
    pub fn save_claim(&mut self, claim: &Claim) -> Result<()> {
        let upsert = "INSERT INTO claims (project, resource, json) VALUES {rows}
                      ON CONFLICT (project, resource) DO UPDATE SET json = excluded.json";
        let row = row![self.project, &claim.resource, to_json(claim)?];
        self.deferred.put(upsert, row)?;
        self.all_claims().map(|all| all.insert(claim.resource.clone(), claim.clone()));
        self.emit(Change::ClaimChanged { claim: claim.clone() })
    }

    pub async fn delete_claim(&mut self, resource: &str) -> Result<()> {
        let project = self.project;
        if self.claim(project, resource).await?.is_none() {
            return Ok(());
        }
        let delete =
            "DELETE FROM claims WHERE (project, resource) IN (SELECT * FROM (VALUES {rows}) given)";
        self.deferred.put(delete, row![project, resource])?;
        self.all_claims().map(|all| all.remove(resource));
        self.emit(Change::ClaimEnded { resource: resource.to_owned() })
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
