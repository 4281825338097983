//! Walks the graph of `baton_model::links`, where a negative node is a task's gate.
//!
//! Each walk names the index's columns in a `CROSS JOIN`, which keeps SQLite from
//! reading every link at each step.

use std::collections::HashMap;

use baton_model::Result;
use baton_model::links::{Link, Prerequisite, Standing, Tie};
use baton_model::task::Task;

use super::tasks::hold_of;
use super::{Db, Tx};

impl Db {
    /// By task, all that could hold it up.
    pub async fn prerequisites(
        &mut self,
        project: i64,
        tasks: &[i64],
    ) -> Result<HashMap<i64, Vec<Prerequisite>>> {
        let select = "WITH RECURSIVE walk (task, via, node) AS (
                SELECT waiter, waiter, awaited FROM links WHERE project = $1 AND waiter IN ({ids})
                UNION
                SELECT w.task, l.waiter, l.awaited FROM walk w CROSS JOIN links l
                WHERE w.node < 0 AND l.project = $1 AND l.waiter = w.node)
            SELECT w.task, w.via, w.node, t.status, t.rank FROM walk w CROSS JOIN tasks t
            WHERE t.project = $1 AND t.id = ABS(w.node) AND t.id <> w.task";
        let mut found: HashMap<i64, Vec<Prerequisite>> = HashMap::new();
        for (task, via, node, status, rank) in
            self.rows_among::<(i64, i64, i64, String, i64)>(select, &row![project], tasks).await?
        {
            let standing = Standing::of(status.parse()?, hold_of(rank));
            let tie = match node {
                ..0 => Tie::Above,
                _ if via == task => Tie::Subtask,
                _ => Tie::Dependency,
            };
            found.entry(task).or_default().push(Prerequisite { standing, id: node.abs(), tie });
        }
        Ok(found)
    }

    /// The tasks that wait directly for one of `nodes`.
    pub async fn waiters(&mut self, project: i64, nodes: &[i64]) -> Result<Vec<i64>> {
        let select = "WITH RECURSIVE walk (node) AS (
                SELECT waiter FROM links WHERE project = $1 AND awaited IN ({ids})
                UNION
                SELECT l.waiter FROM walk w CROSS JOIN links l
                WHERE w.node < 0 AND l.project = $1 AND l.awaited = w.node)
            SELECT node FROM walk WHERE node > 0";
        let rows = self.rows_among::<(i64,)>(select, &row![project], nodes).await?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }

    /// All that lead on from a task. A cycle through it is among them, and can be only where
    /// something waits for the task.
    pub async fn links_from(&mut self, project: i64, task: i64) -> Result<Vec<Link>> {
        self.rows(sql!(
            "WITH RECURSIVE walk (waiter, awaited) AS (
                SELECT waiter, awaited FROM links WHERE project = $1 AND waiter = $2
                  AND EXISTS (SELECT 1 FROM links WHERE project = $1 AND awaited = $2
                              UNION ALL SELECT 1 FROM links WHERE project = $1 AND awaited = -$2 AND waiter < 0)
                UNION
                SELECT l.waiter, l.awaited FROM walk w CROSS JOIN links l
                WHERE l.project = $1 AND l.waiter = w.awaited)
             SELECT waiter, awaited FROM walk",
            project,
            task
        ))
        .await
    }

    /// Those that unfinished tasks make.
    pub async fn open_links(&mut self, project: i64) -> Result<Vec<Link>> {
        self.rows(sql!(
            "SELECT l.waiter, l.awaited FROM tasks t CROSS JOIN links l
             WHERE t.project = $1 AND t.status IN ('open', 'in_progress', 'blocked', 'in_review')
               AND l.project = $1 AND l.task = t.id ORDER BY l.task, l.waiter, l.awaited",
            project
        ))
        .await
    }
}

impl Tx {
    pub(super) fn add_links(&mut self, task: &Task) -> Result<()> {
        let project = self.project;
        let rows = task
            .links()
            .into_iter()
            .map(|(waiter, awaited)| row![project, waiter, awaited, task.id]);
        self.deferred.add("INSERT INTO links (project, waiter, awaited, task) VALUES {rows}", rows)
    }

    pub(super) async fn delete_links(&mut self, task: i64) -> Result<()> {
        let delete = sql!("DELETE FROM links WHERE project = $1 AND task = $2", self.project, task);
        self.execute(delete).await.map(drop)
    }
}
