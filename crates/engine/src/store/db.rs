//! A connection, and the ways to run a statement on it.

use std::sync::Arc;

use baton_model::Result;
use futures::TryFutureExt;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, AssertSqlSafe, FromRow, SqlSafeStr};
use tokio::sync::Mutex;

use super::deferred::Deferred;
use super::dialect::Dialect;
use super::memory::Memory;
use super::sql::{Sql, Value, failed, from_json, is_outage};

/// Ids in one statement.
const CHUNK: usize = 64;

pub trait Row: for<'r> FromRow<'r, AnyRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, AnyRow> + Send + Unpin> Row for T {}

/// The files beside this one give it a method for each thing that Baton asks.
pub struct Db {
    pub(super) connection: Arc<Mutex<PoolConnection<Any>>>,
    pub(super) dialect: Dialect,
    /// Written before the next statement, or with the commit.
    pub(super) deferred: Deferred,
    /// What the batch's earlier writes deferred, until this one changes a row and so needs a savepoint.
    pub(super) earlier: Option<Deferred>,
    /// Held here, so that it finishes even if the write is dropped meanwhile.
    under_way: Option<BoxFuture<'static, Result<()>>>,
    /// A failure that the whole batch shares.
    soundness: Result<()>,
    pub(super) memory: Option<Box<Memory>>,
}

async fn in_time<T>(dialect: Dialect, work: impl Future<Output = Result<T>>) -> Result<T> {
    let Some(patience) = dialect.patience() else { return work.await };
    let silence = |_| failed(std::io::Error::from(std::io::ErrorKind::TimedOut).into());
    tokio::time::timeout(patience, work).await.map_err(silence)?
}

impl Db {
    pub(super) async fn acquire(pool: &AnyPool, dialect: Dialect) -> Result<Self> {
        Ok(Self {
            connection: Arc::new(Mutex::new(pool.acquire().await.map_err(failed)?)),
            dialect,
            deferred: Deferred::default(),
            earlier: None,
            under_way: None,
            soundness: Ok(()),
            memory: None,
        })
    }

    /// For a connection whose transaction is in an unknown state.
    pub(super) async fn discard(mut self) {
        self.under_way = None;
        self.connection.lock().await.close_on_drop();
    }

    /// Safe to cancel.
    pub(super) async fn settle(&mut self) -> Result<()> {
        if let Some(under_way) = &mut self.under_way {
            self.soundness = under_way.await;
            self.under_way = None;
            self.note(self.soundness.clone())?;
        }
        self.soundness.clone()
    }

    async fn write_earlier(&mut self, rows: Deferred, ending: &'static [&str]) -> Result<()> {
        let (connection, dialect) = (self.connection.clone(), self.dialect);
        self.under_way = Some(Box::pin(async move {
            let mut connection = connection.lock().await;
            in_time(dialect, rows.write(&mut connection, dialect, ending)).await
        }));
        self.settle().await
    }

    /// Writes what was deferred, and then runs `ending`.
    pub(super) async fn flush(&mut self, ending: &[&str]) -> Result<()> {
        self.settle().await?;
        if let Some(earlier) = self.earlier.take() {
            self.write_earlier(earlier, &["RELEASE SAVEPOINT turn", "SAVEPOINT turn"]).await?;
        }
        let (rows, dialect) = (std::mem::take(&mut self.deferred), self.dialect);
        let outcome =
            in_time(dialect, rows.write(&mut **self.connection.lock().await, dialect, ending))
                .await;
        self.note(outcome)
    }

    /// After an outage the connection serves neither this batch nor the pool.
    fn note<T>(&mut self, outcome: Result<T>) -> Result<T> {
        if let Some(error) = outcome.as_ref().err().filter(|it| is_outage(it)) {
            self.soundness = Err(error.clone());
            self.connection.try_lock().into_iter().for_each(|mut it| it.close_on_drop());
        }
        outcome
    }

    /// Several statements with no values, in one trip to the database.
    pub(super) async fn script<T: Row>(&mut self, statements: impl SqlSafeStr) -> Result<Vec<T>> {
        let rows = in_time(self.dialect, async {
            let mut connection = self.connection.lock().await;
            let rows = match self.dialect.takes_several_statements() {
                // These stay prepared.
                true => sqlx::query(statements).fetch_all(&mut **connection).await,
                false => {
                    sqlx::Executor::fetch_all(&mut **connection, statements.into_sql_str()).await
                }
            };
            rows.and_then(|rows| rows.iter().map(T::from_row).collect()).map_err(failed)
        });
        let rows = rows.await;
        self.note(rows)
    }

    /// Returns how many rows it changed.
    pub(super) async fn execute(&mut self, sql: Sql) -> Result<u64> {
        self.flush(&[]).await?;
        let count = in_time(self.dialect, sql.execute(&mut **self.connection.lock().await)).await;
        self.note(count)
    }

    pub(super) async fn rows<T: Row>(&mut self, sql: Sql) -> Result<Vec<T>> {
        let (text, arguments) = sql.arguments()?;
        self.make_way_for(text.as_str()).await?;
        let query = sqlx::query_as_with(text, arguments);
        let rows = async { query.fetch_all(&mut **self.connection.lock().await).await };
        let rows = in_time(self.dialect, rows.map_err(failed)).await;
        let rows = self.note(rows);
        // With no savepoint to go back to, nothing shows that the transaction has outlived this.
        if let (Err(error), Some(_)) = (&rows, &self.earlier) {
            self.soundness = Err(error.clone());
        }
        rows
    }

    /// A statement that only reads needs no savepoint, and only the rows of its own tables.
    async fn make_way_for(&mut self, statement: &str) -> Result<()> {
        self.settle().await?;
        let only_reads = ["SELECT", "WITH RECURSIVE"].iter().any(|it| statement.starts_with(it));
        if !only_reads || self.dialect.aborts_on_error() || self.deferred.bears_on(statement) {
            return self.flush(&[]).await;
        }
        match self.earlier.as_mut().map(|it| it.take_bearing_on(statement)) {
            Some(rows) if !rows.is_empty() => self.write_earlier(rows, &[]).await,
            _ => Ok(()),
        }
    }

    /// `statement` has `{rows}` where the rows go.
    pub(super) async fn insert<const WIDTH: usize>(
        &mut self,
        statement: &'static str,
        rows: impl IntoIterator<Item = [Value; WIDTH]>,
    ) -> Result<()> {
        self.deferred.add(statement, rows)?;
        self.flush(&[]).await
    }

    /// `statement` has `{ids}` where the ids go.
    pub(super) async fn rows_among<T: Row>(
        &mut self,
        statement: &'static str,
        values: &[Value],
        ids: &[i64],
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for ids in ids.chunks(CHUNK) {
            let places: Vec<String> =
                (1..=ids.len()).map(|at| format!("${}", values.len() + at)).collect();
            let text = statement.replace("{ids}", &places.join(", "));
            let values = values.iter().cloned().chain(ids.iter().map(|&id| id.into()));
            rows.extend(self.rows(Sql::new(AssertSqlSafe(text), values.collect())).await?);
        }
        Ok(rows)
    }

    pub(super) async fn row<T: Row>(&mut self, sql: Sql) -> Result<Option<T>> {
        Ok(self.rows(sql).await?.pop())
    }

    /// For a query that selects one number.
    pub(super) async fn number(&mut self, sql: Sql) -> Result<Option<i64>> {
        Ok(self.row(sql).await?.map(|(number,)| number))
    }

    pub(super) async fn number_or_zero(&mut self, sql: Sql) -> Result<i64> {
        Ok(self.number(sql).await?.unwrap_or(0))
    }

    pub(super) async fn texts(&mut self, sql: Sql) -> Result<Vec<String>> {
        Ok(self.rows(sql).await?.into_iter().map(|(text,)| text).collect())
    }

    pub(super) async fn numbers(&mut self, sql: Sql) -> Result<Vec<i64>> {
        Ok(self.rows(sql).await?.into_iter().map(|(number,)| number).collect())
    }

    pub(super) async fn objects_among<T: DeserializeOwned>(
        &mut self,
        statement: &'static str,
        values: &[Value],
        ids: &[i64],
    ) -> Result<Vec<T>> {
        self.rows_among::<(String,)>(statement, values, ids)
            .await?
            .iter()
            .map(|(json,)| from_json(json))
            .collect()
    }

    /// For a query that selects one `json` column.
    pub(super) async fn objects<T: DeserializeOwned>(&mut self, sql: Sql) -> Result<Vec<T>> {
        self.rows::<(String,)>(sql).await?.iter().map(|(json,)| from_json(json)).collect()
    }

    pub(super) async fn object<T: DeserializeOwned>(&mut self, sql: Sql) -> Result<Option<T>> {
        Ok(self.objects(sql).await?.pop())
    }
}
