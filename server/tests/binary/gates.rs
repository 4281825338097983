use serde_json::json;

use crate::harness::{World, attempts, chain, member, text, wait_for, within_patience};

#[test]
fn a_rejection_reaches_its_author_once_though_it_is_busy_elsewhere() {
    let world = World::new();
    let engineer = format!(
        r#"echo "$brief" >>~/briefs-$BATON_TASK; echo x >>value; [ $BATON_TASK = 1 ] || {{ echo >~/busy; {}; }}"#,
        wait_for("go")
    );
    let reviewer = r#"baton accept --plan "I will read it"
        [ $(wc -l <value) -gt 2 ] || baton reject --finding 'critical:src/a b.rs:7: Close it' --finding 'minor: Rename'"#;
    world.run(&[&engineer, reviewer], json!({}));
    let review = world.review();
    world.baton(&["run", "team", "Another"]);
    world.note("busy");
    world.baton(&["review", "reject", &review, "--feedback", "Once more"]);
    assert_ne!(world.review(), review);

    let (task, briefs) = (world.finish(), world.note("briefs-1"));
    assert_eq!(
        briefs
            .matches("act on this now\n\n- critical:src/a b.rs:7: Close it\n- minor: Rename")
            .count(),
        1
    );
    assert_eq!(briefs.matches("act on this now\n\nOnce more").count(), 1);
    assert!(!world.note("briefs-2").contains("Once more"));
    assert_eq!(task["chain"][1]["plan"], "I will read it");
    assert_eq!(
        task["chain"][2]["findings"][0],
        json!({ "severity": "critical", "file": "src/a b.rs", "line": 7, "change": "Close it" })
    );
}

#[test]
fn a_slow_exit_after_a_handoff_starts_the_reviewer_once_even_across_a_restart() {
    let world = World::new();
    let engineer = "echo 2 >value; baton done --summary Done --question 'Is 2 enough?'; echo >>~/handed; sleep 5";
    world.run(&[engineer, r#"echo "$brief" | grep -F 'Is 2 enough?' >>~/reviewed"#], json!({}));
    world.note("handed");
    assert_eq!(attempts(&world.when("in_progress")), ["engineer running"]);
    world.kill_server();
    assert_eq!(world.when("in_review")["run"]["handoff"]["files"], json!(["value"]));
    assert_eq!(world.sh("cat ~/reviewed; wc -l <~/handed"), "- Is 2 enough?\n1");
}

#[test]
fn an_author_cannot_approve_pick_its_reviewer_or_go_round_a_gate() {
    let world = World::new();
    let tries = r#"echo '{name: team, members: [{id: engineer, role: engineer}]}' >"$TMPDIR/own.yaml"
        for try in 'review approve 1' 'reassign 1 engineer' 'team add -' 'task edit 1 --status done' 'task accept 1' \
            'task resume 1 --usd 99' 'resume-all' 'project set --daily-usd 9999'; do
            ! baton $try <"$TMPDIR/own.yaml" 2>>~/refusals || exit 1
        done"#;
    let engineer = format!(r#"echo 2 >value; case $brief in *Again*) {tries} ;; esac"#);
    world.run(&[&engineer, "true"], json!({}));
    world.baton(&["review", "reject", &world.review(), "--feedback", "Again"]);
    assert!(!attempts(&world.when("in_review")).contains(&"engineer failed".to_owned()));
    let refusals = world.note("refusals");
    assert_eq!(refusals.matches("only a person can").count(), 8, "{refusals}");
}

#[test]
fn a_judge_cannot_pass_its_own_change() {
    let world = World::new();
    world.run(
        &["touch work", "touch mine"],
        json!({ "verdicts": ["reviewer"], "approval": "none" }),
    );
    let expected = "engineer handed_off, reviewer handed_off, baton sent_back, engineer handed_off, reviewer handed_off, \
                    approval policy approved, baton merged";
    assert_eq!(chain(&world.when("done")).join(", "), expected);
}

#[test]
fn a_judges_change_goes_to_the_author_and_its_rejection_to_whoever_changed_the_work() {
    let world = World::new();
    let members = [
        member(
            "a",
            "engineer",
            "touch work; baton done --summary Built --constraint 'No new crates'",
        ),
        member(
            "judge",
            "reviewer",
            "echo \"$brief\" | grep -q 'No new crates'; touch mine; [ ! -e typo ] || baton reject --feedback Typo",
        ),
        member(
            "writer",
            "writer",
            "case $brief in *Typo*) rm -f typo ;; *) [ ! -e ~/seen ] || touch typo; touch ~/seen ;; esac",
        ),
    ];
    world.run_team(json!({ "members": members, "verdicts": "Reviewer", "approval": "none" }));
    let task = world.when("done");
    let sent = task["chain"].as_array().unwrap().iter().filter(|it| it["action"] == "sent_back");
    assert_eq!(Vec::from_iter(sent.map(|it| text(&it["to"]))), ["a", "judge", "writer", "judge"]);
}

#[test]
fn what_a_team_within_a_team_lacks_keeps_a_policy_from_approving() {
    let world = World::new();
    world.save_team(json!({ "name": "inner", "members": [member("x", "engineer", "touch work")], "checks": "! ls work", "limits": { "rounds": 0 } }));
    world.run_team(json!({ "members": [{ "id": "squad", "role": "engineer", "team": "inner" }], "approval": "none" }));
    world.task_when("2", "blocked");
    world.baton(&["task", "accept", "2"]);
    world.when("in_review");
    assert_eq!(
        world.json(&["review", "list"])[0]["missing"],
        json!(["in task 2, a person overrode the check `! ls work`"])
    );
}

#[test]
fn a_change_to_what_the_checks_run_is_pointed_out() {
    let world = World::new();
    world
        .sh("mkdir tests; echo false >verify.sh; touch tests/old; git add .; git commit -qm Tests");
    world.run(
        &["echo true >verify.sh; rm tests/old; touch tests/new; echo 2 >value"],
        json!({ "checks": "sh ./verify.sh" }),
    );
    let review = world.baton(&["review", "show", &world.review()]);
    assert!(
        review.contains("It changes tests, or files that the checks run: tests/old, verify.sh."),
        "{review}"
    );
}

#[test]
fn work_that_waits_to_merge_outlives_its_member_and_its_checkout() {
    let world = World::new();
    world.run(&["echo 2 >value"], json!({}));
    world.sh("echo mine >value");
    world.approve();
    assert!(text(&world.when("blocked")["reason"]).contains("is waiting"));
    world.save_team(json!({ "members": [member("other", "engineer", "true")] }));
    world.kill_server();
    world.sh("rm -rf ../data/projects/*/tasks");
    let task = world.when("blocked");
    assert!(task["result"].is_null() && !chain(&task).contains(&"baton merged".to_owned()));
    world.sh("git checkout -q value");
    assert!(within_patience(|| world.sh("git show main:value") == "2"));
    assert_eq!(world.sh("cat value"), "2");
    world.when("done");
}
