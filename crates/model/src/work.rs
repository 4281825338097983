//! Tasks that members take on by themselves, with no team and no run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::OWNER;
use crate::task::{Status, Task};
use crate::{Error, Millis, Result};

words! {
    /// A task's status in the words of the `a2a` tools.
    WorkState, "task state" {
        Planned = "planned",
        InProgress = "in_progress",
        ReviewPending = "review_pending",
        /// By a peer's say-so. It merges nothing.
        Approved = "approved",
        Blocked = "blocked",
        Done = "done",
        Failed = "failed",
        Canceled = "canceled",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Work {
    /// Made through the bus, and so removed when the bus is cleared.
    pub from_bus: bool,
    pub approved: bool,
    /// Whose lease ran out, or ended with them. They may still finish, until another claims it.
    pub lapsed: Option<String>,
    pub claimed_at: Option<Millis>,
    pub completed_at: Option<Millis>,
    /// The name of its packet's folder, once it was imported from one or has had a run.
    pub packet_folder: Option<String>,
    /// It is in the repository's own Beads, which is told how its runs go.
    pub in_beads: bool,
}

impl Work {
    pub fn is_blank(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Move {
    /// A member's move to `in_progress` is a claim.
    pub to: WorkState,
    pub result: Option<String>,
    #[serde(rename = "as")]
    pub member: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Moved {
    pub from: WorkState,
    #[serde(flatten)]
    pub task: Task,
}

impl WorkState {
    fn next(self) -> &'static [Self] {
        match self {
            Self::Planned | Self::Blocked => &[Self::InProgress],
            Self::InProgress => &[Self::ReviewPending, Self::Blocked, Self::Done],
            Self::ReviewPending => &[Self::Approved, Self::InProgress, Self::Blocked],
            Self::Approved => &[Self::Done, Self::InProgress],
            Self::Done | Self::Failed | Self::Canceled => &[],
        }
    }
}

impl Task {
    pub fn work_state(&self) -> WorkState {
        match self.status {
            _ if self.hold.is_some() => WorkState::Planned,
            Status::Open => WorkState::Planned,
            Status::InProgress => WorkState::InProgress,
            Status::InReview if self.work.approved => WorkState::Approved,
            Status::InReview => WorkState::ReviewPending,
            Status::Blocked => WorkState::Blocked,
            Status::Done => WorkState::Done,
            Status::Failed => WorkState::Failed,
            Status::Canceled => WorkState::Canceled,
        }
    }

    pub fn set_work_state(&mut self, state: WorkState) {
        self.work.approved = state == WorkState::Approved;
        (self.hold, self.reason) = (None, None);
        self.status = match state {
            WorkState::Planned => Status::Open,
            WorkState::InProgress => Status::InProgress,
            WorkState::ReviewPending | WorkState::Approved => Status::InReview,
            WorkState::Blocked => Status::Blocked,
            WorkState::Done => Status::Done,
            WorkState::Failed => Status::Failed,
            WorkState::Canceled => Status::Canceled,
        };
    }

    /// By a member, or with none by a person. An error changes nothing.
    pub fn move_to(&mut self, to: WorkState, member: Option<&str>, now: Millis) -> Result<()> {
        let (id, mut from) = (self.id, self.work_state());
        let refuse = |why: String| Err(Error::conflict(format!("task #{id} {why}")));
        if let Some(team) = &self.team {
            return refuse(format!("is a run of team '{team}', and moves only through its gates"));
        }
        if self.status.is_final() {
            return refuse(format!("is already {from}"));
        }
        if let Some(name) = &self.given_to {
            return refuse(format!("is given to '{name}', and starts by itself"));
        }
        // The `a2a` tools only record a dependency, and their scripts claim past it.
        if let (Some(_), Some(reason), false) = (self.hold, &self.reason, self.work.from_bus) {
            return refuse(format!("is not ready. {reason}"));
        }
        if let (Some(member), Some(assignee)) = (member, &self.assignee)
            && member != assignee
        {
            return refuse(format!("is already assigned to '{assignee}'"));
        }
        if from == WorkState::Planned
            && self.work.lapsed.is_some()
            && member.is_none_or(|it| Some(it) == self.work.lapsed.as_deref())
        {
            from = WorkState::InProgress;
        }
        // Claiming again renews, and a person can settle a review or put any task back.
        let is_also_allowed = matches!(
            (from, to, member),
            (WorkState::InProgress, WorkState::InProgress | WorkState::Failed, _)
                | (WorkState::ReviewPending, WorkState::Done, None)
                | (_, WorkState::Planned, None)
        );
        if !from.next().contains(&to) && !is_also_allowed {
            let next: Vec<&str> = from.next().iter().map(|state| state.as_str()).collect();
            return refuse(format!("cannot go from {from} to {to}, only to {}", next.join(" or ")));
        }

        if to == WorkState::Planned {
            self.reopen(false);
            return Ok(());
        }
        match to {
            WorkState::InProgress if from != to => self.work.claimed_at = Some(now),
            WorkState::Done => self.work.completed_at = Some(now),
            _ => {}
        }
        let lapsed = self.work.lapsed.take();
        self.assignee = member.map(str::to_owned).or(self.assignee.take()).or(lapsed);
        self.set_work_state(to);
        Ok(())
    }

    /// By a person, who may move a task with no run under way to anywhere.
    pub fn put(&mut self, to: Status, now: Millis) -> Result<()> {
        if let (Some(_), Some(reason), Status::Open | Status::InProgress) =
            (self.hold, &self.reason, to)
        {
            return Err(Error::conflict(format!("task #{} is not ready. {reason}", self.id)));
        }
        // Only a start that failed is tried again. Reopening must not spend by itself.
        if (self.status, to) != (Status::Blocked, Status::Open) {
            (self.given_to, self.target) = (None, None);
        }
        match to {
            Status::Open => (self.assignee, self.result) = (None, None),
            Status::InProgress => drop(self.assignee.get_or_insert_with(|| OWNER.to_owned())),
            Status::Done => self.work.completed_at = Some(now),
            _ => {}
        }
        (self.status, self.team, self.hold, self.reason, self.outcome) =
            (to, None, None, None, None);
        (self.work.approved, self.work.lapsed) = (false, None);
        Ok(())
    }

    /// Back on the board for anyone, unless one member was called. A holder that did not give it up
    /// keeps its chance to finish.
    pub fn reopen(&mut self, lapsed: bool) {
        let holder = self.assignee.take();
        self.assignee =
            holder.clone().filter(|name| self.open_call().is_some_and(|it| it.agent == *name));
        self.work.lapsed = holder.filter(|_| lapsed);
        self.set_work_state(WorkState::Planned);
    }
}
