//! Copies all that is stored from one database to another of either kind, and proves the copy.

use std::collections::BTreeMap;

use baton_model::{Error, Result};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::any::AnyRow;
use sqlx::{Any, AssertSqlSafe, Column, Database, Row};

use super::sql::{Sql, Value, failed};
use super::{Db, Store};

/// By name: its columns, in order of name.
type Tables = BTreeMap<String, Vec<String>>;

/// These are rebuilt, or belong to a running server.
fn is_passing(table: &str) -> bool {
    ["search", "_sqlx", "sqlite_"].iter().any(|it| table.starts_with(it))
        || ["servers", "facts"].contains(&table)
}

const PASSING_COLUMNS: [&str; 2] = ["last_indexed", "leader"];
const ROWS_AT_ONCE: usize = 64;
const BYTES_AT_ONCE: usize = 4 << 20;

/// By table: how many rows it has, and a sum of their hashes that no order changes.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census(BTreeMap<String, (u64, u64)>);

impl Census {
    pub fn rows(&self) -> u64 {
        self.0.values().map(|it| it.0).sum()
    }

    pub fn check(&self, expected: &Self) -> Result<()> {
        match self
            .0
            .keys()
            .chain(expected.0.keys())
            .find(|it| self.0.get(*it) != expected.0.get(*it))
        {
            Some(table) => {
                Err(Error::invalid(format!("its table '{table}' is not as it was written")))
            }
            None => Ok(()),
        }
    }
}

/// Backups hold sums of these, so it must never change.
fn hash_of(row: &[Value]) -> u64 {
    let mut hash = Sha256::new();
    for value in row {
        match value {
            Value::Number(Some(number)) => hash.update(format!("n{number};")),
            Value::Text(Some(text)) => {
                hash.update(format!("t{};", text.len()));
                hash.update(text);
            }
            Value::Number(None) | Value::Text(None) => hash.update("-"),
        }
    }
    hash.finalize().iter().take(8).fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// By the column's type, since a NULL has none of its own and Postgres wants one.
fn values(row: &AnyRow) -> Result<Vec<Value>> {
    let value = |column: &<Any as Database>::Column| match column.type_info().kind().is_integer() {
        true => row.try_get(column.ordinal()).map(Value::Number),
        false => row.try_get(column.ordinal()).map(Value::Text),
    };
    row.columns().iter().map(value).collect::<sqlx::Result<_>>().map_err(failed)
}

fn size_of_row(row: &[Value]) -> usize {
    row.iter().map(|it| if let Value::Text(Some(text)) = it { text.len() } else { 8 }).sum()
}

impl Db {
    async fn catalogue(&mut self) -> Result<Vec<(String, String)>> {
        let mut columns: Vec<(String, String)> = self.rows(sql!(self.dialect.catalogue())).await?;
        columns.sort();
        Ok(columns)
    }

    /// Only Baton's own, since the database may have others'.
    async fn tables(&mut self) -> Result<Tables> {
        let mut tables = Tables::new();
        for (table, column) in self.catalogue().await? {
            let is_ours = super::INITIAL.contains(&format!("CREATE TABLE {table} ("));
            if is_ours && !is_passing(&table) && !PASSING_COLUMNS.contains(&column.as_str()) {
                tables.entry(table).or_default().push(column);
            }
        }
        Ok(tables)
    }

    pub(super) async fn version(&mut self) -> Result<i64> {
        if self.catalogue().await?.iter().all(|it| it.0 != "_sqlx_migrations") {
            return Ok(0);
        }
        self.number_or_zero(sql!("SELECT COALESCE(MAX(version), 0) FROM _sqlx_migrations")).await
    }

    /// With `into`, it also writes each row there.
    async fn read_all(
        &mut self,
        project: Option<i64>,
        mut into: Option<&mut Db>,
    ) -> Result<Census> {
        let mut census = Census::default();
        for (table, columns) in self.tables().await? {
            let condition = match (project, table.as_str()) {
                (None, _) => String::new(),
                (Some(id), "projects") => format!("WHERE id = {id}"),
                (Some(id), _) if columns.iter().any(|it| it == "project") => {
                    format!("WHERE project = {id}")
                }
                (Some(_), _) => continue,
            };
            let (columns, mut connection) = (columns.join(", "), self.connection.lock().await);
            let select =
                sqlx::query(AssertSqlSafe(format!("SELECT {columns} FROM {table} {condition}")));
            let (mut rows, mut batch, mut bytes) = (select.fetch(&mut **connection), Vec::new(), 0);
            let (mut count, mut sum) = (0, 0_u64);
            while let Some(row) = rows.try_next().await.map_err(failed)? {
                let row = values(&row)?;
                (count, sum) = (count + 1, sum.wrapping_add(hash_of(&row)));
                let Some(into) = &mut into else { continue };
                bytes += size_of_row(&row);
                batch.push(row);
                if batch.len() == ROWS_AT_ONCE || bytes > BYTES_AT_ONCE {
                    into.insert_rows(&table, &columns, std::mem::take(&mut batch)).await?;
                    bytes = 0;
                }
            }
            if let Some(into) = &mut into {
                into.insert_rows(&table, &columns, batch).await?;
            }
            if count > 0 {
                census.0.insert(table, (count, sum));
            }
        }
        Ok(census)
    }

    /// Every full batch of a table has the same text, so that it is prepared once.
    async fn insert_rows(
        &mut self,
        table: &str,
        columns: &str,
        rows: Vec<Vec<Value>>,
    ) -> Result<()> {
        let Some(first) = rows.first() else { return Ok(()) };
        let row = format!("({})", vec!["?"; first.len()].join(","));
        let places = vec![row.as_str(); rows.len()].join(",");
        let text =
            self.dialect.placeholders(format!("INSERT INTO {table} ({columns}) VALUES {places}"));
        self.execute(Sql::new(AssertSqlSafe(text), rows.into_iter().flatten().collect()))
            .await
            .map(drop)
    }

    /// Of one project, or of all that there is.
    pub async fn delete_rows(&mut self, project: Option<i64>) -> Result<()> {
        for (table, columns) in self.tables().await? {
            let condition = project.map(|id| format!("WHERE project = {id}")).unwrap_or_default();
            if project.is_none() || columns.iter().any(|it| it == "project") {
                self.flush(&[&format!("DELETE FROM {table} {condition}")]).await?;
            }
        }
        match project {
            Some(project) => self.clear_index(project).await,
            None if self.version().await? > 1 => self.flush(&["DELETE FROM search"]).await,
            None => Ok(()),
        }
    }
}

impl Store {
    pub async fn census(&self) -> Result<Census> {
        self.snapshot().await?.read_all(None, None).await
    }

    /// As it is at one moment, in the place of all that `target` has. Nothing changes there unless
    /// what is then read back is the same.
    pub async fn copy_to(&self, target: &Store, project: Option<i64>) -> Result<Census> {
        let (mut source, mut target) = (self.snapshot().await?, target.atomic().await?);
        if self.is_shared() {
            source.flush(&["SET LOCAL idle_in_transaction_session_timeout = 0"]).await?;
        }
        target.delete_rows(None).await?;
        let census = source.read_all(project, Some(&mut target)).await?;
        target.read_all(None, None).await?.check(&census)?;
        target.commit(None).await.map(|()| census)
    }

    /// Keeps a SQLite database in one file, into which new rows are written once and not twice.
    /// Only before anything has read from it, since a reader would bring the log back.
    pub async fn forgo_log(&self) -> Result<()> {
        self.write_directly().await?.flush(&["PRAGMA journal_mode = DELETE"]).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_has_the_hash_that_earlier_backups_gave_it() {
        let row = [Value::from(-7), "né".into(), Value::Number(None), Value::Text(None)];
        assert_eq!(hash_of(&row), 0x2e56_d8ea_4e05_4c88);
    }
}
