//! Copies all that is stored from one database to another of either kind, and proves the copy.

use std::collections::BTreeMap;

use baton_model::{Error, Result};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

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

    fn count(&mut self, table: &str, row: &[Value]) {
        let mut hash = Sha256::new();
        for value in row {
            match value {
                Value::Number(Some(number)) => hash.update(format!("n{number};")),
                Value::Text(Some(text)) => [format!("t{};", text.len()).as_str(), text]
                    .iter()
                    .for_each(|it| hash.update(it)),
                Value::Number(None) | Value::Text(None) => hash.update("-"),
            }
        }
        let hash = hash.finalize().iter().take(8).fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        let (rows, sum) = self.0.entry(table.to_owned()).or_default();
        (*rows, *sum) = (*rows + 1, sum.wrapping_add(hash));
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

/// Postgres wants to know the type of a NULL, and a row does not say.
fn values(row: &AnyRow) -> Result<Vec<Option<Value>>> {
    let value = |at| match row.try_get::<Option<i64>, _>(at) {
        Ok(number) => Ok(number.map(Value::from)),
        Err(_) => row.try_get::<Option<String>, _>(at).map(|it| it.map(Value::from)),
    };
    (0..row.len()).map(value).collect::<sqlx::Result<_>>().map_err(failed)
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
            loop {
                let row =
                    rows.try_next().await.map_err(failed)?.map(|it| values(&it)).transpose()?;
                let is_over = row.is_none();
                if let Some(row) = row {
                    let plain = Vec::from_iter(
                        row.iter().map(|it| it.clone().unwrap_or(Value::Text(None))),
                    );
                    census.count(&table, &plain);
                    bytes += plain
                        .iter()
                        .map(|it| if let Value::Text(Some(it)) = it { it.len() } else { 8 })
                        .sum::<usize>();
                    batch.push(row);
                }
                if is_over || batch.len() == ROWS_AT_ONCE || bytes > BYTES_AT_ONCE {
                    let (batch, _) = (std::mem::take(&mut batch), std::mem::take(&mut bytes));
                    if let Some(into) = into.as_mut().filter(|_| !batch.is_empty()) {
                        into.insert_rows(&table, &columns, batch).await?;
                    }
                }
                if is_over {
                    break;
                }
            }
        }
        Ok(census)
    }

    async fn insert_rows(
        &mut self,
        table: &str,
        columns: &str,
        rows: Vec<Vec<Option<Value>>>,
    ) -> Result<()> {
        let places = |row: &Vec<Option<Value>>| {
            format!(
                "({})",
                Vec::from_iter(row.iter().map(|it| if it.is_some() { "?" } else { "NULL" }))
                    .join(",")
            )
        };
        let places = Vec::from_iter(rows.iter().map(places)).join(",");
        let text =
            self.dialect.placeholders(format!("INSERT INTO {table} ({columns}) VALUES {places}"));
        self.execute(Sql::new(AssertSqlSafe(text), rows.into_iter().flatten().flatten().collect()))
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

    /// Leaves a SQLite database as one file.
    pub async fn close_as_file(self) -> Result<()> {
        self.readers.close().await;
        self.write_directly().await?.flush(&["PRAGMA journal_mode = DELETE"]).await?;
        self.writers.close().await;
        Ok(())
    }
}
