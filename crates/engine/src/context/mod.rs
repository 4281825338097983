//! A run's shared context.

pub(crate) mod file;
mod secrets;

use baton_model::access::OWNER;
use baton_model::context::{
    self, ArchiveQuery, ContextEntry, ContextUpdate, Item, MAX_SIZE, SharedContext,
};
use baton_model::flow::Input;
use baton_model::team::Pattern;
use baton_model::{Error, Result};
use serde_json::Value;

use crate::Scope;
use crate::board::check_search;
use crate::bus::Notice;
use crate::store::{Db, Tx};

const ARCHIVE_PAGE: i64 = 100;
const MAX_CHANGES: usize = 10_000;

/// What one update does.
#[derive(Default)]
pub(crate) struct Edit {
    pub add: Vec<Item>,
    pub archive: Vec<i64>,
}

fn check_count(entries: usize) -> Result<()> {
    match entries > MAX_CHANGES {
        true => Err(Error::invalid(format!("an update has at most {MAX_CHANGES} entries"))),
        false => Ok(()),
    }
}

impl Scope {
    pub async fn context(&self, task: i64) -> Result<SharedContext> {
        let mut db = self.read().await?;
        let task = self.team_task(&mut db, task).await?;
        db.context(self.project.id, task).await
    }

    /// A branch has no context of its own.
    async fn team_task(&self, db: &mut Db, task: i64) -> Result<i64> {
        Ok(db.run(self.project.id, task).await?.map_or(task, |run| run.team_task))
    }

    pub async fn context_archive(
        &self,
        task: i64,
        query: ArchiveQuery,
    ) -> Result<Vec<ContextEntry>> {
        check_search(&query.q)?;
        let mut db = self.read().await?;
        let task = self.team_task(&mut db, task).await?;
        db.context_archive(self.project.id, task, &query, ARCHIVE_PAGE).await
    }

    pub async fn update_context(&self, task: i64, update: ContextUpdate) -> Result<SharedContext> {
        check_count(update.add.len() + update.archive.len())?;
        let (mut tx, by) = self.begin_context_write(task, update.member.as_deref()).await?;
        let task = self.team_task(&mut tx, task).await?;
        let current = tx.context(self.project.id, task).await?;
        let mut edit = Edit { archive: update.archive, add: Vec::new() };
        for addition in update.add {
            let item = Item::new(&by, &addition.field, addition.value)?;
            let replaced =
                current.entries.iter().filter(|it| addition.replace && it.item.shares_place(&item));
            edit.archive.extend(replaced.map(|it| it.id));
            edit.add.push(item);
        }
        self.edit_context(&mut tx, task, &by, edit).await?;
        let updated = tx.context(self.project.id, task).await?;
        tx.commit().await.map(|()| updated)
    }

    /// The context as `.a2a-context.json`.
    pub async fn context_file(&self, task: i64) -> Result<Value> {
        Ok(file::render(&self.task(task).await?, &self.context(task).await?))
    }

    /// Applies what was changed in a copy of that file, whatever else has happened since.
    pub async fn write_context_file(
        &self,
        task: i64,
        member: Option<&str>,
        written: Value,
    ) -> Result<Value> {
        let (mut tx, by) = self.begin_context_write(task, member).await?;
        self.take_context_file(&mut tx, task, &by, &written).await?;
        tx.commit().await?;
        self.context_file(task).await
    }

    pub(crate) async fn take_context_file(
        &self,
        tx: &mut Tx,
        task: i64,
        by: &str,
        written: &Value,
    ) -> Result<()> {
        let (project, items) = (self.project.id, file::items(written)?);
        let task = self.team_task(tx, task).await?;
        let current = tx.context(project, task).await?;
        // With no word of what it was copied from, it only adds.
        let edit = match written["revision"].as_i64() {
            Some(revision) => file::changes(&tx.context_at(project, task, revision).await?, items),
            None => Edit { archive: Vec::new(), ..file::changes(&current, items) },
        };
        self.edit_context(tx, task, by, edit).await
    }

    async fn begin_context_write(&self, task: i64, member: Option<&str>) -> Result<(Tx, String)> {
        let mut tx = self.write().await?;
        self.check_writer(&mut tx, task).await?;
        let name = self.actor(&mut tx, member).await?.name;
        Ok((tx, name))
    }

    /// A member is held to its own section. The person is not.
    pub(crate) async fn edit_context(
        &self,
        tx: &mut Tx,
        task: i64,
        by: &str,
        mut edit: Edit,
    ) -> Result<()> {
        check_count(edit.add.len() + edit.archive.len())?;
        edit.add = self.masks_in(tx).await?.hide_in(edit.add)?;
        let SharedContext { entries, archived, .. } = tx.context(self.project.id, task).await?;
        let first_id = archived + entries.len() as i64 + 1;
        let (leaving, mut live): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|it| edit.archive.contains(&it.id));
        // So that sending the same update again does no harm.
        edit.add.retain(|item| !live.iter().any(|it| it.item == *item));
        for item in edit.add.iter().chain(leaving.iter().map(|it| &it.item)).filter(|_| by != OWNER)
        {
            item.check_writer(by)?;
        }
        let mut added = Vec::new();
        for (item, id) in edit.add.into_iter().zip(first_id..) {
            item.validate()?;
            secrets::refuse(&item)?;
            added.push(ContextEntry { id, item, by: by.to_owned(), at: tx.now });
        }
        if added.is_empty() && leaving.is_empty() {
            return Ok(());
        }
        live.extend(added.iter().cloned());
        let overflow = context::overflow(&live);
        let archived = leaving.iter().map(|it| it.id).chain(overflow.iter().copied());
        tx.change_context(task, added, archived.collect()).await?;
        if tx
            .run(self.project.id, task)
            .await?
            .is_some_and(|run| run.pattern() == Pattern::Blackboard && !run.has_ended())
        {
            self.advance(tx, task, None, Input::ContextChanged { by: by.to_owned() }).await?;
        }
        if overflow.is_empty() { Ok(()) } else { self.ask_for_summary(tx, task, by).await }
    }

    async fn ask_for_summary(&self, tx: &mut Tx, task: i64, writer: &str) -> Result<()> {
        let run = tx
            .run(self.project.id, task)
            .await?
            .filter(|run| !run.has_ended() && run.branches.is_empty());
        let member = run.as_ref().map_or(writer, |run| run.member_name(run.holder));
        let body = format!(
            "The shared context of task {task} passed {} KB, so its oldest entries were archived. \
             Sum up what still matters: `baton context search --task {task}` lists them, and \
             `baton context add summary TEXT --replace --task {task}` saves your summary.",
            MAX_SIZE / 1000
        );
        self.notify(tx, Notice::on_task(member, task, body)).await
    }
}
