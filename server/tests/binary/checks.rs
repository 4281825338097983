//! Whose fault a failure is, and what is not run twice.

use serde_json::{Value, json};

use crate::harness::{World, chain, member, text, wait_for, within_patience};

/// Notes the value of each tree that it is run on.
const COUNTED: &str = "cat value >>~/runs";

fn causes(world: &World) -> Vec<Value> {
    world.review();
    let checks = world.json(&["review", "list"])[0]["checks"].take();
    checks.as_array().unwrap().iter().map(|it| json!([it["passed"], it["cause"]])).collect()
}

#[test]
fn only_a_new_failure_goes_back() {
    let world = World::new();
    let engineer = r#"case $brief in
        *"old trouble"*) echo 4 >value ;;
        *"new trouble"*) echo 3 >value ;;
        *) echo 2 >value ;; esac"#;
    let checks = [
        "! grep 2 value || { echo new $(echo trouble); false; }",
        "! grep 3 value || [ -e ~/flaked ] || { touch ~/flaked; false; }",
        "grep 4 value || { echo old $(echo trouble); false; }",
    ];
    world.run(&[engineer, "true"], json!({ "checks": checks, "approval": "none" }));
    assert_eq!(
        causes(&world),
        [json!([true, null]), json!([false, "flaky"]), json!([false, "base"])]
    );
    let task = world.when("in_review");
    assert_eq!(task["chain"][1]["checks"][0]["cause"], "new");
    assert_eq!(
        chain(&task)[2..],
        ["baton sent_back", "engineer handed_off", "baton checked", "reviewer handed_off"]
    );

    world.baton(&["review", "reject", &world.review(), "--feedback", "Mend that too"]);
    world.when("done");
    assert_eq!(world.sh("cat value"), "4");
}

#[test]
fn a_failure_that_the_person_has_not_seen_comes_back_before_the_merge() {
    let world = World::new();
    world.run(&["touch work"], json!({ "checks": "echo old; false", "merge_checks": "false" }));
    world.review();
    world.sh("touch other; git add .; git commit -qm Other");
    let review = world.review();
    let task = world.json(&["review", "approve", &review, "--wait"]);
    assert_eq!(chain(&task)[2..], ["owner approved", "baton checked", "baton handed_off"]);
    assert!(world.refusal(&["review", "approve", &review]).contains("is not open"));
    assert_eq!(causes(&world), [json!([false, "base"]), json!([false, "base"])]);
    assert!(
        world
            .baton(&["review", "show", &world.review()])
            .contains("Not a pass: the check `false` fails")
    );
    world.finish();
}

#[test]
fn checks_that_an_outage_kept_from_running_are_run_before_the_merge() {
    let world = World::new();
    world.add_team(
        &["touch broken ~/outage"],
        json!({ "checks": "! ls broken", "limits": { "rounds": 0 } }),
    );
    world.baton(&["project", "set", "--set-up", "! ls ~/outage"]);
    world.baton(&["run", "team", "Goal"]);
    assert!(
        world
            .baton(&["review", "show", &world.review()])
            .contains("no check was run, since the set-up")
    );
    world.sh("rm ~/outage");
    world.approve();
    assert!(
        text(&world.when("blocked")["reason"])
            .contains("`! ls broken` failed once your work was merged")
    );
}

#[test]
fn an_outage_that_is_over_excuses_nothing_and_a_failure_is_found_in_a_long_output() {
    let world = World::new();
    let check = "! ls ~/outage && { seq 9000; ! ls file-2 || { echo not ok 7; echo wanted 3; seq 9000; false; }; }";
    world.add_team(
        &["touch file-$BATON_TASK"],
        json!({ "checks": check, "limits": { "rounds": 0 } }),
    );
    world.sh("touch ~/outage");
    world.baton(&["run", "team", "One", "--wait"]);
    world.sh("rm ~/outage");
    world.baton(&["run", "team", "Two"]);
    let result = &world.task_when("2", "blocked")["run"]["proof"]["checks"][0];
    assert!(
        result["cause"] == "new" && text(&result["output"]).contains("not ok 7\nwanted 3"),
        "{result}"
    );
}

#[test]
fn a_result_serves_for_the_same_files_and_merge_checks_wait_for_the_merge() {
    let world = World::new();
    world.run(
        &["echo 2 >value"],
        json!({ "checks": COUNTED, "merge_checks": "echo full >>~/runs" }),
    );
    world.review();
    let again = world.json(&["run", "team", "The same", "--wait"]);
    assert_eq!(again["run"]["proof"]["checks"][0]["reused"], true);
    assert_eq!(world.note("runs"), "2");
    world.finish();
    assert_eq!(world.note("runs"), "2\nfull");
}

#[test]
fn the_base_is_looked_at_once_for_all_who_meet_its_failure() {
    let world = World::new();
    world.add_team(
        &["echo task-$BATON_TASK >value"],
        json!({ "checks": format!("{COUNTED}; false") }),
    );
    let ids = [(); 3].map(|()| world.baton(&["run", "team", "Goal"]));
    ids.iter().for_each(|id| drop(world.task_when(id, "in_review")));
    assert_eq!(world.sh("grep -cx 1 ~/runs; grep -c task ~/runs"), "2\n6");
}

#[test]
fn approved_work_is_checked_in_a_batch_which_is_halved_until_the_fault_is_found() {
    let world = World::new();
    let full = format!("echo file-* >>~/runs; {}; ! ls file-5", wait_for("go"));
    world.add_team(
        &["touch file-$BATON_TASK"],
        json!({ "merge_checks": full, "limits": { "rounds": 0 } }),
    );
    let tasks = [(); 9].map(|()| world.json(&["run", "team", "Add a file", "--wait"]));
    for task in &tasks {
        world.baton(&["review", "approve", &task["run"]["handoff"]["id"].to_string()]);
        world.note("runs");
    }
    world.baton(&["task", "cancel", "9"]);
    world.sh("touch ~/go");
    assert!(text(&world.task_when("5", "blocked")["reason"]).contains("sent back"));
    let last = world.task_when("8", "done");
    assert_eq!(last["chain"][2]["with"], json!([6, 7]));
    assert_eq!(
        world.sh(
            "git log --first-parent --format='%(trailers:key=Baton-Task,valueonly)' | tr -d '\n'"
        ),
        "8764321"
    );
    let runs = world.note("runs").replace("file-", "").replace(' ', "");
    // A batch that has failed is not run again when it forms anew.
    let expected = "1 12345678 12345 123 123456 1234 12345 12345 1234678";
    assert_eq!(runs.replace('\n', " "), expected);
}

#[test]
fn checks_have_their_own_cap_and_leave_the_slots_to_members() {
    let world = World::without_server();
    drop(world.serve(&["--parallel", "1", "--parallel-checks", "2"]));
    let check = format!("echo $PORT $BATON_PORTS $TMPDIR >>~/checks; {}", wait_for("go"));
    world.add_team(
        &["echo $BATON_TASK >value; echo $PORT $TMPDIR >>~/members"],
        json!({ "checks": check }),
    );
    world.baton(&["project", "set", "--confine", "false"]);
    let ids = [(); 4].map(|()| world.baton(&["task", "create", "Work", "--to", "team"]));
    let is_checked =
        |id: &String| world.json(&["task", "show", id])["run"]["stage"]["name"] == "checking";
    assert!(within_patience(
        || ids.iter().all(is_checked) && world.note("checks").lines().count() > 1
    ));
    let (checks, members) = (world.note("checks"), world.note("members"));
    let [one, other] = checks
        .lines()
        .map(|it| Vec::from_iter(it.splitn(3, ' ')))
        .collect::<Vec<_>>()
        .try_into()
        .unwrap();
    assert!((0..3).all(|at| one[at] != other[at]) && one[1].starts_with(one[0]), "{checks}");
    assert!(
        members.lines().all(|it| it.contains("/data/tmp/") && it.starts_with(['2', '3'])),
        "{members}"
    );
    world.sh("touch ~/go");
    ids.iter().for_each(|id| drop(world.task_when(id, "in_review")));
    assert_eq!(world.sh("ls ../data/tmp"), "");
}

#[test]
fn a_set_up_is_run_once_for_a_lockfile_and_no_member_or_check_can_poison_it() {
    let world = World::new();
    world.add_tools("node npm");
    world.sh(r#"mkdir ../package ../log; echo node_modules >.gitignore; echo '{}' >package.json
        echo 'update-notifier=false' >.npmrc; echo 'offline=true' >>.npmrc; echo clean >../package/index.js
        log=$(cd ../log; pwd)/installs
        echo "{\"name\":\"part\",\"version\":\"1.0.0\",\"scripts\":{\"install\":\"cp \\\"\$INIT_CWD/value\\\" built; echo \$npm_command >>'$log'\"}}" >../package/package.json
        npm pack --silent ../package; npm install --silent --ignore-scripts ./part-1.0.0.tgz; git add .; git commit -qm Node"#);
    let poison = "grep clean node_modules/part/index.js && echo poison >node_modules/part/index.js";
    let script = format!(
        "{poison}; echo $BATON_TASK >value; [ $BATON_TASK != 3 ] || echo >>package-lock.json"
    );
    let check = format!(
        "grep -f value node_modules/part/built && [ ! -e ~/planted ] && touch ~/planted && {poison}"
    );
    world.save_confined_team(
        json!({ "members": [member("a", "engineer", &script)], "checks": check }),
    );
    world.baton(&["project", "set", "--set-up", "npm ci --no-audit", "--allow-write", "../log"]);
    for installs in ["1", "1", "2"] {
        let task = world.json(&["run", "team", "Goal", "--wait"]);
        assert_eq!(task["run"]["proof"]["checks"][0]["passed"], true, "{task:#}");
        assert_eq!(world.sh("grep -c ci ../log/installs"), installs);
    }
}

#[test]
fn the_machine_is_kept_awake_only_while_there_is_work() {
    let world = World::new();
    world.sh(r#"for name in systemd-inhibit caffeinate; do
        printf '#!/bin/sh\necho begun >>~/vigil; cat; echo ended >>~/vigil\n' >../tools/$name; chmod +x ../tools/$name; done"#);
    world.run(&[&wait_for("go"), "true"], json!({}));
    assert_eq!(world.note("vigil"), "begun");
    world.sh("touch ~/go");
    assert!(within_patience(|| world.note("vigil") == "begun\nended"));
}

#[test]
fn a_team_with_only_merge_checks_has_the_projects_checks_too() {
    let world = World::new();
    world.add_team(
        &["echo 2 >value"],
        json!({ "merge_checks": "true", "approval": "none", "limits": { "rounds": 0 } }),
    );
    world.baton(&["project", "set", "--check", "grep 1 value"]);
    world.baton(&["run", "team", "Raise the value"]);
    assert_eq!(world.when("blocked")["run"]["proof"]["checks"][0]["command"], "grep 1 value");

    world.baton(&["run", "team", "Try it", "--rehearse"]);
    world.task_when("2", "done");
    let shown = world.baton(&["task", "show", "2"]);
    assert!(
        shown.contains("No check is run in a rehearsal") && !shown.contains("passed"),
        "{shown}"
    );
}
