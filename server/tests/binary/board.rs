//! Tasks that start by themselves.

use serde_json::{Value, json};

use crate::harness::{World, attempts, text, wait_for, within_patience};

fn ids(world: &World, command: &[&str]) -> Value {
    world.json(command).as_array().unwrap().iter().map(|task| task["id"].clone()).collect()
}

#[test]
fn an_imported_backlog_runs_to_its_end_in_dependency_order() {
    let world = World::new();
    // Neither component can finish unless the other is under way at the same time.
    let work = format!(
        r#"case $BATON_TASK in
        1) touch ~/a; {}; echo A >a.txt ;;
        2) touch ~/b; {}; echo B >b.txt ;;
        *) cat a.txt b.txt >tests.txt; echo "$brief" >~/brief ;;
        esac"#,
        wait_for("b"),
        wait_for("a")
    );
    world.add_team(&[&work], json!({ "approval": "none" }));
    world.sh(r#"cat >../backlog.jsonl <<'END'
{"id":"app-a1","title":"Component A","priority":1}
{"id":"app-a2","title":"Component B","priority":1}
{"id":"app-a3","title":"Tests","priority":0,"dependencies":[{"depends_on_id":"app-a1","type":"blocks"},{"depends_on_id":"app-a2","type":"blocks"}]}
END"#);
    let import = ["import", "../backlog.jsonl", "--team", "team"];
    assert!(world.baton(&[&import[..], &["--preview"]].concat()).contains("3 tasks set to start"));
    assert_eq!(ids(&world, &["task", "list"]), json!([]));

    world.baton(&import);
    let tests = world.task_when("app-a3", "done");
    assert_eq!(world.sh("cat tests.txt; git status --porcelain"), "A\nB");
    assert_eq!(attempts(&tests), ["engineer finished"]);
    assert!(world.note("brief").contains("Task 2: Component B. Merged into main"));
    assert!(world.baton(&import).starts_with("Nothing new"));
    assert_eq!(world.json(&["status"])["counts"]["done"], 3);
}

#[test]
fn what_is_due_starts_after_a_restart_and_a_canceled_prerequisite_holds_it() {
    let world = World::new();
    world.add_team(&["echo $BATON_TASK >>value"], json!({ "approval": "none" }));
    world.baton(&["task", "create", "By hand"]);
    world.baton(&[
        "task",
        "create",
        "After it",
        "--depends-on",
        "1",
        "--to",
        "team",
        "--priority",
        "high",
    ]);
    assert_eq!(
        (ids(&world, &["task", "ready"]), ids(&world, &["task", "blocked"])),
        (json!([1]), json!([2]))
    );
    assert!(world.refusal(&["task", "dep", "add", "1", "2"]).contains("#1 → #2 → #1"));
    assert!(world.refusal(&["task", "create", "x", "--assignee", "team"]).contains("--to team"));
    assert!(world.refusal(&["task", "claim", "2", "--as", "ada"]).contains("given to 'team'"));

    world.baton(&["task", "cancel", "1"]);
    assert!(world.refusal(&["task", "wait", "2"]).contains("Waits for #1 (canceled)"));
    assert!(world.baton(&["status"]).contains("Needs you\n  #2 P1 After it"));
    world.kill_server();
    world.baton(&["task", "edit", "1", "--status", "done"]);
    world.task_when("2", "done");
    assert_eq!(world.sh("cat value"), "1\n2");
}

#[test]
fn a_task_follows_its_prerequisites_work_to_its_branch_or_says_why_it_cannot() {
    let world = World::new();
    world.add_team(&["ls >list-$BATON_TASK"], json!({ "approval": "none" }));
    world.sh("git branch side");
    world.baton(&["run", "team", "On the side", "--target", "side", "--wait"]);
    world.baton(&["task", "create", "Follows", "--depends-on", "1", "--to", "team"]);
    assert_eq!(world.task_when("2", "done")["run"]["target"], "side");

    world.baton(&["task", "create", "Cannot", "--depends-on", "1"]);
    world.baton(&["task", "give", "3", "--to", "team", "--target", "main"]);
    assert!(text(&world.task_when("3", "blocked")["reason"]).contains("#1 went into side"));
    world.sh("git merge -q side");
    world.baton(&["task", "resume", "3"]);
    world.task_when("3", "done");
    assert!(world.sh("cat list-3").contains("list-1"));
}

#[test]
fn however_an_attempt_ends_its_task_can_be_taken_again_and_its_old_token_is_refused() {
    let world = World::new();
    let work = r#"if [ -e ~/token-$BATON_TASK ]; then echo again >file-$BATON_TASK; exit; fi
        echo draft >unsaved; echo $BATON_TOKEN >~/token-$BATON_TASK
        case $brief in *Crash*) exit 3 ;; esac; sleep 600"#;
    let start = |title: &str, minutes: f64| {
        world.add_team(
            &[work],
            json!({ "approval": "none", "limits": { "retries": 0, "minutes": minutes } }),
        );
        let id = world.baton(&["task", "create", title, "--to", "team"]);
        (world.note(&format!("token-{id}")), id)
    };
    let tasks = [
        start("Cancel", 10.0),
        start("Crash", 10.0),
        start("Time out", 0.03),
        start("Restart", 10.0),
    ];
    world.baton(&["task", "cancel", "1"]);
    world.task_when("2", "blocked");
    world.task_when("3", "blocked");
    world.kill_server();
    world.task_when("4", "done");

    world.baton(&["task", "resume", "2"]);
    world.baton(&["task", "cancel", "3"]);
    world.baton(&["task", "edit", "3", "--status", "open"]);
    assert_eq!(world.baton(&["task", "next", "--as", "ada"]), "3");
    world.baton(&["task", "give", "1", "--to", "team"]);
    for (token, id) in &tasks {
        for (action, body) in [("done", r#"{"summary":"late"}"#), ("log", r#"{"text":"late"}"#)] {
            let late = world.http(
                "POST",
                &format!("/api/v1/projects/app/tasks/{id}/{action}"),
                &[("authorization", &format!("Bearer {token}"))],
                body,
            );
            assert_eq!(late.status(), 401, "{id} {action}");
        }
    }
    assert_eq!(attempts(&world.task_when("1", "done")), ["engineer stopped", "engineer finished"]);
    world.task_when("2", "done");
    assert!(within_patience(|| !world.sh("ls ../data/projects/*/tasks").contains("run-2")));
    assert_eq!(world.sh("cat ../data/projects/*/tasks/1/member-1/checkout/unsaved"), "draft");
}

#[test]
fn an_outside_worker_pulls_tasks_over_http() {
    let world = World::new();
    world.baton(&["task", "create", "Translate", "--description", "Into French"]);
    let bearer = format!("Bearer {}", world.baton(&["token", "create", "--member", "worker"]));
    let post = |path: &str, body| {
        world.http(
            "POST",
            &format!("/api/v1/projects/app/tasks/{path}"),
            &[("authorization", &bearer)],
            body,
        )
    };
    let task: Value = serde_json::from_str(post("next?wait=30", "").body()).unwrap();
    assert_eq!(
        json!([task["id"], task["assignee"], task["packet"]["contract"]]),
        json!([1, "worker", "Into French"])
    );
    assert_eq!(post("next?wait=0.1", "").status(), 204);
    assert_eq!(post("1/done", r#"{"summary":"Fini"}"#).status(), 200);
    assert_eq!(world.when("done")["result"], "Fini");
}

#[test]
fn a_schedule_starts_a_team_and_skips_while_that_work_is_unfinished() {
    let world = World::new();
    world.add_team(&["echo 2 >value"], json!({}));
    assert_eq!(
        world.baton(&[
            "schedule",
            "add",
            "often",
            "Raise the value",
            "--to",
            "team",
            "--heartbeat",
            "1s"
        ]),
        "often"
    );
    assert!(within_patience(|| ids(&world, &["task", "list"]) == json!([1])));
    assert_eq!(world.when("in_review")["labels"], json!(["schedule:often"]));
    world.kill_server();
    assert!(within_patience(|| world
        .baton(&["schedule", "list"])
        .contains("skipped: task #1 is not finished")));
    assert_eq!(ids(&world, &["task", "list"]), json!([1]));
}

/// The real `bd` needs a database server of its own, so a script answers for it and notes its calls.
#[test]
fn an_agent_takes_its_task_and_packet_from_beads_and_the_outcome_goes_back() {
    let world = World::new().linked();
    world.add_team(
        &[r#"echo "Working in ${BATON_PACKET##*/}"; cp "$BATON_PACKET/10-plan.md" built"#],
        json!({}),
    );
    world.sh(r#"mkdir -p .beads .ai/tasks/app-e3w-20260124090000-auth; echo 'The plan' >.ai/tasks/app-e3w-20260124090000-auth/10-plan.md
        cat >../tools/bd <<'END'
#!/bin/sh
[ "$1" = export ] || { echo "$*" >>~/calls; exit; }
echo '{"id":"app-zzz","title":"Another","status":"open"}'
echo '{"id":"app-e3w","title":"Add log-in","status":"in_progress","assignee":"someone"}'
END
        chmod +x ../tools/bd"#);
    assert!(
        world.refusal(&["agent", "engineer", "app-typo"]).contains("there is no task app-typo")
    );
    assert!(
        world
            .refusal(&["agent", "enginer", "app-e3w"])
            .contains("choose from: team, code-and-review")
    );

    let output = world.sh("agent engineer app-e3w --wait 2>&1");
    assert!(
        output.contains("Working in app-e3w-20260124090000-auth")
            && output.contains("waits for you"),
        "{output}"
    );
    assert_eq!(ids(&world, &["task", "list"]), json!([1]));
    world.approve();
    assert!(within_patience(|| world.note("calls").contains("close")));
    let calls = world.note("calls");
    assert!(calls.starts_with("update --status=in_progress -- app-e3w\n"), "{calls}");
    assert!(
        calls.lines().last().unwrap().starts_with("close --reason=Baton task 1: Merged into main"),
        "{calls}"
    );
    assert_eq!(world.sh("cat built"), "The plan");
}

#[test]
fn without_bd_an_agent_reads_the_file_and_waits_for_what_the_task_needs() {
    let world = World::new();
    world.add_team(&["echo 2 >value"], json!({ "approval": "none" }));
    world.sh(r#"mkdir .beads; echo '{"id":"a-1","title":"First"}
        {"id":"a-2","title":"Second","dependencies":[{"depends_on_id":"a-1"}]}' >.beads/issues.jsonl"#);
    assert_eq!(world.json(&["agent", "engineer", "a-2"])["reason"], "Waits for #1.");
    world.sh(r#"sed -i 's/"First"/"First","status":"closed"/' .beads/issues.jsonl"#);
    world.baton(&["agent", "engineer", "a-2", "--wait"]);
    assert_eq!(world.task_when("a-2", "done")["comments"], json!([]));
}
