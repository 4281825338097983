//! Statements and their values.

use baton_model::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{AssertSqlSafe, SqlSafeStr, SqlStr};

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
    pub fn size(&self) -> usize {
        if let Self::Text(Some(text)) = self { text.len() } else { size_of::<i64>() }
    }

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
    pub(super) text: SqlStr,
    pub(super) values: Vec<Value>,
}

impl Sql {
    pub fn new(text: impl SqlSafeStr, values: Vec<Value>) -> Self {
        Self { text: text.into_sql_str(), values }
    }

    pub fn plain(text: &str) -> Self {
        Self::new(AssertSqlSafe(text), Vec::new())
    }

    pub fn text(&self) -> &str {
        self.text.as_str()
    }

    pub fn only_reads(&self) -> bool {
        ["SELECT", "WITH RECURSIVE"].iter().any(|it| self.text().starts_with(it))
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
