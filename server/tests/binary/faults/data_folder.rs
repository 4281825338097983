//! A data folder that is read-only or damaged.

use std::fs;
use std::process::Command;

use rustix::process::geteuid;
use serde_json::json;

use super::{assert_says, complaint};
use crate::harness::{World, attempts, text, wait_for};

/// Root gives up its right to write to anything.
fn baton_held_to_permissions(world: &World, arguments: &[&str]) -> Command {
    if !geteuid().is_root() {
        return world.baton_command(arguments);
    }
    let mut command = world.command("setpriv");
    command.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"]);
    command.arg(env!("CARGO_BIN_EXE_baton")).args(arguments);
    command
}

#[test]
fn what_is_read_only_is_named() {
    let world = World::on_sqlite();
    drop(world.serve(&[]));
    world.add_tools("setpriv");
    world.baton(&["task", "create", "Kept"]);
    for path in ["data", "data/baton.db"] {
        world.baton(&["server", "stop"]);
        world.sh(&format!("chmod -R a-w ../{path}"));
        let refusal = complaint(&mut baton_held_to_permissions(&world, &["task", "list"]));
        world.sh("chmod -R u+w ../data");
        assert_says(&refusal, &[world.path(path).to_str().unwrap(), "Permission denied"]);
        assert_eq!(world.json(&["task", "show", "1"])["title"], "Kept");
    }
}

#[test]
fn a_damaged_database_is_left_alone_until_a_backup_replaces_it() {
    const PAGE: usize = 4096;
    let damages: [fn(&mut Vec<u8>); 4] = [
        |file| file[..100].fill(b'x'),
        |file| file[PAGE..].fill(b'x'),
        |file| file.truncate(3 * PAGE),
        Vec::clear,
    ];
    let world = World::on_sqlite();
    drop(world.serve(&[]));
    world.run(&["echo 2 >value"], json!({}));
    world.review();
    world.baton(&["backup", "../backup"]);
    let file = world.path("data/baton.db");
    for damage in damages {
        world.baton(&["server", "stop"]);
        let mut damaged = fs::read(&file).unwrap();
        damage(&mut damaged);
        fs::write(&file, &damaged).unwrap();

        for command in [&["task", "list"][..], &["restore", "../backup"]] {
            assert_says(&world.refusal(command), &["is damaged", "baton restore FILE --replace"]);
        }
        let restored = world.json(&["restore", "../backup", "--replace"]);
        assert!(fs::read(text(&restored["replaced"])).unwrap() == damaged);
        world.review();
    }
    world.finish();
    assert_eq!(world.sh("cat value"), "2");
}

#[test]
fn a_damaged_record_of_the_server_can_be_deleted() {
    let world = World::new();
    world.baton(&["task", "create", "Kept"]);
    world.baton(&["server", "stop"]);
    world.sh("echo '{' >../data/server.json");
    assert_says(&world.refusal(&["task", "list"]), &["server.json is damaged; delete it"]);
    world.sh("rm ../data/server.json");
    drop(world.serve(&[]));
    assert_eq!(world.json(&["task", "show", "1"])["title"], "Kept");
}

#[test]
fn a_damaged_mirror_can_be_deleted_and_costs_no_work() {
    let world = World::new();
    let engineer = format!(
        r#"touch "file-$BATON_TASK"; [ "$BATON_TASK" = 1 ] || {{ echo >~/working; {}; }}"#,
        wait_for("go")
    );
    world.run(&[&engineer], json!({}));
    let review = world.review();
    world.baton(&["run", "team", "Another"]);
    world.note("working");

    world.sh("rm -rf ../data/projects/*/mirror.git/objects/*; touch ~/go");
    world.baton(&["review", "approve", &review]);
    for task in ["1", "2"] {
        let stopped = world.task_when(task, "blocked");
        assert_says(text(&stopped["reason"]), &["mirror.git", "is damaged", "Delete"]);
    }

    world.sh("rm -rf ../data/projects/*/mirror.git");
    world.baton(&["task", "resume", "1"]);
    world.when("done");
    world.baton(&["task", "resume", "2"]);
    let second = world.task_when("2", "in_review");
    assert!(!attempts(&second).contains(&"engineer failed".to_owned()), "{second:#}");
    world.baton(&["review", "approve", &second["run"]["handoff"]["id"].to_string(), "--wait"]);
    assert_eq!(world.sh("ls"), "file-1\nfile-2\nvalue");
}
