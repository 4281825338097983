use super::*;
use crate::attempt::Report;
use crate::brief::Brief;
use crate::proof::CheckResult;
use crate::team::{Approval, TeamMember};

fn run_of(roles: &[&str], approval: Approval) -> Run {
    let member = |role: &&str| TeamMember {
        id: role.to_string(),
        role: role.to_string(),
        ..TeamMember::default()
    };
    let role = |name: &&str| Role {
        name: name.to_string(),
        description: String::new(),
        capabilities: vec![name.trim_end_matches("er").to_owned()],
        tools: vec![],
        instructions: format!("Be the {name}."),
        ..Role::default()
    };
    let team = Team {
        name: "team".into(),
        members: roles.iter().map(member).collect(),
        checks: vec!["make test".into()],
        approval,
        limits: Limits { rounds: 2, retries: 1, tokens: 100, ..Limits::default() },
        ..Team::default()
    };
    let crew = Crew { team, roles: roles.iter().map(role).collect(), ..Crew::default() };
    let mut run = Run::unstarted(crew, "main".into(), "base".into());
    run.start(1, None);
    run
}

fn pair() -> Run {
    run_of(&["engineer", "reviewer"], Approval::Final)
}

fn handoff(run: &Run, commit: &str) -> Input {
    Input::HandedOff(Handoff {
        id: run.fence,
        from: run.member_name(run.holder).to_owned(),
        objective: "goal".into(),
        report: Report { summary: format!("made {commit}"), ..Report::default() },
        commit: commit.into(),
        base: "base".into(),
        empty: commit == "base",
        ..Handoff::default()
    })
}

fn checked(run: &Run, passed: bool) -> Input {
    let check = CheckResult {
        command: "make test".into(),
        passed,
        output: "1 != 2".into(),
        ..Default::default()
    };
    Input::Checked(Proof { commit: run.head.clone(), checks: vec![check], with: vec![] })
}

/// Hands off `commit`, and answers the checks if the run asks for them.
fn submit(run: &mut Run, commit: &str, passes: bool) {
    run.apply(handoff(run, commit), 0).unwrap();
    if run.stage == Stage::Checking {
        run.apply(checked(run, passes), 0).unwrap();
    }
}

fn review_id(run: &Run) -> i64 {
    run.handoff.as_ref().map_or(0, |handoff| handoff.id)
}

fn brief(run: &Run) -> String {
    Brief::new(run, &Default::default(), &Default::default(), None).assignment
}

#[test]
fn a_failing_check_goes_back_with_its_output() {
    let mut run = pair();
    submit(&mut run, "a", false);
    assert_eq!((run.holder, run.turn), (0, 2));
    assert!(brief(&run).contains("`make test` failed on your commit:\n\n    1 != 2"));

    submit(&mut run, "b", true);
    assert_eq!(run.holder, 1);
    assert!(!brief(&run).contains("1 != 2"));
}

#[test]
fn an_unchanged_commit_is_not_checked_twice() {
    let mut run = pair();
    submit(&mut run, "a", true);
    run.apply(handoff(&run, "a"), 0).unwrap();
    assert_eq!(run.stage, Stage::Reviewing);
}

#[test]
fn a_rejection_reaches_the_author_even_if_the_reviewer_edited_last() {
    let mut run = run_of(&["architect", "engineer", "reviewer"], Approval::Final);
    for commit in ["design", "code", "typo"] {
        submit(&mut run, commit, true);
    }
    run.apply(Input::Reject { review: review_id(&run), feedback: "no".to_owned().into() }, 0)
        .unwrap();
    assert_eq!(run.member_name(run.holder), "engineer");
}

#[test]
fn a_persons_feedback_outlasts_a_failing_check() {
    let mut run = run_of(&["engineer"], Approval::Final);
    submit(&mut run, "a", true);
    run.apply(Input::Reject { review: review_id(&run), feedback: "use tabs".to_owned().into() }, 0)
        .unwrap();
    submit(&mut run, "b", false);
    assert!(brief(&run).contains("use tabs") && brief(&run).contains("1 != 2"));
}

#[test]
fn an_old_review_cannot_approve_newer_work() {
    let mut run = run_of(&["engineer"], Approval::Final);
    submit(&mut run, "a", true);
    let old = review_id(&run);
    run.apply(Input::Reject { review: old, feedback: "again".to_owned().into() }, 0).unwrap();
    submit(&mut run, "b", true);
    assert!(
        run.apply(Input::Approve { review: old, by: "owner".into(), note: String::new() }, 0)
            .is_err()
    );
    assert_eq!(run.stage, Stage::Reviewing);
}

#[test]
fn no_changes_needs_a_person_whatever_the_policy() {
    let mut run = run_of(&["engineer"], Approval::None);
    submit(&mut run, "base", true);
    assert_eq!(run.stage, Stage::Reviewing);
    run.apply(
        Input::Approve { review: review_id(&run), by: "owner".into(), note: String::new() },
        0,
    )
    .unwrap();
    assert_eq!(run.stage, Stage::Done);
}

#[test]
fn endless_rounds_stop_and_can_be_resumed() {
    let mut run = pair();
    for _ in 0..3 {
        submit(&mut run, "a", false);
    }
    assert!(matches!(&run.stage, Stage::Blocked { reason, .. } if reason.contains("2 rounds")));
    run.apply(
        Input::Resume(Resumption { guidance: "read the test".into(), ..Default::default() }),
        0,
    )
    .unwrap();
    assert_eq!(run.stage, Stage::Working { retry: None });
    assert!(brief(&run).contains("read the test") && brief(&run).contains("1 != 2"));
}

#[test]
fn failures_back_off_and_then_ask() {
    let mut run = pair();
    let failure = || Input::AttemptFailed { reason: "exit 3".into() };
    run.apply(failure(), 5).unwrap();
    let retry = Some(Retry { not_before: 1005, after: "exit 3".into(), for_quota: false });
    assert_eq!((&run.stage, run.turn), (&Stage::Working { retry }, 1));
    run.apply(failure(), 5).unwrap();
    assert!(matches!(&run.stage, Stage::Blocked { reason, .. } if reason.contains("exit 3")));
}

#[test]
fn resuming_raises_only_the_limit_that_ran_out() {
    let mut run = pair();
    run.apply(Input::Used(Usage { tokens: 130, ..Usage::default() }), 0).unwrap();
    assert!(matches!(&run.stage, Stage::Blocked { reason, .. } if reason.contains("130 used")));
    run.apply(Input::Resume(Resumption::default()), 0).unwrap();
    assert_eq!(run.allowance, Limits { tokens: 230, ..run.team.limits });
    assert_eq!(run.spent.usd, None);
}

#[test]
fn a_branch_keeps_as_much_guidance_as_its_parent() {
    let mut crew = pair().crew();
    crew.team.pattern = crate::team::Pattern::Peer;
    let mut run = Run::unstarted(crew, "main".into(), "base".into());
    run.start(1, None);
    let (mut tree, mut last_task) = (Tree([(1, run)].into()), 1);
    tree.apply(1, Input::Used(Usage::default()), 0, &mut last_task).unwrap();
    for round in 0..30 {
        let halt = Input::Halt { by: "owner".into(), reason: "wait".into() };
        let resumption = Resumption { guidance: round.to_string(), ..Resumption::default() };
        for input in [halt, Input::Resume(resumption)] {
            tree.apply(1, input, 0, &mut last_task).unwrap();
        }
    }
    let told = |task: i64| Vec::from_iter(tree.0[&task].feedback.iter().map(|it| it.text.clone()));
    assert_eq!(told(2), told(1));
}
