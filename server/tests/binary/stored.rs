//! The data folders in `tests/stored`, one for each data format, which every later version has to open.
//!
//! Of a folder only the database and the key are kept, since the rest can be made again.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::caller::message;
use crate::harness::{World, member, text};

const FILES: [&str; 2] = ["baton.db", "secrets.key"];
const READS: [&str; 12] = [
    "tasks/1",
    "tasks/2",
    "tasks/3",
    "tasks/4",
    "tasks/5",
    "tasks/1/history",
    "tasks/3/context",
    "attempts/1/transcript",
    "messages?q=hello",
    "teams/team",
    "schedules",
    "shares",
];

fn stored() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")
}

/// Later versions may add fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().all(|(name, it)| holds(&now[name], it))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn each_stored_data_folder_opens_whole_and_its_work_goes_on() {
    let folders = Vec::from_iter(fs::read_dir(stored()).unwrap().map(|it| it.unwrap().path()));
    assert!(!folders.is_empty());
    for folder in folders {
        let world = World::on_sqlite();
        world.sh("mkdir ../data; rm -rf .git value; git init -qb main");
        world.sh(&format!("git pull -q '{}' main", folder.join("app.bundle").display()));
        for name in FILES {
            fs::copy(folder.join(name), world.path("data").join(name)).unwrap();
        }
        drop(world.serve(&[]));
        world.baton(&["--project", "app", "project", "add"]);

        let then: Value = fs::read_to_string(folder.join("replies.json")).unwrap().parse().unwrap();
        let bearer = format!("Bearer {}", text(&then["token"]));
        for (path, then) in then["replies"].as_object().unwrap() {
            let now = world.http(
                "GET",
                &format!("/api/v1/projects/app/{path}"),
                &[("authorization", &bearer)],
                "",
            );
            assert!(holds(&now.body().parse().unwrap(), then), "{path}: {}", now.body());
        }
        assert!(world.baton(&["bus", "recv", "--as", "worker"]).contains("Hello"));
        assert_eq!(world.baton(&["task", "packet", "3", "attachments/value"]), "1\nline");
        assert!(world.baton(&["user", "list"]).contains("reader"));

        let review = world.task_when("2", "in_review")["run"]["handoff"]["id"].to_string();
        world.baton(&["review", "approve", &review, "--wait"]);
        world.baton(&["run", "team", "Once more", "--wait"]);
        assert_eq!(world.sh("cat value"), "1\nline\nline");
    }
}

#[test]
#[ignore = "it writes this version's folder, for a release"]
fn store_a_folder_of_this_version() {
    let world = World::on_sqlite();
    drop(world.serve(&[]));
    world.sh("printf -- '---\\nsecrets: [TOKEN]\\n---\\nYou deploy.' >../deployer.md");
    world.baton(&["import", "../deployer.md"]);
    world.sh("echo not-a-real-key | ../data/bin/baton secret set TOKEN");
    let work = "test $TOKEN = not-a-$(echo real)-key; echo line >>value; echo Added";
    world.save_confined_team(
        json!({ "members": [member("builder", "deployer", work)], "checks": "test -s value" }),
    );
    world.baton(&["run", "team", "Add a line"]);
    world.finish();
    let commands: [&[&str]; 12] = [
        &["run", "team", "Add another", "--wait"],
        &["task", "create", "Plan 計画", "--description", "What to do", "--label", "später"],
        &["task", "create", "Build", "--depends-on", "3", "--priority", "high"],
        &["task", "comment", "3", "A comment"],
        &["task", "log", "3", "An entry"],
        &["task", "attach", "3", "value"],
        &["context", "add", "findings", "A fact", "--task", "3"],
        &["bus", "register", "worker"],
        &["bus", "send", "worker", "Hello", "--thread", "greetings"],
        &["schedule", "add", "leap", "Tidy up", "--to", "team", "--cron", "0 3 29 2 *"],
        &["schedule", "pause", "leap"],
        &["user", "add", "reader", "--access", "viewer"],
    ];
    commands.iter().for_each(|command| drop(world.baton(command)));
    world.share("worker").start(message("A call"));
    let token = world.baton(&["token", "create", "--access", "viewer", "--days", "0"]);
    let replies = Map::from_iter(READS.map(|path| (path.to_owned(), world.get(path))));
    world.baton(&["server", "stop"]);

    let folder = stored().join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(&folder).unwrap();
    world.sh(&format!("git bundle create -q '{}' main", folder.join("app.bundle").display()));
    for name in FILES {
        fs::copy(world.path("data").join(name), folder.join(name)).unwrap();
    }
    fs::write(
        folder.join("replies.json"),
        json!({ "token": token, "replies": replies }).to_string(),
    )
    .unwrap();
}
