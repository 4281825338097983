//! Rows that wait to be written together. Many in one statement go several times faster.

use baton_model::Result;
use sqlx::{AnyConnection, AssertSqlSafe, Executor};

use super::dialect::Dialect;
use super::sql::{Sql, Value, failed};

const MOST_ROWS: usize = 64;
/// Up to this many values, a dialect that can takes all the statements in one trip. Past it, each
/// combination would be one more statement to prepare.
const FEW_VALUES: usize = 64;

/// Only for statements that cannot fail on their own, and whose order does not matter: they may
/// run with the commit, which a whole batch shares.
#[derive(Default)]
pub struct Deferred(Vec<Group>);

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
        let values: Vec<Value> = rows.into_iter().flatten().collect();
        values.iter().try_for_each(Value::check)?;
        if !values.is_empty() {
            self.add_group(Group { statement, width: WIDTH, values });
        }
        Ok(())
    }

    pub fn append(&mut self, later: Self) {
        later.0.into_iter().for_each(|group| self.add_group(group));
    }

    fn add_group(&mut self, group: Group) {
        match self.0.iter_mut().find(|known| known.statement == group.statement) {
            Some(known) => known.values.extend(group.values),
            None => self.0.push(group),
        }
    }

    /// `ending` is statements with no values, to run after these.
    pub async fn write(
        self,
        connection: &mut AnyConnection,
        dialect: Dialect,
        ending: &[&str],
    ) -> Result<()> {
        let total: usize = self.0.iter().map(|group| group.values.len()).sum();
        let statements: Vec<(String, Vec<Value>)> =
            self.0.into_iter().flat_map(Group::statements).collect();
        if dialect.takes_several_statements() && (1..=FEW_VALUES).contains(&total) {
            let (texts, values): (Vec<String>, Vec<_>) = statements.into_iter().unzip();
            let text = [texts.join(";"), ending.join(";")].join(";");
            return Sql::new(AssertSqlSafe(text), values.into_iter().flatten().collect())
                .execute(connection)
                .await
                .map(drop);
        }
        for (text, values) in statements {
            Sql::new(AssertSqlSafe(dialect.placeholders(text)), values).execute(connection).await?;
        }
        match ending.is_empty() {
            true => Ok(()),
            false => {
                connection.execute(AssertSqlSafe(ending.join(";"))).await.map(drop).map_err(failed)
            }
        }
    }
}

impl Group {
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
