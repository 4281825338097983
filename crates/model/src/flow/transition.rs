//! What each input does to a run.

use super::{Feedback, Input, Progress, Resumption, Retry, Run, Stage, Stop, Then};
use crate::access::{BATON, OWNER};
use crate::attempt::{Rejection, Report};
use crate::chain::{Action, Handoff, Step};
use crate::github::PullRequest;
use crate::runtime::Runtime;
use crate::text::{count, headline, short_commit};
use crate::{Error, Millis, Result};

/// Waits for a quota, in one turn.
const MAX_POSTPONEMENTS: u32 = 30;
const FEEDBACK_KEPT: usize = 10;

impl Run {
    /// Moves the run on, and returns the steps that join its chain. An error changes nothing.
    pub fn apply(&mut self, input: Input, now: Millis) -> Result<Vec<Step>> {
        let mut transition = Transition { run: self, now, steps: Vec::new() };
        transition.take(input)?;
        transition.join_branches();
        transition.enforce_limits();
        Ok(transition.steps)
    }

    pub(super) fn remember(&mut self, from: &str, text: String) {
        let feedback = &mut self.feedback;
        feedback.push(Feedback { from: from.to_owned(), text, turn: self.turn });
        feedback.drain(..feedback.len().saturating_sub(FEEDBACK_KEPT));
    }

    pub(super) fn begin(&mut self) {
        let position = self.position;
        Transition { run: self, now: 0, steps: Vec::new() }.go_to(position);
    }
}

pub(super) struct Transition<'a> {
    pub run: &'a mut Run,
    pub now: Millis,
    steps: Vec<Step>,
}

impl Transition<'_> {
    fn take(&mut self, input: Input) -> Result<()> {
        match (self.run.stage.clone(), input) {
            (_, Input::Used(usage)) => self.run.spent += usage,
            (_, Input::BranchEnded { task, member, outcome }) => {
                self.end_branch(task, member, outcome)
            }

            (Stage::Reviewing, Input::Approve { review, by, note }) if self.is_latest(review) => {
                self.count_approval(by, note)?
            }
            (Stage::Reviewing, Input::Reject { review, feedback }) if self.is_latest(review) => {
                self.run.rounds = 0;
                self.send_back(OWNER, feedback);
                self.tell_of_doubts();
            }
            (_, Input::Approve { review, .. } | Input::Reject { review, .. }) => {
                let open = self.run.handoff.as_ref().filter(|_| self.run.stage == Stage::Reviewing);
                let hint = open.map(|it| format!(". Its task now waits for review {}", it.id));
                return Err(Error::conflict(format!(
                    "review {review} is not open: it was decided, or the work has moved on{}",
                    hint.unwrap_or_default()
                )));
            }
            (Stage::Done | Stage::Canceled, _) => {
                return Err(Error::conflict("the run has already ended"));
            }

            (Stage::Working { .. } | Stage::Asking, Input::HandedOff(handoff)) => {
                self.take_handoff(handoff)
            }
            (Stage::Working { .. } | Stage::Asking, Input::Rejected { feedback }) => {
                self.member_rejects(feedback)
            }
            (Stage::Working { .. }, Input::AttemptFailed { reason }) => self.retry(reason),
            (Stage::Working { .. }, Input::Unavailable { reason, until }) => {
                self.do_without(reason, until)
            }
            (Stage::Working { .. }, Input::Asked(question)) => {
                // Its process runs, so whatever it waited for before is over.
                (self.run.question, self.run.stage) = (question, Stage::Working { retry: None });
            }
            (_, Input::Decided(permission)) => self.decide(permission)?,
            (Stage::Working { .. }, Input::Acknowledged { plan }) => {
                self.record(&self.holder(), Action::Acknowledged { plan });
            }
            (Stage::Working { .. }, Input::Delegate(delegation)) => self.delegate(delegation)?,
            (Stage::Reviewing | Stage::Merging { .. }, Input::ContextChanged { .. }) => {}
            (Stage::Working { .. }, Input::Seen { task }) => {
                self.run
                    .branches
                    .iter_mut()
                    .filter(|it| it.task == task)
                    .for_each(|it| it.is_seen = it.outcome.is_some());
            }
            (_, Input::ContextChanged { by }) => self.stir(&by),
            (_, Input::Messaged { from, to }) => self.follow_exchange(&from, to.as_deref()),
            (Stage::Combining { then }, Input::Combined { handoff, conflicts }) => {
                self.take_combined(then, handoff, &conflicts)
            }
            (Stage::Checking, Input::Checked(proof)) => self.judge(proof),

            (Stage::Merging { .. }, Input::MergeProgressed(progress)) => {
                self.run.stage = Stage::Merging { progress }
            }
            (Stage::Merging { .. }, Input::Checked(proof)) => self.judge_merge(proof),
            (Stage::Reviewing, Input::Renumbered { review }) => {
                let handoff = self.run.handoff.get_or_insert_default();
                handoff.id = review;
                let report = Report {
                    summary: "The merge met a failure that you had not seen.".to_owned(),
                    ..Report::default()
                };
                let step = Action::HandedOff(Handoff { report, ..handoff.clone() }.into());
                self.record(BATON, step);
            }
            (Stage::Merging { .. }, Input::MergeRefused { feedback }) => {
                self.spend_round(BATON, feedback.into())
            }
            (Stage::Merging { .. }, Input::Pushed(request)) => {
                let PullRequest { commit, number, url, .. } = request.clone();
                self.record(BATON, Action::Pushed { commit, number, url });
                self.run.pull_request = Some(request);
                self.run.stage = Stage::Merging { progress: Progress::default() };
            }
            (Stage::Merging { .. }, Input::Declined) => {
                let PullRequest { number, .. } = self.run.pull_request.take().unwrap_or_default();
                self.block(format!("Pull request {number} was closed without being merged. Resuming opens a new one."));
            }
            (Stage::Merging { .. }, Input::Objected { by, feedback, told }) => {
                self.run.pull_request.iter_mut().for_each(|it| it.told.extend(told.clone()));
                self.spend_round(&by, feedback);
            }
            (Stage::Merging { .. }, Input::Merged { commit }) => {
                let target = self.run.target.clone();
                self.finish(format!("Merged into {target} as {}.", short_commit(&commit)));
                self.record(BATON, Action::Merged { commit, target });
            }
            (_, Input::Stuck { reason }) if self.run.is_active() => self.block(reason),

            (
                Stage::Merging { progress: Progress { landing: true, .. } },
                Input::Cancel { .. } | Input::Halt { .. } | Input::ContractChanged { .. },
            ) => return Err(Error::conflict("the merge is landing; it is too late to stop it")),
            (_, Input::Halt { by, reason }) if self.run.is_under_way() => {
                self.stop_for(&by, reason)
            }
            (_, Input::Halt { .. }) => {
                return Err(Error::conflict("the run is not working, so it cannot be paused"));
            }
            (Stage::Blocked { resume, .. }, Input::Release { by }) => {
                self.record(&by, Action::Resumed { guidance: String::new() });
                self.enter_afresh(*resume);
            }
            (_, Input::Accept { .. } | Input::Resume(Resumption { member: Some(_), .. }))
                if self.run.is_taken_over =>
            {
                return Err(Error::conflict(
                    "that would leave your own edits behind; hand the work back, or resume it, first",
                ));
            }
            (stage, Input::Resume(resumption)) => self.resume(stage, resumption)?,
            (_, Input::TakeOver) => self.take_over()?,
            (_, Input::HandedBack(handoff)) if self.run.is_taken_over => {
                self.run.rounds = 0;
                self.hand_off(handoff);
            }
            (stage, Input::Accept { review }) => self.accept(&stage, review)?,
            (stage, Input::ContractChanged { criteria }) => self.change_contract(stage, criteria),
            (_, Input::Cancel { by }) => {
                self.run.result =
                    self.run.pull_request.as_ref().map(|it| {
                        format!("Canceled. Pull request {} was left as it is.", it.number)
                    });
                self.record(&by, Action::Canceled);
                self.enter(Stage::Canceled);
            }
            _ => return Err(Error::conflict("the run has moved on")),
        }
        Ok(())
    }

    /// Passes the work to a stop of the route.
    pub fn go_to(&mut self, position: usize) {
        let is_new = position != self.run.position || self.run.turn == 0;
        self.run.position = position;
        // A lead keeps its subtasks, and so their work.
        self.run.branches.retain(|it| it.delegation.is_some());
        match self.run.stop().clone() {
            Stop::Member(member) => self.begin_turn(self.run.in_place_of(member)),
            Stop::Together(members) => {
                self.run.missing.clear();
                self.branch_out(&members);
            }
            Stop::Board(members) => {
                if is_new || self.run.stirred.is_empty() {
                    (self.run.stirred, self.run.wakes) = (members, 0);
                }
                let next = self.run.stirred.remove(0);
                self.begin_turn(next);
            }
        }
    }

    pub fn begin_turn(&mut self, holder: usize) {
        self.run.holder = holder;
        self.run.turn += 1;
        (self.run.failures, self.run.postponements, self.run.falls_back) = (0, 0, false);
        match self.run.team.members[holder].runtime() {
            Runtime::Human => self.enter(Stage::Asking),
            Runtime::Team => self.branch_out(&[holder]),
            _ if self.run.to_combine.is_empty() => self.enter(Stage::Working { retry: None }),
            _ => self.enter(Stage::Combining { then: Then::Work }),
        }
    }

    /// Each of the others on the board has to see what a member wrote.
    fn stir(&mut self, by: &str) {
        if let Stop::Board(members) = self.run.stop().clone() {
            let run = &mut *self.run;
            let unaware: Vec<usize> = members
                .into_iter()
                .filter(|it| run.member_name(*it) != by && !run.stirred.contains(it))
                .collect();
            run.stirred.extend(unaware);
        }
    }

    pub fn member_rejects(&mut self, feedback: Rejection) {
        let holder = self.holder();
        match (self.run.position_before(), self.run.parent) {
            (Some(position), _) => self.spend_round_at(position, &holder, feedback),
            (None, Some(_)) => {
                self.record(&holder, Action::Refused { reason: feedback.text() });
                self.run.result = Some(format!("{holder} refused: {}", feedback.text()));
                self.enter(Stage::Canceled);
            }
            (None, None) => self.block(format!("{holder} refused the task: {}", feedback.text())),
        }
    }

    pub fn spend_round(&mut self, by: &str, feedback: Rejection) {
        self.spend_round_at(self.run.author_position(), by, feedback);
    }

    pub fn spend_round_at(&mut self, position: usize, by: &str, feedback: Rejection) {
        self.send_to(position, by, feedback);
        self.run.rounds += 1;
        let allowed = self.run.allowance.rounds;
        if self.run.rounds > allowed {
            let rounds = count(allowed, "round");
            let last = self.run.feedback.last().filter(|it| it.turn == self.run.turn);
            let last = last.map(|it| {
                format!(" Last by {}: {}", it.from, headline(&it.text, 200).trim_end_matches(':'))
            });
            self.block(format!(
                "The work was sent back again after its limit of {rounds}.{}",
                last.unwrap_or_default()
            ));
        }
    }

    pub fn send_back(&mut self, by: &str, feedback: Rejection) {
        self.send_to(self.run.author_position(), by, feedback);
    }

    fn send_to(&mut self, position: usize, by: &str, rejection: Rejection) {
        self.run.stirred.clear();
        self.go_to(position);
        let (to, text) = (self.run.at_work().join(", "), rejection.text());
        self.record(
            by,
            Action::SentBack { to, feedback: rejection.feedback, findings: rejection.findings },
        );
        self.remember(by, text);
    }

    fn retry(&mut self, reason: String) {
        self.run.failures += 1;
        let failures = self.run.failures;
        if failures > self.run.allowance.retries {
            let (holder, times) = (self.holder(), count(failures, "time"));
            self.block(format!("{holder} failed {times}, and has no retries left: {reason}"));
        } else {
            self.record(&self.holder(), Action::Failed { reason: reason.clone() });
            let not_before = self.now + (500 << failures.min(8));
            self.enter(Stage::Working {
                retry: Some(Retry { not_before, after: reason, for_quota: false }),
            });
        }
    }

    fn do_without(&mut self, reason: String, until: Option<Millis>) {
        let fell_back = std::mem::take(&mut self.run.falls_back);
        match (self.run.team.members[self.run.holder].fallback.filter(|_| !fell_back), until) {
            (Some(to), _) => {
                self.run.falls_back = true;
                self.record(&self.holder(), Action::FellBack { to, reason });
                self.enter(Stage::Working { retry: None });
            }
            (None, Some(not_before)) if self.run.postponements < MAX_POSTPONEMENTS => {
                self.run.postponements += 1;
                self.enter(Stage::Working {
                    retry: Some(Retry { not_before, after: reason, for_quota: true }),
                });
            }
            (None, Some(_)) => self.block(format!(
                "{} has waited {MAX_POSTPONEMENTS} times, and stops. {reason}",
                self.holder()
            )),
            (None, None) => self.block(reason),
        }
    }

    /// Only members spend, so work that is past them is never held up by a limit.
    fn enforce_limits(&mut self) {
        if self.run.needs_members()
            && self.run.parent.is_none()
            && let Some(reason) = self.run.limit_reached()
        {
            self.block(reason);
        }
    }

    pub fn remember(&mut self, from: &str, text: String) {
        self.run.remember(from, text);
    }

    pub fn block(&mut self, reason: String) {
        self.stop_for(BATON, reason);
    }

    fn stop_for(&mut self, by: &str, reason: String) {
        self.record(by, Action::Blocked { reason: reason.clone() });
        let resume = Box::new(self.run.stage.underlying().clone());
        self.enter(Stage::Blocked { reason, resume });
    }

    pub fn finish(&mut self, result: String) {
        self.run.result = Some(result);
        self.enter(Stage::Done);
    }

    pub fn enter(&mut self, stage: Stage) {
        self.run.enter(stage);
    }

    pub fn record(&mut self, by: &str, action: Action) {
        self.steps.push(Step { at: self.now, by: by.to_owned(), person: None, action });
    }

    pub fn holder(&self) -> String {
        self.run.member_name(self.run.holder).to_owned()
    }

    fn is_latest(&self, review: i64) -> bool {
        self.run.handoff.as_ref().is_some_and(|handoff| handoff.id == review)
    }
}
