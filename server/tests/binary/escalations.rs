use serde_json::json;

use crate::harness::{World, attempts, chain, member, text, wait_for};

#[test]
fn a_reply_loop_is_halted_with_its_cycle_and_can_be_resumed() {
    for names in [&["a", "b"][..], &["a", "b", "c"]] {
        let world = World::new();
        let peer = |at: usize| {
            let next = names[(at + 1) % names.len()];
            let opening = if at == 0 { "baton bus send b Hello" } else { ":" };
            let script = format!("[ ! -e ~/calm ] || {{ touch $BATON_MEMBER; exit; }}; {opening}
                while :; do [ -z \"$(baton bus recv --wait 60)\" ] || {{ baton bus send {next} Thanks; [ {at} != 1 ] || baton bus send {next} Again; }}; done");
            member(names[at], "engineer", &script)
        };
        world.run_team(
            json!({ "pattern": "peer", "members": Vec::from_iter((0..names.len()).map(peer)) }),
        );
        let reason = text(&world.when("blocked")["reason"]).to_owned();
        assert!(
            reason.ends_with(&format!(
                "40 times in a row: {}.",
                if names.len() == 2 { "b → a → b" } else { "a → b → c → a" }
            )),
            "{reason}"
        );
        assert_eq!(attempts(&world.json(&["task", "show", "2"])), ["a stopped"]);
        world.sh("touch ~/calm");
        world.baton(&["task", "resume", "1"]);
        world.when("in_review");
    }
}

#[test]
fn a_run_is_paused_with_its_branches_and_keeps_their_files() {
    let world = World::new();
    let script = format!("echo x >>$BATON_MEMBER; echo >~/began; {}", wait_for("go"));
    world.run_team(json!({ "pattern": "peer", "members": [member("a", "engineer", &script)] }));
    world.note("began");
    world.baton(&["task", "pause", "1"]);
    assert_eq!(world.when("blocked")["reason"], "You paused it.");
    assert_eq!(world.json(&["task", "show", "2"])["reason"], "Paused, as task 1 is.");
    world.kill_server();
    world.sh("touch ~/go");
    world.baton(&["task", "resume", "1"]);
    world.finish();
    assert_eq!(world.sh("cat a"), "x\nx");
}

#[test]
fn a_failing_member_is_replaced_but_never_by_its_judge() {
    let world = World::new();
    let members = [
        member("a", "engineer", "exit 1"),
        member("b", "engineer", "echo 2 >value"),
        member("judge", "reviewer", "true"),
    ];
    world.run_team(json!({ "members": members, "limits": { "retries": 0 } }));
    world.when("blocked");
    assert!(world.refusal(&["reassign", "1", "judge"]).contains("can take its place"));
    world.baton(&["reassign", "1", "b"]);
    assert_eq!(
        chain(&world.finish())[..4],
        ["baton blocked", "owner resumed", "owner reassigned", "b handed_off"]
    );
}

#[test]
fn waiting_on_a_run_ends_when_only_a_stopped_subtask_is_left() {
    let world = World::new();
    let members = [member("a", "engineer", "exit 1"), member("b", "engineer", "sleep 1; touch b")];
    world.save_team(json!({ "pattern": "peer", "members": members, "limits": { "retries": 0 } }));
    assert!(
        world
            .refusal(&["run", "team", "Goal", "--wait"])
            .contains("subtask 2 of task 1 is blocked")
    );
    world.baton(&["task", "cancel", "2"]);
    world.when("in_review");
    assert_eq!(world.json(&["review", "list"])[0]["missing"], json!(["a (task 2) was canceled"]));
}

#[test]
fn accepting_work_as_it_is_is_recorded_as_an_override() {
    let world = World::new();
    world.run(
        &["echo 2 >value", "true"],
        json!({ "checks": ["true", "grep 1 value"], "verdicts": "reviewer", "limits": { "rounds": 0 } }),
    );
    world.when("blocked");
    world.sh("touch other; git add .; git commit -qm Other");
    world.baton(&["task", "accept", "1"]);
    let task = world.when("done");
    let step =
        task["chain"].as_array().unwrap().iter().find(|it| it["action"] == "overrode").unwrap();
    assert_eq!(step["skipped"], json!(["the check `grep 1 value`", "the verdict of reviewer"]));
    let message = world.sh("git log -1 --format=%B");
    assert!(message.contains("Gates-overridden-by: owner") && !message.contains("Approved-by"));
}

#[test]
fn a_limit_is_raised_to_what_the_person_says() {
    let world = World::new();
    world.run(&["baton usage --tokens 1 --usd 2; sleep 600"], json!({ "limits": { "usd": 1 } }));
    world.when("blocked");
    assert!(world.refusal(&["task", "resume", "1", "--usd", "1.5"]).contains("too low"));
    world.baton(&["task", "resume", "1", "--usd", "3.5"]);
    assert!(text(&world.when("blocked")["reason"]).contains("$3.50 (usd), with $4.00 spent"));
}

#[test]
fn a_lead_that_is_replaced_leaves_its_subtasks_work_and_one_that_never_stops_is_stopped() {
    let world = World::new();
    let members = [
        member("lead", "orchestrator", "baton delegate a Work --wait; exit 1"),
        member("a", "engineer", "touch work"),
        member("heir", "engineer", "[ -e ~/calm ] || baton delegate a Again"),
    ];
    world.run_team(json!({ "pattern": "supervisor", "members": members, "limits": { "retries": 0, "rounds": 1 } }));
    world.when("blocked");
    world.baton(&["reassign", "1", "heir"]);
    assert!(text(&world.when("blocked")["reason"]).contains("woken with results 4 times"));
    world.sh("touch ~/calm");
    world.baton(&["task", "resume", "1"]);
    assert_eq!(world.finish()["run"]["handoff"]["files"], json!(["work"]));
}

#[test]
fn only_the_parts_that_fell_short_are_done_again_and_they_hear_the_guidance() {
    let world = World::new();
    let picky = "case $brief in *Please*) touch b ;; *) baton reject --feedback No ;; esac";
    let members = [
        member("lead", "engineer", "true"),
        member("a", "engineer", "echo >>~/ran"),
        member("b", "engineer", picky),
    ];
    world.run_team(json!({ "pattern": "fan-out", "join": "all", "members": members }));
    world.when("blocked");
    world.baton(&["task", "resume", "1", "--guidance", "Please"]);
    world.finish();
    assert_eq!(world.sh("wc -l <~/ran; ls b"), "1\nb");
}
