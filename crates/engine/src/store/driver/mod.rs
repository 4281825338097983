//! Connections to either kind of database, behind one set of calls.

mod postgres;
mod sqlite;

use baton_model::Result;
use tokio::sync::mpsc;

pub use self::postgres::explain;
pub use self::sqlite::open_file;
use super::dialect::Dialect;
use super::sql::{Sql, Value};

#[derive(Clone)]
pub enum Pool {
    Sqlite(sqlite::Pool),
    Postgres(postgres::Pool),
}

/// It goes back to its pool when the last copy is dropped, and its last statement has ended.
#[derive(Clone)]
pub enum Connection {
    Sqlite(sqlite::Connection),
    Postgres(postgres::Connection),
}

/// What some statements gave, all together.
#[derive(Default)]
pub struct Outcome {
    pub rows: Vec<Vec<Value>>,
    /// By the last of them.
    pub changed: u64,
}

impl Pool {
    /// It connects when it is first used.
    pub fn new(dialect: Dialect, url: &str, size: u32) -> Result<Self> {
        match dialect {
            Dialect::Sqlite => sqlite::Pool::new(url, size).map(Self::Sqlite),
            Dialect::Postgres => postgres::Pool::new(url, size).map(Self::Postgres),
        }
    }

    /// Fails at once if the database cannot be reached.
    pub async fn check(&self) -> Result<()> {
        match self {
            Self::Sqlite(pool) => pool.acquire().await.map(drop),
            Self::Postgres(pool) => pool.check().await,
        }
    }

    /// Readies the database for writing, which may itself change it.
    pub async fn prepare(&self) -> Result<()> {
        match self {
            Self::Sqlite(pool) => pool.acquire().await?.start_log().await,
            Self::Postgres(_) => Ok(()),
        }
    }

    pub async fn acquire(&self) -> Result<Connection> {
        match self {
            Self::Sqlite(pool) => pool.acquire().await.map(Connection::Sqlite),
            Self::Postgres(pool) => Box::pin(pool.acquire()).await.map(Connection::Postgres),
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close(),
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

impl Connection {
    /// In order, until one fails.
    pub async fn run(&self, statements: Vec<Sql>) -> Result<Outcome> {
        match self {
            Self::Sqlite(connection) => connection.run(statements).await,
            Self::Postgres(connection) => Box::pin(connection.run(statements)).await,
        }
    }

    /// One text of many statements, which may take any time.
    pub async fn run_script(&self, script: String) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.run_script(script).await,
            Self::Postgres(connection) => connection.run_script(script).await,
        }
    }

    /// For more rows than fit in memory. They are read only a little ahead of whoever takes them.
    pub async fn pages(&self, select: Sql) -> mpsc::Receiver<Result<Page>> {
        let (sender, pages) = mpsc::channel(2);
        match self {
            Self::Sqlite(connection) => connection.send_pages(select, sender).await,
            Self::Postgres(connection) => connection.send_pages(select, sender).await,
        }
        pages
    }

    /// Ends a transaction that is in an unknown state.
    pub async fn abandon(&self) {
        match self {
            Self::Sqlite(connection) => drop(connection.run(vec![sql!("ROLLBACK")]).await),
            Self::Postgres(connection) => connection.abandon().await,
        }
    }
}

/// As many rows as one statement should insert.
#[derive(Default)]
pub struct Page {
    pub rows: Vec<Vec<Value>>,
    bytes: usize,
}

impl Page {
    const ROWS: usize = 64;
    const BYTES: usize = 4 << 20;

    /// Once it is full, returns it and starts afresh.
    fn add(&mut self, row: Vec<Value>) -> Option<Self> {
        self.bytes += row.iter().map(Value::size).sum::<usize>();
        self.rows.push(row);
        self.is_full().then(|| std::mem::take(self))
    }

    /// All but the last are.
    pub fn is_full(&self) -> bool {
        self.rows.len() == Self::ROWS || self.bytes > Self::BYTES
    }
}
