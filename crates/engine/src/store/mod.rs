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
mod driver;
mod events;
mod failure;
mod fleet;
mod hooks;
mod inbox;
pub mod legacy;
mod links;
mod members;
mod memory;
mod messages;
mod migration;
mod origins;
mod parcels;
mod projects;
mod pushes;
mod ready;
mod remotes;
mod retention;
mod row;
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

use baton_model::Result;
use sha2::{Digest, Sha256};

pub use self::atomic::Atomic;
pub use self::calls::CallFilter;
pub use self::copy::Census;
pub use self::credentials::Voucher;
pub use self::db::Db;
use self::dialect::Dialect;
pub use self::dialect::sqlite_url;
use self::driver::Pool;
pub use self::failure::{damaged, is_damage, is_outage};
pub use self::fleet::ServerRow;
pub use self::inbox::Mail;
pub use self::messages::Posting;
pub use self::migration::VERSION;
pub use self::projects::ProjectRow;
pub use self::pushes::PushRow;
pub use self::ready::{A_RUN, ANYONE};
pub use self::search::tokens;
pub use self::signals::Signal;
pub use self::writer::{Tx, Writer};
use crate::Clock;

/// SHA-256, in hex.
pub fn hash(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// Never take a second connection while holding one: under load, every holder would wait.
#[derive(Clone)]
pub struct Store {
    dialect: Dialect,
    readers: Pool,
    writers: Pool,
    /// So that a server under load does not seem dead.
    lease: Pool,
    url: Arc<str>,
    /// That of this server, which its signals carry.
    pub id: Arc<str>,
    clock: Clock,
}

impl Store {
    /// It is not yet migrated.
    pub async fn connect(url: &str, clock: Clock) -> Result<Self> {
        let dialect = Dialect::of(url)?;
        let (pool, (readers, writers)) =
            (|size| Pool::new(dialect, url, size), dialect.pool_sizes());
        let (readers, writers, lease) = (pool(readers)?, pool(writers)?, pool(1)?);
        let id = uuid::Uuid::now_v7().simple().to_string().into();
        let store = Self { dialect, readers, writers, lease, url: url.into(), id, clock };
        store.writers.check().await?;
        store.refuse_newer().await?;
        store.writers.prepare().await.map(|()| store)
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
