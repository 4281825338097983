//! Push notifications: each update at least once and in order, unless its receiver stays away.

use std::collections::HashMap;

use baton_a2a::{Reach, Webhook};
use baton_model::a2a::{PushConfig, Update, Version};
use baton_model::event::Change;
use baton_model::{Error, Result, text};
use tokio_util::task::AbortOnDropHandle;

use super::Endpoint;
use crate::store::{PushRow, Tx};
use crate::{Scope, outage, outbox};

const MAX_PER_TASK: usize = 10;
const SEALED_AS: &str = "a push configuration";

pub(super) struct Push {
    id: String,
    sealed: String,
}

impl Push {
    pub async fn save(&self, tx: &mut Tx, task: i64, is_live: bool) -> Result<()> {
        let project = tx.project;
        if tx.pushes(project, task).await?.iter().filter(|it| it.id != self.id).count()
            >= MAX_PER_TASK
        {
            return Err(Error::invalid(format!(
                "a task has at most {MAX_PER_TASK} push configurations"
            )));
        }
        tx.add_push(task, &self.id, &self.sealed, is_live).await
    }
}

impl Endpoint {
    pub(super) async fn prepare_push(
        &self,
        mut config: PushConfig,
        version: Version,
    ) -> Result<Push> {
        self.scope.webhook(&config).await?;
        let id = config
            .id
            .take()
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| uuid::Uuid::now_v7().to_string());
        text::check("a push configuration's id", &id, 500)?;
        config.id = Some(id.clone());
        Ok(Push { id, sealed: self.scope.engine.0.config.seal(SEALED_AS, &(config, version))? })
    }

    /// Its notifications are written in `version`. Returns it with its id.
    pub async fn set_push(
        &self,
        id: &str,
        config: PushConfig,
        version: Version,
    ) -> Result<(i64, PushConfig)> {
        let task = self.own_task(&mut self.scope.read().await?, id).await?;
        let push = self.prepare_push(config.clone(), version).await?;
        let mut tx = self.scope.write().await?;
        let is_live = tx.task(self.scope.project.id, task).await?.open_call().is_some();
        push.save(&mut tx, task, is_live).await?;
        tx.commit().await.map(|()| (task, PushConfig { id: Some(push.id), ..config }))
    }

    pub async fn pushes(&self, id: &str) -> Result<(i64, Vec<PushConfig>)> {
        let mut db = self.scope.read().await?;
        let task = self.own_task(&mut db, id).await?;
        let rows = db.pushes(self.scope.project.id, task).await?;
        Ok((task, rows.iter().map(|row| Ok(self.scope.open_push(row)?.0)).collect::<Result<_>>()?))
    }

    pub async fn delete_push(&self, id: &str, push: &str) -> Result<()> {
        let mut tx = self.scope.write().await?;
        let task = self.own_task(&mut tx, id).await?;
        tx.delete_push(task, push).await?;
        tx.commit().await
    }
}

impl Scope {
    async fn webhook(&self, config: &PushConfig) -> Result<Webhook> {
        Webhook::new(config, Reach::new(&self.settings().await?.push_to)?)
    }

    fn open_push(&self, row: &PushRow) -> Result<(PushConfig, Version)> {
        self.engine.0.config.unseal(SEALED_AS, &row.sealed)
    }

    pub(crate) async fn keep_pushing(self) {
        let (mut events, mut pushers) =
            (self.follow_from_now(), HashMap::<i64, AbortOnDropHandle<()>>::new());
        let mut is_begun = false;
        loop {
            let tasks = match is_begun {
                false => async { self.read().await?.pushed_tasks(self.project.id).await }.await,
                true => events
                    .until(|it| matches!(it, Change::PushesChanged { .. }))
                    .await
                    .map(|it| Vec::from_iter(it.event.change.task())),
            };
            match tasks {
                Ok(tasks) => {
                    is_begun = true;
                    pushers.retain(|_, it| !it.is_finished());
                    pushers.extend(tasks.into_iter().map(|task| {
                        (task, AbortOnDropHandle::new(tokio::spawn(self.clone().push_for(task))))
                    }));
                }
                Err(error) => outage(&error).await,
            }
        }
    }

    async fn push_for(self, task: i64) {
        let all = async || {
            let rows = self.read().await?.pushes(self.project.id, task).await?;
            futures::future::try_join_all(
                rows.into_iter().filter(|it| it.is_live).map(|row| self.push_to(task, row)),
            )
            .await
        };
        while let Err(error) = all().await {
            outage(&error).await;
        }
    }

    async fn push_to(&self, task: i64, mut push: PushRow) -> Result<()> {
        let mut watcher = self.project.log.calls.watch(task);
        while push.is_live {
            let updates =
                self.read().await?.call_updates(self.project.id, task, push.cursor, true).await?;
            if updates.is_empty() {
                watcher.changed().await;
            }
            let (_busy, last, mut has_given_up) =
                (self.engine.0.jobs.token(), updates.last().map(|it| it.0), false);
            // After giving up on one, only the latest is tried.
            for (seq, update) in updates {
                if !has_given_up || Some(seq) == last {
                    has_given_up = !self.push_one(task, &mut push, seq, &update).await?;
                }
            }
        }
        Ok(())
    }

    /// Returns whether it arrived.
    async fn push_one(
        &self,
        task: i64,
        push: &mut PushRow,
        seq: i64,
        update: &Update,
    ) -> Result<bool> {
        loop {
            let outcome = self.deliver(task, push, seq, update).await;
            push.failures += 1;
            let wait = outbox::retry(&outcome, push.failures);
            if wait.is_none() {
                (push.cursor, push.failures, push.is_live) =
                    (seq, 0, !update.state().is_some_and(|it| it.is_final()));
            }
            let mut tx = self.write().await?;
            tx.save_push_progress(task, push).await?;
            if let (Err(error), false) = (&outcome, push.is_live) {
                let text = format!("The caller's last push notification was given up: {error}.");
                tx.remark(task, text)?;
            }
            tx.commit().await?;
            let Some(wait) = wait else { return Ok(outcome.is_ok()) };
            tokio::time::sleep(wait).await;
        }
    }

    async fn deliver(&self, task: i64, push: &PushRow, seq: i64, update: &Update) -> Result<()> {
        let (config, version) = self.open_push(push)?;
        let (media_type, body) = match (version, update) {
            (Version::Current, Update::StatusUpdate { .. } | Update::ArtifactUpdate { .. }) => {
                ("application/a2a+json", version.update(update))
            }
            (Version::Legacy, Update::StatusUpdate { .. }) => (
                "application/json",
                version.task(&self.read().await?.call(self.project.id, task, seq).await?.0),
            ),
            _ => return Ok(()),
        };
        let _slot = self.engine.0.push_slots.acquire().await;
        self.webhook(&config).await?.deliver(media_type, body.to_string()).await
    }
}
