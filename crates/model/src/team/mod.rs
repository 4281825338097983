//! Teams, as people write them.

mod limits;
mod role;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

pub use self::limits::{Limits, MemberLimits};
pub use self::role::{OTHER_TOOLS, Role, USUAL_TOOLS, tool_name};
use crate::account::Quorum;
use crate::member::check_member_name;
use crate::runtime::Runtime;
use crate::{Error, Result, text};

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
        match value.as_str().map_or_else(|| value.to_string(), str::to_lowercase).trim() {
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
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "checks")]
    pub verdicts: Vec<String>,
    #[serde(default, deserialize_with = "checks")]
    pub checks: Vec<String>,
    /// Slower ones, which are run only on what is about to be merged.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "checks")]
    pub merge_checks: Vec<String>,
    #[serde(default)]
    pub approval: Approval,
    /// The accounts whose approval counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "names")]
    pub approvers: Vec<String>,
    /// How many people have to approve.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approvals: Option<u32>,
    #[serde(default)]
    pub limits: Limits,
}
keys_in_any_case!(Team, "a team, with a name and members");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "TeamMember")]
pub struct TeamMember {
    pub id: String,
    pub role: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Runtime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "command")]
    pub command: Vec<String>,
    /// The team that works as this member.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    /// The saved A2A peer that works as this member, or else the address of one that needs no token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The agent CLI that works in its place while its own is missing, signed out or rate-limited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Runtime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback_model: Option<String>,
    /// Asks before each command, even where it is confined.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks: bool,
    /// A person approves each of its handoffs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gated: bool,
    /// The labels that its runner must have, or `server`.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "names")]
    pub runs_on: Vec<String>,
    /// In place of its role's.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "tools")]
    pub tools: Vec<String>,
    #[serde(default, skip_serializing_if = "MemberLimits::are_none")]
    pub limits: MemberLimits,
}
keys_in_any_case!(TeamMember, "a member, with an id and a role");

pub fn validate_checks(checks: &[String]) -> Result<()> {
    if checks.len() > MAX_CHECKS {
        return Err(Error::invalid(format!("there can be at most {MAX_CHECKS} checks")));
    }
    checks.iter().try_for_each(|check| text::check_filled("a check", check, MAX_COMMAND))
}

pub(crate) fn checks<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    input.deserialize_any(ListOrLine(&[]))
}

fn names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(checks(input)?.iter().flat_map(|it| text::items(it)).collect())
}

fn tools<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(names(input)?.iter().map(|it| tool_name(it)).collect())
}

fn command<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    input.deserialize_any(ListOrLine(&["sh", "-c"]))
}

/// Reads a list, nothing, or one line, which it puts after the given words.
struct ListOrLine(&'static [&'static str]);

impl<'de> de::Visitor<'de> for ListOrLine {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list, or one command in quotes")
    }

    fn visit_unit<E>(self) -> Result<Vec<String>, E> {
        Ok(Vec::new())
    }

    fn visit_str<E>(self, line: &str) -> Result<Vec<String>, E> {
        Ok(self.0.iter().chain([&line]).map(|word| word.to_string()).collect())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<String>, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
    }
}

impl TeamMember {
    /// The role as this member has it.
    pub fn in_role(&self, role: &Role) -> Role {
        let tools = if self.tools.is_empty() { &role.tools } else { &self.tools };
        Role { tools: tools.clone(), ..role.clone() }
    }

    /// Keeps what means the same there.
    pub fn change_runtime(&mut self, runtime: Runtime) {
        let Self { id, role, asks, gated, tools, limits, runs_on, .. } = std::mem::take(self);
        *self = Self { id, role, gated, runtime: Some(runtime), ..Self::default() };
        if runtime.abilities().is_some() {
            (self.asks, self.tools, self.limits) = (asks, tools, limits);
        }
        if runtime.is_program() {
            self.runs_on = runs_on;
        }
    }

    pub fn is_kept_on_the_server(&self) -> bool {
        self.runs_on.iter().any(|it| it.eq_ignore_ascii_case(crate::fleet::SERVER_LABEL))
    }

    pub fn needs_a_runner(&self) -> bool {
        !self.runs_on.is_empty() && !self.is_kept_on_the_server()
    }

    pub fn runtime(&self) -> Runtime {
        self.runtime.unwrap_or(match (&self.team, self.command.is_empty()) {
            (Some(_), _) => Runtime::Team,
            _ if self.peer.is_some() || self.url.is_some() => Runtime::A2a,
            (None, true) => Runtime::Claude,
            (None, false) => Runtime::Command,
        })
    }

    fn validate(&self) -> Result<()> {
        check_member_name(&self.id)?;
        text::check_name("a member's name", &self.id)?;
        let problem = match (self.runtime(), self.command.first()) {
            (runtime, None) if runtime.takes_command() => "needs a command, such as [sh, work.sh]",
            (runtime, Some(program)) if runtime.takes_command() && program.trim().is_empty() => {
                "has an empty command"
            }
            (runtime, _) if (runtime == Runtime::Team) != self.team.is_some() => {
                "needs both the team runtime and a `team`, or neither"
            }
            (runtime, _)
                if usize::from(runtime == Runtime::A2a)
                    != self.peer.iter().chain(&self.url).count() =>
            {
                "needs both the a2a runtime and either a `peer` or a `url`, or none of these"
            }
            (runtime, Some(_)) if !runtime.takes_command() => {
                "has a command, which only the command and acp runtimes take"
            }
            (runtime, _)
                if self
                    .fallback
                    .is_some_and(|it| it.cli().is_none() || runtime.abilities().is_none()) =>
            {
                "can fall back only from an agent, and to claude, codex, opencode, gemini or pi"
            }
            (Runtime::Team | Runtime::Human, _)
                if !self.limits.are_none() || !self.tools.is_empty() =>
            {
                "is a team or a person, and so has no tools or limits of its own"
            }
            (runtime, _) if !runtime.is_program() && !self.runs_on.is_empty() => {
                "is no program that Baton starts, and so has no `runs_on`"
            }
            _ => "",
        };
        if !problem.is_empty() {
            return Err(Error::invalid(format!("member '{}' {problem}", self.id)));
        }
        text::check("a command", &self.command.concat(), text::MAX_BODY)?;
        text::check("a list of tools", &self.tools.concat(), MAX_COMMAND)?;
        crate::fleet::check_labels(&self.runs_on)?;
        self.limits.in_full().validate()?;
        self.model
            .iter()
            .chain(&self.fallback_model)
            .try_for_each(|model| text::check_filled("a model", model, 200))
    }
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
            _ if absent.is_some() => {
                format!(
                    "a verdict is required of '{}', and no member has that role; `verdicts` names roles, not members",
                    absent?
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
            (Pattern::Supervisor, _)
                if matches!(
                    self.members[0].runtime(),
                    Runtime::A2a | Runtime::Human | Runtime::Team
                ) =>
            {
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
