//! Tasks: making them, and looking at them.

mod beads;
mod edit;
mod graph;
mod holds;
pub(crate) mod packets;
mod pull;

use baton_model::access::Access;
use baton_model::attempt::TranscriptPage;
use baton_model::board::{Column, Order, TaskFilter};
use baton_model::member::check_member_name;
use baton_model::packet::{Packet, Part};
use baton_model::task::{Comment, DEFAULT_PRIORITY, NewTask, Status, Task, TaskDetail, TaskName};
use baton_model::work::Work;
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::store::{Db, Tx};

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 10_000;
const MAX_COMMENTS: i64 = 1000;
const MAX_SEARCH: usize = 1000;
const TRANSCRIPT_BATCHES: i64 = 100;

impl Scope {
    pub async fn create_task(&self, mut request: NewTask) -> Result<TaskDetail> {
        self.caller.require_participant("create tasks")?;
        let gift = self.accept_gift(request.give.take()).await?;
        let mut tx = self.write().await?;
        let prepare = |task: &mut Task| gift.iter().for_each(|gift| self.bestow(gift, task));
        let created = self.add_task(&mut tx, request, prepare).await?;
        tx.commit().await?;
        Ok(created)
    }

    /// `prepare` has the last word on the task, once that has its id.
    pub(crate) async fn add_task(
        &self,
        tx: &mut Tx,
        request: NewTask,
        prepare: impl FnOnce(&mut Task),
    ) -> Result<TaskDetail> {
        let request = self.masks_in(tx).await?.hide_in(request)?;
        let contract = text::normalize(&request.description.unwrap_or_default());
        self.check_contract("", &contract)?;
        request.assignee.iter().try_for_each(|name| check_member_name(name))?;
        let mut task = Task {
            depends_on: self.ids(tx, &request.depends_on).await?,
            parent: self.ids(tx, request.parent.as_slice()).await?.pop(),
            id: tx.next_id(|last| &mut last.task),
            title: request.title,
            priority: request.priority.unwrap_or(DEFAULT_PRIORITY),
            labels: request.labels,
            assignee: request.assignee,
            created_at: tx.now,
            updated_at: tx.now,
            since: tx.now,
            work: Work { from_bus: request.from_bus, ..Work::default() },
            ..Task::default()
        };
        task.tidy()?;
        if let Some(name) = task.assignee.as_ref().filter(|_| !request.from_bus) {
            self.check_assignee(tx, name).await?;
        }
        self.check_parent(tx, &task).await?;
        // A write that was undone, such as an import's preview, may have had this id.
        self.project.environments.lock().remove(&task.id);
        prepare(&mut task);
        tx.add_task(&task)?;
        if !task.links().is_empty() {
            tx.relink(&task, None).await?;
            task = tx.task(self.project.id, task.id).await?;
        }
        let mut packet = Packet { contract, ..Packet::default() };
        if !packet.contract.is_empty() {
            let (by, text) = (self.caller.author(), packet.contract.as_bytes());
            packet.revisions.push(tx.add_first_revision(task.id, Part::CONTRACT, by, text).await?);
        }
        Ok(TaskDetail { task, packet, ..TaskDetail::default() })
    }

    /// A task's id, from its number or from the id that it was imported with.
    pub async fn task_id(&self, name: &TaskName) -> Result<i64> {
        self.id(&mut self.read().await?, name).await
    }

    pub(crate) async fn id(&self, db: &mut Db, name: &TaskName) -> Result<i64> {
        let (project, name) = (self.project.id, name.to_string());
        text::check("a task's id", &name, text::MAX_TITLE)?;
        if let Ok(id) = name.trim().trim_start_matches('#').parse()
            && db.has_task(project, id).await?
        {
            return Ok(id);
        }
        let id = db.task_with_old_id(project, name.trim()).await?;
        id.ok_or_else(|| Error::not_found(format!("there is no task {name}")))
    }

    async fn ids(&self, db: &mut Db, names: &[TaskName]) -> Result<Vec<i64>> {
        if names.len() > MAX_PAGE as usize {
            return Err(Error::invalid(format!("a request names at most {MAX_PAGE} tasks")));
        }
        let mut ids = Vec::new();
        for name in names {
            ids.push(self.id(db, name).await?);
        }
        Ok(ids)
    }

    pub async fn task(&self, id: i64) -> Result<TaskDetail> {
        self.read().await?.task_detail(self.project.id, id).await
    }

    pub async fn tasks(&self, filter: TaskFilter) -> Result<Vec<Task>> {
        let (limit, mut db) = (check_filter(&filter)?, self.read().await?);
        let mut tasks = db.tasks(self.project.id, &filter, limit).await?;
        if filter.descriptions {
            let ids: Vec<i64> = tasks.iter().map(|task| task.id).collect();
            let mut packets = db.packets(self.project.id, &ids).await?;
            for task in &mut tasks {
                let contract = packets.remove(&task.id).map(|packet| packet.contract);
                task.description = contract.filter(|text| !text.is_empty());
            }
        }
        Ok(tasks)
    }

    /// Every status, with its most urgent tasks or its latest.
    pub async fn board(&self, filter: TaskFilter) -> Result<Vec<Column>> {
        let (limit, mut db) = (check_filter(&filter)?, self.read().await?);
        let mut columns = Vec::new();
        for &status in Status::ALL.iter().filter(|&&it| filter.status.is_none_or(|only| only == it))
        {
            let filter = TaskFilter {
                status: Some(status),
                order: Order::Urgent,
                offset: None,
                ..filter.clone()
            };
            let tasks = db.tasks(self.project.id, &filter, limit).await?;
            let count = match tasks.len() as i64 {
                all if all < limit => all,
                _ => db.count_tasks(self.project.id, &filter).await?,
            };
            columns.push(Column { status, count, tasks });
        }
        Ok(columns)
    }

    pub async fn comment(&self, task: i64, words: &str) -> Result<()> {
        self.caller.require_participant("comment")?;
        text::check_filled("the comment", words, text::MAX_BODY)?;
        let words = &self.mask(words.to_owned()).await?;
        let mut tx = self.write().await?;
        tx.task(self.project.id, task).await?;
        self.check_comments(&mut tx, task).await?;
        let (author, at) = (self.caller.author().to_owned(), tx.now);
        tx.add_comment(task, Comment { author, text: text::normalize(words), at })?;
        tx.commit().await
    }

    pub(crate) async fn check_comments(&self, db: &mut Db, task: i64) -> Result<()> {
        match db.count_comments(self.project.id, task).await? >= MAX_COMMENTS {
            true => Err(Error::invalid(format!("a task has at most {MAX_COMMENTS} comments"))),
            false => Ok(()),
        }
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

pub(crate) fn check_search(words: &Option<String>) -> Result<()> {
    words.iter().try_for_each(|words| text::check("a filter", words, MAX_SEARCH))
}

/// Returns its page's size.
fn check_filter(filter: &TaskFilter) -> Result<i64> {
    [&filter.q, &filter.label, &filter.assignee].into_iter().try_for_each(check_search)?;
    match filter.limit.unwrap_or(DEFAULT_PAGE) {
        limit @ 1..=MAX_PAGE => Ok(limit.into()),
        _ => Err(Error::invalid(format!("the limit is from 1 to {MAX_PAGE}"))),
    }
}
