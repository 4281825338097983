use std::collections::HashMap;

use baton_model::event::Change;
use baton_model::task::{Document, Packet, Status, Task};
use baton_model::{Error, Result};

use super::sql::to_json;
use super::{Db, Tx};

impl Db {
    pub async fn task(&mut self, project: i64, id: i64) -> Result<Task> {
        let one = sql!("SELECT json FROM tasks WHERE project = $1 AND id = $2", project, id);
        self.object(one).await?.ok_or_else(|| Error::not_found(format!("there is no task {id}")))
    }

    /// Oldest first.
    pub async fn tasks(
        &mut self,
        project: i64,
        status: Option<Status>,
        after: i64,
        limit: i64,
    ) -> Result<Vec<Task>> {
        // Two statements, so that each is planned on its own index.
        self.objects(match status {
            Some(status) => sql!(
                "SELECT json FROM tasks WHERE project = $1 AND id > $2 AND status = $4
                 ORDER BY id LIMIT $3",
                project,
                after,
                limit,
                status.as_str(),
            ),
            None => sql!(
                "SELECT json FROM tasks WHERE project = $1 AND id > $2 ORDER BY id LIMIT $3",
                project,
                after,
                limit,
            ),
        })
        .await
    }

    pub async fn newest_tasks(
        &mut self,
        project: i64,
        status: Status,
        limit: i64,
    ) -> Result<Vec<Task>> {
        self.objects(sql!(
            "SELECT json FROM tasks WHERE project = $1 AND status = $2 ORDER BY id DESC LIMIT $3",
            project,
            status.as_str(),
            limit,
        ))
        .await
    }

    pub async fn count_tasks(&mut self, project: i64, status: Status) -> Result<i64> {
        let count = sql!(
            "SELECT COUNT(*) FROM tasks WHERE project = $1 AND status = $2",
            project,
            status.as_str(),
        );
        Ok(self.number(count).await?.unwrap_or(0))
    }

    pub async fn packet(&mut self, project: i64, task: i64) -> Result<Packet> {
        let revisions = sql!(
            "SELECT name, body FROM documents WHERE project = $1 AND task = $2 ORDER BY name, revision",
            project,
            task,
        );
        let mut packet = Packet::default();
        for (name, body) in self.rows::<(String, String)>(revisions).await? {
            match name.parse()? {
                Document::Contract => packet.contract = body,
                Document::Plan => packet.plan = body,
                Document::WorkLog => packet.work_log += &body,
            }
        }
        Ok(packet)
    }

    pub async fn contracts(&mut self, project: i64, tasks: &[i64]) -> Result<HashMap<i64, String>> {
        let revisions = "SELECT task, body FROM documents
                         WHERE project = $1 AND task IN ({ids}) AND name = 'contract' ORDER BY revision";
        Ok(self.rows_among(revisions, &row![project], tasks).await?.into_iter().collect())
    }

    /// A document's latest revision, or 0, and how many characters its revisions hold.
    pub async fn document_extent(
        &mut self,
        project: i64,
        task: i64,
        document: Document,
    ) -> Result<(i64, i64)> {
        let extent = sql!(
            "SELECT COALESCE(MAX(revision), 0), COALESCE(SUM(LENGTH(body)), 0) FROM documents
             WHERE project = $1 AND task = $2 AND name = $3",
            project,
            task,
            document.as_str(),
        );
        Ok(self.row(extent).await?.unwrap_or_default())
    }
}

impl Tx {
    pub fn add_task(&mut self, task: &Task) -> Result<()> {
        let row = row![self.project, task.id, task.status.as_str(), to_json(task)?];
        self.deferred.add("INSERT INTO tasks (project, id, status, json) VALUES {rows}", [row])?;
        self.emit(Change::TaskCreated { task: task.clone() })
    }

    pub async fn update_task(&mut self, task: &mut Task) -> Result<()> {
        task.updated_at = self.now;
        let update = sql!(
            "UPDATE tasks SET status = $3, json = $4 WHERE project = $1 AND id = $2",
            self.project,
            task.id,
            task.status.as_str(),
            to_json(task)?,
        );
        self.execute(update).await?;
        self.emit(Change::TaskChanged { task: task.clone() })
    }

    /// Their ids can be used again, as scripts that clear the bus expect.
    pub async fn delete_bus_tasks(&mut self) -> Result<()> {
        let project = self.project;
        let (gone, kept): (Vec<Task>, _) = self
            .tasks(project, None, 0, i64::MAX)
            .await?
            .into_iter()
            .partition(|task| task.work.from_bus);
        let gone: Vec<i64> = gone.iter().map(|task| task.id).collect();
        for delete in [
            "DELETE FROM tasks WHERE project = $1 AND id IN ({ids})",
            "DELETE FROM documents WHERE project = $1 AND task IN ({ids})",
            "DELETE FROM events WHERE project = $1 AND task IN ({ids})",
        ] {
            self.rows_among::<(i64,)>(delete, &row![project], &gone).await?;
        }
        self.counters().task = kept.last().map_or(0, |task| task.id);
        for mut task in
            kept.into_iter().filter(|task| task.depends_on.iter().any(|id| gone.contains(id)))
        {
            task.depends_on.retain(|id| !gone.contains(id));
            self.update_task(&mut task).await?;
        }
        Ok(())
    }

    pub fn add_revision(
        &mut self,
        task: i64,
        document: Document,
        revision: i64,
        by: &str,
        text: &str,
    ) -> Result<()> {
        let insert = "INSERT INTO documents (project, task, name, revision, author, body, written_at) VALUES {rows}";
        let row = row![self.project, task, document.as_str(), revision, by, text, self.now];
        self.deferred.add(insert, [row])?;
        let (by, text) = (by.to_owned(), text.to_owned());
        self.emit(Change::DocumentWritten { task, document, revision, by, text })
    }
}
