//! A run together with its branches, which change as one.

use std::collections::BTreeMap;

use super::{Branch, Feedback, Input, Outcome, Run, Stage, Stop};
use crate::access::{BATON, OWNER};
use crate::chain::Step;
use crate::runtime::Runtime;
use crate::team::Pattern;
use crate::{Error, Millis, Result};

/// By task. It has the root, and at least those below it that have not ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree(pub BTreeMap<i64, Run>);

#[derive(Debug, Default)]
pub struct Effects {
    pub steps: Vec<(i64, Step)>,
    /// Each new run's parent, and the branch that it is.
    pub spawned: Vec<(i64, Branch)>,
}

impl Tree {
    /// New branches take their ids from `last_task`. An error changes nothing.
    pub fn apply(
        &mut self,
        task: i64,
        input: Input,
        now: Millis,
        last_task: &mut i64,
    ) -> Result<Effects> {
        let mut effects = Effects::default();
        let run = self
            .0
            .get(&task)
            .ok_or_else(|| Error::conflict(format!("no team is running task {task}")))?;
        let above: Vec<i64> =
            std::iter::successors(run.parent, |it| self.0.get(it)?.parent).collect();
        let root = run.root;
        match input {
            // The limits are those of the whole.
            Input::Used(usage) => {
                let spenders = run.spenders();
                self.0.entry(root).and_modify(|run| run.charge(spenders, usage));
                self.give(task, input, now, &mut effects)?;
                for id in above {
                    self.0.entry(id).and_modify(|run| run.spent += usage);
                }
                self.give(root, Input::Used(Default::default()), now, &mut effects)?;
            }
            Input::Resume(ref resumption) => {
                let guidance = Some(resumption.guidance.clone()).filter(|it| !it.trim().is_empty());
                self.give(task, input, now, &mut effects)?;
                guidance.iter().for_each(|text| self.guide_branches(task, text));
            }
            _ => self.give(task, input, now, &mut effects)?,
        }
        while self.settle_one(now, last_task, &mut effects)? {}
        Ok(effects)
    }

    fn guide_branches(&mut self, task: i64, text: &str) {
        let branches = self.0.get(&task).into_iter().flat_map(Run::live_branches);
        for id in Vec::from_iter(branches.map(|it| it.task)) {
            self.0.entry(id).and_modify(|run| run.remember(OWNER, text.to_owned()));
            self.guide_branches(id, text);
        }
    }

    fn give(&mut self, task: i64, input: Input, now: Millis, effects: &mut Effects) -> Result<()> {
        if let Some(run) = self.0.get_mut(&task) {
            effects.steps.extend(run.apply(input, now)?.into_iter().map(|step| (task, step)));
        }
        Ok(())
    }

    /// Puts right one thing between a run and a branch. Returns whether there was any.
    fn settle_one(
        &mut self,
        now: Millis,
        last_task: &mut i64,
        effects: &mut Effects,
    ) -> Result<bool> {
        // A branch's id is higher than its parent's, so parents are settled first.
        for id in self.0.keys().copied().collect::<Vec<_>>() {
            let run = &self.0[&id];
            let parent = run.parent.and_then(|it| Some((it, self.0.get(&it)?)));
            let branch = parent
                .filter(|it| !it.1.has_ended())
                .and_then(|it| it.1.branches.iter().find(|it| it.task == id));
            if let Some((above, parent)) = parent {
                match (branch, run.has_ended()) {
                    (Some(Branch { outcome: None, .. }), true) => {
                        let ended = Input::BranchEnded {
                            task: id,
                            member: run.is_branch.then_some(run.holder),
                            outcome: run.ending(),
                        };
                        return self.give(above, ended, now, effects).map(|()| true);
                    }
                    (None, false) => {
                        return self
                            .give(id, Input::Cancel { by: BATON.to_owned() }, now, effects)
                            .map(|()| true);
                    }
                    _ => {}
                }
                let wanted = match (&run.stage, self.reason_to_hold(above, parent, id)) {
                    (Stage::Held { reason, .. }, Some(why)) if *reason == why => None,
                    (Stage::Held { resume, .. }, None) => Some((**resume).clone()),
                    (stage, Some(reason)) if run.is_under_way() => {
                        Some(Stage::Held { reason, resume: Box::new(stage.underlying().clone()) })
                    }
                    _ => None,
                };
                if let Some(stage) = wanted {
                    self.0.entry(id).and_modify(|run| run.enter(stage));
                    // Its branches may have ended meanwhile.
                    return self
                        .give(id, Input::Used(Default::default()), now, effects)
                        .map(|()| true);
                }
            }
            let is_stopped = matches!(run.stage, Stage::Blocked { .. }) || run.has_ended();
            if let Some(at) =
                run.branches.iter().position(|it| it.task == 0).filter(|_| !is_stopped)
            {
                *last_task += 1;
                let (child, branch) = (
                    run.sprout(id, at, *last_task),
                    Branch { task: *last_task, ..run.branches[at].clone() },
                );
                self.0.entry(id).and_modify(|run| run.branches[at] = branch.clone());
                self.0.insert(*last_task, child);
                effects.spawned.push((id, branch));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn reason_to_hold(&self, above: i64, parent: &Run, branch: i64) -> Option<String> {
        if matches!(parent.stage, Stage::Blocked { .. } | Stage::Held { .. }) {
            return Some(format!("Paused, as task {above} is."));
        }
        // Peers talk to each other, so all of them have to be there.
        let is_ahead =
            |it: &&Branch| it.task < branch && self.0.get(&it.task).is_some_and(Run::is_under_way);
        let is_queued = parent.pattern() != Pattern::Peer
            && parent.branches.iter().filter(is_ahead).count()
                >= parent.allowance.parallel as usize;
        is_queued.then(|| format!("Queued: {} work at once.", parent.allowance.parallel))
    }
}

impl Run {
    fn ending(&self) -> Outcome {
        match (&self.stage, self.result.clone()) {
            (Stage::Done, summary) => Outcome::Done {
                commit: self.head.clone(),
                summary: summary.unwrap_or_default(),
                doubts: self.reservations(),
                dissent: self.dissent.clone(),
            },
            (_, Some(reason)) => Outcome::Refused { reason },
            (_, None) => Outcome::Canceled,
        }
    }

    /// The run for one of its branches: that member alone, or the team that the member is.
    fn sprout(&self, own_task: i64, at: usize, task: i64) -> Self {
        let Branch { member, delegation, .. } = &self.branches[at];
        let seat = &self.team.members[*member];
        let base = delegation
            .as_ref()
            .and_then(|it| it.commit.clone())
            .unwrap_or_else(|| self.head.clone());
        let inner = self.inner.get(&seat.id).filter(|_| seat.runtime() == Runtime::Team);
        let mut child = Self::unstarted(
            inner.cloned().unwrap_or_else(|| self.crew()),
            self.target.clone(),
            base,
        );
        if inner.is_none() {
            (child.is_branch, child.route, child.author) = (true, vec![Stop::Member(*member)], 0);
        }
        (child.parent, child.root, child.depth) = (Some(own_task), self.root, self.depth + 1);
        let team = inner.map(|it| self.inner_spender(&seat.id, &it.team));
        child.within = self.within.iter().cloned().chain(team).collect();
        child.team_task = if child.is_branch { self.team_task } else { task };
        (child.delivery, child.faults) = (self.delivery, self.faults.clone());
        // A later subtask may well build on an earlier one.
        let earlier =
            self.branches.iter().filter(|_| delegation.is_some()).filter_map(Branch::commit);
        child.to_combine = self.to_combine.iter().chain(earlier).cloned().collect();
        child.remarks.clone_from(&self.remarks);
        child.base.clone_from(self.latest_base());
        child.begin();
        for feedback in &self.feedback {
            let turn =
                if feedback.turn == self.turn && delegation.is_none() { child.turn } else { 0 };
            child.feedback.push(Feedback { turn, ..feedback.clone() });
        }
        child
    }
}
