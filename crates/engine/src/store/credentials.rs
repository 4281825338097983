//! Tokens, sign-in codes and sessions. Only their hashes are stored. They are long and random, so
//! a fast hash is enough.

use baton_model::access::{Caller, Person, Token};
use baton_model::project::DAY;
use baton_model::{Millis, Result};
use serde::{Deserialize, Serialize};

use super::sql::{Sql, from_json, to_json};
use super::{Db, hash};

/// What a one-time code is good for.
#[derive(Serialize, Deserialize)]
pub enum Voucher {
    SignIn(Person),
    /// Choosing that account's password.
    Invitation(String),
}

impl Db {
    /// `is_peer` says that it ends with the process of a spawned peer.
    pub async fn add_token(
        &mut self,
        hash: &str,
        project: Option<i64>,
        token: &Token,
        is_peer: bool,
    ) -> Result<()> {
        let holder = &token.holder;
        let attempt = holder.attempt().map(|attempt| attempt.id).or(is_peer.then_some(0));
        let member = matches!(holder, Caller::Member { .. }).then(|| holder.name());
        let row = row![
            hash,
            project,
            member,
            attempt,
            holder.account(),
            token.expires_at,
            to_json(token)?
        ];
        let insert = "INSERT INTO tokens (hash, project, member, attempt, account, expires_at, json) VALUES {rows}";
        self.insert(insert, [row]).await
    }

    pub async fn token(&mut self, hash: &str) -> Result<Option<Token>> {
        let one = sql!("SELECT hash, json, used_at FROM tokens WHERE hash = $1", hash);
        Ok(self.read_tokens(one).await?.pop().map(|it| it.1))
    }

    pub async fn ends_with_process(&mut self, hash: &str) -> Result<bool> {
        let attempt =
            sql!("SELECT attempt FROM tokens WHERE hash = $1 AND attempt IS NOT NULL", hash);
        Ok(self.number(attempt).await?.is_some())
    }

    /// Each with its hash. It leaves out those that end with a process.
    pub async fn tokens(&mut self, now: Millis) -> Result<Vec<(String, Token)>> {
        let all = "SELECT hash, json, used_at FROM tokens WHERE attempt IS NULL AND (expires_at IS NULL OR expires_at > $1)";
        self.read_tokens(sql!(all, now)).await
    }

    async fn read_tokens(&mut self, sql: Sql) -> Result<Vec<(String, Token)>> {
        let rows = self.rows::<(String, String, Option<i64>)>(sql).await?.into_iter();
        rows.map(|(hash, json, used_at)| Ok((hash, Token { used_at, ..from_json(&json)? })))
            .collect()
    }

    pub async fn note_use(&mut self, hash: &str, now: Millis) -> Result<()> {
        self.execute(sql!("UPDATE tokens SET used_at = $2 WHERE hash = $1", hash, now))
            .await
            .map(drop)
    }

    pub async fn delete_token(&mut self, hash: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM tokens WHERE hash = $1", hash)).await.map(drop)
    }

    pub async fn delete_tokens_of(&mut self, account: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM tokens WHERE account = $1", account)).await.map(drop)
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

    pub async fn add_code(
        &mut self,
        code: &str,
        voucher: &Voucher,
        expires_at: Millis,
    ) -> Result<()> {
        let account = match voucher {
            Voucher::SignIn(person) => person.account.as_deref(),
            Voucher::Invitation(name) => Some(name.as_str()),
        };
        let row = row![hash(code), account, expires_at, to_json(voucher)?];
        self.insert(
            "INSERT INTO sign_in_codes (hash, account, expires_at, json) VALUES {rows}",
            [row],
        )
        .await
    }

    pub async fn voucher(&mut self, code: &str, now: Millis) -> Result<Option<Voucher>> {
        self.object(sql!(
            "SELECT json FROM sign_in_codes WHERE hash = $1 AND expires_at > $2",
            hash(code),
            now
        ))
        .await
    }

    pub async fn delete_code(&mut self, code: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM sign_in_codes WHERE hash = $1", hash(code))).await.map(drop)
    }

    pub async fn delete_codes_of(&mut self, account: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM sign_in_codes WHERE account = $1", account)).await.map(drop)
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
        self.execute(sql!("DELETE FROM tokens WHERE expires_at <= $1", now)).await?;
        self.execute(sql!("DELETE FROM sign_in_tries WHERE last_at <= $1", now - DAY)).await?;
        self.execute(sql!("DELETE FROM sign_in_codes WHERE expires_at <= $1", now)).await.map(drop)
    }
}
