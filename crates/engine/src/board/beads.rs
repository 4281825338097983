//! `baton agent`, and its tie to the repository's Beads: tasks come from there, and outcomes go back.

use std::collections::HashMap;
use std::time::Duration;

use baton_model::access::Access;
use baton_model::environment::{Environment, for_beads};
use baton_model::error::Code;
use baton_model::import::Imported;
use baton_model::packet::PACKETS;
use baton_model::task::{NewAgent, NewRun, Status, Task, TaskDetail};
use baton_model::{Error, Result};
use baton_runner::beads::bd;

use crate::import::{self, BEADS_FILE};
use crate::store::Tx;
use crate::{Follower, Scope};

const TRIES: u32 = 3;
const BETWEEN_TRIES: Duration = Duration::from_secs(1);

impl Scope {
    /// Gives a task to a role. It starts as soon as it is ready.
    pub async fn start_agent(&self, NewAgent { task, give }: NewAgent) -> Result<TaskDetail> {
        let name = task.trim();
        let mut known = self.task_id(&name.into()).await;
        if known.is_err() && name.contains(char::is_whitespace) {
            let (team, goal) = (give.to, task);
            return self
                .start_run(NewRun {
                    team,
                    goal,
                    contract: None,
                    rehearse: None,
                    draft: None,
                    target: give.target,
                    environment: give.environment,
                })
                .await;
        }
        let gift =
            self.accept_gift(Some(give)).await?.ok_or_else(|| Error::invalid("name a role"))?;
        let may_be_in_beads = match &known {
            Ok(id) => self.read().await?.task(self.project.id, *id).await?.old_id,
            Err(error) => (error.code == Code::NotFound).then(|| name.to_owned()),
        };
        let mut notes = Vec::new();
        if let Some(id) = may_be_in_beads.filter(|_| self.caller.has(Access::Admin)) {
            match self.import_from_beads(&id, &gift.environment).await {
                Ok(None) => {}
                Ok(Some(imported)) => {
                    (known, notes) = (self.task_id(&name.into()).await, imported.notes)
                }
                Err(error) if known.is_err() || error.code != Code::Unavailable => {
                    return Err(error);
                }
                Err(error) => tracing::warn!("task {name} was not read from Beads again: {error}"),
            }
        }
        let (id, mut tx) = (known?, self.write().await?);
        self.give(&mut tx, id, &gift).await?;
        if !notes.is_empty() {
            tx.remark(id, notes.join("\n"))?;
        }
        tx.commit().await?;
        self.task(id).await
    }

    /// The task, what it waits for, and their packets. Nothing, if Beads has no such task.
    async fn import_from_beads(
        &self,
        id: &str,
        environment: &Environment,
    ) -> Result<Option<Imported>> {
        let repository = self.project.mirror()?.origin.path.clone();
        if !repository.join(".beads").is_dir() {
            return Ok(None);
        }
        // The file can be out of date, or not there at all, where `bd` keeps a database.
        let exported = self.bd(environment, &["export"]).await;
        let (id, failure) = (id.to_owned(), exported.as_ref().err().cloned());
        let read = move || {
            let mut files = import::read_files(&[repository.join(PACKETS)])?;
            match exported {
                Ok(Some(lines)) => files
                    .push(import::File { name: "`bd export`.jsonl".into(), bytes: lines.into() }),
                _ => files.extend(import::read_files(&[repository.join(BEADS_FILE)])?),
            }
            import::Found::around(&id, files)
        };
        match tokio::task::spawn_blocking(read).await.map_err(Error::unavailable)?? {
            Some(found) => self.take_found(found, None, false).await.map(Some),
            None => failure.map_or(Ok(None), Err),
        }
    }

    async fn bd(&self, starter: &Environment, arguments: &[&str]) -> Result<Option<String>> {
        let launcher = self.tool_launcher("bd", starter, for_beads)?;
        bd(&launcher, &self.project.mirror()?.origin.path, arguments).await
    }

    pub(crate) async fn keep_beads_told(self) {
        self.keep_doing(|events| self.tell_beads_and_wait(events)).await
    }

    async fn tell_beads_and_wait(&self, mut events: Follower) -> Result<()> {
        let mut failures = HashMap::new();
        self.tell_beads(&mut failures).await?;
        while !failures.is_empty() {
            tokio::time::sleep(BETWEEN_TRIES).await;
            self.tell_beads(&mut failures).await?;
        }
        events.until(|it| it.new_state().is_some_and(|task| task.work.in_beads)).await.map(drop)
    }

    /// Each report sets a status, and so is safe to repeat after a crash.
    async fn tell_beads(&self, failures: &mut HashMap<i64, u32>) -> Result<()> {
        let (project, _busy) = (self.project.id, self.engine.0.jobs.token());
        let owed = self.read().await?.owed_reports(project).await?;
        failures.retain(|id, _| owed.contains(id));
        for id in owed {
            let task = self.read().await?.task(project, id).await?;
            let failure = self.report_to_beads(&task).await.err();
            let tries = failures.remove(&id).unwrap_or(0) + 1;
            if failure.is_some() && tries < TRIES {
                failures.insert(id, tries);
                continue;
            }
            let mut tx = self.write().await?;
            if let Some(error) = failure {
                let text = format!("Beads was not told that this task is {}: {error}", task.status);
                tx.remark(id, text)?;
            }
            if tx.task(project, id).await?.status == task.status {
                tx.set_report_owed(id, false).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }

    async fn report_to_beads(&self, task: &Task) -> Result<()> {
        let (verb, option) = match task.status {
            Status::Done => (
                "close",
                format!(
                    "--reason=Baton task {}: {}",
                    task.id,
                    task.result.as_deref().unwrap_or("done")
                ),
            ),
            Status::InProgress | Status::InReview => ("update", "--status=in_progress".to_owned()),
            Status::Blocked if task.hold.is_none() => ("update", "--status=blocked".to_owned()),
            // A run that was canceled leaves the work still to do.
            _ => ("update", "--status=open".to_owned()),
        };
        let environment = self.project.beads_environment.lock().clone();
        self.bd(&environment, &[verb, &option, "--", task.old_id.as_deref().unwrap_or_default()])
            .await
            .map(drop)
    }
}

impl Tx {
    /// For a task whose run has changed its status.
    pub async fn owe_report(&mut self, task: &Task) -> Result<()> {
        if task.work.in_beads { self.set_report_owed(task.id, true).await } else { Ok(()) }
    }
}
