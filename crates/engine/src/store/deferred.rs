//! Rows that wait to be written together. Many in one statement go several times faster.

use std::collections::BTreeMap;

use baton_model::Result;
use sqlx::AssertSqlSafe;

use super::dialect::Dialect;
use super::sql::{Sql, Value};

const MOST_ROWS: usize = 64;

/// Only for statements that cannot fail on their own, since they may run with the commit, which a
/// whole batch shares. The inserts run first, and beyond that their order must not matter.
#[derive(Default)]
pub struct Deferred {
    groups: Vec<Group>,
    /// By table and key.
    latest: BTreeMap<(&'static str, Value), Group>,
}

struct Group {
    statement: &'static str,
    width: usize,
    values: Vec<Value>,
}

impl Deferred {
    /// `statement` has `{rows}` where the rows go, or else a `?` for each value of one row.
    pub fn add<const WIDTH: usize>(
        &mut self,
        statement: &'static str,
        rows: impl IntoIterator<Item = [Value; WIDTH]>,
    ) -> Result<()> {
        let group = Group::new(statement, rows)?;
        if !group.values.is_empty() {
            self.add_group(group);
        }
        Ok(())
    }

    /// In place of whatever else was put for that key of its table. The row starts with its
    /// project and its key.
    pub fn put<const WIDTH: usize>(
        &mut self,
        statement: &'static str,
        row: [Value; WIDTH],
    ) -> Result<()> {
        let group = Group::new(statement, [row])?;
        self.latest.insert((group.table(), group.values[1].clone()), group);
        Ok(())
    }

    pub fn append(&mut self, later: Self) {
        later.groups.into_iter().for_each(|group| self.add_group(group));
        self.latest.extend(later.latest);
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.latest.is_empty()
    }

    /// Whether it is for a table that `query` may name.
    pub fn bears_on(&self, query: &str) -> bool {
        self.groups.iter().any(|it| query.contains(it.table()))
            || self.latest.keys().any(|it| query.contains(it.0))
    }

    pub fn take_bearing_on(&mut self, query: &str) -> Self {
        Self {
            groups: self.groups.extract_if(.., |it| query.contains(it.table())).collect(),
            latest: self.latest.extract_if(.., |key, _| query.contains(key.0)).collect(),
        }
    }

    fn add_group(&mut self, group: Group) {
        match self.groups.iter_mut().find(|known| known.statement == group.statement) {
            Some(known) => known.values.extend(group.values),
            None => self.groups.push(group),
        }
    }

    /// `ending` is statements with no values, to run after these.
    pub fn statements(mut self, dialect: Dialect, ending: &[&str]) -> Vec<Sql> {
        std::mem::take(&mut self.latest).into_values().for_each(|group| self.add_group(group));
        self.groups.sort_by_key(|group| !group.statement.starts_with("INSERT"));
        let own = self.groups.into_iter().flat_map(Group::statements);
        own.map(|(text, values)| Sql::new(AssertSqlSafe(dialect.placeholders(text)), values))
            .chain(ending.iter().map(|text| Sql::plain(text)))
            .collect()
    }
}

impl Group {
    fn new<const WIDTH: usize>(
        statement: &'static str,
        rows: impl IntoIterator<Item = [Value; WIDTH]>,
    ) -> Result<Self> {
        let values: Vec<Value> = rows.into_iter().flatten().collect();
        values.iter().try_for_each(Value::check)?;
        Ok(Self { statement, width: WIDTH, values })
    }

    /// The first word that is not in capitals.
    fn table(&self) -> &'static str {
        self.statement.split(' ').find(|it| it.starts_with(char::is_lowercase)).unwrap_or_default()
    }

    fn statements(self) -> impl Iterator<Item = (String, Vec<Value>)> {
        let most = if self.statement.contains("{rows}") { MOST_ROWS } else { 1 };
        let row = format!("({})", vec!["?"; self.width].join(","));
        let mut values = self.values.into_iter();
        std::iter::from_fn(move || {
            // Powers of two, so that a few prepared statements serve every count.
            let rows = 1 << most.min(values.len() / self.width).checked_ilog2()?;
            let text = self.statement.replace("{rows}", &vec![row.as_str(); rows].join(","));
            Some((text, values.by_ref().take(rows * self.width).collect()))
        })
    }
}
