//! Who is calling, and what they may do.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Millis, Result};

/// The name on the bus that all people share, and that of whoever has the data folder.
pub const OWNER: &str = "owner";
/// The name under which Baton itself acts.
pub const BATON: &str = "baton";
pub const WATCHDOG: &str = "watchdog";

words! {
    /// Each level includes the ones before it.
    Access, "access level" {
        /// Reads everything.
        Viewer = "viewer",
        /// Starts runs, writes messages and decides reviews.
        Operator = "operator",
        /// Adds projects and teams, and so chooses which commands run.
        Admin = "admin",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Rights {
    /// In all projects, and to the server itself.
    pub access: Option<Access>,
    /// In single projects, where it is more than that.
    pub projects: BTreeMap<String, Access>,
}

impl Rights {
    pub const ALL: Self = Self { access: Some(Access::Admin), projects: BTreeMap::new() };

    /// With no project, in all of them.
    pub fn of(access: Access, project: Option<&str>) -> Self {
        let mut rights = Self::default();
        rights.set(project, Some(access));
        rights
    }

    pub fn set(&mut self, project: Option<&str>, access: Option<Access>) {
        match (project, access) {
            (None, _) => self.access = access,
            (Some(project), Some(access)) => drop(self.projects.insert(project.into(), access)),
            (Some(project), None) => drop(self.projects.remove(project)),
        }
    }

    pub fn within(&self, project: Option<&str>) -> Option<Access> {
        self.access.max(project.and_then(|it| self.projects.get(it).copied()))
    }

    /// What both allow.
    pub fn meet(&self, other: &Self) -> Self {
        let access = self.access.min(other.access);
        let shared = |name: &String| {
            let both = self.within(Some(name)).min(other.within(Some(name)));
            Some((name.clone(), both.filter(|_| both > access)?))
        };
        let names = self.projects.keys().chain(other.projects.keys());
        Self { access, projects: names.filter_map(shared).collect() }
    }
}

impl std::fmt::Display for Rights {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let everywhere = self.access.map(|access| format!("{access} of all projects"));
        let single = self.projects.iter().map(|(name, access)| format!("{access} of {name}"));
        match Vec::from_iter(everywhere.into_iter().chain(single)).join(", ") {
            none if none.is_empty() => f.write_str("no access"),
            all => f.write_str(&all),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Person {
    /// Absent for the owner of the data folder.
    pub account: Option<String>,
    #[serde(flatten)]
    pub rights: Rights,
    /// In a browser, and not by a token.
    pub is_signed_in: bool,
    /// On another machine, whose paths and variables mean nothing here.
    #[serde(skip)]
    pub is_remote: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Caller {
    Person(Person),
    Member {
        project: String,
        name: String,
        attempt: Option<AttemptKey>,
    },
    /// It can only offer itself for work: for one project, or for all.
    Runner {
        name: String,
        project: Option<String>,
    },
}

/// Ties a member's token to the one attempt that Baton started it for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AttemptKey {
    pub id: i64,
    pub task: i64,
    /// The task whose messages it shares.
    pub team_task: i64,
}

impl Caller {
    pub const OWNER: Self = Self::Person(Person {
        account: None,
        rights: Rights::ALL,
        is_signed_in: false,
        is_remote: false,
    });

    /// For what Baton does by itself.
    pub fn baton() -> Self {
        let account = Some(BATON.to_owned());
        Self::Person(Person { account, rights: Rights::ALL, ..Person::default() })
    }

    /// On the bus.
    pub fn name(&self) -> &str {
        match self {
            Self::Person(_) => OWNER,
            Self::Member { name, .. } | Self::Runner { name, .. } => name,
        }
    }

    pub fn account(&self) -> Option<&str> {
        self.person()?.account.as_deref().filter(|&it| it != BATON)
    }

    /// Under which it writes and decides.
    pub fn author(&self) -> &str {
        self.account().unwrap_or(self.name())
    }

    /// Absent for all but people, and for Baton itself.
    pub fn audited_as(&self) -> Option<&str> {
        Some(self.person()?.account.as_deref().unwrap_or(OWNER)).filter(|&it| it != BATON)
    }

    pub fn person(&self) -> Option<&Person> {
        match self {
            Self::Person(person) => Some(person),
            _ => None,
        }
    }

    pub fn attempt(&self) -> Option<AttemptKey> {
        match self {
            Self::Member { attempt, .. } => *attempt,
            _ => None,
        }
    }

    /// The caller with the rights that it has in this project, if it has any.
    pub fn within(&self, project: &str) -> Option<Self> {
        match self {
            Self::Person(person) => {
                let rights = Rights::of(person.rights.within(Some(project))?, None);
                Some(Self::Person(Person { rights, account: person.account.clone(), ..*person }))
            }
            Self::Member { project: own, .. } => (own == project).then(|| self.clone()),
            Self::Runner { .. } => None,
        }
    }

    pub fn has(&self, access: Access) -> bool {
        self.person().is_some_and(|it| it.rights.within(None) >= Some(access))
    }

    /// Passes only a person with at least this access.
    pub fn require(&self, needed: Access, action: &str) -> Result<()> {
        self.require_in(None, needed, action)
    }

    /// With no project, it takes that access to all of them.
    pub fn require_in(&self, project: Option<&str>, needed: Access, action: &str) -> Result<()> {
        let rights = &self.require_person(action)?.rights;
        if rights.within(project) >= Some(needed) {
            return Ok(());
        }
        let is_partial = project.is_none() && !rights.projects.is_empty();
        let place = if is_partial { " to all projects" } else { "" };
        Err(Error::forbidden(format!("it takes {needed} access{place} to {action}")))
    }

    pub fn require_person(&self, action: &str) -> Result<&Person> {
        self.person().ok_or_else(|| Error::forbidden(format!("only a person can {action}")))
    }

    /// Passes members too.
    pub fn require_participant(&self, action: &str) -> Result<()> {
        match self {
            Self::Member { .. } => Ok(()),
            _ => self.require(Access::Operator, action),
        }
    }
}

/// How long a person's token lasts, unless they say.
pub const TOKEN_DAYS: u32 = 90;

/// Give one of `access`, `member` and `runner`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewToken {
    /// It acts as you, and never with more rights than you then have.
    pub access: Option<Access>,
    pub member: Option<String>,
    pub runner: Option<String>,
    /// The only one that it is good for. A member's token needs one.
    pub project: Option<String>,
    pub label: String,
    /// 0 for no end. A person's lasts 90 days unless you say, and others have no end.
    pub days: Option<u32>,
}

/// A token, or a browser's session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub id: String,
    pub label: String,
    pub holder: Caller,
    pub created_at: Millis,
    pub expires_at: Option<Millis>,
    /// To the minute.
    pub used_at: Option<Millis>,
}

impl Token {
    /// Whose it is, and what it is good for.
    pub fn scope(&self) -> String {
        match &self.holder {
            Caller::Person(Person { is_signed_in: true, .. }) => {
                format!("{}, in a browser", self.holder.author())
            }
            Caller::Person(person) => format!("{}, as {}", self.holder.author(), person.rights),
            Caller::Member { project, name, .. } => format!("member {name} of {project}"),
            Caller::Runner { name, project } => {
                format!("runner {name}, for {}", project.as_deref().unwrap_or("all projects"))
            }
        }
    }
}

/// Names what is to be removed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Named {
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Secret {
    pub secret: String,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::{collection, option, sample};

    use super::*;

    fn rights() -> impl Strategy<Value = Rights> {
        let access = || sample::select(Access::ALL);
        (option::of(access()), collection::btree_map("[abc]", access(), 0..3))
            .prop_map(|(access, projects)| Rights { access, projects })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_token_has_the_lesser_of_its_own_rights_and_its_accounts(one in rights(), other in rights()) {
            for project in [None, Some("a"), Some("b"), Some("c"), Some("d")] {
                prop_assert_eq!(one.meet(&other).within(project), one.within(project).min(other.within(project)));
            }
        }
    }
}
