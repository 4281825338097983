//! A run with scripts in place of its members, to show the flow before anything is spent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::flow::{Delivery, Run};
use crate::proof::REHEARSED;
use crate::runtime::Runtime;
use crate::team::Crew;
use crate::{Error, Result};

const MAX_FAULTS: usize = 100;
const STAND_IN: &str = include_str!("../../../templates/stand-in.sh");

words! {
    Mishap, "fault" {
        Reject = "reject",
        Crash = "crash",
        Timeout = "timeout",
    }
}

/// What goes wrong in a member's first attempt. A second fault for it is for its second.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    pub kind: Mishap,
    pub member: String,
}

impl std::str::FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, member) = text
            .split_once(':')
            .ok_or_else(|| Error::invalid("a fault is KIND:MEMBER, such as reject:checker"))?;
        Ok(Self { kind: kind.parse()?, member: member.trim().to_owned() })
    }
}

impl Run {
    /// For a run that has not started.
    pub fn make_rehearsal(&mut self, faults: Vec<Fault>) -> Result<()> {
        let mut crew = self.crew();
        let members = crew.members().into_iter().filter(|it| it.runtime() != Runtime::Team);
        let names: Vec<&String> = members.map(|it| &it.id).collect();
        if let Some(fault) = faults.iter().find(|it| !names.contains(&&it.member)) {
            return Err(Error::unknown("member", &fault.member, &names));
        }
        if faults.len() > MAX_FAULTS {
            return Err(Error::invalid(format!("a rehearsal has at most {MAX_FAULTS} faults")));
        }
        crew.cast_stand_ins();
        (self.team, self.roles, self.inner) = (crew.team, crew.roles, crew.inner);
        (self.faults, self.delivery) = (faults, Delivery::Rehearsal);
        Ok(())
    }
}

impl Crew {
    /// Nothing of the team's own is run: no member, and no check.
    fn cast_stand_ins(&mut self) {
        let team = self.team.clone();
        let workers = (1..team.members.len())
            .filter(|&it| !team.judges(it))
            .map(|it| team.members[it].id.clone());
        let workers: Vec<String> = workers.collect();
        for (at, member) in
            self.team.members.iter_mut().enumerate().filter(|it| it.1.runtime() != Runtime::Team)
        {
            let part = match team.pattern {
                crate::team::Pattern::Supervisor if at == 0 => "lead",
                _ if team.reviews(&self.roles, at) => "judge",
                _ => "work",
            };
            let command = ["/bin/sh", "-ec", STAND_IN, part].map(String::from);
            (member.runtime, member.model, member.fallback) = (Some(Runtime::Command), None, None);
            (member.peer, member.url) = (None, None);
            member.command = command.into_iter().chain(workers.iter().cloned()).collect();
        }
        for role in &mut self.roles {
            (role.secrets, role.mcp_servers) = Default::default();
        }
        for check in self.team.checks.iter_mut().chain(&mut self.team.merge_checks) {
            *check = format!("{REHEARSED}{}", crate::text::one_line(check));
        }
        self.inner.values_mut().for_each(Self::cast_stand_ins);
    }
}
