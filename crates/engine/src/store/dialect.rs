//! All that differs between the SQL of SQLite and of Postgres.

use std::path::Path;

use baton_model::{Error, Result, paths};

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

impl Dialect {
    pub fn of(url: &str) -> Result<Self> {
        match url.split_once(':') {
            Some(("sqlite", _)) => Ok(Self::Sqlite),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres),
            _ => Err(Error::invalid("a database URL starts with postgres:// or sqlite://")),
        }
    }

    /// How many connections read, and how many write.
    pub fn pool_sizes(self) -> (u32, u32) {
        match self {
            // SQLite takes one writer at a time, and a pool queues them more fairly than its lock.
            Self::Sqlite => (4, 1),
            Self::Postgres => (8, 8),
        }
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

    /// Whether any statement that fails takes its transaction with it.
    pub fn aborts_on_error(self) -> bool {
        self == Self::Postgres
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

    /// Each table, with each of its columns and its type.
    pub fn catalogue(self) -> &'static str {
        match self {
            Self::Sqlite => {
                "SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
            }
            Self::Postgres => {
                "SELECT table_name::text, column_name::text, data_type::text FROM information_schema.columns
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
