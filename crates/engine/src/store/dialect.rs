//! All that differs between SQLite and Postgres.

use std::path::Path;

use baton_model::{Error, Result, paths};
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, Executor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

pub fn sqlite_url(file: &Path) -> String {
    format!("sqlite:{}?mode=rwc", paths::encode(&file.to_string_lossy()))
}

impl Dialect {
    pub fn of(url: &str) -> Result<Self> {
        match url.split_once(':') {
            Some(("sqlite", _)) => Ok(Self::Sqlite),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres),
            _ => Err(Error::invalid("a database URL starts with postgres:// or sqlite://")),
        }
    }

    /// A pool for reading and one for writing.
    pub async fn connect(self, url: &str) -> sqlx::Result<(AnyPool, AnyPool)> {
        sqlx::any::install_default_drivers();
        let (readers, writers, set_up) = match self {
            // SQLite takes one writer at a time, and a pool queues them more fairly than its lock.
            Self::Sqlite => (4, 1, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"),
            Self::Postgres => (8, 8, "SET synchronous_commit = on"),
        };
        let pool = |size| {
            AnyPoolOptions::new()
                .max_connections(size)
                .test_before_acquire(self == Self::Postgres)
                .after_connect(move |connection, _| {
                    Box::pin(async move { connection.execute(set_up).await.map(drop) })
                })
        };
        // A pool would retry a failing set-up until it timed out, and then hide the cause.
        let mut first = <sqlx::AnyConnection as sqlx::Connection>::connect(url).await?;
        first.execute(set_up).await?;
        sqlx::Connection::close(first).await?;
        Ok((pool(readers).connect_lazy(url)?, pool(writers).connect_lazy(url)?))
    }

    pub fn begin(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN",
        }
    }

    /// Ends a SELECT to lock its rows. SQLite's transaction already holds the only write lock.
    pub fn row_lock(self) -> &'static str {
        match self {
            Self::Sqlite => "",
            Self::Postgres => "FOR UPDATE",
        }
    }
}
