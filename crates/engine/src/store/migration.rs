//! Brings a database to this version's format.

use baton_model::{Error, Result};

use super::{Db, Store};

/// How many migrations there are.
pub const VERSION: i64 = 2;
pub(super) const INITIAL: &str = include_str!("../../../../migrations/0001_initial.sql");

impl Db {
    pub(super) async fn version(&mut self) -> Result<i64> {
        if self.catalogue().await?.iter().all(|it| it.0 != "migrations") {
            return Ok(0);
        }
        self.number_or_zero(sql!("SELECT COALESCE(MAX(version), 0) FROM migrations")).await
    }
}

impl Store {
    /// The last migration that it has had.
    pub async fn version(&self) -> Result<i64> {
        self.read().await?.version().await
    }

    pub(super) async fn refuse_newer(&self) -> Result<()> {
        match self.write_directly().await?.version().await? {
            ..=VERSION => Ok(()),
            newer => Err(Error::unavailable(format!(
                "the database is from a newer Baton (format {newer}, and this one reads up to {VERSION}), and was left as it is. Upgrade Baton"
            ))),
        }
    }

    /// All of them or none, and once, however many servers start together.
    pub async fn migrate_to(&self, version: i64) -> Result<()> {
        let scripts: [&str; VERSION as usize] = [INITIAL, self.dialect.search().create];
        let mut db = self.atomic().await?;
        let had = db.version().await?;
        for (version, script) in (1..=version).zip(scripts).skip(had as usize) {
            db.connection.run_script(self.dialect.migration(script)).await?;
            db.execute(sql!("INSERT INTO migrations (version) VALUES ($1)", version)).await?;
        }
        db.commit(None).await
    }
}
