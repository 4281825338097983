//! What A2A callers have sent and been told.

use baton_model::a2a::{self, State, Update};
use baton_model::call::Share;
use baton_model::event::Change;
use baton_model::{Millis, Result};

use super::sql::{Clauses, from_json, to_json};
use super::{Db, Tx};

/// One caller's tasks with one agent.
#[derive(Default)]
pub struct CallFilter<'a> {
    pub agent: &'a str,
    pub caller: &'a str,
    pub task: Option<i64>,
    pub context: Option<&'a str>,
    pub state: Option<State>,
    pub since: Option<Millis>,
}

pub struct CallRow {
    pub task: i64,
    /// The event of its last status.
    pub changed: i64,
    /// As it was made.
    pub opening: a2a::Task,
}

fn matching(project: i64, filter: &CallFilter) -> Clauses {
    let mut clauses = Clauses::new(project);
    // Left to choose, SQLite would go through all of the caller's tasks to keep their order.
    let is_narrow = filter.task.is_some() || filter.context.is_some();
    clauses.and(if is_narrow { "agent || '' =" } else { "agent =" }, Some(filter.agent));
    clauses.and("caller =", Some(filter.caller));
    clauses.and("task =", filter.task);
    clauses.and("context =", filter.context);
    clauses.and("state =", filter.state.map(State::word));
    clauses.and("changed_at >=", filter.since);
    clauses
}

impl Db {
    /// The latest first.
    pub async fn calls(
        &mut self,
        project: i64,
        filter: &CallFilter<'_>,
        before: Option<i64>,
        limit: i64,
    ) -> Result<Vec<CallRow>> {
        let mut clauses = matching(project, filter);
        clauses.and("changed <", before);
        let ending = format!("ORDER BY changed DESC LIMIT {}", clauses.bind(limit));
        let rows = self
            .rows::<(i64, i64, String)>(clauses.select("task, changed, json FROM calls", &ending))
            .await?;
        rows.into_iter()
            .map(|(task, changed, json)| Ok(CallRow { task, changed, opening: from_json(&json)? }))
            .collect()
    }

    pub async fn count_calls(&mut self, project: i64, filter: &CallFilter<'_>) -> Result<i64> {
        self.number_or_zero(matching(project, filter).select("COUNT(*) FROM calls", "")).await
    }

    /// As it was after the event `until`, and the last event that went into that.
    pub async fn call(&mut self, project: i64, task: i64, until: i64) -> Result<(a2a::Task, i64)> {
        let all = sql!(
            "SELECT CAST(0 AS BIGINT) AS seq, json FROM calls WHERE project = $1 AND task = $2 UNION ALL
             SELECT seq, json FROM call_updates WHERE project = $1 AND task = $2 AND seq <= $3 ORDER BY seq",
            project, task, until,
        );
        let (mut folded, mut last) = (a2a::Task::default(), 0);
        for (seq, json) in self.rows::<(i64, String)>(all).await? {
            folded.apply(if seq == 0 {
                Update::Task(from_json(&json)?)
            } else {
                from_json(&json)?
            });
            last = seq;
        }
        Ok((folded, last))
    }

    /// Each with its event, oldest first.
    pub async fn call_updates(
        &mut self,
        project: i64,
        task: i64,
        after: i64,
        with_artifacts: bool,
    ) -> Result<Vec<(i64, Update)>> {
        let later = sql!(
            "SELECT seq, json FROM call_updates WHERE project = $1 AND task = $2 AND seq > $3 AND is_artifact <= $4 ORDER BY seq",
            project,
            task,
            after,
            with_artifacts,
        );
        self.rows::<(i64, String)>(later)
            .await?
            .into_iter()
            .map(|(seq, json)| Ok((seq, from_json(&json)?)))
            .collect()
    }

    pub async fn call_opened_by(&mut self, project: i64, hash: &str) -> Result<Option<i64>> {
        self.number(sql!(
            "SELECT task FROM calls WHERE project = $1 AND opened_by = $2",
            project,
            hash
        ))
        .await
    }

    pub async fn call_size(&mut self, project: i64, task: i64) -> Result<i64> {
        if let Some(known) = self.recall(|it| &mut it.call_sizes, &task) {
            return Ok(*known);
        }
        let size = sql!("SELECT size FROM calls WHERE project = $1 AND task = $2", project, task);
        let size = self.number_or_zero(size).await?;
        self.remember(|it| &mut it.call_sizes, task, &size);
        Ok(size)
    }

    /// Of all its callers.
    pub async fn open_calls(&mut self, project: i64, agent: &str) -> Result<Vec<i64>> {
        self.numbers(sql!(
            "SELECT task FROM calls WHERE project = $1 AND agent = $2
             AND state IN ('submitted', 'working', 'input-required')",
            project,
            agent,
        ))
        .await
    }

    /// The tasks that are done, though their callers have yet to be told.
    pub async fn undelivered_calls(&mut self, project: i64) -> Result<Vec<i64>> {
        self.numbers(sql!(
            "SELECT c.task FROM runs r CROSS JOIN calls c WHERE r.project = $1 AND r.unfinished = 0
             AND c.project = r.project AND c.task = r.task AND c.state IN ('working', 'input-required')",
            project,
        ))
        .await
    }

    /// Of every project: its hash, its project's name and itself.
    pub async fn all_shares(&mut self) -> Result<Vec<(String, String, Share)>> {
        let all =
            sql!("SELECT s.hash, p.name, s.json FROM shares s JOIN projects p ON p.id = s.project");
        let rows = self.rows::<(String, String, String)>(all).await?;
        rows.into_iter()
            .map(|(hash, project, json)| Ok((hash, project, from_json(&json)?)))
            .collect()
    }
}

impl Tx {
    /// In the write that adds its task.
    pub fn add_call(
        &mut self,
        task: i64,
        agent: &str,
        caller: &str,
        opened_by: Option<String>,
        opening: &a2a::Task,
    ) -> Result<()> {
        let (json, changed) = (to_json(opening)?, self.counters().event);
        self.remember(|it| &mut it.call_sizes, task, &(json.len() as i64));
        let row = row![
            self.project,
            task,
            agent,
            caller,
            &opening.context_id,
            opened_by,
            State::Submitted.word(),
            changed,
            self.now,
            json.len() as i64,
            json
        ];
        self.deferred.add("INSERT INTO calls (project, task, agent, caller, context, opened_by, state, changed, changed_at, size, json) VALUES {rows}", [row])
    }

    pub fn add_call_update(&mut self, task: i64, update: &Update) -> Result<()> {
        let (seq, json, state) = (self.next_seq(), to_json(update)?, update.state());
        let (project, now, size) = (self.project, self.now, json.len() as i64);
        self.deferred.add(
            "UPDATE calls SET size = size + grown.added
             FROM (SELECT column1, column2, SUM(column3) AS added FROM (VALUES {rows}) given GROUP BY 1, 2) grown
             WHERE project = grown.column1 AND task = grown.column2",
            [row![project, task, size]],
        )?;
        self.recall(|it| &mut it.call_sizes, &task).into_iter().for_each(|known| *known += size);
        if let Some(state) = state {
            self.deferred.put(
                "UPDATE calls SET state = column3, changed = column4, changed_at = column5
                 FROM (VALUES {rows}) given WHERE project = column1 AND task = column2",
                row![project, task, state.word(), seq, now],
            )?;
        }
        let row = row![project, task, seq, matches!(update, Update::ArtifactUpdate { .. }), json];
        self.deferred.add(
            "INSERT INTO call_updates (project, task, seq, is_artifact, json) VALUES {rows}",
            [row],
        )?;
        self.emit(Change::CallUpdated { task, state })
    }

    pub async fn add_share(&mut self, hash: &str, share: &Share) -> Result<()> {
        let row = row![hash, self.project, to_json(share)?];
        self.insert("INSERT INTO shares (hash, project, json) VALUES {rows}", [row]).await?;
        self.emit(Change::SharesChanged)
    }

    pub async fn delete_share(&mut self, hash: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM shares WHERE hash = $1", hash)).await?;
        self.emit(Change::SharesChanged)
    }
}
