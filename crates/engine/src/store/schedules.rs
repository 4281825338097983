use baton_model::Result;
use baton_model::event::Change;

use super::sql::to_json;
use super::{Db, Tx};
use crate::schedules::Planned;

impl Db {
    pub async fn schedules(&mut self, project: i64) -> Result<Vec<Planned>> {
        self.objects(sql!("SELECT json FROM schedules WHERE project = $1 ORDER BY name", project))
            .await
    }
}

impl Tx {
    pub async fn save_schedule(&mut self, planned: &Planned) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO schedules (project, name, json) VALUES ($1, $2, $3)
             ON CONFLICT (project, name) DO UPDATE SET json = $3",
            self.project,
            &planned.schedule.name,
            to_json(planned)?,
        );
        self.execute(upsert).await.map(drop)
    }

    pub async fn delete_schedule(&mut self, name: &str) -> Result<()> {
        let delete =
            sql!("DELETE FROM schedules WHERE project = $1 AND name = $2", self.project, name);
        self.execute(delete).await?;
        self.emit(Change::ScheduleRemoved { name: name.to_owned() })
    }
}
