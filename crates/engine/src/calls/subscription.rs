//! A caller's view of one task from a moment on.

use std::collections::VecDeque;

use baton_model::a2a::{self, State, Update};
use baton_model::{Error, Result};

use super::Endpoint;
use super::watchers::Watcher;

pub struct Subscription {
    /// As it was at that moment.
    pub task: a2a::Task,
    /// The event of the last update that was given.
    pub cursor: i64,
    endpoint: Endpoint,
    id: i64,
    watcher: Watcher,
    unread: VecDeque<(i64, Update)>,
}

impl Endpoint {
    /// From now, or from an update that the caller has had.
    pub async fn subscribe(&self, id: &str, after: Option<i64>) -> Result<Subscription> {
        let mut db = self.scope.read().await?;
        let id = self.own_task(&mut db, id).await?;
        let watcher = self.scope.project.log.calls.watch(id);
        let (task, cursor) = db.call(self.scope.project.id, id, after.unwrap_or(i64::MAX)).await?;
        Ok(Subscription::new(self, id, task, cursor, watcher))
    }
}

impl Subscription {
    pub(super) fn new(
        endpoint: &Endpoint,
        id: i64,
        task: a2a::Task,
        cursor: i64,
        watcher: Watcher,
    ) -> Self {
        Self { task, cursor, endpoint: endpoint.clone(), id, watcher, unread: VecDeque::new() }
    }

    /// Safe to cancel. It never returns once the task has ended.
    pub async fn next(&mut self) -> Result<Update> {
        let scope = &self.endpoint.scope;
        loop {
            self.endpoint.check_share().await?;
            if self.unread.is_empty() {
                self.unread = scope
                    .read()
                    .await?
                    .call_updates(scope.project.id, self.id, self.cursor, true)
                    .await?
                    .into();
            }
            match self.unread.pop_front() {
                // The callers' own are only for the history.
                Some((seq, Update::Message(_))) => self.cursor = seq,
                Some((seq, update)) => {
                    self.cursor = seq;
                    return Ok(update);
                }
                None => self.watcher.changed().await,
            }
        }
    }

    /// The task once it has ended or asks; or just its message, where that is the whole answer.
    pub async fn outcome(mut self, history: Option<u32>) -> Result<Update> {
        if !self.task.status.state.is_settled() {
            self.watcher.settled_after(self.cursor).await;
        }
        self.endpoint.check_share().await?;
        let (scope, mut task) = (&self.endpoint.scope, self.task);
        let updates =
            scope.read().await?.call_updates(scope.project.id, self.id, self.cursor, true).await?;
        updates.into_iter().for_each(|it| task.apply(it.1));
        let is_direct = task.status.state == State::Completed && task.artifacts.is_none();
        Ok(match task.status.message.take_if(|_| is_direct) {
            Some(message) => Update::Message(message),
            None => Update::Task(task.with_history_of(history)),
        })
    }
}

impl Endpoint {
    async fn check_share(&self) -> Result<()> {
        let Some(hash) = &self.share else { return Ok(()) };
        match self.scope.engine.current_shares(Some(hash)).await?.has(hash) {
            true => Ok(()),
            false => Err(Error::forbidden("this link has been revoked")),
        }
    }
}
