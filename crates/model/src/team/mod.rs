//! Teams, as people write them.

mod limits;
pub(crate) mod lists;
mod member;
mod role;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::limits::{Limits, MemberLimits};
pub use self::member::TeamMember;
pub use self::role::{OTHER_TOOLS, Role, USUAL_TOOLS, tool_name};
use crate::account::Quorum;
use crate::runtime::Runtime;
use crate::{Error, Result, json, text};

pub const MAX_MEMBERS: usize = 200;
/// Of delegation, and of teams within teams.
pub const MAX_DEPTH: u32 = 4;
pub const MAX_PARALLEL: u32 = 64;
pub const MAX_CHECKS: usize = 50;
pub const MAX_COMMAND: usize = 10_000;

words! {
    #[derive(Default)]
    Pattern, "pattern" {
        #[default]
        Pipeline = "pipeline",
        RequestResponse = "request-response",
        FanOut = "fan-out",
        Supervisor = "supervisor",
        Conversation = "conversation",
        Blackboard = "blackboard",
        Peer = "peer",
    }
}

words! {
    /// Which handoffs wait for a person.
    #[derive(Default)]
    Approval, "approval policy" {
        #[default]
        Final = "final",
        Every = "every",
        None = "none",
    }
}

/// How many of a fan-out's branches have to finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value", into = "serde_json::Value")]
#[schemars(with = "serde_json::Value")]
pub enum Join {
    All,
    Any,
    Quorum(u32),
}

impl TryFrom<serde_json::Value> for Join {
    type Error = Error;

    fn try_from(value: serde_json::Value) -> Result<Self> {
        match json::unquoted(&value).to_lowercase().trim() {
            "all" => Ok(Self::All),
            "any" => Ok(Self::Any),
            other => other.parse().map(Self::Quorum).map_err(|_| {
                Error::invalid(format!("'{other}' is not a join; use all, any or a number"))
            }),
        }
    }
}

impl From<Join> for serde_json::Value {
    fn from(join: Join) -> Self {
        match join {
            Join::All => "all".into(),
            Join::Any => "any".into(),
            Join::Quorum(count) => count.into(),
        }
    }
}

/// A team with all that a run needs of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Crew {
    pub team: Team,
    /// One for each member, in order.
    pub roles: Vec<Role>,
    /// By member: the team that it is.
    pub inner: BTreeMap<String, Crew>,
}

impl Crew {
    /// Those of the teams within it, whose work is approved with the whole.
    pub fn inner_quorums(&self) -> Vec<Quorum> {
        self.inner
            .values()
            .flat_map(|it| it.team.quorum().into_iter().chain(it.inner_quorums()))
            .collect()
    }

    /// With those of the teams within it.
    pub fn members(&self) -> Vec<&TeamMember> {
        self.team.members.iter().chain(self.inner.values().flat_map(Self::members)).collect()
    }
}

/// A member that has a capability.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Match {
    pub member: String,
    pub role: Option<String>,
    /// Absent for one that joined by itself.
    pub team: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Team")]
pub struct Team {
    pub name: String,
    #[serde(default)]
    pub pattern: Pattern,
    pub members: Vec<TeamMember>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub join: Option<Join>,
    /// How often each member of a conversation speaks before the moderator does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turns: Option<u32>,
    /// Roles that have to pass the final commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lists::lines")]
    pub verdicts: Vec<String>,
    #[serde(default, deserialize_with = "lists::lines")]
    pub checks: Vec<String>,
    /// Slower ones, which are run only on what is about to be merged.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lists::lines")]
    pub merge_checks: Vec<String>,
    #[serde(default)]
    pub approval: Approval,
    /// The accounts whose approval counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lists::names")]
    pub approvers: Vec<String>,
    /// How many people have to approve.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approvals: Option<u32>,
    #[serde(default)]
    pub limits: Limits,
}
keys_in_any_case!(Team, "a team, with a name and members");

pub fn validate_checks(checks: &[String]) -> Result<()> {
    if checks.len() > MAX_CHECKS {
        return Err(Error::invalid(format!("there can be at most {MAX_CHECKS} checks")));
    }
    checks.iter().try_for_each(|check| text::check_filled("a check", check, MAX_COMMAND))
}

impl Team {
    /// A role at work by itself, as the member `id`.
    pub fn of_one(role: &Role, id: String) -> Self {
        let (runtime, mut limits) = (Some(Runtime::Claude), Limits::default());
        limits.minutes = role.minutes.map_or(limits.minutes, f64::from);
        let member = TeamMember { id, role: role.name.clone(), runtime, ..TeamMember::default() };
        Self { name: role.name.clone(), members: vec![member], limits, ..Self::default() }
    }

    pub fn turns(&self) -> u32 {
        self.turns.unwrap_or(2)
    }

    pub fn quorum(&self) -> Option<Quorum> {
        Quorum::of(&self.approvers, self.approvals)
    }

    pub fn has_member(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.id == name)
    }

    pub fn validate(&self) -> Result<()> {
        text::check_name("a team's name", &self.name)?;
        if !(1..=MAX_MEMBERS).contains(&self.members.len()) {
            return Err(Error::invalid(format!("a team has from 1 to {MAX_MEMBERS} members")));
        }
        for (at, member) in self.members.iter().enumerate() {
            member.validate()?;
            if self.members[..at].iter().any(|earlier| earlier.id == member.id) {
                return Err(Error::invalid(format!("two members are named '{}'", member.id)));
            }
        }
        validate_checks(&self.checks)?;
        validate_checks(&self.merge_checks)?;
        self.limits.validate()?;
        self.quorum().iter().try_for_each(Quorum::validate)?;
        self.check_shape().map_or(Ok(()), |problem| Err(Error::invalid(problem)))
    }

    fn check_shape(&self) -> Option<String> {
        let (pattern, workers) =
            (self.pattern, (0..self.members.len()).filter(|&it| !self.judges(it)).count());
        let absent =
            self.verdicts.iter().find(|role| self.members.iter().all(|it| it.role != **role));
        Some(match (pattern, self.join) {
            _ if let Some(role) = absent => {
                format!(
                    "a verdict is required of '{role}', and no member has that role; `verdicts` names roles, not members"
                )
            }
            _ if self.approval == Approval::None && self.quorum().is_some() => {
                "a team with `approval: none` has no `approvers` or `approvals`".to_owned()
            }
            _ if self.judges(0) => {
                "the first member does the work, so its verdict cannot be required".to_owned()
            }
            (Pattern::FanOut | Pattern::Supervisor | Pattern::Conversation, _) if workers < 2 => {
                format!(
                    "a {pattern} team needs a lead, and a member besides those that give verdicts"
                )
            }
            (Pattern::Supervisor, _) if !self.members[0].runtime().is_program() => {
                "a supervisor team's lead has to be an agent CLI or a command, since it delegates"
                    .to_owned()
            }
            (Pattern::RequestResponse, _) if workers > 2 => {
                "a request-response team has one member that asks and one that answers".to_owned()
            }
            (Pattern::FanOut, Some(Join::Quorum(count)))
                if !(1..workers).contains(&(count as usize)) =>
            {
                format!("the quorum is from 1 to {}", workers - 1)
            }
            (_, Some(_)) if pattern != Pattern::FanOut => {
                "only a fan-out team has a `join`".to_owned()
            }
            _ if self.turns.is_some() && pattern != Pattern::Conversation => {
                "only a conversation has `turns`".to_owned()
            }
            _ if !(1..=50).contains(&self.turns()) => {
                "a conversation has from 1 to 50 turns".to_owned()
            }
            _ if let Some(at) = (0..self.members.len())
                .find(|&it| self.members[it].gated && !self.can_gate(it)) =>
            {
                format!(
                    "the work of '{}' is approved with the whole in a {pattern} team, so it cannot be `gated`",
                    self.members[at].id
                )
            }
            _ => return None,
        })
    }
}

/// A team as the text of its file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TeamFile {
    pub yaml: String,
}

/// A team that is not saved. Give either form to get both.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TeamDraft {
    pub team: Option<Team>,
    pub yaml: Option<String>,
}
