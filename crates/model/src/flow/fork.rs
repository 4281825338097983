//! A new run that goes on from another's handoff.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Run, Stop};
use crate::chain::Handoff;
use crate::environment::Environment;
use crate::runtime::Runtime;
use crate::team::{Approval, Pattern, Team};
use crate::{Error, Result};

/// What is absent is as it was.
// No `Debug`: the environment holds keys.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fork {
    pub goal: Option<String>,
    pub contract: Option<String>,
    /// The member that gets the handoff. By default, the team's first.
    pub start_with: Option<String>,
    pub swaps: Vec<Swap>,
    /// The caller's PATH and sign-in variables. Kept in memory only.
    pub environment: Environment,
}

/// Another role, agent CLI or model for one member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Swap {
    pub member: String,
    pub role: Option<String>,
    pub runtime: Option<Runtime>,
    /// `""` for the runtime's own choice.
    pub model: Option<String>,
}

impl Team {
    /// Returns the member's place.
    pub fn swap(&mut self, Swap { member, role, runtime, model }: Swap) -> Result<usize> {
        let at = self.place_of(&member)?;
        let seat = &mut self.members[at];
        if let Some(runtime) = runtime.filter(|&it| it != seat.runtime()) {
            if runtime.cli().is_none() {
                return Err(Error::invalid(format!(
                    "a member can change only to an agent CLI, and {runtime} is none"
                )));
            }
            seat.change_runtime(runtime);
        }
        seat.role = role.unwrap_or(seat.role.clone());
        seat.model = model
            .map_or(seat.model.take(), |it| Some(it.trim().to_owned()).filter(|it| !it.is_empty()));
        Ok(at)
    }

    fn place_of(&self, name: &str) -> Result<usize> {
        let names: Vec<&String> = self.members.iter().map(|it| &it.id).collect();
        names
            .iter()
            .position(|it| *it == name)
            .ok_or_else(|| Error::invalid(Error::unknown("member", name, &names)))
    }
}

impl Run {
    /// For a run that has not started. Nothing of the other run's counts as proof or as a verdict.
    pub fn go_on_from(
        &mut self,
        task: i64,
        handoff: Handoff,
        start_with: Option<&str>,
    ) -> Result<()> {
        if let Some(name) = start_with {
            let stop = Stop::Member(self.team.place_of(name)?);
            self.position = self.route.iter().position(|it| *it == stop).ok_or_else(|| {
                Error::invalid(format!(
                    "'{name}' has no turn of its own in a {} team, so the run cannot start with it",
                    self.team.pattern
                ))
            })?;
        }
        if self.team.pattern == Pattern::Pipeline {
            let works = |&it: &usize| !self.team.reviews(&self.roles, it);
            self.author = (0..=self.position).rfind(works).unwrap_or(0);
        }
        // The team's policy counted on members that may now be passed over.
        if self.team.approval == Approval::None {
            self.team.approval = Approval::Final;
        }
        (self.head, self.base) = (handoff.commit.clone(), handoff.base.clone());
        (self.forked_from, self.maker, self.handoff) =
            (Some(task), Some(handoff.from.clone()), Some(handoff));
        Ok(())
    }
}
