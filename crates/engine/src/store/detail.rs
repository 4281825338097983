//! A task with all that its page shows.

use baton_model::Result;
use baton_model::task::TaskDetail;

use super::Db;
use super::documents::add_revision;
use super::sql::from_json;
use super::tasks::no_task;

const MAX_RELATED: i64 = 1000;

impl Db {
    pub async fn task_detail(&mut self, project: i64, id: i64) -> Result<TaskDetail> {
        // One statement, so that all of it is of the same moment.
        let parts = sql!(
            "SELECT 'task', '', id, json, '' FROM tasks WHERE project = $1 AND id = $2
             UNION ALL SELECT 'run', '', task, json, '' FROM runs WHERE project = $1 AND task = $2
             UNION ALL SELECT 'comment', '', id, json, '' FROM comments WHERE project = $1 AND task = $2
             UNION ALL SELECT 'step', '', position, json, '' FROM steps WHERE project = $1 AND task = $2
             UNION ALL SELECT 'attempt', '', id, json, '' FROM attempts WHERE project = $1 AND task = $2
             UNION ALL SELECT 'call', '', 0, json, '' FROM calls WHERE project = $1 AND task = $2
             UNION ALL SELECT 'update', '', seq, json, '' FROM call_updates WHERE project = $1 AND task = $2
             UNION ALL SELECT 'revision', part, revision, json, CASE WHEN part LIKE '%/%' THEN '' ELSE body END
                 FROM documents WHERE project = $1 AND task = $2 AND live = 1
             UNION ALL SELECT 'related', '', task, '', '' FROM (SELECT task FROM links
                 WHERE project = $1 AND awaited IN ($2, $4) AND task <> $2 LIMIT $3) waiters",
            project,
            id,
            MAX_RELATED,
            id.saturating_neg(),
        );
        let mut parts = self.rows::<(String, String, i64, String, String)>(parts).await?;
        parts.sort_unstable();
        let (mut task, mut detail, mut related) = (None, TaskDetail::default(), Vec::new());
        for (kind, _, number, json, body) in parts {
            match kind.as_str() {
                "task" => task = Some(from_json(&json)?),
                "run" => detail.run = Some(from_json(&json)?),
                "comment" => detail.comments.push(from_json(&json)?),
                "step" => detail.chain.push(from_json(&json)?),
                "attempt" => detail.attempts.push(from_json(&json)?),
                "call" => detail.a2a = Some(from_json(&json)?),
                "update" => detail.a2a.get_or_insert_default().apply(from_json(&json)?),
                "revision" => add_revision(&mut detail.packet, &json, &body)?,
                _ => related.push(number),
            }
        }
        detail.task = task.ok_or_else(|| no_task(id))?;
        detail.run.take_if(|_| detail.task.team.is_none());
        detail.run.iter().for_each(|run| run.describe(&mut detail.task));
        related.extend(detail.task.depends_on.iter().chain(&detail.task.parent));
        related.sort_unstable();
        related.dedup();
        detail.related = self.tasks_among(project, &related).await?;
        Ok(detail)
    }
}
