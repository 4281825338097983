use baton_model::Result;
use baton_model::context::{ArchiveQuery, ContextEntry, SharedContext};
use baton_model::event::Change;

use super::sql::{Clauses, to_json};
use super::{Db, Tx};

impl Db {
    pub async fn context(&mut self, project: i64, task: i64) -> Result<SharedContext> {
        let latest = sql!(
            "SELECT COALESCE(MAX(COALESCE(archived, added)), 0) FROM context WHERE project = $1 AND task = $2",
            project,
            task,
        );
        let revision = self.number_or_zero(latest).await?;
        self.context_at(project, task, revision).await
    }

    pub async fn context_at(
        &mut self,
        project: i64,
        task: i64,
        revision: i64,
    ) -> Result<SharedContext> {
        if revision == 0 {
            return Ok(SharedContext::default());
        }
        let live = sql!(
            "SELECT json FROM context
             WHERE project = $1 AND task = $2 AND added <= $3 AND (archived IS NULL OR archived > $3) ORDER BY id",
            project, task, revision,
        );
        let archived = sql!(
            "SELECT COUNT(*) FROM context WHERE project = $1 AND task = $2 AND archived <= $3",
            project,
            task,
            revision,
        );
        let archived = self.number_or_zero(archived).await?;
        Ok(SharedContext { revision, entries: self.objects(live).await?, archived })
    }

    /// Newest first.
    pub async fn context_archive(
        &mut self,
        project: i64,
        task: i64,
        query: &ArchiveQuery,
        limit: i64,
    ) -> Result<Vec<ContextEntry>> {
        let mut clauses = Clauses::new(project);
        clauses.and("task =", Some(task));
        clauses.and("id <", query.before);
        clauses.holds_words("words", query.q.as_deref());
        let ending =
            format!("AND archived IS NOT NULL ORDER BY id DESC LIMIT {}", clauses.bind(limit));
        self.objects(clauses.select("json FROM context", &ending)).await
    }
}

impl Tx {
    /// Makes one new revision.
    pub async fn change_context(
        &mut self,
        task: i64,
        added: Vec<ContextEntry>,
        archived: Vec<i64>,
    ) -> Result<()> {
        let (project, revision) = (self.project, self.next_seq());
        for entry in &added {
            let words = format!("{} {} {}", entry.by, entry.item.place(), entry.item.text());
            let row =
                row![project, task, entry.id, revision, words.to_lowercase(), to_json(entry)?];
            self.deferred.add(
                "INSERT INTO context (project, task, id, added, words, json) VALUES {rows}",
                [row],
            )?;
        }
        let update =
            "UPDATE context SET archived = $3 WHERE project = $1 AND task = $2 AND id IN ({ids})";
        self.rows_among::<(i64,)>(update, &row![project, task, revision], &archived).await?;
        self.emit(Change::ContextChanged { task, added, archived })
    }
}
