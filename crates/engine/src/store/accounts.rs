use baton_model::account::Account;
use baton_model::{Millis, Result};

use super::Db;
use super::sql::{from_json, to_json};

impl Db {
    pub async fn accounts(&mut self) -> Result<Vec<Account>> {
        self.objects(sql!("SELECT json FROM accounts ORDER BY name")).await
    }

    pub async fn account(&mut self, name: &str) -> Result<Option<Account>> {
        self.object(sql!("SELECT json FROM accounts WHERE name = $1", name)).await
    }

    pub async fn account_of_subject(&mut self, subject: &str) -> Result<Option<Account>> {
        self.object(sql!("SELECT json FROM accounts WHERE subject = $1", subject)).await
    }

    pub async fn has_passwords(&mut self) -> Result<bool> {
        Ok(self.number_or_zero(sql!("SELECT COUNT(password) FROM accounts")).await? > 0)
    }

    /// With its hash.
    pub async fn account_with_password(&mut self, name: &str) -> Result<Option<(Account, String)>> {
        let both = sql!(
            "SELECT json, password FROM accounts WHERE name = $1 AND password IS NOT NULL",
            name
        );
        self.row::<(String, String)>(both)
            .await?
            .map(|(json, hash)| Ok((from_json(&json)?, hash)))
            .transpose()
    }

    pub async fn save_account(&mut self, account: &Account) -> Result<()> {
        let upsert = "INSERT INTO accounts (name, json) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET json = $2";
        self.execute(sql!(upsert, &account.name, to_json(account)?)).await.map(drop)
    }

    /// An account has one way in, and its invitations end once it has.
    pub async fn set_way_in(
        &mut self,
        name: &str,
        password: Option<&str>,
        subject: Option<&str>,
    ) -> Result<()> {
        let update = "UPDATE accounts SET password = $2, subject = $3 WHERE name = $1";
        self.execute(sql!(update, name, password, subject)).await?;
        self.delete_codes_of(name).await?;
        self.forget_tries(name).await
    }

    pub async fn delete_account(&mut self, name: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM accounts WHERE name = $1", name)).await?;
        self.delete_codes_of(name).await?;
        self.delete_tokens_of(name).await
    }

    /// How many there have been, and when the last was.
    pub async fn sign_in_tries(&mut self, name: &str) -> Result<(i64, Millis)> {
        let tries = sql!("SELECT tries, last_at FROM sign_in_tries WHERE name = $1", name);
        Ok(self.row(tries).await?.unwrap_or_default())
    }

    pub async fn count_try(&mut self, name: &str, now: Millis) -> Result<()> {
        let upsert = "INSERT INTO sign_in_tries (name, tries, last_at) VALUES ($1, 1, $2)
                      ON CONFLICT (name) DO UPDATE SET tries = sign_in_tries.tries + 1, last_at = $2";
        self.execute(sql!(upsert, name, now)).await.map(drop)
    }

    pub async fn forget_tries(&mut self, name: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM sign_in_tries WHERE name = $1", name)).await.map(drop)
    }
}
