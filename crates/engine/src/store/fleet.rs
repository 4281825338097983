//! The servers' leases, who leads each project, and the runners.

use baton_model::Result;
use baton_model::attempt::Attempt;
use baton_model::fleet::{Runner, Server};

use super::Db;
use super::sql::{from_json, to_json};

pub struct ServerRow {
    pub server: Server,
    pub beat: i64,
    pub key_request: Option<String>,
    pub key_reply: Option<String>,
}

impl Db {
    pub async fn servers(&mut self) -> Result<Vec<ServerRow>> {
        let all = sql!("SELECT json, beat, key_request, key_reply FROM servers ORDER BY id");
        let row = |(json, beat, key_request, key_reply): (
            String,
            i64,
            Option<String>,
            Option<String>,
        )| {
            Ok(ServerRow { server: from_json(&json)?, beat, key_request, key_reply })
        };
        self.rows(all).await?.into_iter().map(row).collect()
    }

    pub async fn renew_lease(&mut self, server: &Server, place: &str) -> Result<()> {
        let upsert = "INSERT INTO servers (id, place, beat, json) VALUES ($1, $2, 0, $3)
                      ON CONFLICT (id) DO UPDATE SET beat = servers.beat + 1";
        self.execute(sql!(upsert, &server.id, place, to_json(server)?)).await.map(drop)
    }

    /// With no place, all of them.
    pub async fn end_leases_at(&mut self, place: Option<&str>) -> Result<()> {
        let delete =
            sql!("DELETE FROM servers WHERE $1 = '' OR place = $1", place.unwrap_or_default());
        self.execute(delete).await.map(drop)
    }

    /// Unless it has been renewed past that beat.
    pub async fn end_lease(&mut self, id: &str, beat: i64) -> Result<()> {
        self.execute(sql!("DELETE FROM servers WHERE id = $1 AND beat <= $2", id, beat))
            .await
            .map(drop)
    }

    pub async fn exchange_key(
        &mut self,
        id: &str,
        request: Option<&str>,
        reply: Option<&str>,
    ) -> Result<()> {
        let update = "UPDATE servers SET key_request = $2, key_reply = $3 WHERE id = $1";
        self.execute(sql!(update, id, request, reply)).await.map(drop)
    }

    pub async fn answer_key_request(&mut self, id: &str, request: &str, reply: &str) -> Result<()> {
        let update = "UPDATE servers SET key_reply = $3 WHERE id = $1 AND key_request = $2";
        self.execute(sql!(update, id, request, reply)).await.map(drop)
    }

    /// False if another has changed its leader meanwhile.
    pub async fn pass_lead(&mut self, project: i64, from: Option<&str>, to: &str) -> Result<bool> {
        let update = "UPDATE projects SET leader = $3 WHERE id = $1 AND COALESCE(leader, '') = $2";
        Ok(self.execute(sql!(update, project, from.unwrap_or_default(), to)).await? == 1)
    }

    /// Some, each with the name that it is sealed under.
    pub async fn sealed_values(
        &mut self,
        of_hooks: &str,
        of_remotes: &str,
    ) -> Result<Vec<(String, String)>> {
        let some = "SELECT name, sealed FROM secrets UNION ALL SELECT CAST($2 AS TEXT), sealed FROM remotes
                    UNION ALL SELECT CAST($1 AS TEXT), sealed FROM hooks LIMIT 1000";
        self.rows(sql!(some, of_hooks, of_remotes)).await
    }

    pub async fn fact(&mut self, name: &str) -> Result<Option<String>> {
        let one = sql!("SELECT value FROM facts WHERE name = $1", name);
        Ok(self.texts(one).await?.pop())
    }

    pub async fn set_fact(&mut self, name: &str, value: &str) -> Result<()> {
        let upsert = "INSERT INTO facts (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
        self.execute(sql!(upsert, name, value)).await.map(drop)
    }

    /// One whose server has gone is connected to none.
    pub async fn runners(&mut self) -> Result<Vec<Runner>> {
        let all = "SELECT r.json, s.id, r.draining FROM runners r LEFT JOIN servers s ON s.id = r.server ORDER BY r.name";
        let runner = |(json, server, draining): (String, Option<String>, i64)| {
            Ok(Runner { server, draining: draining == 1, ..from_json(&json)? })
        };
        self.rows(sql!(all)).await?.into_iter().map(runner).collect()
    }

    /// One that was draining still is.
    pub async fn connect_runner(&mut self, runner: &Runner) -> Result<()> {
        let upsert = "INSERT INTO runners (name, server, draining, json) VALUES ($1, $2, 0, $3)
                      ON CONFLICT (name) DO UPDATE SET server = $2, json = $3";
        self.execute(sql!(upsert, &runner.name, runner.server.as_deref(), to_json(runner)?))
            .await
            .map(drop)
    }

    /// Unless it has connected to another server since.
    pub async fn disconnect_runner(&mut self, runner: &Runner) -> Result<()> {
        let update = "UPDATE runners SET server = NULL, json = $3 WHERE name = $1 AND server = $2";
        self.execute(sql!(update, &runner.name, runner.server.as_deref(), to_json(runner)?))
            .await
            .map(drop)
    }

    pub async fn drain_runner(&mut self, name: &str, draining: bool) -> Result<()> {
        self.execute(sql!("UPDATE runners SET draining = $2 WHERE name = $1", name, draining))
            .await
            .map(drop)
    }

    pub async fn delete_runner(&mut self, name: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM runners WHERE name = $1", name)).await.map(drop)
    }

    /// The last of each run that has an effect due.
    pub async fn latest_attempts(&mut self, project: i64) -> Result<Vec<Attempt>> {
        self.objects(sql!(
            "SELECT a.json FROM runs r JOIN attempts a ON a.project = r.project AND a.id =
                 (SELECT MAX(id) FROM attempts WHERE project = r.project AND task = r.task)
             WHERE r.project = $1 AND r.active = 1",
            project
        ))
        .await
    }
}
