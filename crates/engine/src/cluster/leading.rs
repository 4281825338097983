//! Each project has one leader: the server that runs its flow, merges, schedules and watchdog.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use baton_model::access::Caller;
use baton_model::{Error, Result};
use baton_runner::remove_folder;
use futures::FutureExt;

use crate::projects::OpenProject;
use crate::store::ProjectRow;
use crate::{Engine, Scope, flow};

impl Engine {
    /// Brings this server in line with the servers, runners and projects in the store.
    pub(crate) async fn review(&self) -> Result<()> {
        let (cluster, _alone) = (&self.0.cluster, self.0.cluster.reviewing.lock().await);
        let mut db = self.0.store.read().await?;
        // Projects first, or one whose leader has only just joined would seem to have none.
        let (rows, servers) = (db.projects().await?, db.servers().await?);
        let (runners, deleted) = (db.runners().await?, db.deleted_projects().await?);
        drop(db);
        self.hand_over_key(&servers).await?;
        let servers = Vec::from_iter(servers.into_iter().map(|it| it.server.id));
        let mut is_changed =
            std::mem::replace(&mut *cluster.servers.lock(), servers.clone()) != servers;
        is_changed |= cluster
            .runners
            .send_if_modified(|known| std::mem::replace(known, runners.into()) != *known);

        for (_, project) in
            self.0.projects.write().await.extract_if(|_, it| deleted.contains(&it.uuid))
        {
            project.closed.cancel();
            is_changed = true;
        }
        for uuid in deleted {
            let folder = self.0.config.home.join("projects").join(uuid);
            if folder.exists() {
                self.0.jobs.spawn(async move { remove_folder(&folder).await });
            }
        }
        for row in &rows {
            let (project, is_new) = self.open_row(row).await;
            project.set_origin(&row.project);
            is_changed |= is_new;
            let has_leader = row.leader.as_ref().is_some_and(|it| servers.contains(it));
            // A folder is on one machine, and others could only fail in it.
            let is_able = !self.0.store.is_shared()
                || row.project.path.as_deref().is_none_or(|it| Path::new(it).exists());
            let leads = match has_leader {
                _ if row.project.archived || !servers.iter().any(|it| it == self.id()) => false,
                true => row.leader.as_deref() == Some(self.id()),
                false => is_able && self.pass_lead(row, self.id()).await?,
            };
            let leader = if leads { Some(self.id().to_owned()) } else { row.leader.clone() };
            let leader = leader.filter(|_| row.project.path.is_some());
            if std::mem::replace(&mut *project.folders_server.lock(), leader.clone()) != leader {
                cluster.runners.send_modify(|_| {});
            }
            self.set_leading(&project, leads);
        }
        if is_changed {
            self.0.echoes.pulse.send_replace(());
        }
        Ok(())
    }

    async fn pass_lead(&self, row: &ProjectRow, to: &str) -> Result<bool> {
        self.0.store.write_directly().await?.pass_lead(row.id, row.leader.as_deref(), to).await
    }

    /// Gives one project with nothing under way to a server that leads two fewer.
    pub(super) async fn even_out(&self) -> Result<()> {
        let mut loads =
            BTreeMap::from_iter(self.0.cluster.servers.lock().iter().map(|it| (it.clone(), 0)));
        if loads.len() < 2 {
            return Ok(());
        }
        let rows = self.0.store.read().await?.projects().await?;
        for leader in rows.iter().filter_map(|it| it.leader.clone()) {
            loads.entry(leader).and_modify(|load| *load += 1);
        }
        let own = loads.get(self.id()).copied().unwrap_or(0);
        let Some((lightest, _)) = loads.iter().min_by_key(|it| it.1).filter(|it| it.1 + 2 <= own)
        else {
            return Ok(());
        };
        for row in rows
            .iter()
            .filter(|it| it.leader.as_deref() == Some(self.id()) && it.project.path.is_none())
        {
            let is_idle = self.0.store.read().await?.unfinished_runs(row.id).await?.is_empty();
            if is_idle && self.pass_lead(row, lightest).await? {
                return self.announce().await;
            }
        }
        Ok(())
    }

    /// Its runners then look for another server.
    pub(super) async fn step_down(&self) {
        self.0.cluster.connections.borrow().values().for_each(|it| it.link.0.ended.cancel());
        self.open_projects().await.iter().for_each(|project| self.set_leading(project, false));
    }

    fn set_leading(&self, project: &Arc<OpenProject>, leads: bool) {
        let mut term = project.term.lock();
        if term.is_some() == leads {
            return;
        }
        tracing::info!(project = project.name, leads, "the lead has changed");
        if let Some(ended) = term.take() {
            return ended.cancel();
        }
        let term = term.insert(project.closed.child_token());
        let scope =
            Scope { engine: self.clone(), project: project.clone(), caller: Caller::baton() };
        flow::supervise(scope.clone(), flow::Post::Leader, term.clone());
        for duty in [
            scope.clone().keep_watch().boxed(),
            scope.clone().keep_indexing().boxed(),
            scope.clone().keep_starting().boxed(),
            scope.clone().keep_schedules().boxed(),
            scope.clone().keep_pushing().boxed(),
            scope.clone().keep_notifying().boxed(),
            scope.clone().keep_forgetting().boxed(),
            scope.keep_beads_told().boxed(),
        ] {
            tokio::spawn(term.clone().run_until_cancelled_owned(duty));
        }
    }
}

impl Scope {
    /// For what happens in a checkout on the leader's disk.
    pub(crate) async fn require_leader(&self) -> Result<()> {
        if self.project.term.lock().is_some() {
            return Ok(());
        }
        let leader = self.engine.project_row(&self.project.name).await?.leader;
        let servers = self.read().await?.servers().await?;
        Err(Error::conflict(
            match servers.iter().find(|it| Some(&it.server.id) == leader.as_ref()) {
                Some(row) => format!(
                    "this project's checkouts are on the server at {} (pid {}); run the command there",
                    row.server.host, row.server.pid
                ),
                None => "no server leads this project just now".to_owned(),
            },
        ))
    }
}
