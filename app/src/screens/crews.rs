//! Whom work can be given to.

use baton_model::Result;
use baton_model::board::TaskEdit;
use baton_model::member::{Member, Origin};
use baton_model::task::Give;
use serde::{Deserialize, Serialize};

use super::teams::Roster;
use crate::data::{Api, Screen, Topic};

const MEMBER: &str = "member:";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Crews {
    teams: Vec<String>,
    roles: Vec<String>,
    /// Those that claim tasks by themselves.
    members: Vec<String>,
}

impl Crews {
    pub async fn load(api: &mut Api) -> Result<Self> {
        let mut second = api.clone();
        let (roster, members) = futures::future::try_join(
            Roster::load_crews(api),
            second.get::<Vec<Member>>("members"),
        )
        .await?;
        Ok(Self {
            teams: roster.all().into_iter().map(|team| team.name).collect(),
            roles: roster.roles.into_iter().map(|role| role.name).collect(),
            members: members
                .into_iter()
                .filter(|it| it.origin != Origin::Team)
                .map(|it| it.id)
                .collect(),
        })
    }

    /// For a `Select`, after a blank choice with the label `first`.
    pub fn options(&self, first: &str, with_members: bool) -> Vec<(String, String)> {
        let named = |names: &[String], prefix: &str, kind: &str| -> Vec<(String, String)> {
            names
                .iter()
                .map(|name| (format!("{prefix}{name}"), format!("{name} ({kind})")))
                .collect()
        };
        let members = if with_members { &self.members[..] } else { &[] };
        let blank = vec![(String::new(), first.to_owned())];
        [
            blank,
            named(&self.teams, "", "team"),
            named(&self.roles, "", "role"),
            named(members, MEMBER, "member"),
        ]
        .concat()
    }

    /// The choice that stands for a name.
    pub fn choice(&self, name: &str) -> String {
        if self.members.iter().any(|it| it == name) {
            format!("{MEMBER}{name}")
        } else {
            name.to_owned()
        }
    }
}

impl Screen for Crews {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        Self::load(api).await
    }
}

pub fn name(choice: &str) -> String {
    choice.strip_prefix(MEMBER).unwrap_or(choice).to_owned()
}

/// A member is assigned the tasks, and a team or role is given them.
pub fn hand_to(choice: &str) -> TaskEdit {
    match choice.strip_prefix(MEMBER).or(choice.is_empty().then_some("")) {
        Some(member) => TaskEdit { assignee: Some(member.to_owned()), ..TaskEdit::default() },
        None => TaskEdit {
            give: Some(Give { to: choice.to_owned(), ..Give::default() }),
            ..TaskEdit::default()
        },
    }
}
