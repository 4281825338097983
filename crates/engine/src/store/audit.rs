use baton_model::audit::{Deed, DeedFilter};
use baton_model::{Millis, Result};

use super::Db;
use super::sql::to_json;

impl Db {
    /// It commits with what it tells of.
    pub fn add_deed(
        &mut self,
        at: Millis,
        who: &str,
        project: Option<&str>,
        what: String,
    ) -> Result<()> {
        let id = uuid::Uuid::now_v7().simple().to_string();
        let deed = Deed { id, at, who: who.to_owned(), project: project.map(String::from), what };
        let row = row![&deed.id, project, who, to_json(&deed)?];
        self.deferred.add("INSERT INTO audit (id, place, who, json) VALUES {rows}", [row])
    }

    /// Newest first.
    pub async fn deeds(&mut self, filter: &DeedFilter, limit: i64) -> Result<Vec<Deed>> {
        self.objects(sql!(
            "SELECT json FROM audit WHERE id < $1 AND ($2 = '' OR place = $2) AND ($3 = '' OR who = $3)
             ORDER BY id DESC LIMIT $4",
            filter.before.as_deref().unwrap_or("z"),
            filter.project.as_deref().unwrap_or_default(),
            filter.who.as_deref().unwrap_or_default(),
            limit,
        ))
        .await
    }
}
