//! A limit of nothing on the size of files stands in for a full disk, since that takes no privilege.

use std::fs::File;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::json;

use super::{SERVE, assert_says, complaint, started};
use crate::client::Client;
use crate::footprint::processes;
use crate::harness::{World, text, wait_for, within_patience};

/// Past the limit its writes fail, where they would else end it.
fn baton_after(world: &World, preparation: &str, arguments: &[&str]) -> Command {
    let mut command = world.command("/bin/sh");
    let script = format!(r#"trap '' XFSZ; {preparation}; exec "$@""#);
    command.args(["-ec", &script, "sh", env!("CARGO_BIN_EXE_baton")]).args(arguments);
    command
}

/// Of a server whose log is on it too, as a background server's is.
struct Disk(Pid);

impl Disk {
    fn with_server(world: &World) -> Self {
        let log = File::create(world.path("server.log")).unwrap();
        Self(Pid::from_child(&started(baton_after(world, "true", &SERVE).stderr(log))))
    }

    fn fill(&self) {
        let full = Rlimit { current: Some(0), ..getrlimit(Resource::Fsize) };
        prlimit(Some(self.0), Resource::Fsize, full).unwrap();
    }

    fn free(&self) {
        prlimit(Some(self.0), Resource::Fsize, getrlimit(Resource::Fsize)).unwrap();
    }
}

#[test]
fn writes_are_refused_with_the_cause_while_reads_go_on() {
    let world = World::on_sqlite();
    let disk = Disk::with_server(&world);
    let reader = Client::member(&world, "reader");
    world.baton(&["bus", "send", "reader", "Before"]);

    disk.fill();
    for write in [&["bus", "send", "reader", "During"][..], &["task", "create", "During"]] {
        assert_says(&world.refusal(write), &["the database cannot be written", "full"]);
    }
    assert_eq!(world.json(&["task", "list"]), json!([]));

    disk.free();
    world.baton(&["bus", "send", "reader", "After"]);
    let inbox = reader.list("inbox").unwrap();
    assert_eq!(Vec::from_iter(inbox.iter().map(|it| text(&it["body"]))), ["Before", "After"]);
    assert_eq!(world.baton(&["task", "create", "After"]), "1");
}

#[test]
fn a_member_that_ends_meanwhile_keeps_its_work_and_the_run_goes_on() {
    let world = World::on_sqlite();
    let disk = Disk::with_server(&world);
    let engineer = format!(
        "[ ! -e ~/go ] || exit 0; echo 2 >value; echo >~/working; {}; echo Done",
        wait_for("go")
    );
    world.run(&[&engineer], json!({ "checks": ["true"] }));
    world.note("working");

    disk.fill();
    world.sh("touch ~/go");
    assert!(within_patience(|| processes(&world).len() == 1), "{:#?}", processes(&world));
    // Nothing can be seen of the server's tries to record that, so it is given time for some.
    world.sh("sleep 3");
    disk.free();

    // A try that straddles the freeing fails, and can then record why.
    assert!(within_patience(|| {
        let task = world.json(&["task", "show", "1"]);
        if task["status"] == "blocked" {
            world.baton(&["task", "resume", "1"]);
        }
        task["status"] == "in_review"
    }));
    world.finish();
    assert_eq!(world.sh("cat value; git fsck --no-dangling 2>&1"), "2");
}

#[test]
fn a_server_that_cannot_start_says_why_though_its_log_cannot() {
    let world = World::new();
    world.baton(&["task", "create", "Kept"]);
    world.kill_server();
    world.sh("echo 'an old complaint' >../data/server.log");

    let refusal = complaint(&mut baton_after(&world, "ulimit -f 0", &["task", "list"]));
    assert_says(&refusal, &["cannot write to the data folder", "File too large"]);
    assert_eq!(world.json(&["task", "show", "1"])["title"], "Kept");
}

/// Only a disk that is really small tells how much room it has, and that takes a namespace.
#[test]
fn a_merge_waits_for_room_and_leaves_no_file_half_written() {
    // Within the namespace, root could not reach a Postgres socket that is another user's.
    let world = World::on_sqlite();
    world.add_tools("mount unshare");
    let on_a_small_disk = |program: &[&str]| {
        // After the mount, `.` is still the folder beneath it.
        let script = r#"mount -t tmpfs -o size=12m tmpfs "$PWD"; cp -R ./. "$PWD"; exec "$@""#;
        let mut command = world.command("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", script, "sh"]).args(program);
        command
    };
    if !on_a_small_disk(&["ls"]).output().unwrap().status.success() {
        return eprintln!("not tried: this machine allows no mount in a user namespace");
    }
    let program = [&[env!("CARGO_BIN_EXE_baton")], &SERVE[..]].concat();
    let server = Pid::from_child(&started(&mut on_a_small_disk(&program)));
    let there = |script| world.sh(&format!(r#"there="/proc/{server}/root$PWD"; {script}"#));
    world.run(&["yes | head -c 2000000 >value"], json!({}));
    world.review();

    there(r#"head -c 11000000 /dev/zero >"$there/ballast""#);
    world.approve();
    assert_says(text(&world.when("blocked")["reason"]), &["is too full"]);
    assert_eq!(there(r#"wc -c <"$there/value""#), "2");

    there(r#"rm "$there/ballast""#);
    world.when("done");
    assert_eq!(there(r#"wc -c <"$there/value""#), "2000000");
}
