//! Roles and teams, as people write them.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::environment::AgentCli;
use crate::member::check_member_name;
use crate::{Error, Result, text};

pub const MAX_MEMBERS: usize = 200;
pub const MAX_CHECKS: usize = 50;
pub const MAX_COMMAND: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Role {
    pub name: String,
    pub description: String,
    pub capabilities: Vec<String>,
    pub tools: Vec<String>,
    pub instructions: String,
    /// For a member that names none of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Its limit on minutes where it works alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minutes: Option<u32>,
}

impl Role {
    /// A role that judges work is never the one that work is sent back to.
    pub fn reviews(&self) -> bool {
        self.capabilities.iter().any(|capability| capability == "review")
    }
}

words! {
    #[derive(Default)]
    Pattern, "pattern" {
        #[default]
        Pipeline = "pipeline",
    }
}

words! {
    Runtime, "runtime" {
        Claude = "claude",
        Command = "command",
    }
}

impl Runtime {
    pub const fn cli(self) -> Option<AgentCli> {
        match self {
            Self::Claude => Some(AgentCli::Claude),
            Self::Command => None,
        }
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Team")]
pub struct Team {
    pub name: String,
    #[serde(default)]
    pub pattern: Pattern,
    pub members: Vec<TeamMember>,
    #[serde(default, deserialize_with = "checks")]
    pub checks: Vec<String>,
    #[serde(default)]
    pub approval: Approval,
    #[serde(default)]
    pub limits: Limits,
}
keys_in_any_case!(Team, "a team, with a name and members");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
}
keys_in_any_case!(TeamMember, "a member, with an id and a role");

fn checks<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    input.deserialize_any(ListOrLine(&[]))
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

/// How much one run may use before it stops and asks a person.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(rename = "Limits")]
pub struct Limits {
    /// Times that checks or members may send the work back.
    pub rounds: u32,
    /// Further tries after an attempt fails.
    pub retries: u32,
    pub messages: u64,
    /// Time that members work; waiting is free.
    pub minutes: f64,
    /// Tokens other than cache reads.
    pub tokens: u64,
    pub usd: f64,
}
keys_in_any_case!(Limits, "limits such as rounds, minutes and usd");

impl Default for Limits {
    fn default() -> Self {
        Self { rounds: 5, retries: 3, messages: 500, minutes: 120.0, tokens: 5_000_000, usd: 25.0 }
    }
}

impl TeamMember {
    pub fn runtime(&self) -> Runtime {
        let implied = if self.command.is_empty() { Runtime::Claude } else { Runtime::Command };
        self.runtime.unwrap_or(implied)
    }

    fn validate(&self) -> Result<()> {
        check_member_name(&self.id)?;
        text::check_name("a member's name", &self.id)?;
        let problem = match (self.runtime(), self.command.first()) {
            (Runtime::Command, None) => "needs a command, such as [sh, work.sh]",
            (Runtime::Command, Some(program)) if program.trim().is_empty() => {
                "has an empty command"
            }
            (Runtime::Claude, Some(_)) => "has a command, which only the command runtime takes",
            _ => "",
        };
        if !problem.is_empty() {
            return Err(Error::invalid(format!("member '{}' {problem}", self.id)));
        }
        text::check("a command", &self.command.concat(), text::MAX_BODY)?;
        self.model.iter().try_for_each(|model| text::check_filled("a model", model, 200))
    }
}

impl Team {
    /// A role at work by itself, as the member `id`.
    pub fn of_one(role: &Role, id: String) -> Self {
        let (runtime, mut limits) = (Some(Runtime::Claude), Limits::default());
        limits.minutes = role.minutes.map_or(limits.minutes, f64::from);
        let member =
            TeamMember { id, role: role.name.clone(), runtime, model: None, command: vec![] };
        let (pattern, approval) = Default::default();
        Self {
            name: role.name.clone(),
            pattern,
            members: vec![member],
            checks: vec![],
            approval,
            limits,
        }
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
        if self.checks.len() > MAX_CHECKS {
            return Err(Error::invalid(format!("a team has at most {MAX_CHECKS} checks")));
        }
        for check in &self.checks {
            text::check_filled("a check", check, MAX_COMMAND)?;
        }
        let Limits { minutes, usd, tokens, .. } = self.limits;
        for (name, value) in [("minutes", minutes), ("usd", usd), ("tokens", tokens as f64)] {
            if !(value > 0.0 && value <= 1e12) {
                return Err(Error::invalid(format!(
                    "the limit on {name} must be above 0, and at most a trillion"
                )));
            }
        }
        Ok(())
    }
}

/// A team as the text of its file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TeamFile {
    pub yaml: String,
}
