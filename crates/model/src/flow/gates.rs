//! From a handoff to its approval: checks, required verdicts, and a person.

use super::transition::Transition;
use super::{Delivery, Progress, Remark, Stage, Stop};
use crate::access::{BATON, OWNER};
use crate::account::Quorum;
use crate::attempt::Conclusion;
use crate::chain::{Action, Handoff};
use crate::proof::{CheckResult, Proof};
use crate::team::{Approval, Join, Pattern};
use crate::text::{count, fenced, indented, short_commit};
use crate::{Error, Result};

/// Recorded as the approver where the team asks for no approval.
const POLICY: &str = "approval policy";
const REMARKS_KEPT: usize = 40;

impl Transition<'_> {
    pub fn hand_off(&mut self, handoff: Handoff) {
        let run = &mut *self.run;
        let is_changed = handoff.commit != run.head;
        if is_changed {
            (run.passes, run.maker) = (Vec::new(), Some(handoff.from.clone()));
        }
        if is_changed && run.pattern() == Pattern::Pipeline && !run.is_judging() {
            run.author = run.position;
        }
        if !run.passes.contains(&handoff.from) {
            run.passes.push(handoff.from.clone());
        }
        run.head.clone_from(&handoff.commit);
        (run.failures, run.handoff) = (0, Some(handoff.clone()));
        (run.exchanges, run.waived, run.excused) = Default::default();
        run.conclusion = handoff.report.outcome.or(run.conclusion).filter(|_| handoff.empty);
        let dissent = handoff.report.dissent.clone().filter(|it| !it.trim().is_empty());
        run.keep_dissent(dissent.map(|text| Remark { by: handoff.from.clone(), text }));
        // What is not the work's fault holds for as long as the commit is the same.
        run.proof.take_if(|proof| proof.commit != handoff.commit || proof.faults_the_work());
        let is_on_the_way = run.position < run.finishing_position() || !run.stirred.is_empty();
        // What Baton itself objected to is about to be tried again.
        run.feedback.retain(|feedback| feedback.from != BATON || is_on_the_way);
        let is_proven = run.proof.is_some() || run.checks().is_empty() || is_on_the_way;
        if handoff.from != BATON {
            self.note(&handoff.from, &handoff.report.text());
        }
        self.record(&handoff.from.clone(), Action::HandedOff(handoff.into()));
        if is_proven { self.pass_gate() } else { self.enter(Stage::Checking) }
    }

    pub fn note(&mut self, by: &str, text: &str) {
        let (team, remarks) = (&self.run.team, &mut self.run.remarks);
        remarks.push(Remark { by: by.to_owned(), text: text.to_owned() });
        // A conversation is read in full.
        if team.pattern != Pattern::Conversation {
            remarks.extract_if(..remarks.len() - 1, |it| it.by == by).for_each(drop);
            remarks.drain(..remarks.len().saturating_sub(REMARKS_KEPT.max(team.members.len() + 1)));
        }
    }

    pub fn judge(&mut self, proof: Proof) {
        self.record(BATON, Action::Checked(proof.clone()));
        self.run.proof = Some(proof.clone());
        match proof.faults_the_work() {
            true => self.spend_round(BATON, failure_report("on your commit", &proof).into()),
            false => self.pass_gate(),
        }
    }

    pub fn judge_merge(&mut self, proof: Proof) {
        self.record(BATON, Action::Checked(proof.clone()));
        if proof.faults_the_work() {
            let place =
                format!("once your work was merged with the current `origin/{}`", self.run.target);
            self.spend_round(BATON, failure_report(&place, &proof).into());
        } else if !self.run.may_land_with(&proof) {
            let blank = Proof { commit: self.run.head.clone(), ..Proof::default() };
            let shown = &mut self.run.proof.get_or_insert(blank).checks;
            shown.retain(|old| proof.failures().all(|it| it.command != old.command));
            shown.extend(proof.failures().cloned());
            self.enter(Stage::Reviewing);
        }
    }

    /// For work that a person sends back. They may want those failures mended, or another try.
    pub fn tell_of_doubts(&mut self) {
        if let Some(proof) = self.run.proof.take_if(|proof| !proof.passed()) {
            let report = |check: &CheckResult| {
                Some(format!(
                    "The person saw that {}:\n\n{}",
                    check.doubt()?,
                    fenced(&check.output)
                ))
            };
            self.remember(BATON, Vec::from_iter(proof.checks.iter().filter_map(report)).join("\n"));
        }
    }

    /// Decides whether a proven handoff needs a person.
    fn pass_gate(&mut self) {
        let is_last = self.run.is_finishing();
        if is_last && !self.has_its_verdicts() {
            return;
        }
        match (self.run.team.approval, is_last) {
            _ if self.run.is_branch => self.go_on(),
            _ if self.run.is_gated() => self.enter(Stage::Reviewing),
            (Approval::Every, _) => self.enter(Stage::Reviewing),
            // What a team within a team brings is approved with the whole.
            _ if self.run.parent.is_some() => self.go_on(),
            (Approval::Final, true) => self.enter(Stage::Reviewing),
            (_, true) if !self.run.quorums().is_empty() => self.enter(Stage::Reviewing),
            // Changing nothing, doing only a part or failing a check is not a success that a policy may claim.
            (Approval::None, true) if self.is_empty() || !self.run.reservations().is_empty() => {
                self.enter(Stage::Reviewing);
            }
            (Approval::None, true) => self.approve(POLICY, String::new()),
            (Approval::Final | Approval::None, false) => self.go_on(),
        }
    }

    /// If not, the work goes to whoever has to look at it.
    fn has_its_verdicts(&mut self) -> bool {
        let run = &*self.run;
        if let Some(role) = run.missing_verdicts().first() {
            let has_role = |stop: &Stop| matches!(stop, &Stop::Member(it) if run.team.members[it].role == **role);
            let position = run.route.iter().position(has_role).unwrap_or(run.position);
            self.spend_round_at(
                position,
                BATON,
                "The work has changed since your verdict. Judge it again.".to_owned().into(),
            );
            return false;
        }
        let Some(maker) =
            run.maker.as_ref().filter(|maker| run.needs_verdicts() && run.is_unseen(maker))
        else {
            return true;
        };
        let feedback = format!(
            "{maker} changed the work, and cannot pass its own change. Look it over, and hand it off."
        );
        self.spend_round_at(self.run.author, BATON, feedback.into());
        false
    }

    pub fn count_approval(&mut self, person: String, note: String) -> Result<()> {
        let (quorums, given) = (self.run.quorums(), &self.run.approved_by);
        let lack = self.run.lacking_approvals().unwrap_or_default();
        if given.contains(&person) {
            return Err(Error::conflict(format!("you have approved it, and it waits for {lack}")));
        }
        if !quorums.is_empty() && !quorums.iter().any(|it| it.counts(&person)) {
            return Err(Error::forbidden(format!("{person} is no approver; it waits for {lack}")));
        }
        self.run.approved_by.push(person);
        match self.run.lacking_approvals() {
            Some(_) => self.record_approval(OWNER, note),
            None => self.approve(OWNER, note),
        }
        Ok(())
    }

    fn approve(&mut self, by: &str, note: String) {
        let failed = self.run.proof.iter().flat_map(Proof::failures);
        self.run.excused = failed.map(|it| it.command.clone()).collect();
        self.record_approval(by, note);
        self.go_on();
    }

    fn record_approval(&mut self, by: &str, note: String) {
        let contract_revision = self.run.handoff.as_ref().map_or(0, |it| it.contract_revision);
        self.record(
            by,
            Action::Approved { commit: self.run.head.clone(), contract_revision, note },
        );
    }

    fn go_on(&mut self) {
        if self.run.is_finishing() {
            return self.deliver();
        }
        let Stop::Board(members) = self.run.stop().clone() else {
            return self.go_to(self.run.position + 1);
        };
        if self.run.stirred.is_empty() {
            return self.go_to(self.run.position + 1);
        }
        self.go_to(self.run.position);
        self.run.wakes += 1;
        if self.run.wakes as usize > members.len() * self.run.allowance.rounds as usize {
            let rounds = count(self.run.allowance.rounds, "round");
            self.block(format!("The members still wake each other after the limit of {rounds}."));
        }
    }

    pub fn deliver(&mut self) {
        let result = match (self.run.parent, self.run.delivery) {
            (Some(_), _) => {
                self.run.handoff.as_ref().map(|it| it.report.summary.clone()).unwrap_or_default()
            }
            (None, Delivery::Rehearsal) => {
                "The rehearsal is over. Nothing was merged or spent.".to_owned()
            }
            (None, Delivery::Document) => "Approved. The result is ready to download.".to_owned(),
            (None, _) if self.is_empty() => {
                let conclusion = self.run.conclusion.unwrap_or(Conclusion::Empty);
                format!("{}, so nothing was merged.", conclusion.title())
            }
            (None, Delivery::Merge | Delivery::PullRequest) => {
                return self.enter(Stage::Merging { progress: Progress::default() });
            }
        };
        self.finish(result);
    }

    fn is_empty(&self) -> bool {
        self.run.handoff.as_ref().is_some_and(|handoff| handoff.empty)
    }
}

impl super::Run {
    pub(super) fn quorums(&self) -> Vec<Quorum> {
        let is_whole = self.parent.is_none() && self.is_finishing();
        let others = self.other_quorums.iter().filter(|_| is_whole).cloned();
        let all = self.team.quorum().filter(|_| !self.is_branch).into_iter().chain(others);
        all.filter(|_| self.delivery != Delivery::Rehearsal).collect()
    }

    /// In words, where more than one person's say is needed.
    pub fn lacking_approvals(&self) -> Option<String> {
        let mut lacks =
            Vec::from_iter(self.quorums().iter().filter_map(|it| it.lack(&self.approved_by)));
        lacks.dedup();
        (!lacks.is_empty()).then(|| lacks.join(", and "))
    }

    /// Whether no member comes after this handoff.
    pub fn is_finishing(&self) -> bool {
        self.is_at_last_stop() && self.stirred.is_empty()
    }

    /// A gate stays in its place when another member stands in there.
    fn is_gated(&self) -> bool {
        match *self.stop() {
            Stop::Member(seat) => self.team.members[seat].gated,
            Stop::Board(_) => self.team.members[self.holder].gated,
            Stop::Together(_) => false,
        }
    }

    /// What the result lacks, beyond what the team's own `join` allows for.
    pub(super) fn shortfalls(&self) -> Vec<String> {
        let is_expected = matches!(self.team.join, Some(Join::Any | Join::Quorum(_)));
        let left_out = self.handoff.iter().flat_map(|it| &it.left_out);
        let left_out = left_out
            .map(|it| format!("commit {} conflicted, and was not merged", short_commit(it)));
        self.missing
            .iter()
            .filter(|_| !is_expected)
            .chain(&self.doubts)
            .cloned()
            .chain(left_out)
            .collect()
    }

    /// Its shortfalls, and the checks that it did not pass.
    pub(super) fn reservations(&self) -> Vec<String> {
        let doubts = self.proof.iter().flat_map(|it| &it.checks).filter_map(CheckResult::doubt);
        self.shortfalls().into_iter().chain(doubts).collect()
    }

    /// Whether each failure is one that the person approved the work with.
    pub fn may_land_with(&self, proof: &Proof) -> bool {
        !proof.faults_the_work() && proof.failures().all(|it| self.excused.contains(&it.command))
    }

    /// A member's latest takes the place of its earlier one.
    pub(super) fn keep_dissent(&mut self, remarks: impl IntoIterator<Item = Remark>) {
        for remark in remarks {
            self.dissent.retain(|it| it.by != remark.by);
            self.dissent.push(remark);
        }
    }

    /// Whether nobody else has passed its change. A judge's change has to be passed by the author.
    fn is_unseen(&self, maker: &str) -> bool {
        let is_judge = |name: &str| {
            self.team
                .members
                .iter()
                .any(|it| it.id == name && self.team.verdicts.contains(&it.role))
        };
        match self.route[self.author] {
            Stop::Member(author) if is_judge(maker) => {
                !self.passes.iter().any(|it| it == self.member_name(self.in_place_of(author)))
            }
            _ if is_judge(maker) => self.passes.iter().all(|it| is_judge(it)),
            _ => self.passes.iter().all(|it| it == maker),
        }
    }

    pub(super) fn is_judging(&self) -> bool {
        self.team.reviews(&self.roles, self.holder)
    }

    fn needs_verdicts(&self) -> bool {
        !self.is_branch && !self.team.verdicts.is_empty()
    }

    /// The required roles that have not passed the commit as it now is.
    pub fn missing_verdicts(&self) -> Vec<&String> {
        let has_passed = |role: &String| {
            self.team.members.iter().any(|it| it.role == *role && self.passes.contains(&it.id))
        };
        self.team
            .verdicts
            .iter()
            .filter(|role| self.needs_verdicts() && !has_passed(role))
            .collect()
    }
}

fn failure_report(place: &str, proof: &Proof) -> String {
    let reports: Vec<String> = proof
        .failures()
        .filter(|check| check.faults_the_work())
        .map(|check| {
            // Indented, so that nothing in the output can close the block early.
            let output = indented(&check.output);
            format!("The check `{}` failed {place}:\n\n{}", check.command, output.trim_end())
        })
        .collect();
    reports.join("\n\n")
}
