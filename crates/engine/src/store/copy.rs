//! Copies all that is stored from one database to another of either kind, and proves the copy.

use std::collections::BTreeMap;

use baton_model::{Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::AssertSqlSafe;

use super::failure::failed;
use super::migration::INITIAL;
use super::sql::{Sql, Value};
use super::{Db, Store};

/// By name: its columns, each with the NULL of its type. SQLite's has none, and Postgres wants one.
type Tables = BTreeMap<String, BTreeMap<String, Value>>;

/// These belong to one database, or to a running server.
const PASSING_TABLES: [&str; 3] = ["migrations", "servers", "facts"];
const PASSING_COLUMNS: [&str; 2] = ["last_indexed", "leader"];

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

impl Db {
    pub(super) async fn catalogue(&mut self) -> Result<Vec<(String, String, String)>> {
        self.rows(sql!(self.dialect.catalogue())).await
    }

    /// Only Baton's own, since the database may have others'.
    async fn tables(&mut self) -> Result<Tables> {
        let mut tables = Tables::new();
        for (table, column, kind) in self.catalogue().await? {
            let is_ours = INITIAL.contains(&format!("CREATE TABLE {table} ("));
            if is_ours
                && !PASSING_TABLES.contains(&table.as_str())
                && !PASSING_COLUMNS.contains(&column.as_str())
            {
                let is_text = kind.eq_ignore_ascii_case("text");
                let null = if is_text { Value::Text(None) } else { Value::Number(None) };
                tables.entry(table).or_default().insert(column, null);
            }
        }
        Ok(tables)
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
                (Some(id), _) if columns.contains_key("project") => {
                    format!("WHERE project = {id}")
                }
                (Some(_), _) => continue,
            };
            let names = Vec::from_iter(columns.keys().cloned()).join(", ");
            let select = Sql::plain(&format!("SELECT {names} FROM {table} {condition}"));
            let (mut pages, mut count, mut sum) = (self.connection.pages(select).await, 0, 0_u64);
            let mut has_more = true;
            while has_more {
                let page = pages.recv().await.ok_or_else(|| failed("a read was cut short"))??;
                has_more = page.is_full();
                let mut rows = page.rows;
                for row in &mut rows {
                    (count, sum) = (count + 1, sum.wrapping_add(hash_of(row)));
                    let nulls = row.iter_mut().zip(columns.values());
                    nulls
                        .filter(|it| *it.0 == Value::Text(None))
                        .for_each(|it| it.0.clone_from(it.1));
                }
                if let Some(into) = &mut into {
                    into.insert_rows(&table, &names, rows).await?;
                }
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
            if project.is_none() || columns.contains_key("project") {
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
    /// Only before anything has read from it, since an open reader keeps the log.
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
