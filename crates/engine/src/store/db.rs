//! A connection, and the ways to run a statement on it.

use std::collections::HashMap;
use std::sync::Arc;

use baton_model::Result;
use baton_model::member::Member;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, AssertSqlSafe, FromRow, SqlSafeStr};
use tokio::sync::Mutex;

use super::deferred::Deferred;
use super::dialect::Dialect;
use super::sql::{Sql, Value, failed, from_json};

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
    pub(super) savepoint: Savepoint,
    /// A writer's memory of the members that it has read.
    pub(super) members: Option<HashMap<String, Member>>,
}

/// A write in a batch gets its savepoint only if it runs a statement of its own.
pub(super) enum Savepoint {
    /// With what earlier writes deferred, which has to go in first.
    Owed(Deferred),
    /// Held here, so that it finishes even if the write is dropped meanwhile.
    Coming(BoxFuture<'static, Result<()>>),
    Settled(Result<()>),
}

impl Db {
    pub(super) async fn acquire(pool: &AnyPool, dialect: Dialect) -> Result<Self> {
        Ok(Self {
            connection: Arc::new(Mutex::new(pool.acquire().await.map_err(failed)?)),
            dialect,
            deferred: Deferred::default(),
            savepoint: Savepoint::Settled(Ok(())),
            members: None,
        })
    }

    /// For a connection whose transaction is in an unknown state.
    pub(super) async fn discard(mut self) {
        self.savepoint = Savepoint::Settled(Ok(()));
        self.connection.lock().await.close_on_drop();
    }

    /// Safe to cancel.
    async fn settle(&mut self) -> Result<()> {
        loop {
            self.savepoint = match &mut self.savepoint {
                Savepoint::Owed(earlier) => {
                    let (earlier, connection, dialect) =
                        (std::mem::take(earlier), self.connection.clone(), self.dialect);
                    Savepoint::Coming(Box::pin(async move {
                        let ending = ["RELEASE SAVEPOINT turn", "SAVEPOINT turn"];
                        earlier.write(&mut **connection.lock().await, dialect, &ending).await
                    }))
                }
                Savepoint::Coming(coming) => Savepoint::Settled(coming.await),
                Savepoint::Settled(outcome) => return outcome.clone(),
            };
        }
    }

    /// Writes what was deferred, and then runs `ending`.
    pub(super) async fn flush(&mut self, ending: &[&str]) -> Result<()> {
        self.settle().await?;
        std::mem::take(&mut self.deferred)
            .write(&mut **self.connection.lock().await, self.dialect, ending)
            .await
    }

    /// Several statements with no values, in one trip to the database.
    pub(super) async fn script<T: Row>(&mut self, statements: impl SqlSafeStr) -> Result<Vec<T>> {
        let mut connection = self.connection.lock().await;
        let rows = sqlx::Executor::fetch_all(&mut **connection, statements.into_sql_str()).await;
        rows.and_then(|rows| rows.iter().map(T::from_row).collect()).map_err(failed)
    }

    /// Returns how many rows it changed.
    pub(super) async fn execute(&mut self, sql: Sql) -> Result<u64> {
        self.flush(&[]).await?;
        sql.execute(&mut **self.connection.lock().await).await
    }

    pub(super) async fn rows<T: Row>(&mut self, sql: Sql) -> Result<Vec<T>> {
        self.flush(&[]).await?;
        let ((text, arguments), mut connection) = (sql.arguments()?, self.connection.lock().await);
        sqlx::query_as_with(text, arguments).fetch_all(&mut **connection).await.map_err(failed)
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
