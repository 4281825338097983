use super::{Feedback, Input, Progress, Retry, Run, Stage};
use crate::access::{BATON, OWNER};
use crate::chain::{Action, Handoff, Proof, Step};
use crate::team::Approval;
use crate::text::{count, short_commit};
use crate::{Error, Millis, Result};

/// Recorded as the approver where the team asks for no approval.
const POLICY: &str = "approval policy";
const FEEDBACK_KEPT: usize = 10;

impl Run {
    /// Moves the run on, and returns the steps that join its chain. An error changes nothing.
    pub fn apply(&mut self, input: Input, now: Millis) -> Result<Vec<Step>> {
        let mut transition = Transition { run: self, now, steps: Vec::new() };
        transition.take(input)?;
        transition.enforce_limits();
        Ok(transition.steps)
    }
}

struct Transition<'a> {
    run: &'a mut Run,
    now: Millis,
    steps: Vec<Step>,
}

impl Transition<'_> {
    fn take(&mut self, input: Input) -> Result<()> {
        match (self.run.stage.clone(), input) {
            (_, Input::Used(usage)) => self.run.spent += usage,

            (Stage::Working { .. }, Input::HandedOff(handoff)) => self.hand_off(handoff),
            (Stage::Working { .. }, Input::Rejected { feedback }) => self.member_rejects(feedback),
            (Stage::Working { .. }, Input::AttemptFailed { reason }) => self.retry(reason),
            (Stage::Checking, Input::Checked(proof)) => self.judge(proof),

            (Stage::Reviewing, Input::Approve { review }) if self.is_latest(review) => {
                self.approve(OWNER);
            }
            (Stage::Reviewing, Input::Reject { review, feedback }) if self.is_latest(review) => {
                self.run.rounds = 0;
                self.send_back(OWNER, feedback);
            }
            (_, Input::Approve { review } | Input::Reject { review, .. }) => {
                return Err(Error::conflict(format!(
                    "review {review} is not open: it was decided, or the work has moved on"
                )));
            }

            (Stage::Merging { .. }, Input::MergeProgressed(progress)) => {
                self.run.stage = Stage::Merging { progress };
            }
            (Stage::Merging { .. }, Input::Checked(proof)) => self.judge_merge(proof),
            (Stage::Merging { .. }, Input::MergeRefused { feedback }) => {
                self.spend_round(BATON, feedback);
            }
            (Stage::Merging { .. }, Input::Merged { commit }) => {
                let target = self.run.target.clone();
                self.finish(format!("Merged into {target} as {}.", short_commit(&commit)));
                self.record(BATON, Action::Merged { commit, target });
            }

            (_, Input::Stuck { reason }) if self.run.is_active() => self.block(reason),
            (Stage::Blocked { resume, .. }, Input::Resume { guidance }) => {
                self.resume(*resume, guidance);
            }
            (_, Input::Resume { .. }) => {
                return Err(Error::conflict("the run has not stopped, so it cannot be resumed"));
            }

            (Stage::Merging { progress: Progress { landing: true, .. } }, Input::Cancel) => {
                return Err(Error::conflict("the merge is landing; it is too late to cancel"));
            }
            (
                Stage::Merging { progress: Progress { landing: true, .. } },
                Input::ContractChanged { .. },
            ) => {
                return Err(Error::conflict(
                    "the merge is landing; it is too late to change the contract",
                ));
            }
            (Stage::Done | Stage::Canceled, _) => {
                return Err(Error::conflict("the run has already ended"));
            }
            (stage, Input::ContractChanged { criteria }) => self.change_contract(stage, criteria),
            (_, Input::Cancel) => {
                self.record(OWNER, Action::Canceled);
                self.enter(Stage::Canceled);
            }
            _ => return Err(Error::conflict("the run has moved on")),
        }
        Ok(())
    }

    fn hand_off(&mut self, handoff: Handoff) {
        let run = &mut *self.run;
        if handoff.commit != run.head && !run.roles[run.holder].reviews() {
            run.author = run.holder;
        }
        run.head.clone_from(&handoff.commit);
        run.failures = 0;
        run.handoff = Some(handoff.clone());
        // A pass holds for as long as the commit is the same.
        run.proof.take_if(|proof| proof.commit != handoff.commit || !proof.passed());
        // What Baton itself objected to is about to be tried again.
        run.feedback.retain(|feedback| feedback.from != BATON);
        let is_proven = run.proof.is_some() || run.checks().is_empty();
        self.record(&handoff.from.clone(), Action::HandedOff(handoff));
        if is_proven { self.pass_gate() } else { self.enter(Stage::Checking) }
    }

    fn judge(&mut self, proof: Proof) {
        self.record(BATON, Action::Checked(proof.clone()));
        if proof.passed() {
            self.run.proof = Some(proof);
            self.pass_gate();
        } else {
            self.spend_round(BATON, failure_report("on your commit", &proof));
        }
    }

    fn judge_merge(&mut self, proof: Proof) {
        self.record(BATON, Action::Checked(proof.clone()));
        if !proof.passed() {
            let target = &self.run.target;
            let place = format!("once your work was merged with the current `origin/{target}`");
            self.spend_round(BATON, failure_report(&place, &proof));
        }
    }

    /// Decides whether a proven handoff needs a person.
    fn pass_gate(&mut self) {
        match (self.run.team.approval, self.run.holder_is_last()) {
            (Approval::Every, _) | (Approval::Final, true) => self.enter(Stage::Reviewing),
            // Changing nothing is not a success that a policy may claim.
            (Approval::None, true) if self.is_empty() => self.enter(Stage::Reviewing),
            (Approval::None, true) => self.approve(POLICY),
            (Approval::Final | Approval::None, false) => self.begin_turn(self.run.holder + 1),
        }
    }

    fn approve(&mut self, by: &str) {
        self.record(by, Action::Approved { commit: self.run.head.clone() });
        if !self.run.holder_is_last() {
            self.begin_turn(self.run.holder + 1);
        } else if self.is_empty() {
            self.finish("Accepted with no changes, so nothing was merged.".to_owned());
        } else {
            self.enter(Stage::Merging { progress: Progress::default() });
        }
    }

    /// All that was done or judged was for the old terms. A member at work starts again with its
    /// files and the new brief, and work that is past its author goes back.
    fn change_contract(&mut self, stage: Stage, criteria: Vec<String>) {
        const FEEDBACK: &str = "The contract has changed. Bring the work in line with it.";
        (self.run.criteria, self.run.proof) = (criteria, None);
        let (stage, stopped_by) = match stage {
            Stage::Blocked { resume, reason } => (*resume, Some(reason)),
            stage => (stage, None),
        };
        let is_judging =
            self.run.holder > self.run.author && self.run.roles[self.run.holder].reviews();
        if matches!(stage, Stage::Working { .. }) && !is_judging {
            self.remember(OWNER, FEEDBACK.to_owned());
            self.enter(stage);
        } else {
            self.send_back(OWNER, FEEDBACK.to_owned());
        }
        if let Some(reason) = stopped_by {
            self.enter(Stage::Blocked { reason, resume: Box::new(self.run.stage.clone()) });
        }
    }

    fn member_rejects(&mut self, feedback: String) {
        let holder = self.run.member_name(self.run.holder).to_owned();
        if self.run.holder == 0 {
            self.block(format!("{holder} refused the task: {feedback}"));
        } else {
            self.run.author = self.run.author.min(self.run.holder - 1);
            self.spend_round(&holder, feedback);
        }
    }

    fn spend_round(&mut self, by: &str, feedback: String) {
        self.send_back(by, feedback);
        self.run.rounds += 1;
        let allowed = self.run.allowance.rounds;
        if self.run.rounds > allowed {
            let rounds = count(allowed, "round");
            self.block(format!("The work was sent back again after its limit of {rounds}."));
        }
    }

    fn send_back(&mut self, by: &str, feedback: String) {
        let to = self.run.member_name(self.run.author).to_owned();
        self.record(by, Action::SentBack { to, feedback: feedback.clone() });
        self.begin_turn(self.run.author);
        self.remember(by, feedback);
    }

    fn retry(&mut self, reason: String) {
        self.run.failures += 1;
        let failures = self.run.failures;
        if failures > self.run.allowance.retries {
            let holder = self.run.member_name(self.run.holder);
            let times = count(failures, "time");
            self.block(format!("{holder} failed {times}, and has no retries left: {reason}"));
        } else {
            let not_before = self.now + (500 << failures.min(8));
            self.enter(Stage::Working { retry: Some(Retry { not_before, after: reason }) });
        }
    }

    fn resume(&mut self, stage: Stage, guidance: String) {
        self.record(OWNER, Action::Resumed { guidance: guidance.clone() });
        self.run.top_up();
        if !guidance.trim().is_empty() {
            self.remember(OWNER, guidance);
        }
        self.enter(match stage {
            Stage::Working { .. } => Stage::Working { retry: None },
            Stage::Merging { .. } => Stage::Merging { progress: Progress::default() },
            other => other,
        });
    }

    /// Only members spend, so work that is past them is never held up by a limit.
    fn enforce_limits(&mut self) {
        if matches!(self.run.stage, Stage::Working { .. })
            && let Some(reason) = self.run.limit_reached()
        {
            self.block(reason);
        }
    }

    fn begin_turn(&mut self, holder: usize) {
        self.run.holder = holder;
        self.run.turn += 1;
        self.run.failures = 0;
        self.enter(Stage::Working { retry: None });
    }

    fn remember(&mut self, from: &str, text: String) {
        let feedback = &mut self.run.feedback;
        feedback.push(Feedback { from: from.to_owned(), text, turn: self.run.turn });
        feedback.drain(..feedback.len().saturating_sub(FEEDBACK_KEPT));
    }

    fn block(&mut self, reason: String) {
        self.record(BATON, Action::Blocked { reason: reason.clone() });
        self.enter(Stage::Blocked { reason, resume: Box::new(self.run.stage.clone()) });
    }

    fn finish(&mut self, result: String) {
        self.run.result = Some(result);
        self.enter(Stage::Done);
    }

    fn enter(&mut self, stage: Stage) {
        self.run.stage = stage;
        self.run.fence += 1;
    }

    fn record(&mut self, by: &str, action: Action) {
        self.steps.push(Step { at: self.now, by: by.to_owned(), action });
    }

    fn is_latest(&self, review: i64) -> bool {
        self.run.handoff.as_ref().is_some_and(|handoff| handoff.id == review)
    }

    fn is_empty(&self) -> bool {
        self.run.handoff.as_ref().is_some_and(|handoff| handoff.empty)
    }
}

fn failure_report(place: &str, proof: &Proof) -> String {
    let reports: Vec<String> = proof
        .failures()
        .map(|check| {
            // Indented, so that nothing in the output can close the block early.
            let output: Vec<String> = check.output.lines().map(|l| format!("    {l}")).collect();
            format!("The check `{}` failed {place}:\n\n{}", check.command, output.join("\n"))
        })
        .collect();
    reports.join("\n\n")
}
