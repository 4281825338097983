//! Tokens, sign-in codes and sessions. Only their hashes are stored.

use baton_model::access::Caller;
use baton_model::{Millis, Result};
use sha2::{Digest, Sha256};

use super::Db;
use super::sql::to_json;

/// The secrets are long and random, so a fast hash is enough.
pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

impl Db {
    /// `is_peer` says that it ends with the process of a spawned peer.
    pub async fn add_token(
        &mut self,
        secret: &str,
        project: Option<i64>,
        caller: &Caller,
        is_peer: bool,
        now: Millis,
    ) -> Result<()> {
        let attempt = caller.attempt().map(|attempt| attempt.id).or(is_peer.then_some(0));
        let row = row![
            hash(secret),
            project,
            project.map(|_| caller.name()),
            attempt,
            to_json(caller)?,
            now
        ];
        self.insert(
            "INSERT INTO tokens (hash, project, member, attempt, json, created_at) VALUES {rows}",
            [row],
        )
        .await
    }

    pub async fn token(&mut self, secret: &str) -> Result<Option<Caller>> {
        self.object(sql!("SELECT json FROM tokens WHERE hash = $1", hash(secret))).await
    }

    /// That of an attempt, or else of a spawned peer.
    pub async fn revoke_process_token(
        &mut self,
        project: i64,
        member: &str,
        attempt: Option<i64>,
    ) -> Result<()> {
        let delete = sql!(
            "DELETE FROM tokens WHERE project = $1 AND member = $2 AND attempt = $3",
            project,
            member,
            attempt.unwrap_or(0)
        );
        self.execute(delete).await.map(drop)
    }

    pub async fn add_sign_in_code(&mut self, code: &str, expires_at: Millis) -> Result<()> {
        let insert = sql!(
            "INSERT INTO sign_in_codes (hash, expires_at) VALUES ($1, $2)",
            hash(code),
            expires_at
        );
        self.execute(insert).await.map(drop)
    }

    /// True at most once for a code.
    pub async fn take_sign_in_code(&mut self, code: &str, now: Millis) -> Result<bool> {
        let delete =
            sql!("DELETE FROM sign_in_codes WHERE hash = $1 AND expires_at > $2", hash(code), now);
        Ok(self.execute(delete).await? == 1)
    }

    pub async fn save_session(&mut self, id: &str, data: &str, expires_at: Millis) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO sessions (hash, data, expires_at) VALUES ($1, $2, $3)
             ON CONFLICT (hash) DO UPDATE SET data = $2, expires_at = $3",
            hash(id),
            data,
            expires_at,
        );
        self.execute(upsert).await.map(drop)
    }

    pub async fn session(&mut self, id: &str, now: Millis) -> Result<Option<(String, Millis)>> {
        let live = sql!(
            "SELECT data, expires_at FROM sessions WHERE hash = $1 AND expires_at > $2",
            hash(id),
            now
        );
        self.row(live).await
    }

    pub async fn delete_session(&mut self, id: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM sessions WHERE hash = $1", hash(id))).await.map(drop)
    }

    pub async fn delete_expired_credentials(&mut self, now: Millis) -> Result<()> {
        self.execute(sql!("DELETE FROM sessions WHERE expires_at <= $1", now)).await?;
        self.execute(sql!("DELETE FROM sign_in_codes WHERE expires_at <= $1", now)).await.map(drop)
    }
}
