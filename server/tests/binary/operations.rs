use std::io::Read;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{World, new_database, postgres, within_patience};

#[test]
fn a_backup_taken_while_serving_has_the_work_that_waits_for_review() {
    let world = World::new();
    world.run(&["echo 2 >value"], json!({ "checks": "test -e value" }));
    world.review();
    world.baton(&["backup", "../backup"]);
    assert!(world.sh("ls -l ../backup").starts_with("-rw-------"));
    assert!(world.refusal(&["restore", "../backup"]).contains("stop the server first"));
    world.baton(&["task", "cancel", "1"]);
    world.baton(&["server", "stop"]);
    world.sh("rm -rf ../data/projects");

    assert!(world.refusal(&["restore", "../backup"]).contains("--replace"));
    assert!(world.baton(&["restore", "../backup", "--replace"]).contains("is backed up as"));
    assert!(world.baton(&["review", "show", &world.review()]).contains("+2"));
    world.finish();
    assert_eq!(world.sh("cat value"), "2");
}

#[test]
fn a_move_to_postgres_takes_all_along_and_is_kept_to() {
    let mut world = World::without_server();
    world.database = None;
    drop(world.serve(&[]));
    world.run(&["echo 2 >value"], json!({}));
    world.review();
    let (before, database) = (world.json(&["task", "show", "1"]), new_database(&postgres()));
    world.baton(&["server", "stop"]);
    assert!(world.baton(&["move", &database]).starts_with("Copied 1 project"));
    drop(world.serve(&[]));
    assert_eq!(world.json(&["task", "show", "1"]), before);
    assert_eq!(world.json(&["server", "status"])["store"], "postgres");
    world.finish();
}

#[test]
fn a_database_from_a_newer_version_is_left_as_it_is() {
    let mut world = World::without_server();
    world.database = None;
    drop(world.serve(&[]));
    world.baton(&["server", "stop"]);
    let file = world.path("data/baton.db");
    world.sql("UPDATE migrations SET version = 99 WHERE version = 2");
    let before = std::fs::read(&file).unwrap();
    assert!(world.refusal(&["task", "list"]).contains("from a newer Baton"));
    assert!(std::fs::read(&file).unwrap() == before);
}

#[test]
fn a_project_is_archived_exported_and_deleted_with_its_folder() {
    let world = World::new();
    world.run(&["echo 2 >value"], json!({}));
    world.review();
    assert!(world.refusal(&["project", "archive"]).contains("finish or cancel its runs first: #1"));
    world.finish();
    assert!(world.refusal(&["project", "delete", "app"]).contains("only an archived project"));
    world.baton(&["project", "archive"]);
    assert!(world.refusal(&["task", "create", "Late"]).contains("archived"));
    world.baton(&["project", "export", "../app.db"]);
    world.baton(&["project", "delete", "app"]);
    assert!(within_patience(|| world.sh("ls ../data/projects").is_empty()));
    assert!(world.baton(&["audit"]).contains("deleted the project"));

    world.baton(&["server", "stop"]);
    world.baton(&["restore", "../app.db"]);
    assert!(world.get("feed?q=raise").to_string().contains("Raise the value"));
    world.baton(&["project", "unarchive"]);
    assert_eq!((world.when("done")["id"].clone(), world.sh("cat value")), (json!(1), "2".into()));
}

#[test]
fn retention_takes_a_finished_runs_transcript_and_leaves_that_of_one_under_way() {
    let world = World::new();
    world.run(&["echo Spoken; echo x >>value"], json!({}));
    world.finish();
    world.baton(&["run", "team", "Second"]);
    world.task_when("2", "in_review");
    world.baton(&["server", "stop"]);
    world.sql("UPDATE events SET json = replace(json, '\"v\":1,\"at\":1', '\"v\":1,\"at\":')");
    world.baton(&["project", "set", "--keep-transcripts", "30", "--keep-events", "30"]);

    let events =
        |task: &str| world.get(&format!("tasks/{task}/history")).to_string().matches("seq").count();
    assert!(within_patience(|| events("1") == 0));
    let is_kept =
        |task| world.baton(&["task", "transcript", task]).lines().any(|it| it.trim() == "Spoken");
    assert_eq!([is_kept("1"), is_kept("2"), events("2") > 5], [false, true, true]);
    assert_eq!(world.when("done")["chain"].as_array().unwrap().len(), 3);
}

#[test]
fn it_gives_metrics_readiness_and_logs_in_json() {
    let world = World::without_server();
    world.sh("mkdir ../data; printf 'log_format: json\\nlog_levle: debug' >../data/baton.yaml");
    assert!(world.refusal(&["serve"]).contains("log_levle"));
    world.sh("echo 'log_format: json' >../data/baton.yaml");
    let mut serve = world.baton_command(&["serve", "--listen", "127.0.0.1:0"]);
    let server =
        serve.env("BATON_LOG_LEVEL", "debug").stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut server = server.spawn().unwrap();
    server.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let logs = std::thread::spawn(move || server.wait_with_output().unwrap().stderr);

    world.run(&["echo 2 >value"], json!({}));
    world.review();
    assert_eq!(world.http("GET", "/readyz", &[], "").body(), "ready\n");
    let bearer = format!("Bearer {}", world.baton(&["token", "create", "--access", "viewer"]));
    let metrics = world.http("GET", "/metrics", &[("authorization", &bearer)], "").into_body();
    for line in [
        r#"baton_tasks{project="app",status="in_review"} 1"#,
        r#"baton_request_seconds_count{interface="api",status="200"}"#,
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }
    world.baton(&["server", "stop"]);
    let logs = String::from_utf8(logs.join().unwrap()).unwrap();
    let lines = Vec::from_iter(logs.lines().map(|it| it.parse::<Value>().unwrap()));
    assert!(lines.iter().any(|it| it["route"] == "/metrics" && it["status"] == 200));
    assert!(!logs.contains(&bearer[7..]));
}

#[test]
fn a_task_made_after_a_restore_does_not_find_the_checkout_of_its_namesake() {
    let world = World::new();
    world.add_team(&[r#"[ -e "$HOME/first" ] || { touch stale; echo x >"$HOME/first"; sleep 600; }; touch fresh"#], json!({}));
    world.baton(&["backup", "../backup"]);
    world.baton(&["run", "team", "Forgotten"]);
    world.note("first");
    world.baton(&["server", "stop"]);
    world.baton(&["restore", "../backup", "--replace"]);
    assert_eq!(world.baton(&["run", "team", "Another"]), "1");
    assert_eq!(world.when("in_review")["run"]["handoff"]["files"], json!(["fresh"]));
}
