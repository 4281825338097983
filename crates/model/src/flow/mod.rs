//! A run as a pure state machine.
//!
//! The stored [`Stage`] is also the record of the effect that is due: start a member, run the
//! checks, merge. The engine performs it, reports back with an [`Input`], and after a restart
//! simply performs it again.

mod limits;
#[cfg(test)]
mod tests;
mod transition;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::attempt::{Cost, Usage};
use crate::chain::{Handoff, Proof, Review};
use crate::task::{Status, Task};
use crate::team::{Limits, Role, Team};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// Copies made at the start, so that editing a team never changes a run under way.
    pub team: Team,
    /// One for each member, in order.
    pub roles: Vec<Role>,
    pub target: String,
    /// The commands among the contract's acceptance criteria.
    pub criteria: Vec<String>,
    /// Where the packet is within a checkout.
    pub packet_folder: String,
    pub commits_packet: bool,
    /// Counts the task's runs, from 1.
    pub number: u32,
    /// Of the task's runs before this one.
    pub earlier_cost: Cost,

    pub stage: Stage,
    /// Goes up with each new stage. A report on an earlier stage is refused.
    pub fence: i64,
    /// Goes up each time the work passes to a member, but not when that member tries again.
    pub turn: i64,
    /// The member who holds the work, or last held it.
    pub holder: usize,
    /// The member that work goes back to.
    pub author: usize,
    /// The commit that the next turn starts from.
    pub head: String,
    pub handoff: Option<Handoff>,
    pub proof: Option<Proof>,
    /// Oldest first.
    pub feedback: Vec<Feedback>,
    pub result: Option<String>,

    pub rounds: u32,
    pub failures: u32,
    pub spent: Usage,
    /// The team's limits, plus whatever a person has granted since.
    pub allowance: Limits,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Stage {
    Working { retry: Option<Retry> },
    Checking,
    Reviewing,
    Merging { progress: Progress },
    Blocked { reason: String, resume: Box<Stage> },
    Done,
    Canceled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    pub not_before: Millis,
    pub after: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    /// What in the user's repository is in the way.
    pub obstacle: Option<String>,
    /// The target branch may already have moved, so it is too late to cancel.
    pub landing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Feedback {
    pub from: String,
    pub text: String,
    /// The turn that was asked to act on it.
    pub turn: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    HandedOff(Handoff),
    /// The holder sends the work back.
    Rejected {
        feedback: String,
    },
    AttemptFailed {
        reason: String,
    },
    Used(Usage),
    Checked(Proof),
    MergeProgressed(Progress),
    /// The approved work does not go onto the target as it now is.
    MergeRefused {
        feedback: String,
    },
    Merged {
        commit: String,
    },
    /// Trying again would not help until a person acts.
    Stuck {
        reason: String,
    },

    Approve {
        review: i64,
    },
    Reject {
        review: i64,
        feedback: String,
    },
    Resume {
        guidance: String,
    },
    /// With the commands that it now has.
    ContractChanged {
        criteria: Vec<String>,
    },
    Cancel,
}

impl Run {
    /// `team` must be valid, and `base` the tip of `target`.
    pub fn new(team: Team, roles: Vec<Role>, target: String, base: String) -> Self {
        Self {
            allowance: team.limits,
            team,
            roles,
            target,
            criteria: Vec::new(),
            packet_folder: String::new(),
            commits_packet: false,
            number: 1,
            earlier_cost: Cost::default(),
            stage: Stage::Working { retry: None },
            fence: 1,
            turn: 1,
            holder: 0,
            author: 0,
            head: base,
            handoff: None,
            proof: None,
            feedback: Vec::new(),
            result: None,
            rounds: 0,
            failures: 0,
            spent: Usage::default(),
        }
    }

    /// For a task that is run again. Nothing left over from `earlier` can pass for this run's.
    pub fn follow(&mut self, earlier: &Self) {
        (self.number, self.fence, self.turn) =
            (earlier.number + 1, earlier.fence + 1, earlier.turn + 1);
        self.earlier_cost = earlier.cost();
    }

    /// The team's, and then the contract's.
    pub fn checks(&self) -> Vec<String> {
        let own = self.criteria.iter().filter(|command| !self.team.checks.contains(command));
        self.team.checks.iter().chain(own).cloned().collect()
    }

    /// What Baton puts into a checkout that stays out of its commits.
    pub fn private_paths(&self) -> Vec<&str> {
        let packet = Some(self.packet_folder.as_str()).filter(|_| !self.commits_packet);
        packet.into_iter().chain([crate::context::FILE]).collect()
    }

    /// With that of the task's earlier runs.
    pub fn cost(&self) -> Cost {
        self.earlier_cost.plus(self.spent)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Done | Stage::Canceled)
    }

    pub fn member_name(&self, position: usize) -> &str {
        &self.team.members[position].id
    }

    pub fn holder_is_last(&self) -> bool {
        self.holder + 1 == self.team.members.len()
    }

    /// Whether the engine has something to do for it.
    pub fn is_active(&self) -> bool {
        matches!(self.stage, Stage::Working { .. } | Stage::Checking | Stage::Merging { .. })
    }

    /// Copies the run's state onto its task.
    pub fn describe(&self, task: &mut Task) {
        let holder = self.member_name(self.holder);
        (task.status, task.reason) = match &self.stage {
            Stage::Working { retry: Some(retry) } => (
                Status::InProgress,
                Some(format!("{holder} is trying again after: {}", retry.after)),
            ),
            Stage::Merging { progress: Progress { obstacle: Some(reason), .. } }
            | Stage::Blocked { reason, .. } => (Status::Blocked, Some(reason.clone())),
            Stage::Working { .. } | Stage::Checking | Stage::Merging { .. } => {
                (Status::InProgress, None)
            }
            Stage::Reviewing => (Status::InReview, None),
            Stage::Done => (Status::Done, None),
            Stage::Canceled => (Status::Canceled, None),
        };
        let is_held =
            matches!(self.stage, Stage::Working { .. } | Stage::Checking | Stage::Blocked { .. });
        task.assignee = is_held.then(|| holder.to_owned());
        task.team = Some(self.team.name.clone());
        task.result.clone_from(&self.result);
        task.cost = Some(self.cost());
        // So that a new title does not move it.
        let folder = self.packet_folder.rsplit_once('/').map(|(_, name)| name.to_owned());
        task.work.packet_folder = folder.or(task.work.packet_folder.take());
    }

    pub fn review(&self, task: &Task) -> Option<Review> {
        let handoff = self.handoff.as_ref().filter(|_| self.stage == Stage::Reviewing)?;
        Some(Review {
            id: handoff.id,
            task: task.id,
            title: task.title.clone(),
            from: handoff.from.clone(),
            summary: handoff.report.summary.clone(),
            commit: handoff.commit.clone(),
            target: self.target.clone(),
            empty: handoff.empty,
            checks: self.proof.iter().flat_map(|proof| proof.checks.clone()).collect(),
            since: task.since,
        })
    }
}
