use baton_model::board::{Order, TaskFilter};
use baton_model::event::Change;
use baton_model::links::Hold;
use baton_model::task::{Status, Task};
use baton_model::{Error, Result};

use super::ready::taker;
use super::sql::{Clauses, to_json};
use super::{Db, Tx};

/// Where the ranks begin of tasks with each hold, and of finished ones.
const BROKEN: i64 = 1 << 8;
const WAITING: i64 = 1 << 50;
const FINISHED: i64 = 1 << 60;

fn rank(task: &Task) -> i64 {
    match (task.status.is_final(), task.hold) {
        (true, _) => FINISHED - task.since,
        (false, Some(Hold::Waiting)) => WAITING + i64::from(task.priority),
        (false, Some(Hold::Broken)) => BROKEN + i64::from(task.priority),
        (false, None) => task.priority.into(),
    }
}

pub(super) const fn hold_of(rank: i64) -> Option<Hold> {
    match rank {
        BROKEN..WAITING => Some(Hold::Broken),
        WAITING.. => Some(Hold::Waiting),
        _ => None,
    }
}

/// What filters look in. Each line starts with a letter for its kind.
fn facets(task: &Task) -> String {
    let people = [&task.assignee, &task.team, &task.given_to].into_iter().flatten();
    let lines = people.map(|name| format!("a {name}\n"));
    let lines = lines.chain(task.labels.iter().map(|label| format!("l {label}\n")));
    let old_id = task.old_id.as_deref().unwrap_or_default();
    format!("#{} {old_id} {}\n{}", task.id, task.title, lines.collect::<String>()).to_lowercase()
}

fn matching(project: i64, filter: &TaskFilter) -> Clauses {
    let mut clauses = Clauses::new(project);
    clauses.and("status =", filter.status.map(Status::as_str));
    if filter.needs_person {
        clauses.and("status =", Some(Status::Blocked.as_str()));
        clauses.and("rank <", Some(WAITING));
    }
    clauses.and("id >", filter.after);
    clauses.and("priority =", filter.priority.map(i64::from));
    clauses.and("parent =", filter.parent);
    for (kind, name) in [('a', &filter.assignee), ('l', &filter.label)] {
        name.iter()
            .for_each(|name| clauses.holds("facets", &format!("\n{kind} {}\n", name.trim())));
    }
    clauses.holds_words("facets", filter.q.as_deref());
    clauses
}

pub(super) fn no_task(id: i64) -> Error {
    Error::not_found(format!("there is no task {id}"))
}

impl Db {
    pub async fn task(&mut self, project: i64, id: i64) -> Result<Task> {
        if let Some(known) = self.recall(|it| &mut it.tasks, &id) {
            return Ok(known.clone());
        }
        let one = sql!("SELECT json FROM tasks WHERE project = $1 AND id = $2", project, id);
        let task = self.object(one).await?.ok_or_else(|| no_task(id))?;
        self.remember(|it| &mut it.tasks, id, &task);
        Ok(task)
    }

    pub async fn has_task(&mut self, project: i64, id: i64) -> Result<bool> {
        let one = sql!("SELECT id FROM tasks WHERE project = $1 AND id = $2", project, id);
        Ok(self.number(one).await?.is_some())
    }

    /// Those that are there.
    pub async fn tasks_among(&mut self, project: i64, ids: &[i64]) -> Result<Vec<Task>> {
        let select = "SELECT json FROM tasks WHERE project = $1 AND id IN ({ids}) ORDER BY id";
        self.objects_among(select, &row![project], ids).await
    }

    /// The newest, where files have used one id for several.
    pub async fn task_with_old_id(&mut self, project: i64, old_id: &str) -> Result<Option<i64>> {
        self.number(sql!(
            "SELECT id FROM tasks WHERE project = $1 AND old_id = $2 ORDER BY id DESC LIMIT 1",
            project,
            old_id.to_lowercase(),
        ))
        .await
    }

    pub async fn tasks(
        &mut self,
        project: i64,
        filter: &TaskFilter,
        limit: i64,
    ) -> Result<Vec<Task>> {
        let order = if filter.order == Order::Urgent { "rank, id" } else { "id" };
        let mut clauses = matching(project, filter);
        let (limit, offset) =
            (clauses.bind(limit), clauses.bind(i64::from(filter.offset.unwrap_or(0))));
        let ending = format!("ORDER BY {order} LIMIT {limit} OFFSET {offset}");
        self.objects(clauses.select("json FROM tasks", &ending)).await
    }

    pub async fn newest_tasks(
        &mut self,
        project: i64,
        filter: &TaskFilter,
        limit: i64,
    ) -> Result<Vec<Task>> {
        let mut clauses = matching(project, filter);
        let ending = format!("ORDER BY id DESC LIMIT {}", clauses.bind(limit));
        self.objects(clauses.select("json FROM tasks", &ending)).await
    }

    /// In the board's order, without those that are part of another's run.
    pub async fn whole_tasks(
        &mut self,
        project: i64,
        status: Status,
        limit: i64,
    ) -> Result<Vec<Task>> {
        self.objects(sql!(
            "SELECT json FROM tasks t WHERE project = $1 AND status = $2 AND NOT EXISTS
                 (SELECT 1 FROM runs r WHERE r.project = $1 AND r.task = t.id AND r.root <> t.id)
             ORDER BY rank, id LIMIT $3",
            project,
            status.as_str(),
            limit,
        ))
        .await
    }

    /// Oldest first.
    pub async fn all_tasks(&mut self, project: i64, status: Option<Status>) -> Result<Vec<Task>> {
        self.tasks(project, &TaskFilter { status, ..TaskFilter::default() }, i64::MAX).await
    }

    pub async fn unfinished_ids(&mut self, project: i64, filter: &TaskFilter) -> Result<Vec<i64>> {
        let ending = "AND status IN ('open', 'in_progress', 'blocked', 'in_review')";
        self.numbers(matching(project, filter).select("id FROM tasks", ending)).await
    }

    pub async fn count_tasks(&mut self, project: i64, filter: &TaskFilter) -> Result<i64> {
        self.number_or_zero(matching(project, filter).select("COUNT(*) FROM tasks", "")).await
    }
}

impl Tx {
    fn put_task(&mut self, task: &Task) -> Result<()> {
        let old_id = task.old_id.as_ref().map(|id| id.to_lowercase());
        let row = row![
            self.project,
            task.id,
            task.status.as_str(),
            rank(task),
            i64::from(task.priority),
            task.parent,
            taker(task),
            old_id.as_deref(),
            facets(task),
            to_json(task)?
        ];
        let upsert = "INSERT INTO tasks (project, id, status, rank, priority, parent, taker, old_id, facets, json)
                      VALUES {rows} ON CONFLICT (project, id) DO UPDATE SET status = excluded.status,
                      rank = excluded.rank, priority = excluded.priority, parent = excluded.parent,
                      taker = excluded.taker, facets = excluded.facets, json = excluded.json";
        self.deferred.put(upsert, row)?;
        for (name, front) in self.memory.iter_mut().flat_map(|it| &mut it.queues) {
            front.note(task.id, (taker(task) == Some(name)).then(|| rank(task)));
        }
        self.remember(|it| &mut it.tasks, task.id, task);
        Ok(())
    }

    pub fn add_task(&mut self, task: &Task) -> Result<()> {
        self.put_task(task)?;
        self.add_links(task)?;
        self.emit(Change::TaskCreated { task: task.clone() })
    }

    /// Only the row and its links. [`Self::update_task`] also sees to the tasks that wait for it.
    pub async fn write_task(&mut self, task: &mut Task, before: &Task) -> Result<()> {
        task.updated_at = self.now;
        self.tell_caller(task, before)?;
        if (task.status, &task.assignee) != (before.status, &before.assignee) {
            task.since = self.now;
        }
        self.put_task(task)?;
        if task.links() != before.links() {
            self.delete_links(task.id).await?;
            self.add_links(task)?;
        }
        self.emit(Change::TaskChanged { task: task.clone() })
    }

    /// With all that belongs to them. Ids at the end can be used again.
    pub async fn delete_tasks(&mut self, ids: &[i64]) -> Result<()> {
        let project = self.project;
        self.forget_all();
        for delete in [
            "DELETE FROM tasks WHERE project = $1 AND id IN ({ids})",
            "DELETE FROM links WHERE project = $1 AND task IN ({ids})",
            "DELETE FROM documents WHERE project = $1 AND task IN ({ids})",
            "DELETE FROM comments WHERE project = $1 AND task IN ({ids})",
            "DELETE FROM context WHERE project = $1 AND task IN ({ids})",
            "DELETE FROM origins WHERE project = $1 AND task IN ({ids})",
            "DELETE FROM tallies WHERE project = $1 AND task IN ({ids})",
            "DELETE FROM events WHERE project = $1 AND task IN ({ids})",
        ] {
            self.rows_among::<(i64,)>(delete, &row![project], ids).await?;
        }
        let last = sql!("SELECT COALESCE(MAX(id), 0) FROM tasks WHERE project = $1", project);
        self.counters().task = self.number_or_zero(last).await?;
        Ok(())
    }
}
