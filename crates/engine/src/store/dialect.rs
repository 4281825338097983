//! All that differs between SQLite and Postgres.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use baton_model::{Error, Result, paths};
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, Executor};

use super::VERSION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

/// The full-text index. It has a `rowid` for each piece of news, and that news as tokens.
pub struct SearchSyntax {
    pub create: &'static str,
    pub add: &'static str,
    /// Takes an expression, the project's first key, a key to stay below, a limit and the project.
    pub find: &'static str,
    pub and: &'static str,
    pub or: &'static str,
    pub next: &'static str,
    pub prefix: &'static str,
}

const FTS5: SearchSyntax = SearchSyntax {
    create: "CREATE VIRTUAL TABLE search
             USING fts5(tokens, content = '', contentless_delete = 1, tokenize = 'ascii')",
    add: "INSERT INTO search (rowid, tokens) VALUES {rows}",
    find: "SELECT e.json FROM (SELECT rowid AS key FROM search
                               WHERE search MATCH $1 AND rowid > $2 AND rowid < $3
                               ORDER BY rowid DESC LIMIT $4) found
           CROSS JOIN events e WHERE e.project = $5 AND e.seq = found.key - $2 ORDER BY found.key DESC",
    and: " AND ",
    or: " OR ",
    next: " + ",
    prefix: " *",
};

const TSVECTOR: SearchSyntax = SearchSyntax {
    create: "CREATE TABLE search (rowid BIGINT PRIMARY KEY, tokens TSVECTOR NOT NULL);
             CREATE INDEX search_by_token ON search USING gin (tokens)",
    add: "INSERT INTO search (rowid, tokens)
          SELECT column1, to_tsvector('simple', column2) FROM (VALUES {rows}) given",
    find: "SELECT e.json FROM (SELECT rowid AS key FROM search
                               WHERE tokens @@ to_tsquery('simple', $1) AND rowid > $2 AND rowid < $3
                               ORDER BY rowid DESC LIMIT $4) found
           JOIN events e ON e.project = $5 AND e.seq = found.key - $2 ORDER BY found.key DESC",
    and: " & ",
    or: " | ",
    // It keeps too few positions to find every phrase.
    next: " & ",
    prefix: ":*",
};

pub fn sqlite_url(file: &Path, mode: &str) -> String {
    format!("sqlite:{}?mode={mode}", paths::encode(&file.to_string_lossy()))
}

/// Fills SQLite's write-ahead log out to the size at which it starts over. Syncing a file that
/// has grown takes three times as long, and SQLite reads the zeros as the end of the log.
async fn reserve_log(connection: &mut sqlx::AnyConnection) -> sqlx::Result<()> {
    const FULL: u64 = 4 << 20;
    let path = sqlx::query_scalar("SELECT file FROM pragma_database_list WHERE name = 'main'");
    let path: String = path.fetch_one(&mut *connection).await?;
    // The write lock keeps anyone else from adding to the log meanwhile.
    connection.execute("BEGIN IMMEDIATE").await?;
    let mut log = File::options().append(true).open(format!("{path}-wal"))?;
    let missing = FULL.saturating_sub(log.metadata()?.len());
    std::io::copy(&mut std::io::repeat(0).take(missing), &mut log)?;
    log.sync_all()?;
    connection.execute("COMMIT").await.map(drop)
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
            // What undoes a savepoint would otherwise go to a file in /var/tmp, which may be closed to us.
            Self::Sqlite => (
                4,
                1,
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY",
            ),
            // A server that freezes in mid-write must not keep a project's lock.
            Self::Postgres => (
                8,
                8,
                "SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '60s';
                 SET default_transaction_isolation = 'read committed'",
            ),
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
        // Nothing is written to it before this is known.
        let newest = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations")
            .fetch_one(&mut first)
            .await;
        if let Ok(Some::<i64>(newer)) = newest
            && newer > VERSION
        {
            return Err(sqlx::Error::InvalidArgument(format!(
                "it is from a newer Baton (format {newer}, and this one reads up to {VERSION}), and was left as it is. Upgrade Baton"
            )));
        }
        first.execute(set_up).await?;
        // SQLite deletes its log when the last connection closes, so the writer's is kept open.
        let writers = pool(writers).idle_timeout(None).max_lifetime(None).connect(url).await?;
        if self == Self::Sqlite {
            reserve_log(&mut first).await?;
        }
        sqlx::Connection::close(first).await?;
        Ok((pool(readers).connect_lazy(url)?, writers))
    }

    pub fn migration(self, sql: &str) -> String {
        match self {
            Self::Sqlite => sql.replace("/* clustered */", "WITHOUT ROWID"),
            Self::Postgres => sql.to_owned(),
        }
    }

    pub fn search(self) -> &'static SearchSyntax {
        match self {
            Self::Sqlite => &FTS5,
            Self::Postgres => &TSVECTOR,
        }
    }

    /// Whether one call can hold several statements with values.
    pub fn takes_several_statements(self) -> bool {
        self == Self::Sqlite
    }

    /// Whether any statement that fails takes its transaction with it.
    pub fn aborts_on_error(self) -> bool {
        self == Self::Postgres
    }

    /// How long a statement may go unanswered. Over a network, nothing else shows that it never will be.
    pub fn patience(self) -> Option<Duration> {
        (self == Self::Postgres).then_some(Duration::from_secs(180))
    }

    /// For a statement written with `?`.
    pub fn placeholders(self, text: String) -> String {
        let numbered =
            |(at, part)| if at == 0 { String::from(part) } else { format!("${at}{part}") };
        match self {
            Self::Sqlite => text,
            Self::Postgres => text.split('?').enumerate().map(numbered).collect(),
        }
    }

    pub fn begin(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN",
        }
    }

    /// Begins a transaction that sees one moment, and holds up no writer.
    pub fn begin_reading(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN",
            Self::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        }
    }

    /// Begins one that has the accounts and the list of projects to itself.
    pub fn begin_alone(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN; SELECT pg_advisory_xact_lock(7420)::text",
        }
    }

    /// Each table with each of its columns.
    pub fn catalogue(self) -> &'static str {
        match self {
            Self::Sqlite => {
                "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
            }
            Self::Postgres => {
                "SELECT table_name::text, column_name::text FROM information_schema.columns
                 WHERE table_schema = current_schema()"
            }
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
