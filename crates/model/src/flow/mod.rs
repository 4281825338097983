//! A run as a pure state machine, which each pattern configures with a route.
//!
//! The stored [`Stage`] is also the record of the effect that is due: start a member, combine
//! branches, run the checks, merge. The engine performs it, reports back with an [`Input`], and
//! after a restart simply performs it again.

mod branches;
mod describe;
mod fork;
mod gates;
mod limits;
mod people;
mod route;
#[cfg(test)]
mod simulation;
mod stage;
#[cfg(test)]
mod tests;
mod transition;
mod tree;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::branches::{Branch, Delegation, Outcome};
pub use self::fork::{Fork, Swap};
pub use self::limits::{Account, Spender};
pub use self::people::Resumption;
pub use self::route::Stop;
pub use self::stage::{Input, Progress, Retry, Stage, Then};
pub use self::tree::{Effects, Tree};
use crate::account::Quorum;
use crate::attempt::{Conclusion, Cost, Report, Usage};
use crate::chain::Handoff;
use crate::github::PullRequest;
use crate::proof::Proof;
use crate::question::Question;
use crate::rehearsal::Fault;
use crate::runtime::Runtime;
use crate::team::{Crew, Limits, Role, Team};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// Copies made at the start, so that editing a team never changes a run under way.
    pub team: Team,
    /// One for each member, in order.
    pub roles: Vec<Role>,
    /// By member: the team that it is.
    pub inner: BTreeMap<String, Crew>,
    pub target: String,
    pub delivery: Delivery,
    /// What a rehearsal makes go wrong.
    pub faults: Vec<Fault>,
    /// The commands among the contract's acceptance criteria.
    pub criteria: Vec<String>,
    /// Where the packet is within a checkout.
    pub packet_folder: String,
    pub commits_packet: bool,
    /// Counts the task's runs, from 1.
    pub number: u32,
    /// Of the task's runs before this one.
    pub earlier_cost: Cost,
    /// Events up to this one are of the task's runs before this one.
    pub began_after: i64,
    /// The task from whose handoff it began.
    pub forked_from: Option<i64>,

    /// The task whose limits it shares: its own, unless it has a parent.
    pub root: i64,
    /// The task whose messages and shared context it shares: its own, unless it is a branch.
    pub team_task: i64,
    /// The run that its result goes to.
    pub parent: Option<i64>,
    pub depth: u32,
    /// It is one member's part of its parent's work, and not a whole team's.
    pub is_branch: bool,

    pub stage: Stage,
    /// Goes up with each new stage. A report on an earlier stage is refused.
    pub fence: i64,
    /// Goes up each time the work passes to a member, but not when that member tries again.
    pub turn: i64,
    /// Those before it belong to earlier runs of the task.
    pub first_turn: i64,
    pub route: Vec<Stop>,
    pub position: usize,
    /// The member who holds the work, or last held it.
    pub holder: usize,
    /// By member: the one that a person put in its place.
    #[serde(with = "pairs")]
    #[schemars(with = "Vec<(usize, usize)>")]
    pub stand_ins: BTreeMap<usize, usize>,
    /// The stop that work goes back to.
    pub author: usize,
    /// On a blackboard: who has yet to see the latest change.
    pub stirred: Vec<usize>,
    /// How often its members were woken there, or its lead by results.
    pub wakes: u32,

    /// The target's tip as the root began.
    pub base: String,
    /// The commit that the next turn starts from.
    pub head: String,
    /// Who made that commit, and who has handed it on since.
    pub maker: Option<String>,
    pub passes: Vec<String>,
    pub handoff: Option<Handoff>,
    pub proof: Option<Proof>,
    /// For its final review, besides its team's own: the project's, and those of the teams within it.
    pub other_quorums: Vec<Quorum>,
    /// Who has approved the review that is open.
    pub approved_by: Vec<String>,
    /// Checks that a person accepted the work without.
    pub waived: Vec<String>,
    /// Checks that a person knew to be flaky or already failing, as they approved the work.
    pub excused: Vec<String>,
    /// The reason that a member gave for changing nothing.
    pub conclusion: Option<Conclusion>,
    /// No later member can take these out.
    pub dissent: Vec<Remark>,
    pub pull_request: Option<PullRequest>,
    /// A person has the holder's checkout.
    pub is_taken_over: bool,
    /// The last turn in which they had it. Their edits are on the server's disk.
    pub taken_turn: Option<i64>,
    /// Oldest first.
    pub feedback: Vec<Feedback>,
    /// What members have reported so far, where one handoff does not say it all.
    pub remarks: Vec<Remark>,
    pub result: Option<String>,

    pub branches: Vec<Branch>,
    pub delegated: u32,
    /// Commits to merge into `head` before anything else.
    pub to_combine: Vec<String>,
    /// Commits that conflicted, which a member was asked to merge.
    pub unmerged: Vec<String>,
    /// Whose handoff that merge will be, and what it says.
    pub draft: Option<(String, Report)>,
    /// The parts that the result lacks.
    pub missing: Vec<String>,
    /// What its parts lack, or were accepted without.
    pub doubts: Vec<String>,

    pub rounds: u32,
    pub failures: u32,
    pub postponements: u32,
    /// Whether the holder works on its fallback runtime.
    pub falls_back: bool,
    /// What the holder's running attempt waits for a person to answer.
    pub question: Option<Question>,
    /// With its branches'.
    pub spent: Usage,
    /// The team's limits, plus whatever a person has granted since.
    pub allowance: Limits,
    /// The teams within the root's that it is part of, outermost first.
    #[serde(default)]
    pub within: Vec<Spender>,
    /// By spender, in the root's run.
    pub accounts: BTreeMap<String, Account>,
    /// By member: the longest line of messages that has led to it, as those who sent them.
    pub exchanges: BTreeMap<String, Vec<String>>,
}

/// JSON has no keys that are numbers.
mod pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(
        map: &BTreeMap<usize, usize>,
        output: S,
    ) -> Result<S::Ok, S::Error> {
        output.collect_seq(map)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<BTreeMap<usize, usize>, D::Error> {
        Vec::deserialize(input).map(BTreeMap::from_iter)
    }
}

/// The `target` of a run in a folder that is no repository: a branch of Baton's own snapshots.
pub const PLAIN_FOLDER: &str = "baton/folder";

words! {
    /// What becomes of approved work.
    #[derive(Default)]
    Delivery, "delivery" {
        #[default]
        Merge = "merge",
        PullRequest = "pull_request",
        /// In a plain folder, where a person downloads it.
        Document = "document",
        Rehearsal = "rehearsal",
    }
}

impl Delivery {
    /// Whether the work ends up on the target branch.
    pub fn lands(self) -> bool {
        matches!(self, Self::Merge | Self::PullRequest)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Feedback {
    pub from: String,
    pub text: String,
    /// The turn that was asked to act on it.
    pub turn: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub by: String,
    pub text: String,
}

impl Run {
    /// The crew's team must be valid, and `base` the tip of `target`.
    pub fn unstarted(Crew { team, roles, inner }: Crew, target: String, base: String) -> Self {
        let (allowance, route) = (team.limits, team.route());
        let mut run = Self {
            team,
            roles,
            inner,
            target,
            allowance,
            route,
            head: base.clone(),
            base,
            number: 1,
            ..Self::default()
        };
        run.author = run.finishing_position();
        run
    }

    /// For a task that is run again, nothing left over from `earlier` can pass for this run's.
    pub fn start(&mut self, task: i64, earlier: Option<&Self>) {
        (self.root, self.team_task) = (task, task);
        self.begin();
        if let Some(earlier) = earlier {
            (self.number, self.earlier_cost) = (earlier.number + 1, earlier.cost());
            (self.fence, self.turn) = (self.fence + earlier.fence, self.turn + earlier.turn);
        }
        self.first_turn = self.turn;
    }

    pub fn crew(&self) -> Crew {
        Crew { team: self.team.clone(), roles: self.roles.clone(), inner: self.inner.clone() }
    }

    fn enter(&mut self, stage: Stage) {
        self.is_taken_over &= matches!(stage, Stage::Blocked { .. });
        (self.stage, self.question, self.approved_by) = (stage, None, Vec::new());
        self.fence += 1;
    }

    /// The team's, and then the contract's. A branch is checked once it is part of the whole.
    pub fn checks(&self) -> Vec<String> {
        let own = self.criteria.iter().filter(|command| !self.team.checks.contains(command));
        let all = self.team.checks.iter().chain(own);
        all.filter(|command| !self.is_branch && !self.waived.contains(command)).cloned().collect()
    }

    /// Where the work last left the target branch.
    pub fn latest_base(&self) -> &String {
        self.handoff.as_ref().map_or(&self.base, |last| &last.base)
    }

    pub fn merge_checks(&self) -> Vec<String> {
        let all = self.team.merge_checks.iter().filter(|_| self.parent.is_none());
        all.filter(|command| !self.waived.contains(command)).cloned().collect()
    }

    /// Whether all that was approved is in its pull request.
    pub fn waits_for_pull_request(&self) -> bool {
        let is_pushed = self.pull_request.as_ref().is_some_and(|it| it.commit == self.head);
        is_pushed && matches!(self.stage, Stage::Merging { .. })
    }

    /// Whether it has, or is about to take, one of the slots for attempts.
    pub fn wants_a_slot(&self) -> bool {
        let is_rate_limited = |retry: &Retry| retry.for_quota;
        let is_ready = matches!(&self.stage, Stage::Working { retry } if !retry.as_ref().is_some_and(is_rate_limited));
        is_ready && self.question.is_none()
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

    pub fn member_name(&self, position: usize) -> &str {
        &self.team.members[position].id
    }

    /// What drives its holder just now, and with which model.
    pub fn drive(&self) -> (Runtime, Option<&str>) {
        let (member, role) = (&self.team.members[self.holder], &self.roles[self.holder]);
        let (runtime, model) = match member.fallback.filter(|_| self.falls_back) {
            Some(fallback) => (fallback, &member.fallback_model),
            None => (member.runtime(), &member.model),
        };
        // Roles are written for Claude Code, whose names for models no other CLI knows.
        (runtime, model.as_deref().or(role.model.as_deref().filter(|_| runtime == Runtime::Claude)))
    }

    /// Its holder, or those that it waits for.
    pub fn at_work(&self) -> Vec<&str> {
        match self.stage.underlying() {
            Stage::Waiting => self.live_branches().map(|it| self.member_name(it.member)).collect(),
            _ => vec![self.member_name(self.holder)],
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Done | Stage::Canceled)
    }

    /// Whether the engine has something to do for it.
    pub fn is_active(&self) -> bool {
        matches!(
            self.stage,
            Stage::Working { .. }
                | Stage::Combining { .. }
                | Stage::Checking
                | Stage::Merging { .. }
        )
    }

    /// Whether members have to work, and so to spend, for it to go on.
    pub fn needs_members(&self) -> bool {
        matches!(self.stage, Stage::Working { .. } | Stage::Waiting)
    }

    /// Whether it goes on without a person.
    pub fn is_under_way(&self) -> bool {
        self.is_active() || matches!(self.stage, Stage::Waiting | Stage::Held { .. })
    }
}
