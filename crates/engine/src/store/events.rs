use baton_model::Result;
use baton_model::event::Event;

use super::Db;
use super::sql::from_json;
use crate::log::Logged;

impl Db {
    pub(super) fn add_events(&mut self, project: i64, events: &[Logged]) -> Result<()> {
        let rows = events.iter().map(|Logged { event: Event { seq, change, .. }, json }| {
            let news: i64 =
                if change.message().is_some() { 1 } else { 2 * i64::from(change.is_news()) };
            [project.into(), (*seq).into(), news.into(), change.task().into(), json.into()]
        });
        self.deferred.add("INSERT INTO events (project, seq, news, task, json) VALUES {rows}", rows)
    }

    pub async fn events_after(
        &mut self,
        project: i64,
        seq: i64,
        limit: i64,
    ) -> Result<Vec<Logged>> {
        let page = sql!(
            "SELECT json FROM events WHERE project = $1 AND seq > $2 ORDER BY seq LIMIT $3",
            project,
            seq,
            limit
        );
        let rows = self.texts(page).await?;
        rows.into_iter().map(|json| Ok(Logged { event: from_json(&json)?, json })).collect()
    }

    /// Those of the run and of all below it, oldest first.
    pub async fn events_of_run(
        &mut self,
        project: i64,
        root: i64,
        after: i64,
        limit: i64,
    ) -> Result<Vec<Event>> {
        self.objects(sql!(
            "SELECT json FROM events WHERE project = $1 AND seq IN (
                 SELECT e.seq FROM runs r CROSS JOIN events e
                 WHERE r.project = $1 AND r.root = $2 AND e.project = $1 AND e.task = r.task AND e.seq > $3
                 ORDER BY e.seq LIMIT $4)
             ORDER BY seq",
            project, root, after, limit,
        ))
        .await
    }

    /// Oldest first.
    pub async fn news_after(&mut self, project: i64, seq: i64, limit: i64) -> Result<Vec<Event>> {
        self.objects(sql!(
            "SELECT json FROM events WHERE project = $1 AND seq > $2 AND news > 0 ORDER BY seq LIMIT $3",
            project, seq, limit,
        ))
        .await
    }

    /// Newest first.
    pub async fn news_before(
        &mut self,
        project: i64,
        seq: i64,
        only_messages: bool,
        limit: i64,
    ) -> Result<Vec<Event>> {
        self.objects(sql!(
            "SELECT json FROM events WHERE project = $1 AND seq < $2 AND news BETWEEN 1 AND 2 - $3
             ORDER BY seq DESC LIMIT $4",
            project,
            seq,
            only_messages,
            limit,
        ))
        .await
    }
}
