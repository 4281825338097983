use serde_json::json;

use crate::harness::{World, attempts, member, text, wait_for};

#[test]
fn members_that_pass_a_shared_limit_all_stop_and_queued_work_waits() {
    let world = World::new();
    let spender = format!(
        "echo >~/$BATON_MEMBER; {}; while baton usage --tokens 30; do :; done; sleep 600",
        wait_for("go")
    );
    let mut members = ["lead", "a", "b", "c", "d"].map(|id| member(id, "engineer", &spender));
    members[0] = member("lead", "engineer", "true");
    world.run_team(json!({ "pattern": "fan-out", "members": members, "limits": { "tokens": 100, "parallel": 3 } }));
    let _ = ["a", "b", "c"].map(|name| world.note(name));
    world.sh("touch ~/go");
    let task = world.when("blocked");
    assert_eq!(task["reason"], "The run reached its limit of 100 tokens, with 120 used.");
    assert_eq!(task["cost"], json!({ "tokens": 120, "usd": null, "unpriced": true }));
    assert!(world.baton(&["task", "show", "1"]).contains("120 tokens, cost unknown"));
    let attempts =
        ["2", "3", "4", "5"].map(|id| attempts(&world.json(&["task", "show", id])).concat());
    assert_eq!(attempts, ["a stopped", "b stopped", "c stopped", ""]);
}

#[test]
fn a_daily_cap_halts_every_run_until_it_is_raised() {
    let world = World::new();
    let engineer = r#"[ ! -e ~/calm ] || { touch "$BATON_TASK"; exit; }; baton usage --tokens 1 --usd 3; echo >~/spent; sleep 600"#;
    world.add_team(&[engineer], json!({}));
    world.baton(&["project", "set", "--daily-usd", "5"]);
    world.baton(&["run", "team", "One"]);
    world.note("spent");
    world.baton(&["run", "team", "Two"]);
    for id in ["1", "2"] {
        assert!(
            text(&world.task_when(id, "blocked")["reason"])
                .contains("daily cap of $5.00, with $6.00 spent")
        );
    }
    world.baton(&["task", "create", "Queued", "--to", "team"]);
    world.baton(&["run", "team", "Late"]);
    assert!(attempts(&world.task_when("4", "blocked")).is_empty());
    assert!(world.refusal(&["task", "resume", "1"]).contains("daily cap"));
    world.kill_server();
    assert!(world.baton(&["status"]).contains("Today: 2 tokens, $6.00"));
    world.task_when("3", "open");

    world.sh("touch ~/calm");
    world.baton(&["project", "set", "--daily-usd", "50"]);
    let _ = ["1", "2", "3", "4"].map(|id| world.task_when(id, "in_review"));
}

#[test]
fn one_command_stops_everything_and_another_goes_on() {
    let world = World::new();
    world.run(&[&format!("touch work; echo $$ >~/pid; {}", wait_for("go"))], json!({}));
    let pid = world.note("pid");
    world.baton(&["run", "team", "Paused by hand"]);
    world.baton(&["task", "pause", "2"]);
    world.baton(&["stop-all"]);
    assert!(text(&world.when("blocked")["reason"]).contains("baton resume-all"));
    world.sh(&format!("while kill -0 {pid} 2>/dev/null; do sleep 0.05; done; touch ~/go"));
    world.baton(&["resume-all"]);
    world.when("in_review");
    world.task_when("2", "blocked");
}
