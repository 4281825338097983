//! Postgres, through sqlx.

use std::sync::Arc;
use std::time::Duration;

use baton_model::{Error, Result};
use futures::TryStreamExt;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgArguments, PgColumn, PgPoolOptions, PgRow};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Column, Executor, PgConnection, PgPool, Postgres, Row, Type};
use tokio::sync::{Mutex, mpsc};

use super::{Outcome, Page};
use crate::store::failure::{failed, is_outage, unreachable, unwritable};
use crate::store::sql::{Sql, Value};

/// A server that freezes in mid-write must not keep a project's lock.
const SET_UP: &str = "SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '60s';
                      SET default_transaction_isolation = 'read committed'";
/// Over a network, nothing else shows that a statement will never be answered.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone)]
pub struct Pool(PgPool);

impl Pool {
    pub fn new(url: &str, size: u32) -> Result<Self> {
        let pool = PgPoolOptions::new().max_connections(size).after_connect(|connection, _| {
            Box::pin(async move { connection.execute(SET_UP).await.map(drop) })
        });
        pool.connect_lazy(url).map(Self).map_err(explain)
    }

    /// The pool would try again until it timed out, and then hide the cause.
    pub async fn check(&self) -> Result<()> {
        let attempt = async {
            let mut first = sqlx::ConnectOptions::connect(&*self.0.connect_options()).await?;
            first.execute(SET_UP).await?;
            sqlx::Connection::close(first).await
        };
        attempt.await.map_err(explain)
    }

    pub async fn acquire(&self) -> Result<Connection> {
        Ok(Connection(Arc::new(Mutex::new(self.0.acquire().await.map_err(explain)?))))
    }

    pub async fn close(&self) {
        self.0.close().await;
    }
}

#[derive(Clone)]
pub struct Connection(Arc<Mutex<PoolConnection<Postgres>>>);

impl Connection {
    pub async fn run(&self, statements: Vec<Sql>) -> Result<Outcome> {
        let (mut connection, mut outcome) = (self.0.lock().await, Outcome::default());
        // Those with no values go in one trip.
        for trip in statements.chunk_by(|a, b| a.values.is_empty() && b.values.is_empty()) {
            let ran =
                tokio::time::timeout(PATIENCE, run(&mut connection, trip, &mut outcome)).await;
            let ran = ran.map_or(Err(unreachable("timed out")), |it| it.map_err(explain));
            if ran.as_ref().is_err_and(is_outage) {
                connection.close_on_drop();
            }
            ran?;
        }
        Ok(outcome)
    }

    pub async fn run_script(&self, script: String) -> Result<()> {
        self.0.lock().await.execute(AssertSqlSafe(script)).await.map(drop).map_err(explain)
    }

    pub async fn send_pages(&self, select: Sql, pages: mpsc::Sender<Result<Page>>) {
        let mut connection = self.0.clone().lock_owned().await;
        tokio::spawn(async move {
            let read = async {
                let (mut rows, mut page) =
                    (query(&select).fetch(&mut **connection), Page::default());
                while let Some(row) = rows.try_next().await? {
                    if let Some(full) = page.add(values(&row)?)
                        && pages.send(Ok(full)).await.is_err()
                    {
                        break;
                    }
                }
                Ok(page)
            };
            let last = read.await.map_err(explain);
            drop(pages.send(last).await);
        });
    }

    pub async fn abandon(&self) {
        self.0.lock().await.close_on_drop();
    }
}

async fn run(
    connection: &mut PgConnection,
    trip: &[Sql],
    outcome: &mut Outcome,
) -> sqlx::Result<()> {
    let mut results = match trip {
        [only] if !only.values.is_empty() => connection.fetch_many(query(only)),
        _ => connection
            .fetch_many(AssertSqlSafe(Vec::from_iter(trip.iter().map(Sql::text)).join(";"))),
    };
    while let Some(result) = results.try_next().await? {
        match result {
            sqlx::Either::Left(end) => outcome.changed = end.rows_affected(),
            sqlx::Either::Right(row) => outcome.rows.push(values(&row)?),
        }
    }
    Ok(())
}

fn query(sql: &Sql) -> Query<'_, Postgres, PgArguments> {
    sql.values.iter().fold(sqlx::query(sql.text.clone()), |query, value| match value {
        Value::Number(number) => query.bind(number),
        Value::Text(text) => query.bind(text),
    })
}

fn values(row: &PgRow) -> sqlx::Result<Vec<Value>> {
    let value = |column: &PgColumn| match column.type_info() {
        kind if <i32 as Type<Postgres>>::compatible(kind) => {
            row.try_get(column.ordinal()).map(|it: Option<i32>| Value::Number(it.map(i64::from)))
        }
        kind if <i64 as Type<Postgres>>::compatible(kind) => {
            row.try_get(column.ordinal()).map(Value::Number)
        }
        _ => row.try_get(column.ordinal()).map(Value::Text),
    };
    row.columns().iter().map(value).collect()
}

pub fn explain(error: sqlx::Error) -> Error {
    use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls};
    const DISK_FULL: &str = "53100";
    const LOST_OR_STOPPING: [&str; 2] = ["08", "57P"];

    let refusal = error.as_database_error();
    let code = refusal.and_then(|it| it.code()).unwrap_or_default();
    // It would add the line of Postgres's own source.
    let cause = refusal.map_or_else(|| error.to_string(), |it| it.message().to_owned());
    match error {
        Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed => unreachable(cause),
        _ if LOST_OR_STOPPING.iter().any(|class| code.starts_with(class)) => unreachable(cause),
        _ if code == DISK_FULL => unwritable(cause),
        _ => failed(cause),
    }
}
