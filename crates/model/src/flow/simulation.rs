//! Thousands of runs of random teams, against members, checks and people that do anything at all.
//! Reports come late, twice or never, and the state goes through the store's form at random.

use std::collections::BTreeMap;

use super::*;
use crate::attempt::Rejection;
use crate::chain::Action;
use crate::proof::{Cause, CheckResult};
use crate::runtime::Runtime;
use crate::team::{Approval, Join, Pattern, TeamMember};

const RUNS: u64 = 3000;
const ROOT: i64 = 1;

struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % sides
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.roll(choices.len())].clone()
    }
}

fn crew(dice: &mut Dice, prefix: &str) -> Crew {
    loop {
        let mut crew = Crew::default();
        for number in 0..=dice.roll(5) {
            let (role, id) = (
                dice.pick(&["code", "code", "delegate", "review", "test"]),
                format!("{prefix}{number}"),
            );
            let runtime = dice.pick(&[
                Runtime::Claude,
                Runtime::Claude,
                Runtime::Claude,
                Runtime::Claude,
                Runtime::Human,
                Runtime::Team,
            ]);
            let runtime = Some(runtime).filter(|&it| it != Runtime::Team || prefix == "m");
            let team = (runtime == Some(Runtime::Team)).then(|| "inner".to_owned());
            crew.inner.extend(team.as_ref().map(|_| (id.clone(), self::crew(dice, "n"))));
            crew.roles.push(Role {
                name: role.into(),
                capabilities: vec![role.into()],
                ..Role::default()
            });
            crew.team.members.push(TeamMember {
                id,
                role: role.into(),
                runtime,
                team,
                ..TeamMember::default()
            });
        }
        let pattern = dice.pick(Pattern::ALL);
        crew.team = Team {
            name: "team".into(),
            pattern,
            join: dice
                .pick(&[None, Some(Join::Any), Some(Join::Quorum(2))])
                .filter(|_| pattern == Pattern::FanOut),
            verdicts: ["review", "test"]
                .into_iter()
                .filter(|_| dice.roll(3) == 0)
                .map(String::from)
                .collect(),
            checks: vec!["make".into()],
            approval: dice.pick(Approval::ALL),
            limits: Limits { rounds: 2, retries: 1, tokens: 300, parallel: 2, ..Limits::default() },
            ..crew.team
        };
        if crew.team.validate().is_ok() {
            return crew;
        }
    }
}

struct World {
    dice: Dice,
    tree: Tree,
    last_task: i64,
    last_id: i64,
    /// Reports that are on their way, each with the fence that it was made under.
    late: Vec<(i64, i64, Input)>,
    tokens: u64,
    /// Of the root: by commit, who has handed it off; the commits that passed; the last approval.
    handed: BTreeMap<String, Vec<String>>,
    passed: Vec<String>,
    /// Those whose only failures were flaky or not new.
    doubted: Vec<String>,
    approval: Option<(String, Action)>,
}

impl World {
    fn handoff(&mut self, run: &Run, changes: bool) -> Handoff {
        self.last_id += 1;
        let commit = if changes { format!("c{}", self.last_id) } else { run.head.clone() };
        Handoff {
            id: self.last_id,
            from: run.member_name(run.holder).into(),
            empty: commit == "base",
            commit,
            ..Handoff::default()
        }
    }

    /// What the engine or a person might say next. With `is_calm`, only what brings the end nearer.
    fn next_input(&mut self, run: &Run, is_calm: bool) -> Option<Input> {
        let (roll, text) = (if is_calm { 0 } else { self.dice.roll(12) }, || "words".to_owned());
        let review = run.handoff.as_ref().map_or(0, |it| it.id);
        let member = self.dice.pick(&run.team.members).id;
        Some(match (&run.stage, roll) {
            (Stage::Done | Stage::Canceled, _) => return None,
            (_, 11) => match self.dice.roll(9) {
                0 => Input::Cancel { by: "owner".into() },
                1 | 2 => Input::ContractChanged { criteria: vec![] },
                3 | 4 => Input::Halt { by: "owner".into(), reason: text() },
                5 => Input::Approve { review, by: "owner".into(), note: String::new() },
                6 => Input::TakeOver,
                _ => Input::Stuck { reason: text() },
            },
            (Stage::Working { .. } | Stage::Asking, 0..=4) => {
                Input::HandedOff(self.handoff(run, roll > 1))
            }
            (Stage::Working { .. } | Stage::Asking, 5) => {
                Input::Rejected { feedback: text().into() }
            }
            (Stage::Working { .. }, 6) => match self.dice.roll(3) {
                0 => Input::Unavailable { reason: text(), until: self.dice.pick(&[None, Some(1)]) },
                _ => Input::AttemptFailed { reason: text() },
            },
            (Stage::Working { .. }, 7) => {
                Input::Used(Usage { tokens: 70, work_millis: 10, ..Usage::default() })
            }
            (Stage::Working { .. }, 8) => {
                Input::ContextChanged { by: run.member_name(run.holder).into() }
            }
            (Stage::Working { .. }, _) => {
                let (instructions, wait) = (self.dice.roll(5).to_string(), self.dice.roll(2) == 0);
                Input::Delegate(Delegation {
                    to: member,
                    instructions,
                    wait,
                    ..Delegation::default()
                })
            }
            (Stage::Combining { .. }, _) => Input::Combined {
                handoff: self.handoff(run, !is_calm),
                conflicts: Vec::from_iter((roll > 8).then(text)),
            },
            (Stage::Checking, _) | (Stage::Merging { .. }, 7..) => {
                let check = CheckResult {
                    command: "make".into(),
                    passed: roll < 9,
                    cause: (roll >= 9).then(|| self.dice.pick(Cause::ALL)),
                    ..CheckResult::default()
                };
                Input::Checked(Proof {
                    commit: run.head.clone(),
                    checks: vec![check],
                    with: vec![],
                })
            }
            (Stage::Merging { .. }, 6) => Input::MergeRefused { feedback: text() },
            (Stage::Merging { .. }, _) => Input::Merged { commit: text() },
            (Stage::Reviewing, ..8) => {
                Input::Approve { review, by: "owner".into(), note: String::new() }
            }
            (Stage::Reviewing, _) => Input::Reject { review, feedback: Rejection::from(text()) },
            (_, 1..=5) if run.is_taken_over => {
                Input::HandedBack(Handoff { from: "owner".into(), ..self.handoff(run, roll > 1) })
            }
            (Stage::Blocked { .. }, 9) => Input::Accept { review },
            (Stage::Blocked { .. }, _) => Input::Resume(Resumption {
                member: (roll > 6).then_some(member),
                ..Resumption::default()
            }),
            (Stage::Waiting | Stage::Held { .. } | Stage::Asking, _) => return None,
        })
    }

    fn deliver(&mut self, task: i64, fence: i64, input: Input) {
        let usage = if let Input::Used(usage) = &input { usage.tokens } else { 0 };
        if self.tree.0[&task].fence != fence && usage == 0 {
            return;
        }
        let before = self.tree.clone();
        let Ok(effects) = self.tree.apply(task, input, self.last_id, &mut self.last_task) else {
            return assert_eq!(self.tree, before);
        };
        self.tokens += usage;
        for (_, step) in effects.steps.into_iter().filter(|it| it.0 == ROOT) {
            match step.action {
                Action::HandedOff(handoff) => {
                    self.approval = None;
                    self.handed.entry(handoff.commit).or_default().push(handoff.from);
                }
                Action::Checked(proof) if proof.passed() => self.passed.push(proof.commit),
                Action::Checked(proof) if !proof.faults_the_work() => {
                    self.doubted.push(proof.commit)
                }
                Action::SentBack { .. } => self.approval = None,
                action @ (Action::Approved { .. } | Action::Overrode { .. }) => {
                    self.approval = Some((step.by, action))
                }
                _ => {}
            }
        }
        self.check();
    }

    fn check(&self) {
        let (runs, root) = (&self.tree.0, &self.tree.0[&ROOT]);
        let count = |test: fn(&Run) -> bool| runs.values().filter(|it| test(it)).count();
        let waits_on_person = count(|it| {
            matches!(it.stage, Stage::Blocked { .. } | Stage::Reviewing | Stage::Asking)
        });
        assert!(
            root.has_ended() || count(Run::is_active) + waits_on_person > 0,
            "stranded: {runs:#?}"
        );
        assert!(
            !root.has_ended() || runs.values().all(Run::has_ended),
            "a branch outlived its run"
        );

        assert_eq!(root.spent.tokens, self.tokens);
        for (id, run) in runs.iter().filter(|it| matches!(it.1.stage, Stage::Working { .. })) {
            assert!(root.spent.tokens < root.allowance.tokens, "task {id} works past the limit");
            assert!(run.rounds <= run.allowance.rounds && run.failures <= run.allowance.retries);
        }
        for run in runs.values().filter(|it| it.pattern() != Pattern::Peer) {
            let at_work =
                run.branches.iter().filter(|it| runs.get(&it.task).is_some_and(Run::is_active));
            assert!(at_work.count() <= run.allowance.parallel as usize);
        }

        assert!(
            runs.values()
                .all(|it| it.parent.is_none() || !matches!(it.stage, Stage::Merging { .. }))
        );
        match (&root.stage, &self.approval) {
            (Stage::Merging { .. }, Some((by, Action::Approved { commit, .. }))) => {
                assert!(*commit == root.head);
                assert!(
                    self.passed.contains(commit) || by == "owner" && self.doubted.contains(commit)
                );
                assert!(by == "owner" || root.team.approval == Approval::None);
                let passers = &self.handed[commit];
                for role in &root.team.verdicts {
                    assert!(
                        root.team
                            .members
                            .iter()
                            .any(|it| it.role == *role && passers.contains(&it.id))
                    );
                    let is_judge = |name: &String| {
                        root.team
                            .members
                            .iter()
                            .any(|it| it.id == *name && root.team.verdicts.contains(&it.role))
                    };
                    assert!(!passers.iter().all(is_judge), "only {passers:?} passed it: {root:?}");
                    assert!(
                        passers.iter().any(|it| *it != passers[0]),
                        "{} passed its own work",
                        passers[0]
                    );
                }
            }
            (Stage::Merging { .. }, Some((by, Action::Overrode { commit, .. }))) => {
                assert!(by == "owner" && *commit == root.head)
            }
            (Stage::Merging { .. }, _) => panic!("merging with no approval"),
            _ => {}
        }
    }

    fn step(&mut self, is_calm: bool) {
        let live: Vec<(i64, Run)> = self
            .tree
            .0
            .iter()
            .filter(|it| !it.1.has_ended())
            .map(|(id, run)| (*id, run.clone()))
            .collect();
        let (task, run) = self.dice.pick(&live);
        let Some(input) = self.next_input(&run, is_calm) else { return };
        match if is_calm { 0 } else { self.dice.roll(20) } {
            1 => self.late.push((task, run.fence, input)),
            2 => {
                self.late.push((task, run.fence, input.clone()));
                self.deliver(task, run.fence, input);
            }
            3 => self
                .late
                .pop()
                .into_iter()
                .for_each(|(task, fence, input)| self.deliver(task, fence, input)),
            4 => assert_eq!(
                serde_json::from_str::<Run>(&serde_json::to_string(&run).unwrap()).unwrap(),
                run
            ),
            _ => self.deliver(task, run.fence, input),
        }
    }
}

#[test]
fn every_run_ends_or_waits_on_a_person_within_its_limits_and_merges_only_through_its_gates() {
    let mut merged = BTreeMap::new();
    for seed in 0..RUNS {
        let mut dice = Dice(seed);
        let mut run = Run::unstarted(crew(&mut dice, "m"), "main".into(), "base".into());
        run.start(ROOT, None);
        let (pattern, tree) = (run.team.pattern, Tree([(ROOT, run)].into()));
        let (late, handed, passed, doubted, approval) = Default::default();
        let mut world = World {
            dice,
            tree,
            last_task: ROOT,
            last_id: 0,
            tokens: 0,
            late,
            handed,
            passed,
            doubted,
            approval,
        };
        world.deliver(ROOT, 1, Input::Used(Usage::default()));
        for step in 0.. {
            if world.tree.0[&ROOT].has_ended() {
                break;
            }
            assert!(step < 3000, "seed {seed} never ends: {:?}", world.tree.0[&ROOT]);
            world.step(step > 60);
        }
        let is_merged =
            world.tree.0[&ROOT].result.as_ref().is_some_and(|it| it.starts_with("Merged"));
        *merged.entry(pattern).or_insert(0) += u32::from(is_merged);
    }
    assert!(Pattern::ALL.iter().all(|pattern| merged[pattern] > 50), "{merged:?}");
}
