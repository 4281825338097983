//! A connection, and the ways to run a statement on it.

use baton_model::Result;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use sqlx::AssertSqlSafe;

use super::deferred::Deferred;
use super::dialect::Dialect;
use super::driver::{Connection, Outcome, Pool};
use super::failure::is_outage;
use super::memory::Memory;
use super::row::Row;
use super::sql::{Sql, Value, from_json};

/// Ids in one statement.
const CHUNK: usize = 64;

/// The files beside this one give it a method for each thing that Baton asks.
pub struct Db {
    pub(super) connection: Connection,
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

impl Db {
    pub(super) async fn acquire(pool: &Pool, dialect: Dialect) -> Result<Self> {
        Ok(Self {
            connection: pool.acquire().await?,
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
        self.connection.abandon().await;
    }

    /// Safe to cancel.
    pub(super) async fn settle(&mut self) -> Result<()> {
        if let Some(under_way) = &mut self.under_way {
            self.soundness = under_way.await;
            self.under_way = None;
        }
        self.soundness.clone()
    }

    async fn write_earlier(&mut self, rows: Deferred, ending: &[&str]) -> Result<()> {
        let (connection, statements) =
            (self.connection.clone(), rows.statements(self.dialect, ending));
        self.under_way = Some(Box::pin(async move { connection.run(statements).await.map(drop) }));
        self.settle().await
    }

    /// Writes what was deferred, and then runs `ending`.
    pub(super) async fn flush(&mut self, ending: &[&str]) -> Result<()> {
        let statements = self.take_deferred(ending).await?;
        self.send(statements).await.map(drop)
    }

    async fn take_deferred(&mut self, ending: &[&str]) -> Result<Vec<Sql>> {
        self.settle().await?;
        if let Some(earlier) = self.earlier.take() {
            self.write_earlier(earlier, &["RELEASE SAVEPOINT turn", "SAVEPOINT turn"]).await?;
        }
        Ok(std::mem::take(&mut self.deferred).statements(self.dialect, ending))
    }

    /// After an outage the connection is of no more use to this batch.
    pub(super) async fn send(&mut self, statements: Vec<Sql>) -> Result<Outcome> {
        let outcome = self.connection.run(statements).await;
        if let Some(error) = outcome.as_ref().err().filter(|it| is_outage(it)) {
            self.soundness = Err(error.clone());
        }
        outcome
    }

    /// Runs it after whatever deferred rows it needs. One that only reads needs no savepoint, and
    /// only the rows of its own tables. Boxed, since every query would otherwise hold a copy of this.
    fn send_in_turn(&mut self, sql: Sql) -> BoxFuture<'_, Result<Outcome>> {
        Box::pin(async move {
            // Bad input must fail here, and not as a statement that a batch shares.
            sql.values.iter().try_for_each(Value::check)?;
            self.settle().await?;
            if !sql.only_reads()
                || self.dialect.aborts_on_error()
                || self.deferred.bears_on(sql.text())
            {
                let mut statements = self.take_deferred(&[]).await?;
                statements.push(sql);
                return self.send(statements).await;
            }
            if let Some(rows) = self.earlier.as_mut().map(|it| it.take_bearing_on(sql.text()))
                && !rows.is_empty()
            {
                self.write_earlier(rows, &[]).await?;
            }
            let outcome = self.send(vec![sql]).await;
            // With no savepoint to go back to, nothing shows that the transaction has outlived this.
            if let (Err(error), Some(_)) = (&outcome, &self.earlier) {
                self.soundness = Err(error.clone());
            }
            outcome
        })
    }

    /// Returns how many rows it changed.
    pub(super) async fn execute(&mut self, sql: Sql) -> Result<u64> {
        Ok(self.send_in_turn(sql).await?.changed)
    }

    pub(super) async fn rows<T: Row>(&mut self, sql: Sql) -> Result<Vec<T>> {
        T::read_all(self.send_in_turn(sql).await?.rows)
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
