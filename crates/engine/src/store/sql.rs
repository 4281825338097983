//! Statements and their values.

use baton_model::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::AnyArguments;
use sqlx::{AnyConnection, Arguments, AssertSqlSafe, SqlSafeStr, SqlStr};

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

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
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
    Option<String> => |text| Self::Text(text),
}

impl Value {
    /// Postgres refuses a NUL and SQLite would not, so both are made to.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Text(Some(text)) if text.contains('\0') => {
                Err(Error::invalid("text cannot hold a NUL character"))
            }
            _ => Ok(()),
        }
    }
}

pub struct Sql {
    text: SqlStr,
    values: Vec<Value>,
}

impl Sql {
    pub fn new(text: impl SqlSafeStr, values: Vec<Value>) -> Self {
        Self { text: text.into_sql_str(), values }
    }

    /// Returns how many rows it changed.
    pub async fn execute(self, connection: &mut AnyConnection) -> Result<u64> {
        let (text, arguments) = self.arguments()?;
        Ok(sqlx::query_with(text, arguments)
            .execute(connection)
            .await
            .map_err(failed)?
            .rows_affected())
    }

    pub fn arguments(self) -> Result<(SqlStr, AnyArguments)> {
        let mut arguments = AnyArguments::default();
        for value in self.values {
            value.check()?;
            match value {
                Value::Text(text) => arguments.add(text),
                Value::Number(number) => arguments.add(number),
            }
            .map_err(Error::unavailable)?;
        }
        Ok((self.text, arguments))
    }
}

/// A `WHERE` with only the conditions that apply, so that each form is planned on its own index.
pub struct Clauses {
    text: String,
    values: Vec<Value>,
}

impl Clauses {
    pub fn new(project: i64) -> Self {
        Self { text: "project = $1".to_owned(), values: vec![project.into()] }
    }

    /// Returns its placeholder.
    pub fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("${}", self.values.len())
    }

    pub fn and(&mut self, comparison: &'static str, value: Option<impl Into<Value>>) {
        if let Some(place) = value.map(|value| self.bind(value)) {
            self.text += &format!(" AND {comparison} {place}");
        }
    }

    /// For a column in lower case.
    pub fn holds(&mut self, column: &'static str, text: &str) {
        self.like(column, escaped(text));
    }

    /// For a column through `LOWER`, which in SQLite knows only ASCII. Any other letter that has
    /// two cases matches anything, so the rows have to be checked.
    pub fn may_hold(&mut self, column: &'static str, text: &str) {
        self.like(column, escaped(text).replace(|c: char| !c.is_ascii() && c.is_lowercase(), "_"));
    }

    fn like(&mut self, column: &'static str, pattern: String) {
        let place = self.bind(format!("%{pattern}%"));
        self.text += &format!(" AND {column} LIKE {place} ESCAPE '!'");
    }

    pub fn holds_words(&mut self, column: &'static str, words: Option<&str>) {
        words.unwrap_or_default().split_whitespace().for_each(|word| self.holds(column, word));
    }

    /// `ending` holds no text but ours and placeholders.
    pub fn select(self, what: &'static str, ending: &str) -> Sql {
        Sql::new(AssertSqlSafe(format!("SELECT {what} WHERE {} {ending}", self.text)), self.values)
    }
}

fn escaped(text: &str) -> String {
    text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_")
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::unavailable)
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::unavailable(format!("the database holds a damaged row: {error}")))
}

const OUTAGE: &str = "the database cannot be reached";
const DAMAGE: &str = "the database is damaged";

pub fn failed(error: sqlx::Error) -> Error {
    use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls};
    const SQLITE_IOERR: u8 = 10;
    const SQLITE_CORRUPT: u8 = 11;
    const SQLITE_FULL: u8 = 13;
    const SQLITE_NOTADB: u8 = 26;
    const POSTGRES_DISK_FULL: &str = "53100";

    let refusal = error.as_database_error();
    let code = refusal.and_then(|it| it.code()).unwrap_or_default();
    // Postgres's codes have five characters. SQLite's are shorter, with their kind in the low byte.
    let sqlite_code = code.parse::<u16>().ok().filter(|_| code.len() < 5).map(|it| it as u8);
    // Postgres's classes for a lost connection and for a server that is stopping.
    let is_outage = matches!(error, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed)
        || code.starts_with("08")
        || code.starts_with("57P");
    // Postgres adds the line of its own source.
    let cause = refusal.map_or_else(|| error.to_string(), |it| it.message().to_owned());
    Error::unavailable(if is_outage {
        format!("{OUTAGE}: {cause}")
    } else if matches!(sqlite_code, Some(SQLITE_FULL | SQLITE_IOERR)) || code == POSTGRES_DISK_FULL
    {
        format!("the database cannot be written ({cause}); see whether its disk is full")
    } else if matches!(sqlite_code, Some(SQLITE_CORRUPT | SQLITE_NOTADB)) {
        damaged(&cause).detail
    } else {
        format!("the database failed: {cause}")
    })
}

pub fn damaged(cause: &str) -> Error {
    Error::unavailable(format!(
        "{DAMAGE} ({cause}); `baton restore FILE --replace` puts a backup in its place"
    ))
}

pub fn is_damage(error: &Error) -> bool {
    error.detail.contains(DAMAGE)
}

/// Whether it says nothing about what was asked, which can be tried again later.
pub fn is_outage(error: &Error) -> bool {
    error.detail.starts_with(OUTAGE)
}
