use baton_model::Result;
use baton_model::event::Change;
use baton_model::member::Member;

use super::sql::{Sql, from_json, to_json};
use super::{Db, Tx};

impl Db {
    /// In the order that they joined.
    pub async fn members(&mut self, project: i64) -> Result<Vec<Member>> {
        let all =
            sql!("SELECT json, last_seen FROM members WHERE project = $1 ORDER BY name", project);
        let mut members = self.read_members(all).await?;
        members.sort_by_key(|member| member.created_at);
        Ok(members)
    }

    pub async fn member(&mut self, project: i64, name: &str) -> Result<Option<Member>> {
        if let Some(known) = self.recall(|it| &mut it.members, name) {
            return Ok(Some(known.clone()));
        }
        let one = sql!(
            "SELECT json, last_seen FROM members WHERE project = $1 AND name = $2",
            project,
            name
        );
        let member = self.read_members(one).await?.pop();
        member.iter().for_each(|it| self.remember(|it| &mut it.members, name.to_owned(), it));
        Ok(member)
    }

    /// Each name with its origin.
    pub async fn member_names(&mut self, project: i64) -> Result<Vec<(String, String)>> {
        self.rows(sql!(
            "SELECT name, origin FROM members WHERE project = $1 ORDER BY name",
            project
        ))
        .await
    }

    async fn read_members(&mut self, sql: Sql) -> Result<Vec<Member>> {
        let rows = self.rows::<(String, i64)>(sql).await?;
        rows.into_iter()
            .map(|(json, last_seen)| Ok(Member { last_seen, ..from_json(&json)? }))
            .collect()
    }
}

impl Tx {
    pub async fn save_member(&mut self, member: &Member) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO members (project, name, origin, last_seen, json) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (project, name) DO UPDATE SET origin = $3, last_seen = $4, json = $5",
            self.project, &member.id, member.origin.as_str(), member.last_seen, to_json(member)?,
        );
        self.forget_member(&member.id);
        self.execute(upsert).await?;
        self.emit(Change::MemberChanged { member: Member { prompt: None, ..member.clone() } })
    }

    pub fn mark_seen(&mut self, name: &str) -> Result<()> {
        let (project, now) = (self.project, self.now);
        if let Some(member) = self.recall(|it| &mut it.members, name) {
            member.last_seen = now;
        }
        self.deferred.add(
            "UPDATE members SET last_seen = ? WHERE project = ? AND name = ?",
            [row![now, project, name]],
        )
    }

    fn forget_member(&mut self, name: &str) {
        self.memory.as_mut().and_then(|it| it.members.remove(name));
    }

    /// Its tokens end. Its unread messages stay, in case it comes back.
    pub async fn remove_member(&mut self, name: &str) -> Result<()> {
        let project = self.project;
        self.forget_member(name);
        self.execute(sql!("DELETE FROM members WHERE project = $1 AND name = $2", project, name))
            .await?;
        self.execute(sql!("DELETE FROM tokens WHERE project = $1 AND member = $2", project, name))
            .await?;
        self.emit(Change::MemberRemoved { member: name.to_owned() })
    }
}
