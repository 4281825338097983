use serde_json::json;

use crate::harness::{World, attempts, chain, new_database, postgres, text, wait_for};

const ENGINEER: &str = r#"
case $brief in
*"Please add a note"*) echo noted >note ;;
*"wanted 3"*) echo 3 >value ;;
*"Your role: engineer"*"The value is 3."*) echo 2 >value ;;
*) exit 1 ;;
esac
baton done --summary "The value is $(cat value)" --step Edited --constraint "Keep it a number"
"#;

const REVIEWER: &str = r#"
case $brief in *"The value is 3"*Edited*"Keep it a number"*) ;; *) exit 1 ;; esac
[ -e note ] && echo "Looks right" || baton reject --feedback "Please add a note"
"#;

fn takes_a_goal_to_a_merge(world: &World) {
    let check = "grep -qx '[13]' value || { echo wanted $((1 + 2)); exit 1; }";
    world.add_team(&[ENGINEER, REVIEWER], json!({ "checks": [check] }));
    world.sh(r#"printf '\357\273\277The value is 3.\r\n' >../contract.md"#);
    let id =
        world.baton(&["run", "team", "Raise the value", "--contract", "../contract.md", "--wait"]);
    assert_eq!(world.baton(&["task", "packet", &id, "contract"]), "The value is 3.");

    let review = &world.json(&["review", "list"])[0];
    assert_eq!((&review["task"], &review["checks"][0]["passed"]), (&json!(1), &json!(true)));
    assert!(world.baton(&["review", "show", &review["id"].to_string()]).contains("\n-1\n+3"));
    assert_eq!(world.sh("cat value"), "1");

    let task = world.json(&["review", "approve", &review["id"].to_string(), "--wait"]);
    let expected = "engineer handed_off, baton checked, baton sent_back, \
                    engineer handed_off, baton checked, reviewer sent_back, \
                    engineer handed_off, baton checked, reviewer handed_off, \
                    owner approved, baton merged";
    assert_eq!(chain(&task).join(", "), expected);
    assert_eq!(world.sh("cat value note; git status --short"), "3\nnoted");
    assert_eq!(world.sh("git rev-parse HEAD^2"), text(&review["commit"]));
    assert_eq!(
        world.sh("git log -1 --format='%an: %s%n%(trailers:key=Co-authored-by,valueonly)'"),
        "User: Raise the value\nengineer <engineer@baton.invalid>\nreviewer <reviewer@baton.invalid>"
    );
}

#[test]
fn the_whole_path_works_from_the_cli() {
    takes_a_goal_to_a_merge(&World::new());
}

#[test]
fn the_whole_path_works_on_postgres_which_a_restart_keeps_to() {
    let (mut world, database) = (World::without_server(), new_database(&postgres()));
    world.database = None;
    let mut server = world.serve(&["--database", &database]);

    takes_a_goal_to_a_merge(&world);
    world.baton(&["server", "stop"]);
    assert!(server.wait().unwrap().success());
    world.when("done");
    assert!(!world.path("data/baton.db").exists());
}

#[test]
fn the_demo_runs_to_a_merge() {
    let world = World::new();
    let project = world.json(&["demo"])["project"].as_str().unwrap().to_owned();
    let task = world.json(&["--project", &project, "task", "wait", "1"]);
    assert!(chain(&task).contains(&"baton sent_back".to_owned()));
    world.baton(&[
        "--project",
        &project,
        "review",
        "approve",
        &task["run"]["handoff"]["id"].to_string(),
        "--wait",
    ]);
    assert_eq!(world.sh("cd ../data/demos/*/demo; sh slug.sh ' A, b!'"), "a-b");
}

#[test]
fn a_persons_rejection_goes_to_the_author_and_voids_that_review() {
    let world = World::new();
    let engineer = r#"case $brief in *"Make it 9"*) echo 9 ;; *) echo 2 ;; esac >value"#;
    world.run(&[engineer, "true"], json!({}));
    let first = world.review();
    world.baton(&["review", "reject", &first, "--feedback", "- Make it 9"]);
    assert_ne!(world.review(), first);
    assert!(world.refusal(&["review", "approve", &first]).contains("is not open"));
    world.approve();
    world.when("done");
    assert_eq!(world.sh("cat value"), "9");
}

#[test]
fn checks_see_only_what_was_committed() {
    let world = World::new();
    world.sh("echo ignored >.gitignore; git add .; git commit -qm Ignore; touch ignored");
    world.run(&["touch ignored new"], json!({ "checks": ["test -e new", "test -e ignored"] }));
    let checks = &world.when("in_review")["chain"][1]["checks"];
    assert_eq!([&checks[0]["passed"], &checks[1]["passed"]], [true, false]);
}

#[test]
fn approval_can_be_asked_at_every_handoff_or_at_none() {
    let world = World::new();
    world.run(&["echo 2 >value", "true"], json!({ "approval": "every" }));
    world.approve();
    world.approve();
    let expected = [
        "engineer handed_off",
        "owner approved",
        "reviewer handed_off",
        "owner approved",
        "baton merged",
    ];
    assert_eq!(chain(&world.when("done")), expected);

    world.add_team(&["echo 3 >value"], json!({ "approval": "none" }));
    let task = world.json(&["run", "team", "Again", "--wait"]);
    assert_eq!(chain(&task), ["engineer handed_off", "approval policy approved", "baton merged"]);
}

#[test]
fn a_member_gets_its_own_checkout_its_packet_and_no_other_variables() {
    let world = World::new();
    let engineer = r#"cat "$BATON_PACKET/00-contract.md" >contract; ls >listing; pwd >folder; env >"$HOME/env""#;
    world.sh("touch uncommitted");
    world.add_team(&[engineer], json!({ "checks": [r#"env >"$HOME/check-env""#] }));
    let mut run = world.baton_command(&["run", "team", "The goal", "--wait"]);
    run.envs([("MY_PASSWORD", "x"), ("ANTHROPIC_API_KEY", "dummy"), ("LANG", "C")]);
    assert!(run.output().unwrap().status.success());
    world.approve();
    world.when("done");

    assert_eq!(world.sh("cat contract; echo; cat listing"), "The goal\ncontract\nlisting\nvalue");
    assert!(world.sh("cat folder").ends_with("/checkout"));
    let (member, check) = (world.note("env"), world.note("check-env"));
    for expected in
        ["BATON_MEMBER=engineer", "BATON_TASK=1", "A2A_PROJECT=app", "A2A_BIN=", "LANG=C"]
    {
        assert!(member.contains(expected), "{expected}");
    }
    for unwanted in ["MY_PASSWORD", "ANTHROPIC", "BATON_HOME"] {
        assert!(!member.contains(unwanted) && !check.contains(unwanted), "{unwanted}");
    }
    assert!(!check.contains("BATON_TOKEN"));
}

#[test]
fn members_write_to_each_other_and_to_the_person_within_their_own_run() {
    let world = World::new();
    let engineer = format!(
        r#"a2a send reviewer "from task $BATON_TASK"; baton bus send owner "question $BATON_TASK"
           baton bus recv --wait 60 >answer; {}"#,
        wait_for("go")
    );
    let reviewer =
        r#"baton bus recv >"$HOME/heard-$BATON_TASK"; baton task log "$BATON_TASK" Read"#;
    world.run(&[&engineer, reviewer], json!({}));
    assert!(
        world
            .baton(&["bus", "recv", "--wait", "60"])
            .ends_with("engineer -> owner [NORM]\n    question 1")
    );
    world.baton(&["run", "team", "Another"]);
    assert!(world.baton(&["bus", "recv", "--wait", "60"]).ends_with("question 2"));

    world.baton(&["bus", "send", "engineer", "answer 1", "--task", "1"]);
    world.sh("touch ~/go");
    assert!(world.baton(&["review", "show", &world.review()]).contains("answer 1"));
    let heard = world.note("heard-1");
    assert!(heard.contains("from task 1") && !heard.contains("from task 2"), "{heard}");
    assert_eq!(world.baton(&["task", "packet", "1", "work-log"]), "- **reviewer**: Read");
    assert_eq!(attempts(&world.task_when("2", "in_progress")), ["engineer running"]);
}

#[test]
fn a_missing_cli_stops_the_run_at_once_with_the_remedy() {
    let world = World::new();
    world.sh(
        "echo '{name: team, members: [{id: a, role: engineer, runtime: claude}]}' >../team.yaml",
    );
    world.baton(&["team", "add", "../team.yaml"]);
    assert!(
        world.refusal(&["run", "team", "Goal", "--wait"]).contains("Claude Code is not installed")
    );
    assert_eq!(attempts(&world.when("blocked")), ["a failed"]);
}

#[test]
fn a_checkout_that_cannot_be_made_fails_visibly_and_runs_nothing() {
    let world = World::new();
    world.run(&[r#"touch "$HOME/ran""#], json!({ "limits": { "retries": 0 } }));
    world.when("in_review");
    world.sh("rm ~/ran; cd ../data/projects/*/tasks; touch 2");
    let refusal = world.refusal(&["run", "team", "Goal", "--wait"]);
    assert!(refusal.contains("Not a directory"), "{refusal}");
    assert_eq!(world.sh("ls ~; git status --short"), "");
}

#[test]
fn a_runs_waits_end_with_it() {
    let world = World::new();
    world.run(&["a2a send owner Why? --type query; sleep 600"], json!({}));
    world.baton(&["bus", "recv", "--wait", "60"]);
    world.baton(&["bus", "send", "engineer", "When?", "--type", "query", "--task", "1"]);
    world.baton(&["task", "cancel", "1"]);
    assert_eq!(world.json(&["bus", "waits"]), json!([]));
    assert!(world.baton(&["bus", "recv"]).ends_with("got no answer: task 1 has ended."));
}
