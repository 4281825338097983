//! Tasks and their packets.

use baton_model::access::Access;
use baton_model::attempt::TranscriptPage;
use baton_model::claim::task_resource;
use baton_model::error::Code;
use baton_model::flow::{Input, Run};
use baton_model::member::check_member_name;
use baton_model::task::{
    Column, DEFAULT_PRIORITY, Document, NewTask, Packet, Status, Task, TaskDetail, TaskFilter,
    parse_priority,
};
use baton_model::work::Work;
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::store::Tx;

const DEFAULT_PAGE: u32 = 100;
const MAX_DEPENDENCIES: usize = 1000;
const MAX_PAGE: u32 = 10_000;
const TRANSCRIPT_BATCHES: i64 = 100;

impl Scope {
    pub async fn create_task(&self, request: NewTask) -> Result<TaskDetail> {
        self.caller.require_participant("create tasks")?;
        let mut tx = self.write().await?;
        let created = self.add_task(&mut tx, request, None).await?;
        tx.commit().await?;
        Ok(created)
    }

    pub(crate) async fn add_task(
        &self,
        tx: &mut Tx,
        request: NewTask,
        run: Option<Run>,
    ) -> Result<TaskDetail> {
        let contract = text::normalize(&request.description.unwrap_or_default());
        text::check_filled("the title", &request.title, text::MAX_TITLE)?;
        text::check("the contract", &contract, text::MAX_DOCUMENT)?;
        request.assignee.iter().try_for_each(|name| check_member_name(name))?;
        if request.depends_on.len() > MAX_DEPENDENCIES {
            return Err(Error::invalid(format!(
                "a task depends on at most {MAX_DEPENDENCIES} others"
            )));
        }
        for &prerequisite in &request.depends_on {
            tx.task(self.project.id, prerequisite).await?;
        }
        let mut task = Task {
            id: tx.next_id(|last| &mut last.task),
            title: request.title.split_whitespace().collect::<Vec<_>>().join(" "),
            priority: parse_priority(&request.priority.unwrap_or(DEFAULT_PRIORITY).to_string())?,
            assignee: request.assignee,
            depends_on: request.depends_on,
            created_at: tx.now,
            updated_at: tx.now,
            work: Work { from_bus: request.from_bus, ..Work::default() },
            ..Task::default()
        };
        if let Some(run) = &run {
            run.describe(&mut task);
        }
        tx.add_task(&task)?;
        if !contract.is_empty() {
            tx.add_revision(task.id, Document::Contract, 1, self.caller.name(), &contract)?;
        }
        let packet = Packet { contract, ..Packet::default() };
        Ok(TaskDetail { task, packet, chain: vec![], attempts: vec![], run })
    }

    pub async fn task(&self, id: i64) -> Result<TaskDetail> {
        let (mut db, project) = (self.read().await?, self.project.id);
        let mut task = db.task(project, id).await?;
        let run = db.run(project, id).await?;
        // The run may have moved on between the two reads.
        run.iter().for_each(|run| run.describe(&mut task));
        Ok(TaskDetail {
            task,
            run,
            packet: db.packet(project, id).await?,
            chain: db.chain(project, id).await?,
            attempts: db.attempts(project, id).await?,
        })
    }

    pub async fn tasks(&self, filter: TaskFilter) -> Result<Vec<Task>> {
        let (after, limit) = (filter.after.unwrap_or(0), page_size(filter.limit)?);
        let mut db = self.read().await?;
        let mut tasks = db.tasks(self.project.id, filter.status, after, limit).await?;
        if filter.descriptions {
            let ids: Vec<i64> = tasks.iter().map(|task| task.id).collect();
            let mut contracts = db.contracts(self.project.id, &ids).await?;
            tasks.iter_mut().for_each(|task| task.description = contracts.remove(&task.id));
        }
        Ok(tasks)
    }

    /// Every status, with its newest tasks.
    pub async fn board(&self, limit: Option<u32>) -> Result<Vec<Column>> {
        let (limit, mut db) = (page_size(limit)?, self.read().await?);
        let mut columns = Vec::new();
        for &status in Status::ALL {
            let tasks = db.newest_tasks(self.project.id, status, limit).await?;
            let count = match tasks.len() as i64 {
                all if all < limit => all,
                _ => db.count_tasks(self.project.id, status).await?,
            };
            columns.push(Column { status, count, tasks });
        }
        Ok(columns)
    }

    pub async fn append_work_log(&self, task: i64, note: &str) -> Result<()> {
        self.caller.require_participant("write to a work log")?;
        text::check_filled("the entry", note, text::MAX_BODY)?;
        if self.caller.attempt().is_some_and(|attempt| attempt.task != task) {
            return Err(Error::forbidden("a member writes only to its own task's work log"));
        }
        let by = self.caller.name();
        let entry = format!("- **{by}**: {}\n", text::normalize(note).trim().replace('\n', "\n  "));

        let mut tx = self.write().await?;
        tx.task(self.project.id, task).await?;
        let (revision, size) = tx.document_extent(self.project.id, task, Document::WorkLog).await?;
        if size as usize + entry.chars().count() > text::MAX_DOCUMENT {
            let detail = format!("the work log is full, at {} characters", text::MAX_DOCUMENT);
            return Err(Error::new(Code::TooLarge, detail));
        }
        tx.add_revision(task, Document::WorkLog, revision + 1, by, &entry)?;
        tx.commit().await
    }

    /// Stops its processes. What was handed off stays in the mirror, and its checkouts stay too.
    pub async fn cancel_task(&self, id: i64) -> Result<()> {
        self.caller.require(Access::Operator, "cancel tasks")?;
        let mut tx = self.write().await?;
        let mut task = tx.task(self.project.id, id).await?;
        if task.status.is_final() {
            return Err(Error::conflict(format!("task {id} is already {}", task.status)));
        }
        if task.team.is_some() {
            self.advance(&mut tx, id, None, Input::Cancel).await?;
        } else {
            task.status = Status::Canceled;
            tx.update_task(&mut task).await?;
            tx.delete_claim(&task_resource(id)).await?;
        }
        tx.commit().await
    }

    pub async fn transcript(&self, attempt: i64, after: i64) -> Result<TranscriptPage> {
        // It holds the member's direct messages.
        self.caller.require(Access::Viewer, "read transcripts")?;
        let mut db = self.read().await?;
        let batches = db.transcript(self.project.id, attempt, after, TRANSCRIPT_BATCHES).await?;
        let count = batches.len() as i64;
        let cursor = after.max(0) + count;
        Ok(TranscriptPage { entries: batches.concat(), cursor, more: count == TRANSCRIPT_BATCHES })
    }
}

fn page_size(limit: Option<u32>) -> Result<i64> {
    match limit.unwrap_or(DEFAULT_PAGE) {
        limit @ 1..=MAX_PAGE => Ok(limit.into()),
        _ => Err(Error::invalid(format!("the limit is from 1 to {MAX_PAGE}"))),
    }
}
