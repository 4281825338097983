use baton_model::attempt::Cost;
use baton_model::event::Change;
use baton_model::project::DAY;
use baton_model::project::{Project, Settings};
use baton_model::{Error, Millis, Result};
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use super::sql::{from_json, to_json};
use super::{Db, Tx};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Spending {
    day: i64,
    cost: Cost,
}

pub struct ProjectRow {
    pub id: i64,
    pub uuid: String,
    pub last_event: i64,
    pub project: Project,
}

/// The last id handed out of each kind.
#[derive(Clone, Copy)]
pub struct Counters {
    pub event: i64,
    pub task: i64,
    pub message: i64,
    pub attempt: i64,
    pub handoff: i64,
}

impl Db {
    pub async fn projects(&mut self) -> Result<Vec<ProjectRow>> {
        type Columns = (i64, String, i64, String, Option<String>, Option<String>, i64, i64, String);
        let all = sql!(
            "SELECT id, uuid, last_event, name, path, target, demo, paused, settings FROM projects ORDER BY id"
        );
        let project =
            |(id, uuid, last_event, name, path, target, demo, paused, settings): Columns| {
                let (demo, paused, settings) = (demo == 1, paused == 1, from_json(&settings)?);
                Ok(ProjectRow {
                    id,
                    uuid,
                    last_event,
                    project: Project { name, path, target, demo, paused, settings },
                })
            };
        self.rows(all).await?.into_iter().map(project).collect()
    }

    /// Its settings, and what it has spent on the day of `now`.
    pub async fn budget(&mut self, project: i64, now: Millis) -> Result<(Settings, Cost)> {
        let both = sql!("SELECT settings, spending FROM projects WHERE id = $1", project);
        let row = self.row::<(String, String)>(both).await?;
        let (settings, spending) =
            row.ok_or_else(|| Error::not_found("the project no longer exists"))?;
        let Spending { day, cost } = from_json(&spending)?;
        // A clock that is set back does not start the day again.
        Ok((from_json(&settings)?, if day >= now / DAY { cost } else { Cost::default() }))
    }

    /// False if another project has taken its name, path or id meanwhile.
    pub async fn add_project(&mut self, project: &Project) -> Result<bool> {
        let insert = sql!(
            "INSERT INTO projects (id, uuid, name, path, target, demo)
             VALUES ((SELECT COALESCE(MAX(id), 0) + 1 FROM projects), $1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING",
            uuid::Uuid::now_v7().to_string(),
            &project.name,
            project.path.as_deref(),
            project.target.as_deref(),
            project.demo,
        );
        Ok(self.execute(insert).await? == 1)
    }

    pub async fn set_target(&mut self, project: i64, target: &str) -> Result<()> {
        self.execute(sql!("UPDATE projects SET target = $2 WHERE id = $1", project, target))
            .await?;
        Ok(())
    }

    pub async fn set_path(&mut self, project: i64, path: Option<&str>) -> Result<()> {
        self.execute(sql!("UPDATE projects SET path = $2 WHERE id = $1", project, path))
            .await
            .map(drop)
    }

    /// Begins a transaction that holds the project's lock, with a first savepoint.
    pub(super) async fn begin(&mut self, project: i64) -> Result<Counters> {
        let (begin, lock) = (self.dialect.begin(), self.dialect.row_lock());
        let script = format!(
            "{begin}; SELECT last_event, last_task, last_message, last_attempt, last_handoff
             FROM projects WHERE id = {project} {lock}; SAVEPOINT turn"
        );
        let row = self.script(AssertSqlSafe(script)).await?.pop();
        let (event, task, message, attempt, handoff) =
            row.ok_or_else(|| Error::not_found("the project no longer exists"))?;
        Ok(Counters { event, task, message, attempt, handoff })
    }

    pub(super) fn save_counters(&mut self, project: i64, last: Counters) -> Result<()> {
        let update = "UPDATE projects SET last_event = ?, last_task = ?, last_message = ?,
                      last_attempt = ?, last_handoff = ? WHERE id = ?";
        self.deferred.add(
            update,
            [row![last.event, last.task, last.message, last.attempt, last.handoff, project]],
        )
    }
}

impl Tx {
    pub async fn is_paused(&mut self) -> Result<bool> {
        let paused = sql!("SELECT paused FROM projects WHERE id = $1", self.project);
        Ok(self.number(paused).await? == Some(1))
    }

    pub async fn save_settings(&mut self, settings: Settings) -> Result<()> {
        let update = sql!(
            "UPDATE projects SET settings = $2 WHERE id = $1",
            self.project,
            to_json(&settings)?
        );
        self.execute(update).await?;
        self.emit(Change::SettingsChanged { settings })
    }

    pub async fn save_spending(&mut self, cost: Cost) -> Result<()> {
        let spending = to_json(&Spending { day: self.now / DAY, cost })?;
        let update =
            sql!("UPDATE projects SET spending = $2 WHERE id = $1", self.project, spending);
        self.execute(update).await.map(drop)
    }

    pub async fn set_paused(&mut self, paused: bool) -> Result<()> {
        let update = sql!("UPDATE projects SET paused = $2 WHERE id = $1", self.project, paused);
        self.execute(update).await?;
        self.emit(Change::WatchdogPaused { paused })
    }
}
