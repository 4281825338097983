//! Statements, their values and a connection to run them on.

use baton_model::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, Arguments, AssertSqlSafe, Executor, FromRow, SqlSafeStr, SqlStr};

use super::dialect::Dialect;

/// A literal statement, and the values of its `$1`, `$2` and so on.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::sql::Sql::new($text, vec![$($value.into()),*])
    };
}

macro_rules! row {
    ($($value:expr),+ $(,)?) => {
        [$($crate::store::sql::Value::from($value)),+]
    };
}

/// Rows or ids in one statement. Many go several times faster than one, and far more gain nothing.
const CHUNK: usize = 64;

#[derive(Clone)]
pub enum Value {
    Number(Option<i64>),
    Text(Option<String>),
}

macro_rules! values {
    ($($type:ty => |$value:ident| $conversion:expr,)+) => {
        $(impl From<$type> for Value {
            fn from($value: $type) -> Self {
                $conversion
            }
        })+
    };
}

values! {
    i64 => |number| Self::Number(Some(number)),
    Option<i64> => |number| Self::Number(number),
    bool => |flag| Self::Number(Some(flag.into())),
    String => |text| Self::Text(Some(text)),
    &String => |text| text.clone().into(),
    &str => |text| text.to_owned().into(),
    Option<&str> => |text| Self::Text(text.map(str::to_owned)),
}

pub struct Sql {
    text: SqlStr,
    values: Vec<Value>,
}

impl Sql {
    pub fn new(text: impl SqlSafeStr, values: Vec<Value>) -> Self {
        Self { text: text.into_sql_str(), values }
    }

    fn arguments(self) -> Result<(SqlStr, AnyArguments)> {
        let mut arguments = AnyArguments::default();
        for value in self.values {
            match value {
                // Postgres refuses these and SQLite would not, so both are made to.
                Value::Text(Some(text)) if text.contains('\0') => {
                    return Err(Error::invalid("text cannot hold a NUL character"));
                }
                Value::Text(text) => arguments.add(text),
                Value::Number(number) => arguments.add(number),
            }
            .map_err(Error::unavailable)?;
        }
        Ok((self.text, arguments))
    }
}

/// `$first, …`, `count` of them.
fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::unavailable)
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::unavailable(format!("the database holds a damaged row: {error}")))
}

pub fn failed(error: sqlx::Error) -> Error {
    Error::unavailable(format!("the database failed: {error}"))
}

pub trait Row: for<'r> FromRow<'r, AnyRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, AnyRow> + Send + Unpin> Row for T {}

/// A connection. The files beside this one give it a method for each thing that Baton asks.
pub struct Db {
    connection: PoolConnection<Any>,
    pub(super) dialect: Dialect,
}

impl Db {
    pub(super) async fn acquire(pool: &AnyPool, dialect: Dialect) -> Result<Self> {
        Ok(Self { connection: pool.acquire().await.map_err(failed)?, dialect })
    }

    /// For a connection whose transaction is in an unknown state.
    pub(super) fn discard(mut self) {
        self.connection.close_on_drop();
    }

    /// One or more statements with no values.
    pub(super) async fn script(&mut self, statements: &'static str) -> Result<()> {
        self.connection.execute(statements).await.map(drop).map_err(failed)
    }

    /// Returns how many rows it changed.
    pub(super) async fn execute(&mut self, sql: Sql) -> Result<u64> {
        let (text, arguments) = sql.arguments()?;
        let done = sqlx::query_with(text, arguments).execute(&mut *self.connection).await;
        Ok(done.map_err(failed)?.rows_affected())
    }

    pub(super) async fn rows<T: Row>(&mut self, sql: Sql) -> Result<Vec<T>> {
        let (text, arguments) = sql.arguments()?;
        sqlx::query_as_with(text, arguments).fetch_all(&mut *self.connection).await.map_err(failed)
    }

    /// `into` is a table and its columns.
    pub(super) async fn insert<const WIDTH: usize>(
        &mut self,
        into: &'static str,
        rows: Vec<[Value; WIDTH]>,
    ) -> Result<()> {
        self.insert_by(&format!("INSERT INTO {into} VALUES {{rows}}"), rows).await
    }

    /// `statement` has `{rows}` where the rows go.
    pub(super) async fn insert_by<const WIDTH: usize>(
        &mut self,
        statement: &str,
        rows: Vec<[Value; WIDTH]>,
    ) -> Result<()> {
        let mut rows = rows.into_iter();
        while let count @ 1.. = rows.len().min(CHUNK) {
            let tuples: Vec<String> = (0..count)
                .map(|row| format!("({})", placeholders(row * WIDTH + 1, WIDTH)))
                .collect();
            let text = AssertSqlSafe(statement.replace("{rows}", &tuples.join(", ")));
            self.execute(Sql::new(text, rows.by_ref().take(count).flatten().collect())).await?;
        }
        Ok(())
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
            let text = statement.replace("{ids}", &placeholders(values.len() + 1, ids.len()));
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

    /// For a query that selects one `json` column.
    pub(super) async fn objects<T: DeserializeOwned>(&mut self, sql: Sql) -> Result<Vec<T>> {
        self.rows::<(String,)>(sql).await?.iter().map(|(json,)| from_json(json)).collect()
    }

    pub(super) async fn object<T: DeserializeOwned>(&mut self, sql: Sql) -> Result<Option<T>> {
        Ok(self.objects(sql).await?.pop())
    }
}
