//! What halts all of a project's runs at once: its daily caps, and a person's stopping everything.

use baton_model::Result;
use baton_model::access::{Access, BATON, Caller};
use baton_model::attempt::Usage;
use baton_model::flow::{Delivery, Input, Progress, Run, Stage};
use baton_model::project::is_obstacle;

use crate::store::{Db, Tx};
use crate::{Engine, Scope};

impl Engine {
    /// Pauses every run and ends every spawned peer, in all the caller's projects; or lets those runs go on.
    pub async fn stop_all(&self, caller: &Caller, stopped: bool) -> Result<()> {
        let may = |project| caller.require_in(project, Access::Operator, "stop everything");
        let all = self.rows_for(caller).await?;
        let rows = Vec::from_iter(all.iter().filter(|it| may(Some(&it.project.name)).is_ok()));
        if rows.is_empty() {
            may(None)?;
        }
        let stop = async |name: String| {
            let scope = self.scope(caller, &name).await?;
            scope
                .edit_settings(|settings| {
                    settings.stopped = stopped;
                    Ok(())
                })
                .await?;
            if stopped { scope.stop_peers(None).await.map(drop) } else { Ok(()) }
        };
        // One project's failure must not leave the others running.
        futures::future::join_all(rows.into_iter().map(|row| stop(row.project.name.clone())))
            .await
            .into_iter()
            .collect()
    }
}

impl Scope {
    pub(crate) async fn add_to_spending(&self, tx: &mut Tx, usage: Usage) -> Result<()> {
        let (settings, today) = tx.budget(self.project.id, self.engine.now()).await?;
        tx.save_spending(today.plus(usage)).await?;
        match settings.obstacle(today.plus(usage)) {
            Some(_) => self.halt_or_release(tx, BATON).await,
            None => Ok(()),
        }
    }

    /// Why the run's members may not work just now.
    pub(crate) async fn obstacle_to(&self, db: &mut Db, run: &Run) -> Result<Option<String>> {
        let (settings, today) = db.budget(self.project.id, self.engine.now()).await?;
        Ok(settings.obstacle(if run.delivery == Delivery::Rehearsal {
            Default::default()
        } else {
            today
        }))
    }

    /// Brings each run in line with whether the project has an obstacle.
    pub(crate) async fn halt_or_release(&self, tx: &mut Tx, by: &str) -> Result<()> {
        let is_stopped = tx.settings(self.project.id).await?.stopped;
        for run in &tx.unfinished_roots(self.project.id).await? {
            let by = by.to_owned();
            let input = match (&run.stage, self.obstacle_to(tx, run).await?) {
                (Stage::Blocked { reason, .. }, None) if is_obstacle(reason) => {
                    Input::Release { by }
                }
                (Stage::Merging { progress: Progress { landing: true, .. } }, _) => continue,
                (_, Some(reason)) if run.needs_members() || is_stopped && run.is_under_way() => {
                    Input::Halt { by, reason }
                }
                _ => continue,
            };
            self.advance_tree(tx, run.root, None, input).await?;
        }
        Ok(())
    }
}
