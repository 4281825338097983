//! One member of a team, and what drives it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_COMMAND, MemberLimits, Role, lists};
use crate::member::check_member_name;
use crate::runtime::Runtime;
use crate::{Error, Result, text};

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
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lists::command")]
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
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lists::names")]
    pub runs_on: Vec<String>,
    /// In place of its role's.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lists::tools")]
    pub tools: Vec<String>,
    #[serde(default, skip_serializing_if = "MemberLimits::are_none")]
    pub limits: MemberLimits,
}
keys_in_any_case!(TeamMember, "a member, with an id and a role");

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

    pub(super) fn validate(&self) -> Result<()> {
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
