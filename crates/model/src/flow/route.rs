//! A pattern is data: the stops that a task passes, and who may write to whom.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::team::{Pattern, Role, Team};
use crate::{Error, Result};

/// Members are named by their place in the team.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Member(usize),
    /// Each on a branch of its own, side by side.
    Together(Vec<usize>),
    /// One at a time, each again whenever another has changed the shared context.
    Board(Vec<usize>),
}

impl Team {
    /// The pattern's own stops, and then one for each member whose verdict is required.
    pub fn route(&self) -> Vec<Stop> {
        let all = 0..self.members.len();
        if self.pattern == Pattern::Pipeline {
            return all.map(Stop::Member).collect();
        }
        let (judges, workers): (Vec<usize>, Vec<usize>) = all.partition(|&it| self.judges(it));
        let (lead, others) = (Stop::Member(0), Vec::from_iter(workers.iter().skip(1).copied()));
        let speakers = others.iter().copied().map(Stop::Member);
        let between = match self.pattern {
            Pattern::RequestResponse => speakers.collect(),
            Pattern::FanOut => vec![Stop::Together(others.clone())],
            // So that nobody's opening follows another's.
            _ => {
                let opening = if let [only] = others[..] {
                    Stop::Member(only)
                } else {
                    Stop::Together(others.clone())
                };
                let replies =
                    speakers.cycle().take(others.len() * (self.turns() as usize).saturating_sub(1));
                [opening].into_iter().chain(replies).collect()
            }
        };
        let own = match self.pattern {
            Pattern::Peer => vec![Stop::Together(workers)],
            Pattern::Blackboard => vec![Stop::Board(workers)],
            _ if self.pattern == Pattern::Supervisor || others.is_empty() => vec![lead],
            _ => [vec![lead.clone()], between, vec![lead]].concat(),
        };
        own.into_iter().chain(judges.into_iter().map(Stop::Member)).collect()
    }

    /// Whether a member's verdict is required.
    pub fn judges(&self, member: usize) -> bool {
        self.verdicts.contains(&self.members[member].role)
    }

    /// Whether a member is there to look at the others' work: by its role, or since its verdict is
    /// required. `roles` has one for each member.
    pub fn reviews(&self, roles: &[Role], member: usize) -> bool {
        roles[member].reviews() || self.judges(member)
    }

    /// Whether its handoffs are the run's own, and not a subtask's.
    pub fn can_gate(&self, member: usize) -> bool {
        match self.pattern {
            _ if self.judges(member) => true,
            Pattern::FanOut | Pattern::Supervisor | Pattern::Conversation => member == 0,
            pattern => pattern != Pattern::Peer,
        }
    }

    /// Those whom `from` may write to, and whether it may write to all at once.
    pub fn listeners(&self, from: usize) -> (Vec<&str>, bool) {
        let is_allowed = |to: usize| match self.pattern {
            Pattern::Pipeline => from.abs_diff(to) == 1,
            Pattern::RequestResponse | Pattern::Peer => true,
            Pattern::FanOut | Pattern::Supervisor | Pattern::Conversation => from == 0 || to == 0,
            Pattern::Blackboard => false,
        };
        let may_broadcast = match self.pattern {
            Pattern::FanOut | Pattern::Supervisor => from == 0,
            pattern => pattern != Pattern::Blackboard,
        };
        let members =
            self.members.iter().enumerate().filter(|&(to, _)| to != from && is_allowed(to));
        (members.map(|(_, member)| member.id.as_str()).collect(), may_broadcast)
    }

    /// With no `to`, it is a broadcast.
    pub fn check_message(&self, from: usize, to: Option<&str>) -> Result<()> {
        let ((mut allowed, may_broadcast), name) = (self.listeners(from), &self.members[from].id);
        if to.map_or(may_broadcast, |to| to == name || allowed.contains(&to)) {
            return Ok(());
        }
        allowed.extend(may_broadcast.then_some("all").into_iter().chain([crate::access::OWNER]));
        let instead = if self.pattern == Pattern::Blackboard {
            ", and shares the rest with `baton context add`"
        } else {
            ""
        };
        Err(Error::forbidden(format!(
            "in a {} team, '{name}' cannot write to {}; it may write to {}{instead}",
            self.pattern,
            to.unwrap_or("all"),
            allowed.join(", ")
        )))
    }

    /// By name, or else by role or capability. `roles` has one for each member.
    pub fn find(&self, roles: &[Role], wanted: &str) -> Vec<usize> {
        let places = || 0..self.members.len();
        let named: Vec<usize> = places().filter(|&it| self.members[it].id == wanted).collect();
        if named.is_empty() {
            places().filter(|&it| roles[it].offers(wanted)).collect()
        } else {
            named
        }
    }
}

impl Run {
    pub fn stop(&self) -> &Stop {
        &self.route[self.position]
    }

    pub fn is_at_last_stop(&self) -> bool {
        self.position + 1 == self.route.len()
    }

    /// A single member's branch has a route of its own, whatever its team's pattern.
    pub fn pattern(&self) -> Pattern {
        if self.is_branch { Pattern::Pipeline } else { self.team.pattern }
    }

    /// The last of the pattern's own stops. What is handed off before it is only a step on the way.
    pub(super) fn finishing_position(&self) -> usize {
        let is_judges = |stop: &Stop| matches!(stop, &Stop::Member(it) if self.team.judges(it));
        match self.pattern() {
            Pattern::Pipeline => 0,
            _ => self.route.iter().rposition(|stop| !is_judges(stop)).unwrap_or(0),
        }
    }

    /// A judge may come before the author, when it is asked to judge again.
    pub(super) fn author_position(&self) -> usize {
        if self.pattern() == Pattern::Pipeline && self.is_judging() {
            self.author
        } else {
            self.author.min(self.position)
        }
    }

    /// The member itself, unless a person has put another there.
    pub fn in_place_of(&self, member: usize) -> usize {
        self.stand_ins.get(&member).copied().unwrap_or(member)
    }

    /// Where the work goes when its holder rejects it. Nowhere, if that is a refusal of the task.
    pub(super) fn position_before(&self) -> Option<usize> {
        let (before, finishing) = (self.position.checked_sub(1)?, self.finishing_position());
        let works =
            |stop: &Stop| !matches!(stop, &Stop::Member(it) if self.team.reviews(&self.roles, it));
        Some(match self.pattern() {
            _ if self.position > finishing && self.author_position() != self.position => {
                self.author_position()
            }
            _ if self.position > finishing => {
                self.route[..=before].iter().rposition(works).unwrap_or(0)
            }
            // The moderator asks for one more turn from each.
            Pattern::Conversation if self.position == finishing => {
                finishing - ((finishing - 2) / (self.team.turns() as usize - 1).max(1)).max(1)
            }
            Pattern::Conversation => 0,
            _ => before,
        })
    }

    /// Whether its holder may make subtasks.
    pub fn may_delegate(&self) -> bool {
        let leads =
            self.position == 0 && !self.is_branch || self.roles[self.holder].offers("delegate");
        self.team.pattern == Pattern::Supervisor && leads && !self.team.judges(self.holder)
    }
}
