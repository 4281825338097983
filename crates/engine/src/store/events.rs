use baton_model::Result;
use baton_model::event::Event;

use super::Db;
use super::sql::{Sql, from_json};
use crate::log::Logged;

impl Db {
    pub(super) async fn add_events(&mut self, project: i64, events: &[Logged]) -> Result<()> {
        for chunk in events.chunks(64) {
            let rows = chunk.iter().map(|Logged { event, json }| {
                [project.into(), event.seq.into(), event.change.is_news().into(), json.into()]
            });
            self.execute(Sql::insert("events (project, seq, news, json)", rows.collect())).await?;
        }
        Ok(())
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
            limit,
        );
        let rows = self.rows::<(String,)>(page).await?;
        rows.into_iter().map(|(json,)| Ok(Logged { event: from_json(&json)?, json })).collect()
    }

    /// Newest first.
    pub async fn news_before(&mut self, project: i64, seq: i64, limit: i64) -> Result<Vec<Event>> {
        self.objects(sql!(
            "SELECT json FROM events WHERE project = $1 AND seq < $2 AND news = 1
             ORDER BY seq DESC LIMIT $3",
            project,
            seq,
            limit,
        ))
        .await
    }
}
