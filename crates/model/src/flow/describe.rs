//! How a run shows on the board and in the list of reviews.

use super::{Progress, Retry, Run, Stage};
use crate::attempt::Conclusion;
use crate::question::Question;
use crate::review::Review;
use crate::task::{Status, Task};

impl Run {
    /// Copies the run's state onto its task.
    pub fn describe(&self, task: &mut Task) {
        let holder = self.member_name(self.holder);
        (task.status, task.reason) = match &self.stage {
            _ if let Some(Question { text, rule, .. }) = &self.question => {
                let asks = if rule.is_some() { "asks for permission" } else { "asks you" };
                (
                    Status::Blocked,
                    Some(format!("{holder} {asks}: {}", crate::text::headline(text, 300))),
                )
            }
            Stage::Working { retry: Some(Retry { after, for_quota: true, .. }) } => {
                (Status::InProgress, Some(after.clone()))
            }
            Stage::Working { retry: Some(retry) } => (
                Status::InProgress,
                Some(format!("{holder} is trying again after: {}", retry.after)),
            ),
            Stage::Waiting => (
                Status::InProgress,
                Some(match self.at_work() {
                    names if names.len() <= 5 => format!("Waits for {}.", names.join(", ")),
                    names => {
                        format!("Waits for {} of {} subtasks.", names.len(), self.branches.len())
                    }
                }),
            ),
            Stage::Held { reason, .. } => (Status::InProgress, Some(reason.clone())),
            Stage::Asking => (
                Status::Blocked,
                Some(format!(
                    "It is your turn, as {holder}: `baton task diff {0}`, then `baton done --task {0}` or `baton reject --task {0}`.",
                    task.id
                )),
            ),
            Stage::Merging { progress: Progress { obstacle: Some(reason), .. } }
            | Stage::Blocked { reason, .. } => (Status::Blocked, Some(reason.clone())),
            _ if let Some(request) =
                self.pull_request.as_ref().filter(|_| self.waits_for_pull_request()) =>
            {
                (
                    Status::InProgress,
                    Some(format!("Waits for pull request {} to be merged.", request.number)),
                )
            }
            Stage::Working { .. }
            | Stage::Combining { .. }
            | Stage::Checking
            | Stage::Merging { .. } => (Status::InProgress, None),
            Stage::Reviewing => {
                (Status::InReview, self.lacking_approvals().map(|it| format!("Waits for {it}.")))
            }
            Stage::Done => (Status::Done, None),
            Stage::Canceled => (Status::Canceled, None),
        };
        let is_held = matches!(
            self.stage.underlying(),
            Stage::Working { .. } | Stage::Checking | Stage::Asking
        );
        task.assignee = (is_held || self.is_branch).then(|| holder.to_owned());
        task.team = Some(self.team.name.clone());
        task.result.clone_from(&self.result);
        task.outcome =
            self.outcome().filter(|_| matches!(self.stage, Stage::Reviewing | Stage::Done));
        task.cost = Some(self.cost());
        // So that a new title does not move it.
        let folder = self.packet_folder.rsplit_once('/').map(|(_, name)| name.to_owned());
        task.work.packet_folder = folder.or(task.work.packet_folder.take());
    }

    /// A document can be its summary alone, and a branch can only have looked.
    fn outcome(&self) -> Option<Conclusion> {
        let is_empty = self.handoff.as_ref()?.empty;
        let is_owed = self.delivery.lands() && self.parent.is_none() && self.is_finishing();
        self.conclusion.or(is_owed.then_some(Conclusion::Empty)).filter(|_| is_empty)
    }

    pub fn review(&self, task: &Task) -> Option<Review> {
        let handoff = self.handoff.as_ref().filter(|_| self.stage == Stage::Reviewing)?;
        let mut missing = self.missing.clone();
        missing.extend(self.shortfalls().into_iter().filter(|it| !self.missing.contains(it)));
        Some(Review {
            id: handoff.id,
            task: task.id,
            title: task.title.clone(),
            from: handoff.from.clone(),
            summary: handoff.report.summary.clone(),
            commit: handoff.commit.clone(),
            target: self.target.clone(),
            empty: handoff.empty,
            outcome: self.outcome(),
            dissent: self.dissent.clone(),
            conflicts_with: Vec::new(),
            checks: self.proof.iter().flat_map(|proof| proof.checks.clone()).collect(),
            changed_checks: handoff.changed_checks.clone(),
            missing,
            approved_by: self.approved_by.clone(),
            waits_for: self.lacking_approvals(),
            since: task.since,
        })
    }
}
