use baton_model::Result;
use baton_model::event::Change;
use baton_model::message::Member;

use super::{Db, Tx};

type Columns = (String, Option<String>, i64);

fn member((id, role, managed): Columns) -> Member {
    Member { id, role, managed: managed == 1 }
}

impl Db {
    pub async fn members(&mut self, project: i64) -> Result<Vec<Member>> {
        let all = sql!(
            "SELECT name, role, managed FROM members WHERE project = $1 ORDER BY name",
            project
        );
        Ok(self.rows(all).await?.into_iter().map(member).collect())
    }

    pub async fn member(&mut self, project: i64, name: &str) -> Result<Option<Member>> {
        let one = sql!(
            "SELECT name, role, managed FROM members WHERE project = $1 AND name = $2",
            project,
            name,
        );
        Ok(self.row(one).await?.map(member))
    }
}

impl Tx {
    pub async fn save_member(&mut self, member: Member) -> Result<()> {
        let project = self.project;
        if self.member(project, &member.id).await?.as_ref() == Some(&member) {
            return Ok(());
        }
        self.execute(sql!(
            "INSERT INTO members (project, name, role, managed) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project, name) DO UPDATE SET role = $3, managed = $4",
            project,
            &member.id,
            member.role.as_deref(),
            member.managed,
        ))
        .await?;
        self.emit(Change::MemberJoined { member })
    }
}
