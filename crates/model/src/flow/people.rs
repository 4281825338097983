//! What a person does with a run that has stopped, or whose terms they change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::transition::Transition;
use super::{Progress, Run, Stage, Stop};
use crate::access::OWNER;
use crate::chain::Action;
use crate::question::Permission;
use crate::team::Limits;
use crate::{Error, Result};

/// Whatever ran out is granted again, unless a new limit is given for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resumption {
    /// Goes into the next brief.
    pub guidance: String,
    /// Another of the team's members, who takes the holder's place.
    pub member: Option<String>,
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
    pub minutes: Option<f64>,
    pub messages: Option<u64>,
}

impl Transition<'_> {
    pub fn resume(&mut self, stage: Stage, resumption: Resumption) -> Result<()> {
        let Resumption { guidance, member, usd, tokens, minutes, messages } = resumption;
        if !matches!(stage, Stage::Blocked { .. }) && member.is_none() {
            return Err(Error::conflict(match stage {
                Stage::Waiting => "the run waits for its subtasks; resume the one that has stopped",
                Stage::Asking => {
                    "the run waits for your turn; answer with `baton done` or `baton reject`"
                }
                _ if self.run.question.is_some() => {
                    "the run waits for your answer, which `baton task show` has"
                }
                _ => "the run has not stopped, so it cannot be resumed",
            }));
        }
        if self.run.parent.is_some() && (usd.or(minutes).is_some() || tokens.or(messages).is_some())
        {
            return Err(Error::invalid(format!(
                "a subtask has the limits of task {}; raise them there",
                self.run.root
            )));
        }
        let holder = &self.run.team.members[self.run.holder];
        if self.run.is_taken_over && member.is_none() && holder.needs_a_runner() {
            return Err(Error::conflict(format!(
                "{} works on a runner, which lacks your edits; use `baton task hand-back`",
                holder.id
            )));
        }
        let heir = member.map(|name| self.heir(&name)).transpose()?;
        let mut raised = self.run.clone();
        (raised.rounds, raised.failures, raised.postponements, raised.wakes, raised.exchanges) =
            Default::default();
        raised.renew_accounts();
        let old = raised.topped_up();
        let (usd, minutes) = (usd.unwrap_or(old.usd), minutes.unwrap_or(old.minutes));
        raised.allowance = Limits {
            usd,
            minutes,
            tokens: tokens.unwrap_or(old.tokens),
            messages: messages.unwrap_or(old.messages),
            ..old
        };
        raised.allowance.validate()?;
        if let Some(reached) = raised.limit_reached().filter(|_| raised.parent.is_none()) {
            return Err(Error::invalid(format!("that limit is too low. {reached}")));
        }
        *self.run = raised;

        self.record(OWNER, Action::Resumed { guidance: guidance.clone() });
        match (heir, stage.underlying().clone()) {
            (Some(heir), _) => {
                self.record(
                    OWNER,
                    Action::Reassigned {
                        from: self.holder(),
                        to: self.run.member_name(heir).to_owned(),
                    },
                );
                if let &Stop::Member(seat) = self.run.stop() {
                    self.run.stand_ins.insert(seat, heir);
                }
                self.begin_turn(heir);
            }
            (None, stage) => self.enter_afresh(stage),
        }
        if !guidance.trim().is_empty() {
            self.remember(OWNER, guidance);
        }
        Ok(())
    }

    pub fn enter_afresh(&mut self, stage: Stage) {
        self.enter(match stage {
            Stage::Working { .. } => Stage::Working { retry: None },
            Stage::Merging { .. } => Stage::Merging { progress: Progress::default() },
            other => other,
        });
    }

    fn heir(&self, name: &str) -> Result<usize> {
        let (run, heirs) = (&*self.run, self.run.heirs());
        if heirs.is_empty() {
            return Err(Error::conflict("no other member can take the work over as it now stands"));
        }
        let names: Vec<&str> = heirs.iter().map(|&it| run.member_name(it)).collect();
        let heir = run.team.find(&run.roles, name.trim()).into_iter().find(|it| heirs.contains(it));
        heir.ok_or_else(|| Error::unknown("member that can take its place", name, &names))
    }

    /// Stops the run at the turn of whoever does the work.
    pub fn take_over(&mut self) -> Result<()> {
        let (position, member) = self.run.seat_to_take_over().ok_or_else(|| {
            Error::conflict("work cannot be taken over while it is with subtasks, or being merged")
        })?;
        let is_at_work =
            self.run.is_taken_over || matches!(self.run.stage.underlying(), Stage::Working { .. });
        if position != self.run.position || !is_at_work {
            self.run.position = position;
            self.begin_turn(member);
        }
        if !self.run.is_taken_over {
            self.record(OWNER, Action::TookOver { from: self.holder() });
        }
        let resume = Box::new(self.run.stage.underlying().clone());
        self.enter(Stage::Blocked { reason: "You have taken the work over.".to_owned(), resume });
        (self.run.is_taken_over, self.run.taken_turn) = (true, Some(self.run.turn));
        Ok(())
    }

    pub fn decide(&mut self, Permission { question, decision }: Permission) -> Result<()> {
        let question = self.run.question.take_if(|it| it.id == question && it.rule.is_some());
        let question =
            question.ok_or_else(|| Error::conflict("that permission is no longer asked for"))?;
        self.record(OWNER, Action::Decided { question, decision });
        Ok(())
    }

    /// Takes the last handoff as it is, past whatever gates it has not passed.
    pub fn accept(&mut self, stage: &Stage, review: i64) -> Result<()> {
        let handoff = self
            .run
            .handoff
            .clone()
            .filter(|it| it.id == review && matches!(stage, Stage::Blocked { .. }));
        let Some(handoff) = handoff else {
            return Err(Error::conflict(
                "only a run that has stopped can be accepted as it is, at its last handoff",
            ));
        };
        let run = &mut *self.run;
        if handoff.commit != run.head {
            run.passes.clear();
        }
        let proof = run.proof.clone().filter(|proof| proof.commit == handoff.commit);
        let has_passed = |command: &String| {
            proof.iter().flat_map(|it| &it.checks).any(|it| it.passed && it.command == *command)
        };
        let all = [run.waived.clone(), run.checks(), run.merge_checks()].concat();
        run.waived = all.into_iter().filter(|command| !has_passed(command)).collect();
        let checks = run.waived.iter().map(|command| format!("the check `{command}`"));
        let verdicts =
            run.missing_verdicts().into_iter().map(|role| format!("the verdict of {role}"));
        let skipped: Vec<String> = checks.chain(verdicts).collect();
        run.doubts.extend(skipped.iter().map(|gate| format!("a person overrode {gate}")));
        (run.head, run.branches, run.rounds) = (handoff.commit.clone(), Vec::new(), 0);
        self.record(OWNER, Action::Overrode { commit: handoff.commit, skipped });
        // One person's override does not stand in for those who have to approve.
        let mut at_the_end = self.run.clone();
        (at_the_end.position, at_the_end.stirred) = (at_the_end.route.len() - 1, Vec::new());
        if at_the_end.parent.is_some() || at_the_end.quorums().is_empty() {
            self.deliver();
        } else {
            *self.run = at_the_end;
            self.enter(Stage::Reviewing);
        }
        Ok(())
    }

    /// All that was done or judged was for the old terms. A member at work starts again with its
    /// files and the new brief, and work that is past its author goes back.
    pub fn change_contract(&mut self, stage: Stage, criteria: Vec<String>) {
        const FEEDBACK: &str = "The contract has changed. Bring the work in line with it.";
        let run = &mut *self.run;
        (run.criteria, run.proof, run.passes, run.draft) = (criteria, None, Vec::new(), None);
        let is_judging = run.position > run.author && run.is_judging();
        match stage.underlying() {
            _ if run.is_taken_over => return self.remember(OWNER, FEEDBACK.to_owned()),
            working @ Stage::Working { .. } if !is_judging => {
                self.remember(OWNER, FEEDBACK.to_owned());
                self.enter(working.clone());
            }
            _ => self.send_back(OWNER, FEEDBACK.to_owned().into()),
        }
        if let Stage::Blocked { reason, .. } = stage {
            self.enter(Stage::Blocked { reason, resume: Box::new(self.run.stage.clone()) });
        }
    }
}

impl Run {
    /// The stop, and the member there: the one at work, unless it only judges, or else the author.
    pub fn seat_to_take_over(&self) -> Option<(usize, usize)> {
        let stage = self.stage.underlying();
        let is_holders =
            self.is_taken_over || matches!(stage, Stage::Working { .. }) && !self.is_judging();
        let seat = match (self.author_position(), &self.route[self.author_position()]) {
            _ if is_holders => (self.position, self.holder),
            (position, &Stop::Member(member)) => (position, self.in_place_of(member)),
            (position, Stop::Together(members) | Stop::Board(members)) => (position, members[0]),
        };
        let is_settled =
            self.branches.is_empty() && self.to_combine.is_empty() && !self.has_ended();
        Some(seat).filter(|it| {
            is_settled
                && self.team.members[it.1].team.is_none()
                && !matches!(stage, Stage::Merging { .. })
        })
    }

    /// Who could take the holder's place. A judge and the work that it judges never change places.
    pub fn heirs(&self) -> Vec<usize> {
        let (team, holder) = (&self.team, self.holder);
        let is_held = matches!(self.stage.underlying(), Stage::Working { .. } | Stage::Asking);
        let is_fit = |it: &usize| match team.judges(holder) {
            true => team.members[*it].role == team.members[holder].role,
            false => !team.judges(*it) && self.roles[holder].reviews() == self.roles[*it].reviews(),
        };
        // A team could not see to the subtasks that it would be left.
        let is_able = |it: &usize| self.branches.is_empty() || team.members[*it].team.is_none();
        (0..team.members.len())
            .filter(|it| is_held && *it != holder)
            .filter(is_able)
            .filter(is_fit)
            .collect()
    }
}
