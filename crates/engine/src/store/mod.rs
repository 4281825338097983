//! Every query, written once for SQLite and Postgres.

#[macro_use]
mod sql;

mod accounts;
mod atomic;
mod attempts;
mod audit;
mod calls;
mod check_results;
mod claims;
mod context;
mod copy;
mod credentials;
mod db;
mod deferred;
mod detail;
mod dialect;
mod documents;
mod events;
mod fleet;
mod hooks;
mod inbox;
pub mod legacy;
mod links;
mod members;
mod memory;
mod messages;
mod origins;
mod parcels;
mod projects;
mod pushes;
mod ready;
mod remotes;
mod retention;
mod runs;
mod schedules;
mod search;
mod secrets;
mod signals;
mod tallies;
mod tasks;
mod teams;
mod waits;
mod writer;

use std::sync::Arc;

use baton_model::{Error, Result};
use sha2::{Digest, Sha256};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyPool, AssertSqlSafe, SqlSafeStr};

pub use self::atomic::Atomic;
pub use self::calls::CallFilter;
pub use self::copy::Census;
pub use self::credentials::Voucher;
pub use self::db::Db;
use self::dialect::Dialect;
pub use self::dialect::sqlite_url;
pub use self::fleet::ServerRow;
pub use self::inbox::Mail;
pub use self::messages::Posting;
pub use self::projects::ProjectRow;
pub use self::pushes::PushRow;
pub use self::ready::{A_RUN, ANYONE};
pub use self::search::tokens;
pub use self::signals::Signal;
use self::sql::failed;
pub use self::sql::{damaged, is_damage, is_outage};
pub use self::writer::{Tx, Writer};
use crate::Clock;

/// How many migrations there are.
pub const VERSION: i64 = 2;
const INITIAL: &str = include_str!("../../../../migrations/0001_initial.sql");

/// SHA-256, in hex.
pub fn hash(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// Never take a second connection while holding one: under load, every holder would wait.
#[derive(Clone)]
pub struct Store {
    dialect: Dialect,
    readers: AnyPool,
    writers: AnyPool,
    /// So that a server under load does not seem dead.
    lease: AnyPool,
    url: Arc<str>,
    /// That of this server, which its signals carry.
    pub id: Arc<str>,
    clock: Clock,
}

impl Store {
    /// It is not yet migrated.
    pub async fn connect(url: &str, clock: Clock) -> Result<Self> {
        let dialect = Dialect::of(url)?;
        let (readers, writers) = dialect.connect(url).await.map_err(failed)?;
        let id = uuid::Uuid::now_v7().simple().to_string().into();
        let lease =
            writers.options().clone().max_connections(1).connect_lazy(url).map_err(failed)?;
        Ok(Self { dialect, readers, writers, lease, url: url.into(), id, clock })
    }

    fn migrations(&self) -> [(&'static str, &'static str); VERSION as usize] {
        [("initial", INITIAL), ("search", self.dialect.search().create)]
    }

    /// The last migration that it has had.
    pub async fn version(&self) -> Result<i64> {
        self.read().await?.version().await
    }

    pub async fn migrate_to(&self, version: i64) -> Result<()> {
        let migrations = (1..=version).zip(self.migrations()).map(|(version, (name, sql))| {
            let sql = AssertSqlSafe(self.dialect.migration(sql));
            Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        let outcome = Migrator::with_migrations(migrations.collect()).run(&self.writers).await;
        outcome.map_err(|error| match error {
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => {
                failed(error)
            }
            _ => {
                Error::unavailable(format!("the database cannot be used by this version: {error}"))
            }
        })
    }

    /// Whether other servers can use it at the same time.
    pub fn is_shared(&self) -> bool {
        self.dialect == Dialect::Postgres
    }

    pub async fn read(&self) -> Result<Db> {
        Db::acquire(&self.readers, self.dialect).await
    }

    /// For statements that stand alone and have no event. The rest go through a [`Writer`].
    pub async fn write_directly(&self) -> Result<Db> {
        Db::acquire(&self.writers, self.dialect).await
    }

    pub async fn for_lease(&self) -> Result<Db> {
        Db::acquire(&self.lease, self.dialect).await
    }

    pub async fn close(&self) {
        self.lease.close().await;
        self.readers.close().await;
        self.writers.close().await;
    }
}
