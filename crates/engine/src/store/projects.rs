use baton_model::attempt::Cost;
use baton_model::event::Change;
use baton_model::project::{DAY, Project, Settings};
use baton_model::{Error, Millis, Result};
use serde::{Deserialize, Serialize};

use super::row::Row;
use super::sql::{Sql, from_json, to_json};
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
    pub leader: Option<String>,
    pub project: Project,
}

/// The last id handed out of each kind.
#[derive(Clone, Copy, PartialEq)]
pub struct Counters {
    pub event: i64,
    pub task: i64,
    pub message: i64,
    pub attempt: i64,
    pub handoff: i64,
    pub parcel: i64,
}

impl Db {
    pub async fn projects(&mut self) -> Result<Vec<ProjectRow>> {
        type Text = Option<String>;
        type Columns = (i64, String, i64, Text, String, Text, Text, Text, String, i64, i64, String);
        let all = sql!(
            "SELECT id, uuid, last_event, leader, name, path, url, target, state, demo, paused, settings
             FROM projects WHERE state <> 'deleted' ORDER BY id"
        );
        let project = |row: Columns| {
            let (
                id,
                uuid,
                last_event,
                leader,
                name,
                path,
                url,
                target,
                state,
                demo,
                paused,
                settings,
            ) = row;
            let (demo, paused, archived) = (demo == 1, paused == 1, state == "archived");
            let project = Project {
                name,
                path,
                url,
                archived,
                target,
                demo,
                paused,
                settings: from_json(&settings)?,
            };
            Ok(ProjectRow { id, uuid, last_event, leader, project })
        };
        self.rows(all).await?.into_iter().map(project).collect()
    }

    /// By uuid, which names their folders.
    pub async fn deleted_projects(&mut self) -> Result<Vec<String>> {
        self.texts(sql!("SELECT uuid FROM projects WHERE state = 'deleted'")).await
    }

    pub async fn renew_folders(&mut self) -> Result<()> {
        for row in self.projects().await? {
            self.execute(sql!(
                "UPDATE projects SET uuid = $2 WHERE id = $1",
                row.id,
                uuid::Uuid::now_v7().to_string()
            ))
            .await?;
        }
        Ok(())
    }

    pub async fn set_archived(&mut self, project: i64, archived: bool) -> Result<()> {
        let update =
            "UPDATE projects SET state = $2, leader = NULL WHERE id = $1 AND state <> 'deleted'";
        self.execute(sql!(update, project, if archived { "archived" } else { "open" }))
            .await
            .map(drop)
    }

    /// False unless it is archived.
    pub async fn delete_project(&mut self, project: i64) -> Result<bool> {
        let update = "UPDATE projects SET state = 'deleted', name = uuid, path = NULL, url = NULL, target = NULL,
                      settings = '{}' WHERE id = $1 AND state = 'archived'";
        if self.execute(sql!(update, project)).await? == 0 {
            return Ok(false);
        }
        self.delete_rows(Some(project)).await.map(|()| true)
    }

    pub async fn settings(&mut self, project: i64) -> Result<Settings> {
        Ok(self.budget(project, 0).await?.0)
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
            "INSERT INTO projects (id, uuid, name, path, target, demo, url)
             VALUES ((SELECT COALESCE(MAX(id), 0) + 1 FROM projects), $1, $2, $3, $4, $5, $6)
             ON CONFLICT DO NOTHING",
            uuid::Uuid::now_v7().to_string(),
            &project.name,
            project.path.as_deref(),
            project.target.as_deref(),
            project.demo,
            project.url.as_deref(),
        );
        Ok(self.execute(insert).await? == 1)
    }

    pub async fn set_target(&mut self, project: i64, target: &str) -> Result<()> {
        self.execute(sql!("UPDATE projects SET target = $2 WHERE id = $1", project, target))
            .await?;
        Ok(())
    }

    pub async fn set_origin(
        &mut self,
        project: i64,
        path: Option<&str>,
        url: Option<&str>,
    ) -> Result<()> {
        self.execute(sql!(
            "UPDATE projects SET path = $2, url = $3 WHERE id = $1",
            project,
            path,
            url
        ))
        .await
        .map(drop)
    }

    /// Begins a transaction that holds the project's lock, with a first savepoint. Also returns
    /// whether it is archived.
    pub(super) async fn begin(&mut self, project: i64) -> Result<(Counters, bool)> {
        let (begin, lock) = (self.dialect.begin(), self.dialect.row_lock());
        // With no values, all three go to Postgres in one trip.
        let select = format!(
            "SELECT last_event, last_task, last_message, last_attempt, last_handoff, last_parcel, state
             FROM projects WHERE id = {project} AND state <> 'deleted' {lock}"
        );
        let outcome =
            self.send(vec![sql!(begin), Sql::plain(&select), sql!("SAVEPOINT turn")]).await?;
        let row = Row::read_all(outcome.rows)?.pop();
        let (event, task, message, attempt, handoff, parcel, state): (_, _, _, _, _, _, String) =
            row.ok_or_else(|| Error::not_found("the project no longer exists"))?;
        Ok((Counters { event, task, message, attempt, handoff, parcel }, state == "archived"))
    }

    pub(super) fn save_counters(&mut self, project: i64, last: Counters) -> Result<()> {
        let update = "UPDATE projects SET last_event = ?, last_task = ?, last_message = ?,
                      last_attempt = ?, last_handoff = ?, last_parcel = ? WHERE id = ?";
        self.deferred.add(
            update,
            [row![
                last.event,
                last.task,
                last.message,
                last.attempt,
                last.handoff,
                last.parcel,
                project
            ]],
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
