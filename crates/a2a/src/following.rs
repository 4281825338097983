//! Follows one task until it ends or asks, by stream or by polling, and tells each piece of news once.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use baton_model::a2a::{Message, Part, State, Task, TaskStatus, Update};
use baton_model::error::Code;
use baton_model::{Error, Result};
use futures::StreamExt;

use crate::Client;
use crate::client::Updates;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long an agent may be out of reach, or go on showing a question that has been answered.
const PATIENCE: Duration = Duration::from_secs(60);
/// Each update looks through them for its own.
const MAX_ARTIFACTS: usize = 1000;
/// A part takes far more memory than its text, so the limit on a stream's bytes is not enough.
const MAX_PARTS: usize = 100_000;

#[derive(Debug, PartialEq)]
pub enum News {
    /// With what the agent said.
    Status(State, String),
    /// Of an artifact.
    Part(Part),
    /// It has answered, with nothing new.
    Nothing,
}

pub struct Following<'a> {
    /// An answer that is only a message shows as a completed task with no id.
    pub task: Task,
    client: &'a Client,
    streams: bool,
    updates: Option<Updates>,
    news: VecDeque<News>,
    /// By artifact: how many of its parts.
    told: HashMap<String, usize>,
    /// How many have come since the agent last sent the whole task.
    parts: usize,
    told_status: (State, Option<Message>),
    answered: Option<(TaskStatus, Instant)>,
    pause: Duration,
}

impl<'a> Following<'a> {
    pub fn new(client: &'a Client, wants_stream: bool) -> Self {
        let (task, updates, news, told, told_status, answered) = Default::default();
        Self {
            task,
            client,
            streams: wants_stream && client.streams(),
            updates,
            news,
            told,
            parts: 0,
            told_status,
            answered,
            pause: FIRST_PAUSE,
        }
    }

    pub async fn pick_up(&mut self, task: &str) -> Result<()> {
        self.take(Update::Task(self.client.get(task).await?))
    }

    /// Returns once the agent has named its task.
    pub async fn send(&mut self, message: &Message) -> Result<()> {
        self.answered =
            self.task.status.state.is_settled().then(|| (self.task.status.clone(), Instant::now()));
        let mut updates = self.client.send(message, self.streams).await?;
        self.take(
            updates
                .next()
                .await
                .ok_or_else(|| Error::unavailable("its stream ended with no answer"))??,
        )?;
        (self.updates, self.pause) = (Some(updates), FIRST_PAUSE);
        Ok(())
    }

    /// None, once the task is settled.
    pub async fn next(&mut self) -> Result<Option<News>> {
        if self.news.is_empty() && !self.is_settled() {
            let update = self.next_update().await?;
            self.take(update)?;
            return Ok(self.news.pop_front().or(Some(News::Nothing)));
        }
        Ok(self.news.pop_front())
    }

    pub async fn settle(&mut self) -> Result<()> {
        while self.next().await?.is_some() {}
        Ok(())
    }

    fn is_settled(&self) -> bool {
        let status = &self.task.status;
        status.state.is_settled()
            && !self
                .answered
                .as_ref()
                .is_some_and(|(old, since)| old == status && since.elapsed() < PATIENCE)
    }

    async fn next_update(&mut self) -> Result<Update> {
        if let Some(updates) = &mut self.updates {
            match tokio::time::timeout(PATIENCE / 2, updates.next()).await {
                Ok(Some(Ok(update))) => return Ok(update),
                Ok(Some(Err(error))) if error.code == Code::Invalid => return Err(error),
                _ => self.updates = None,
            }
        }
        let began = Instant::now();
        loop {
            tokio::time::sleep(self.pause).await;
            self.pause = LONGEST_PAUSE.min(self.pause * 3 / 2);
            let task = match self.client.get(&self.task.id).await {
                Err(error) if error.code == Code::Unavailable && began.elapsed() < PATIENCE => {
                    continue;
                }
                task => task?,
            };
            if self.streams && !task.status.state.is_settled() {
                // A stream that does not begin with the task may have missed some of it.
                let updates = async {
                    let mut updates = self.client.subscribe(&task.id).await.ok()?;
                    let first = updates.next().await?.ok()?;
                    matches!(first, Update::Task(_)).then_some((first, updates))
                };
                match tokio::time::timeout(LONGEST_PAUSE, updates).await {
                    Ok(Some((first, updates))) => {
                        self.updates = Some(updates);
                        return Ok(first);
                    }
                    _ => self.streams = false,
                }
            }
            return Ok(Update::Task(task));
        }
    }

    fn take(&mut self, update: Update) -> Result<()> {
        self.parts = match &update {
            Update::Task(_) | Update::Message(_) => 0,
            Update::StatusUpdate { status, .. } => {
                self.parts + status.message.as_ref().map_or(0, |it| it.parts.len())
            }
            Update::ArtifactUpdate { artifact, .. } => self.parts + artifact.parts.len(),
        };
        self.apply(update);
        let artifacts = self.task.artifacts.as_ref().map_or(0, Vec::len);
        if artifacts > MAX_ARTIFACTS || self.parts > MAX_PARTS {
            return Err(Error::invalid(format!(
                "it sent over {MAX_ARTIFACTS} artifacts or {MAX_PARTS} parts"
            )));
        }
        Ok(())
    }

    fn apply(&mut self, update: Update) {
        match update {
            Update::Message(message) => {
                self.task.context_id = message.context_id.clone().unwrap_or_default();
                self.task.status =
                    TaskStatus { state: State::Completed, message: Some(message), timestamp: None };
            }
            Update::ArtifactUpdate { ref task_id, ref artifact, append, .. } => {
                self.task.id.clone_from(task_id);
                let told = self.told.entry(artifact.artifact_id.clone()).or_default();
                *told = artifact.parts.len() + if append == Some(true) { *told } else { 0 };
                self.news.extend(artifact.parts.iter().cloned().map(News::Part));
                return self.task.apply(update);
            }
            Update::StatusUpdate { .. } => self.task.apply(update),
            Update::Task(task) => {
                for artifact in task.artifacts.iter().flatten() {
                    let told = self.told.insert(artifact.artifact_id.clone(), artifact.parts.len());
                    self.news.extend(
                        artifact.parts.iter().skip(told.unwrap_or(0)).cloned().map(News::Part),
                    );
                }
                self.task = task;
            }
        }
        let status = (self.task.status.state, self.task.last_word().cloned());
        if status != self.told_status {
            let words =
                status.1.as_ref().filter(|_| status.1 != self.told_status.1).map(Message::text);
            self.news.push_back(News::Status(status.0, words.unwrap_or_default()));
            self.told_status = status;
        }
        self.answered.take_if(|_| !self.task.status.state.is_settled());
    }
}
