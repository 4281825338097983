//! Where a run can be, and what can happen to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Delegation, Outcome, Resumption};
use crate::Millis;
use crate::attempt::{Rejection, Usage};
use crate::chain::Handoff;
use crate::github::PullRequest;
use crate::proof::Proof;
use crate::question::{Permission, Question};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Stage {
    Working {
        retry: Option<Retry>,
    },
    /// Its holder is a person.
    Asking,
    /// For its branches.
    #[default]
    Waiting,
    Combining {
        then: Then,
    },
    Checking,
    Reviewing,
    Merging {
        progress: Progress,
    },
    /// Until a person acts.
    Blocked {
        reason: String,
        resume: Box<Stage>,
    },
    /// A branch, until its parent goes on or has room for it.
    Held {
        reason: String,
        resume: Box<Stage>,
    },
    Done,
    Canceled,
}

impl Stage {
    /// What it is, or would be if it went on.
    pub fn underlying(&self) -> &Self {
        match self {
            Self::Blocked { resume, .. } | Self::Held { resume, .. } => resume,
            other => other,
        }
    }
}

words! {
    Then, "next step" {
        Work = "work",
        HandOff = "hand_off",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    pub not_before: Millis,
    pub after: String,
    /// It waits for a quota, and has not failed.
    pub for_quota: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    /// What in the user's repository is in the way.
    pub obstacle: Option<String>,
    /// The target branch may already have moved, so it is too late to cancel.
    pub landing: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    HandedOff(Handoff),
    /// The holder sends the work back.
    Rejected {
        feedback: Rejection,
    },
    Acknowledged {
        plan: String,
    },
    Delegate(Delegation),
    /// The holder has been given this subtask's result.
    Seen {
        task: i64,
    },
    AttemptFailed {
        reason: String,
    },
    /// The holder's runtime cannot work: until then, or else until a person acts.
    Unavailable {
        reason: String,
        until: Option<Millis>,
    },
    /// With none, the holder no longer waits for an answer.
    Asked(Option<Question>),
    Decided(Permission),
    Used(Usage),
    /// With no `to`, a broadcast.
    Messaged {
        from: String,
        to: Option<String>,
    },
    ContextChanged {
        by: String,
    },
    BranchEnded {
        task: i64,
        member: Option<usize>,
        outcome: Outcome,
    },
    /// The merge of `to_combine`, but for the commits that conflict.
    Combined {
        handoff: Handoff,
        conflicts: Vec<String>,
    },
    Checked(Proof),
    /// For a review that has opened again, so that no earlier approval can pass for one of it.
    Renumbered {
        review: i64,
    },
    MergeProgressed(Progress),
    /// The approved work does not go onto the target as it now is.
    MergeRefused {
        feedback: String,
    },
    Pushed(PullRequest),
    /// The pull request was closed, and not merged.
    Declined,
    /// News from the pull request, with the names by which it is not told again.
    Objected {
        by: String,
        feedback: Rejection,
        told: Vec<String>,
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
        /// An account, or the owner.
        by: String,
        note: String,
    },
    Reject {
        review: i64,
        feedback: Rejection,
    },
    Halt {
        by: String,
        reason: String,
    },
    Resume(Resumption),
    /// What halted it has passed. Unlike resuming, this grants nothing.
    Release {
        by: String,
    },
    /// Overrides the gates.
    Accept {
        review: i64,
    },
    TakeOver,
    HandedBack(Handoff),
    /// With the commands that it now has.
    ContractChanged {
        criteria: Vec<String>,
    },
    Cancel {
        by: String,
    },
}
