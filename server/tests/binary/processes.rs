use serde_json::json;

use crate::harness::{World, attempts, chain, text, wait_for, within_patience};

/// Leaves a grandchild in a session of its own, deaf to SIGTERM, whose pid goes in HOME.
const DAEMON: &str = r#"(setsid sh -c 'trap "" TERM; echo $$ >"$HOME/daemon"; while :; do sleep 1; done' &)
                        until [ -s "$HOME/daemon" ]; do sleep 0.05; done"#;

fn is_alive(pid: &str) -> bool {
    baton_runner::process::birth(pid.parse().unwrap()).is_some()
}

#[test]
fn no_descendant_outlives_its_attempt_however_that_ends() {
    let endings: [fn(&World); 4] = [
        |world| drop(world.sh("touch ~/go")),
        |world| drop(world.baton(&["task", "cancel", "1"])),
        |world| drop(world.baton(&["server", "stop"])),
        World::kill_server,
    ];
    for end in endings {
        let world = World::new();
        let mut bystander = world.command("sleep").arg("600").spawn().unwrap();
        world.run(&[&format!("{DAEMON}; {}", wait_for("go"))], json!({}));
        let daemon = world.note("daemon");
        assert!(is_alive(&daemon));

        end(&world);
        assert!(within_patience(|| !is_alive(&daemon)));
        assert_eq!(bystander.try_wait().unwrap(), None);
        bystander.kill().unwrap();
        bystander.wait().unwrap();
    }
}

#[test]
fn a_run_killed_at_each_stage_finishes_with_its_files_intact() {
    let world = World::new();
    // Each stage hangs the first time, and passes the second.
    let hang_once =
        |name| format!(r#"[ -e "$HOME/{name}" ] || {{ echo >"$HOME/{name}"; sleep 600; }}"#);
    let engineer = format!("echo try >>tries; {}", hang_once("engineer"));
    let check = format!("{}; [ ! -e theirs ] || {{ {}; }}", hang_once("check"), hang_once("merge"));
    world.run(&[&engineer, &hang_once("reviewer")], json!({ "checks": [check] }));
    let crash_in = |stage| {
        world.note(stage);
        world.kill_server();
        world.baton(&["task", "list"]);
    };
    ["engineer", "check", "reviewer"].into_iter().for_each(crash_in);
    world.review();
    world.sh("touch theirs; git add .; git commit -qm Theirs");
    world.approve();
    crash_in("merge");

    let task = world.when("done");
    assert_eq!(
        attempts(&task),
        ["engineer interrupted", "engineer finished", "reviewer interrupted", "reviewer finished"]
    );
    assert_eq!(world.sh("cat tries; git rev-list --merges --count HEAD; git fsck"), "try\ntry\n1");
}

#[test]
fn a_verdict_given_before_a_crash_is_not_worked_for_again() {
    let world = World::new();
    let engineer =
        r#"echo 2 >value; baton done --summary Done; echo >>"$HOME/engineer"; sleep 600"#;
    world.run(&[engineer, r#"echo once >>"$HOME/reviewer""#], json!({}));
    world.note("engineer");
    world.kill_server();

    let task = world.when("in_review");
    assert_eq!(attempts(&task), ["engineer finished", "reviewer finished"]);
    assert_eq!(chain(&task), ["engineer handed_off", "reviewer handed_off"]);
    assert_eq!(world.note("reviewer"), "once");
    assert_eq!(task["run"]["handoff"]["empty"], false);
}

#[test]
fn a_resumed_attempt_waits_until_the_old_one_is_gone() {
    let world = World::new();
    let engineer = format!(
        r#"if [ -e "$HOME/daemon" ]; then [ ! -e "/proc/$(cat "$HOME/daemon")" ]; else {DAEMON}; sleep 600; fi"#
    );
    world.run(&[&engineer], json!({ "limits": { "retries": 0 } }));
    world.note("daemon");
    world.kill_server();
    assert_eq!(attempts(&world.when("in_review")), ["engineer interrupted", "engineer finished"]);
}

#[test]
fn a_killed_keeper_leaves_nobody_behind() {
    for with_server in [false, true] {
        let world = World::new();
        let engineer = format!(
            r#"[ ! -e "$HOME/keeper" ] || exit 0; {DAEMON}; echo $PPID >"$HOME/keeper"; sleep 600"#
        );
        world.run(&[&engineer], json!({}));
        let keeper = world.note("keeper");
        if with_server {
            world.sh(&format!("kill -STOP {keeper}"));
            world.kill_server();
        }
        // Losing its parent while stopped may already have hung it up.
        world.sh(&format!("kill -KILL {keeper} || true"));
        world.when("in_review");
        assert!(within_patience(|| !is_alive(&world.note("daemon"))));
    }
}

#[test]
fn a_commit_that_hangs_can_be_canceled() {
    let world = World::new();
    let engineer = r#"git config filter.slow.clean 'echo $$ >"$HOME/filter"; sleep 600'
                      echo '* filter=slow' >.gitattributes"#;
    world.run(&[engineer], json!({}));
    let filter = world.note("filter");
    world.baton(&["task", "cancel", "1"]);
    assert!(within_patience(|| !is_alive(&filter)));
}

#[test]
fn an_attempts_claims_end_with_it_and_its_messages_are_told_again() {
    let world = World::new();
    let engineer = r#"case $brief in *"Mind the gap"*) exit ;; esac
        a2a claim schema; a2a recv --wait 60; echo >"$HOME/heard"; sleep 600"#;
    world.run(&[engineer], json!({}));
    world.baton(&["bus", "send", "engineer", "Mind the gap"]);
    world.note("heard");
    assert!(
        world.refusal(&["bus", "claim", "schema", "--as", "other"]).contains("held by 'engineer'")
    );
    world.kill_server();
    world.when("in_review");
    assert_eq!(world.json(&["bus", "claims"]), json!([]));
}

#[test]
fn checkouts_that_a_crash_left_are_removed() {
    let world = World::new();
    world.run(&["touch new"], json!({ "approval": "none" }));
    world.when("done");
    world.baton(&["server", "stop"]);
    world.sh("cd ../data/projects/*; mkdir -p tasks/1/member-1");
    world.when("done");
    assert!(within_patience(|| world.sh("ls ../data/projects/*/tasks").is_empty()));
}

#[test]
fn a_silent_member_is_stopped_but_one_that_waits_for_an_answer_is_not_charged() {
    let world = World::new();
    world.run(&["sleep 600"], json!({ "limits": { "silence": 0.01, "retries": 0 } }));
    assert!(text(&world.when("blocked")["reason"]).ends_with("silent for 0.01 minutes"));

    let engineer =
        "baton bus send owner Which? --type request >&2; baton bus recv --wait 60 >answer";
    world.add_team(&[engineer], json!({ "limits": { "silence": 0.03, "minutes": 0.03 } }));
    world.baton(&["run", "team", "Ask"]);
    assert_eq!(world.task_when("2", "blocked")["reason"], "engineer asks you: Which?");
    world.sh("sleep 3");
    world.baton(&["bus", "send", "engineer", "That", "--reply-to", "1"]);
    world.task_when("2", "in_review");
}

#[test]
fn ten_members_that_flood_their_output_leave_claims_approvals_and_stops_working() {
    let world = World::without_server();
    let mut server = world.serve(&["--parallel", "11"]);
    let engineer = r#"[ "$BATON_TASK" != 1 ] || { touch work; exit; }
        echo >~/"$BATON_TASK"; while :; do seq 50; sleep 0.1; done"#;
    world.run(&[engineer], json!({}));
    let floods: Vec<String> = (0..10).map(|_| world.baton(&["run", "team", "Print"])).collect();
    floods.iter().for_each(|id| drop(world.note(id)));
    world.baton(&["token", "create", "--member", "ada"]);
    world.baton(&["bus", "claim", "schema", "--as", "ada"]);
    world.finish();
    world.baton(&["stop-all"]);
    for id in &floods {
        assert_eq!(attempts(&world.task_when(id, "blocked")), ["engineer stopped"]);
    }
    world.baton(&["server", "stop"]);
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_member_that_waits_for_a_person_leaves_its_place_to_another() {
    let world = World::without_server();
    let mut server = world.serve(&["--parallel", "1"]);
    let engineer = r#"[ "$BATON_TASK" != 1 ] || { baton bus send owner Which? --type request; baton bus recv --wait 100; }; touch work"#;
    world.run(&[engineer], json!({}));
    world.when("blocked");
    world.task_when(&world.baton(&["run", "team", "Another"]), "in_review");
    world.baton(&["server", "stop"]);
    assert!(server.wait().unwrap().success());
}
