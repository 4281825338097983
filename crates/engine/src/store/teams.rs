use baton_model::Result;
use baton_model::event::Change;
use baton_model::team::{Role, Team};

use super::sql::to_json;
use super::{Db, Tx};

impl Db {
    pub async fn teams(&mut self, project: i64) -> Result<Vec<Team>> {
        self.objects(sql!("SELECT json FROM teams WHERE project = $1 ORDER BY name", project)).await
    }

    /// The project's own.
    pub async fn roles(&mut self, project: i64) -> Result<Vec<Role>> {
        self.objects(sql!("SELECT json FROM roles WHERE project = $1 ORDER BY name", project)).await
    }
}

impl Tx {
    pub async fn save_role(&mut self, role: &Role) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO roles (project, name, json) VALUES ($1, $2, $3)
             ON CONFLICT (project, name) DO UPDATE SET json = $3",
            self.project,
            &role.name,
            to_json(role)?,
        );
        self.execute(upsert).await?;
        self.emit(Change::RoleSaved { role: role.clone() })
    }

    pub async fn delete_role(&mut self, name: &str) -> Result<()> {
        let delete = sql!("DELETE FROM roles WHERE project = $1 AND name = $2", self.project, name);
        self.execute(delete).await?;
        self.emit(Change::RoleRemoved { name: name.to_owned() })
    }

    pub async fn delete_team(&mut self, name: &str) -> Result<()> {
        let delete = sql!("DELETE FROM teams WHERE project = $1 AND name = $2", self.project, name);
        self.execute(delete).await?;
        self.emit(Change::TeamRemoved { name: name.to_owned() })
    }

    pub async fn save_team(&mut self, team: &Team) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO teams (project, name, json) VALUES ($1, $2, $3)
             ON CONFLICT (project, name) DO UPDATE SET json = $3",
            self.project,
            &team.name,
            to_json(team)?,
        );
        self.execute(upsert).await?;
        self.emit(Change::TeamSaved { team: team.clone() })
    }
}
