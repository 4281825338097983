//! The server's clock is set, through libfaketime. Its timers go on as they were, as real ones do.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{SERVE, assert_says, started};
use crate::harness::{World, attempts, wait_for, within_patience};

fn libfaketime() -> PathBuf {
    let by_architecture = fs::read_dir("/usr/lib").unwrap().flatten().map(|it| it.path());
    let folders = by_architecture.chain(["/usr/lib", "/usr/lib64"].map(PathBuf::from));
    let mut files = folders.map(|folder| folder.join("faketime/libfaketimeMT.so.1"));
    files.find(|file| file.exists()).expect("install libfaketime")
}

fn world_with_clock() -> World {
    let world = World::without_server();
    set_clock(&world, "+0");
    let mut server = world.baton_command(&SERVE);
    server.env("LD_PRELOAD", libfaketime()).env("FAKETIME_TIMESTAMP_FILE", world.path("clock"));
    drop(started(server.envs([("FAKETIME_NO_CACHE", "1"), ("DONT_FAKE_MONOTONIC", "1")])));
    world
}

/// To an offset from the real time, such as `-30d`.
fn set_clock(world: &World, offset: &str) {
    world.sh(&format!("echo {offset} >../next-clock; mv ../next-clock ../clock"));
}

/// What a rival is told of a claim.
fn seconds_left(world: &World) -> i64 {
    let refusal = world.refusal(&["bus", "claim", "schema", "--as", "rival"]);
    assert_says(&refusal, &["held by 'holder'"]);
    let words = refusal.split(" s more").next().unwrap();
    words.rsplit(' ').next().unwrap().parse().expect(&refusal)
}

#[test]
fn a_run_is_neither_charged_for_a_jump_nor_held_up_by_one() {
    let world = world_with_clock();
    let step = |name| format!("echo >~/before-{name}; {}", wait_for(name));
    let engineer = format!("{}; {}; echo 2 >value", step("forwards"), step("backwards"));
    world.run(&[&engineer], json!({ "checks": ["true"], "limits": { "minutes": 60 } }));
    for (name, offset) in [("forwards", "+30d"), ("backwards", "-30d")] {
        world.note(&format!("before-{name}"));
        set_clock(&world, offset);
        // Long enough for it to look at the member.
        world.sh(&format!("sleep 1; touch ~/{name}"));
    }
    assert_eq!(attempts(&world.finish()), ["engineer finished"]);
    assert_eq!(world.sh("cat value"), "2");
}

#[test]
fn a_claim_keeps_the_time_that_it_had_left() {
    let world = world_with_clock();
    for member in ["holder", "rival"] {
        world.baton(&["token", "create", "--member", member]);
    }
    world.baton(&["bus", "claim", "schema", "--as", "holder", "--seconds", "3600"]);
    for offset in ["+30d", "+0", "-30d", "+0"] {
        set_clock(&world, offset);
        let left = seconds_left(&world);
        assert!((1..=3601).contains(&left), "{left} s are left at {offset}");
    }
}

#[test]
fn a_deadline_passes_though_the_clock_is_set_back() {
    let world = world_with_clock();
    for member in ["asker", "silent"] {
        world.baton(&["token", "create", "--member", member]);
    }
    world.baton(&["bus", "send", "silent", "Well?", "--from", "asker", "--deadline", "2"]);
    set_clock(&world, "-30d");
    // Whatever falls due has the watchdog look at the clock, which else takes up to a minute.
    world.baton(&["bus", "claim", "moment", "--as", "silent", "--seconds", "1"]);
    assert!(within_patience(|| world.json(&["bus", "waits"]) == json!([])));
    assert_says(&world.baton(&["bus", "recv", "--as", "asker"]), &["its deadline passed"]);
}

#[test]
fn a_schedule_fires_once_for_all_that_a_jump_passed_and_returns_with_the_clock() {
    let world = world_with_clock();
    world.baton(&["token", "create", "--member", "ada"]);
    let add = |name| {
        world.baton(&["schedule", "add", name, "Look", "--to", "ada", "--every", "1h", "--overlap"])
    };
    let hourly = || {
        let all: Vec<Value> = serde_json::from_value(world.get("schedules")).unwrap();
        all.into_iter().find(|it| it["name"] == "hourly").unwrap()
    };
    let next = || hourly()["upcoming"][0]["at"].as_i64().unwrap();
    add("hourly");
    let planned = next();

    // Any change to the schedules has them looked at, which else takes up to a minute.
    set_clock(&world, "+30d");
    add("second");
    assert!(within_patience(|| next() > planned));
    set_clock(&world, "+0");
    add("third");
    assert!(within_patience(|| next() < planned + 3 * 60 * 60 * 1000));
    assert_eq!(hourly()["firings"].as_array().unwrap().len(), 1);
}
