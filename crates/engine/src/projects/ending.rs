//! Archiving and deleting a project.

use baton_model::access::Access;
use baton_model::text::tasks;
use baton_model::{Error, Result};

use crate::Scope;

impl Scope {
    /// An archived project can be read and exported. Nothing in it changes, and no schedule fires.
    pub async fn archive(&self, archived: bool) -> Result<()> {
        self.caller.require(Access::Admin, "archive a project")?;
        if archived {
            self.stop_peers(None).await?;
        }
        let (engine, project) = (&self.engine, &self.project);
        let mut db = engine.0.store.atomic().await?;
        // This takes the project's lock, so no run can begin after the look below.
        db.set_archived(project.id, archived).await?;
        let unfinished = Vec::from_iter(
            db.unfinished_roots(project.id).await?.iter().take(10).map(|it| it.root),
        );
        if archived && !unfinished.is_empty() {
            return Err(Error::conflict(format!(
                "finish or cancel its runs first: {}",
                tasks(&unfinished)
            )));
        }
        let deed = if archived { "archived the project" } else { "opened the project again" };
        db.add_deed(engine.now(), self.caller.author(), Some(&project.name), deed.to_owned())?;
        db.commit(None).await?;
        engine.0.echoes.pulse.send_replace(());
        engine.announce().await
    }

    /// All that Baton has of it, but for its lines in the audit log. Its repository is not touched.
    pub async fn delete(&self, confirmation: &str) -> Result<()> {
        self.caller.require(Access::Admin, "delete a project")?;
        let (engine, name) = (&self.engine, &self.project.name);
        if confirmation != name {
            return Err(Error::invalid(format!("give its name, '{name}', to delete it")));
        }
        let mut db = engine.0.store.atomic().await?;
        if !db.delete_project(self.project.id).await? {
            return Err(Error::conflict(
                "only an archived project can be deleted; `baton project archive` does that",
            ));
        }
        // Or they would hold for the next project of that name.
        for mut account in db.accounts().await? {
            if account.rights.projects.remove(name).is_some() {
                db.save_account(&account).await?;
            }
        }
        engine
            .commit_rights(db, &self.caller, Some(name), "deleted the project".to_owned())
            .await?;
        engine.0.echoes.has_new_shares.store(true, std::sync::atomic::Ordering::SeqCst);
        engine.announce().await
    }
}
