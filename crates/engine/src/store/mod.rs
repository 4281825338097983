//! Every query, written once for SQLite and Postgres.

#[macro_use]
mod sql;

mod attempts;
mod calls;
mod check_results;
mod claims;
mod context;
mod credentials;
mod db;
mod deferred;
mod dialect;
mod documents;
mod events;
mod inbox;
pub mod legacy;
mod links;
mod members;
mod messages;
mod origins;
mod projects;
mod pushes;
mod remotes;
mod runs;
mod schedules;
mod search;
mod secrets;
mod tallies;
mod tasks;
mod teams;
mod waits;
mod writer;

use baton_model::{Error, Result};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AnyPool, AssertSqlSafe, SqlSafeStr};

pub use self::calls::CallFilter;
pub use self::credentials::hash;
pub use self::db::Db;
use self::dialect::Dialect;
pub use self::inbox::Mail;
pub use self::messages::Posting;
pub use self::projects::ProjectRow;
pub use self::pushes::PushRow;
pub use self::search::tokens;
use self::sql::failed;
pub use self::tasks::{A_RUN, ANYONE};
pub use self::writer::{Tx, Writer};
use crate::{Clock, Config};

const INITIAL: &str = include_str!("../../../../migrations/0001_initial.sql");

/// Never take a second connection while holding one: under load, every holder would wait.
#[derive(Clone)]
pub struct Store {
    dialect: Dialect,
    readers: AnyPool,
    writers: AnyPool,
    clock: Clock,
}

impl Store {
    pub async fn open(config: &Config) -> Result<Self> {
        let url = match &config.database {
            Some(url) => url.clone(),
            None => dialect::sqlite_url(&config.home.join("baton.db"), "rwc"),
        };
        let dialect = Dialect::of(&url)?;
        let (readers, writers) = dialect.connect(&url).await.map_err(failed)?;

        let migrations = [(1, "initial", INITIAL), (2, "search", dialect.search().create)];
        let migrations = migrations.map(|(version, name, sql)| {
            let sql = AssertSqlSafe(dialect.migration(sql));
            Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        Migrator::with_migrations(migrations.into()).run(&writers).await.map_err(|error| {
            Error::unavailable(format!("the database cannot be used by this version: {error}"))
        })?;
        Ok(Self { dialect, readers, writers, clock: config.clock.clone() })
    }

    pub async fn read(&self) -> Result<Db> {
        Db::acquire(&self.readers, self.dialect).await
    }

    /// For statements that stand alone and have no event. The rest go through a [`Writer`].
    pub async fn write_directly(&self) -> Result<Db> {
        Db::acquire(&self.writers, self.dialect).await
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }
}
