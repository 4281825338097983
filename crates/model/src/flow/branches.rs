//! Work that other members do side by side, each as a run of its own, and its joining.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::transition::Transition;
use super::{Remark, Stage, Stop, Then};
use crate::access::BATON;
use crate::attempt::Report;
use crate::chain::{Action, Handoff};
use crate::team::{Join, Pattern};
use crate::text::{MAX_BODY, count, headline, short_commit};
use crate::{Error, Result};

const MAX_SUBTASKS: u32 = 200;
/// How often a lead may be woken, for each of its team's rounds.
const WAKES_A_ROUND: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Branch {
    /// 0 until its run is made.
    pub task: i64,
    pub member: usize,
    pub delegation: Option<Delegation>,
    pub outcome: Option<Outcome>,
    /// Whether the lead has been given that.
    pub is_seen: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delegation {
    /// A member's name, role or capability.
    pub to: String,
    pub instructions: String,
    /// Says that the caller waits for the result, and so cannot answer until then.
    #[serde(default)]
    pub wait: bool,
    /// A subtask that this one takes the place of. Its instructions serve, if there are no others.
    #[serde(default)]
    pub replaces: Option<i64>,
    /// What the caller has committed so far. Baton fills it in.
    #[serde(default)]
    pub commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    Done { commit: String, summary: String, doubts: Vec<String>, dissent: Vec<Remark> },
    Refused { reason: String },
    Canceled,
}

impl Branch {
    fn new(member: usize) -> Self {
        Self { task: 0, member, delegation: None, outcome: None, is_seen: false }
    }

    pub fn is_awaited(&self) -> bool {
        self.delegation.as_ref().is_some_and(|it| it.wait)
    }

    pub fn commit(&self) -> Option<&String> {
        match &self.outcome {
            Some(Outcome::Done { commit, .. }) => Some(commit),
            _ => None,
        }
    }
}

impl super::Run {
    pub fn live_branches(&self) -> impl Iterator<Item = &Branch> {
        self.branches.iter().filter(|it| it.outcome.is_none())
    }

    /// Those who have to finish before this member can answer a message.
    pub fn holds_up(&self, name: &str) -> Vec<&str> {
        let name_of = |branch: &Branch| self.member_name(branch.member);
        let is_holder = self.member_name(self.holder) == name;
        match self.stage {
            _ if !self.team.has_member(name)
                || self.live_branches().any(|it| name_of(it) == name) =>
            {
                Vec::new()
            }
            Stage::Working { .. } if is_holder => {
                self.live_branches().filter(|it| it.is_awaited()).map(name_of).collect()
            }
            Stage::Working { .. } | Stage::Waiting => self.at_work(),
            _ => Vec::new(),
        }
    }

    /// Whether all that the member was given has ended.
    pub fn is_through_with(&self, name: &str) -> bool {
        let own = || self.branches.iter().filter(|it| self.member_name(it.member) == name);
        own().next().is_some() && own().all(|it| it.outcome.is_some())
    }
}

impl Transition<'_> {
    pub fn branch_out(&mut self, members: &[usize]) {
        self.run.branches = members.iter().copied().map(Branch::new).collect();
        self.run.turn += 1;
        self.enter(Stage::Waiting);
    }

    /// Asking again for the same is harmless.
    pub fn delegate(&mut self, mut delegation: Delegation) -> Result<()> {
        let (run, by) = (&*self.run, self.holder());
        if !run.may_delegate() {
            return Err(Error::forbidden(format!(
                "only a supervisor team's lead, or a member whose role can delegate, makes subtasks; '{by}' hands on with `baton done`"
            )));
        }
        if run.depth >= run.allowance.depth || run.delegated >= MAX_SUBTASKS {
            let (depth, most) = (run.allowance.depth, count(MAX_SUBTASKS, "subtask"));
            return Err(Error::forbidden(format!(
                "delegation goes at most {depth} deep, with {most} each; do this part yourself"
            )));
        }
        // Nobody picks their own reviewer, or has it do the work that it is to judge.
        let is_worker = |it: &usize| *it != 0 && *it != run.holder && !run.team.judges(*it);
        let load = |member: &usize| run.live_branches().filter(|it| it.member == *member).count();
        let found = run.team.find(&run.roles, delegation.to.trim());
        let able: Vec<usize> = found.iter().copied().filter(is_worker).collect();
        let Some(member) = able.iter().copied().min_by_key(load) else {
            let workers: Vec<&str> = (0..run.team.members.len())
                .filter(is_worker)
                .map(|it| run.member_name(it))
                .collect();
            if !found.is_empty() {
                return Err(Error::forbidden(format!(
                    "'{}' leads, or judges the result afterwards; delegate to {}",
                    delegation.to,
                    workers.join(", ")
                )));
            }
            return Err(Error::unknown("member to delegate to", &delegation.to, &workers));
        };
        if let Some(old) = delegation.replaces {
            let at = run.branches.iter().position(|it| it.task == old && it.commit().is_none());
            let at = at.ok_or_else(|| {
                Error::conflict(format!("task {old} is not an unfinished subtask of yours"))
            })?;
            let replaced = self.run.branches.remove(at).delegation.unwrap_or_default();
            if delegation.instructions.trim().is_empty() {
                delegation.instructions = replaced.instructions;
            }
        }
        let is_same = |it: &Branch| {
            let is_live = it.outcome.is_none() || it.commit().is_some();
            is_live
                && able.contains(&it.member)
                && it
                    .delegation
                    .as_ref()
                    .is_some_and(|it| it.instructions == delegation.instructions)
        };
        // The last branch is the one that was asked for.
        let branch = match self.run.branches.iter().position(is_same) {
            Some(at) => self.run.branches.remove(at),
            None => {
                let (to, instructions) =
                    (self.run.member_name(member).to_owned(), delegation.instructions.clone());
                self.record(&by, Action::Delegated { to, instructions });
                self.run.delegated += 1;
                Branch::new(member)
            }
        };
        self.run.branches.push(Branch { delegation: Some(delegation), ..branch });
        Ok(())
    }

    /// `member` is who had it last.
    pub fn end_branch(&mut self, task: i64, member: Option<usize>, outcome: Outcome) {
        if let Some(branch) = self.run.branches.iter_mut().find(|it| it.task == task) {
            branch.member =
                member.filter(|_| matches!(outcome, Outcome::Done { .. })).unwrap_or(branch.member);
            branch.outcome.get_or_insert(outcome);
        }
    }

    /// A lead with subtasks first gets their work. It is woken for any result that it has not seen.
    pub fn take_handoff(&mut self, handoff: Handoff) {
        if self.run.branches.is_empty() {
            return self.hand_off(handoff);
        }
        let has_seen_all = self.run.branches.iter().all(|it| it.is_seen);
        self.run.draft = has_seen_all.then(|| (handoff.from.clone(), handoff.report.clone()));
        (self.run.head, self.run.passes) = (handoff.commit.clone(), Vec::new());
        if !has_seen_all {
            self.note(&handoff.from, &handoff.report.text());
            self.record(&handoff.from.clone(), Action::HandedOff(handoff.into()));
        }
        self.enter(Stage::Waiting);
    }

    pub fn join_branches(&mut self) {
        let run = &*self.run;
        let (all, done) =
            (run.branches.len(), run.branches.iter().filter_map(Branch::commit).count());
        let is_delegated = run.branches.iter().any(|it| it.delegation.is_some());
        let needed = match (run.stop(), run.team.join) {
            (Stop::Together(_), Some(Join::Any)) => 1,
            (Stop::Together(_), Some(Join::Quorum(count))) => count as usize,
            _ => all,
        };
        if run.stage != Stage::Waiting
            || done < needed && run.branches.iter().any(|it| it.outcome.is_none())
        {
            return;
        }
        let is_together = matches!(run.stop(), Stop::Together(_));
        // A team that is a member rejects work as any member does.
        if let [Branch { outcome: Some(Outcome::Refused { reason }), .. }] = &run.branches[..]
            && !is_delegated
            && !is_together
        {
            let feedback = reason.clone().into();
            self.branch_out(&[self.run.holder]);
            return self.member_rejects(feedback);
        }
        if !is_delegated && (done == 0 || is_together && run.team.join.is_some() && done < needed) {
            for branch in self.run.branches.iter_mut().filter(|it| it.commit().is_none()) {
                (branch.task, branch.outcome) = (0, None);
            }
            return self.block(format!("Only {done} of {all} finished, and {needed} must. Resuming starts the others again."));
        }
        let (mut finished, mut missing, mut summaries) = (Vec::new(), Vec::new(), Vec::new());
        for Branch { task, member, outcome, .. } in std::mem::take(&mut self.run.branches) {
            let name = self.run.member_name(member).to_owned();
            let words = match outcome {
                Some(Outcome::Done { commit, summary, doubts, dissent }) => {
                    self.run.keep_dissent(dissent);
                    self.run.to_combine.push(commit);
                    self.run
                        .doubts
                        .extend(doubts.iter().map(|doubt| format!("in task {task}, {doubt}")));
                    summaries.push(format!(
                        "**{name}**: {}",
                        summary[..summary.floor_char_boundary(MAX_BODY / all)].trim()
                    ));
                    finished.push(if is_delegated {
                        format!("{name} (task {task})")
                    } else {
                        name.clone()
                    });
                    summary
                }
                Some(Outcome::Refused { reason }) => {
                    missing.push(format!(
                        "{} (task {task})",
                        headline(&reason, 300).trim_end_matches('.')
                    ));
                    reason
                }
                Some(Outcome::Canceled) => {
                    missing.push_mut(format!("{name} (task {task}) was canceled")).clone()
                }
                None => {
                    missing.push_mut(format!("{name} (task {task}) was not waited for")).clone()
                }
            };
            self.note(&if is_delegated { format!("{name}, on task {task}") } else { name }, &words);
        }
        self.record(BATON, Action::Joined { finished, missing: missing.clone() });
        self.run.missing.extend(missing);
        if !is_delegated {
            let from = if is_together { BATON.to_owned() } else { self.holder() };
            self.run.draft =
                Some((from, Report { summary: summaries.join("\n\n"), ..Report::default() }));
        }
        self.enter(Stage::Combining {
            then: if self.run.draft.is_some() { Then::HandOff } else { Then::Work },
        });
        self.run.wakes += u32::from(self.run.draft.is_none());
        if is_delegated && self.run.wakes > WAKES_A_ROUND * self.run.allowance.rounds.max(1) {
            let times = count(self.run.wakes - 1, "time");
            self.block(format!(
                "{} has been woken with results {times}, and still delegates.",
                self.holder()
            ));
        }
    }

    /// `handoff` has all that merged cleanly.
    pub fn take_combined(&mut self, then: Then, mut handoff: Handoff, conflicts: &[String]) {
        let draft = self.run.draft.take();
        self.run.to_combine.clear();
        if let (Then::HandOff, Some((from, report)), []) = (then, draft, conflicts) {
            (handoff.from, handoff.report) = (from, report);
            return self.hand_off(handoff);
        }
        (self.run.head, self.run.passes, self.run.maker) =
            (handoff.commit, Vec::new(), Some(self.holder()));
        let is_for_lead =
            self.run.pattern() == Pattern::FanOut && matches!(self.run.stop(), Stop::Together(_));
        match self.run.stop() {
            _ if is_for_lead => self.go_to(self.run.position + 1),
            Stop::Together(members) => self.begin_turn(members[0]),
            _ => self.begin_turn(self.run.holder),
        }
        if !conflicts.is_empty() {
            let commands: Vec<String> =
                conflicts.iter().map(|it| format!("`git merge {}`", short_commit(it))).collect();
            self.remember(BATON, format!("Some of the others' work conflicts, and is not in your checkout. Run {}, and resolve the conflicts.", commands.join(", ")));
            self.run.unmerged.extend(conflicts.iter().cloned());
        }
    }
}
