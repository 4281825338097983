//! Keeps one job going for each run of a project that has an effect due.

use std::collections::HashMap;

use baton_model::Result;
use baton_model::event::Change;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::Job;
use crate::{Scope, outage};

/// Which part of a run's work a job is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Post {
    /// All but the attempts on runners. One server holds this post at a time.
    Leader,
    /// The attempts on the runners that are connected to this server.
    Gateway,
}

pub(crate) fn supervise(scope: Scope, post: Post, term: CancellationToken) {
    let mut connections = scope.engine.0.cluster.connections.subscribe();
    let mut supervisor = Supervisor { scope, post, term: term.clone(), jobs: HashMap::new() };
    tokio::spawn(term.run_until_cancelled_owned(async move {
        let _ = connections.wait_for(|all| post == Post::Leader || !all.is_empty()).await;
        let mut events = supervisor.scope.follow_from_now();
        while let Err(error) = supervisor.pick_up().await {
            outage(&error).await;
        }
        loop {
            match events.next().await {
                Ok(logged) => {
                    if let Change::RunAdvanced { task, fence, .. } = logged.event.change {
                        supervisor.assign(task, fence);
                    }
                }
                Err(error) => outage(&error).await,
            }
        }
    }));
}

struct Supervisor {
    scope: Scope,
    post: Post,
    term: CancellationToken,
    /// By task: the fence being worked on, how to stop that, and its end.
    jobs: HashMap<i64, (i64, CancellationToken, JoinHandle<()>)>,
}

impl Supervisor {
    async fn pick_up(&mut self) -> Result<()> {
        let (mut db, project) = (self.scope.read().await?, self.scope.project.id);
        // A finished run's checkouts are still there if the server went before removing them.
        let folders = std::fs::read_dir(self.scope.project.folder.join("tasks"))
            .into_iter()
            .flatten()
            .flatten();
        let left_over = folders
            .filter_map(|folder| folder.file_name().to_str()?.split('-').next()?.parse().ok());
        let due = [db.active_runs(project).await?, db.undelivered_calls(project).await?];
        for task in due.concat().into_iter().chain(left_over.collect::<Vec<i64>>()) {
            if let Some(run) = db.run(project, task).await? {
                self.assign(task, run.fence);
            }
        }
        Ok(())
    }

    fn assign(&mut self, task: i64, fence: i64) {
        if self.jobs.get(&task).is_some_and(|&(current, ..)| current >= fence) {
            return;
        }
        self.jobs.retain(|_, (.., handle)| !handle.is_finished());
        let previous = self.jobs.remove(&task);
        let engine = &self.scope.engine.0;
        let stop = self.term.child_token();
        let job =
            Job { scope: self.scope.clone(), task, fence, post: self.post, stop: stop.clone() };
        let handle = engine.jobs.spawn(async move {
            // A task never has two jobs at once.
            if let Some((_, stop, handle)) = previous {
                stop.cancel();
                let _ = handle.await;
            }
            job.see_through().await;
        });
        self.jobs.insert(task, (fence, stop, handle));
    }
}
