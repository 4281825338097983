//! A steady, light load for `BATON_SOAK_MINUTES`, under which nothing may grow.
//!
//! `cargo test --release -p baton --test binary soak -- --ignored --nocapture`

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::Client;
use crate::footprint::{descriptors, processes, server_pid, status_figure};
use crate::harness::{World, setting, within_patience};

const MESSAGES_A_ROUND: usize = 40;
const PAUSE: Duration = Duration::from_millis(100);

/// Each with how far it may rise. Pools and caches fill as they are needed, and allocators keep some.
const MEASURES: [(&str, u64); 5] = [
    ("memory, KiB", 8 << 10),
    ("descriptors", 8),
    ("threads", 8),
    ("processes", 0),
    ("write-ahead log, KiB", 1 << 10),
];

/// A run to its merge, with messages and viewers meanwhile.
fn round(world: &World, admin: &Client, reader: &Client) {
    let task = admin.post("runs", json!({ "team": "team", "goal": "Raise the value" })).unwrap();
    for number in 0..MESSAGES_A_ROUND {
        let last = admin.last_event();
        let follow = [Client::follow_by_stream, Client::follow_by_socket][number % 2];
        let mut viewer = follow(admin, last);
        admin.post("messages", json!({ "to": "reader", "body": "word ".repeat(100) })).unwrap();
        assert_eq!(viewer.next(), Some(last + 1));
        let inbox = reader.list("inbox?wait=60").unwrap();
        reader.post("inbox/ack", json!({ "ids": [inbox[0]["id"]] })).unwrap();
        sleep(PAUSE);
    }
    let task = task["id"].to_string();
    let review = &world.task_when(&task, "in_review")["run"]["handoff"]["id"];
    admin.post(&format!("reviews/{review}/approve"), json!({})).unwrap();
    world.task_when(&task, "done");
}

fn median(samples: &[[u64; MEASURES.len()]], measure: usize) -> u64 {
    let mut values = Vec::from_iter(samples.iter().map(|sample| sample[measure]));
    values.sort_unstable();
    values[values.len() / 2]
}

#[test]
#[ignore = "takes half an hour"]
fn memory_descriptors_processes_and_the_log_stay_flat() {
    let world = World::new();
    let engineer = r#"seq 500; echo "$BATON_TASK" >value"#;
    world.add_team(&[engineer, "true"], json!({ "checks": ["test -s value"] }));
    let (admin, reader) = (Client::admin(&world), Client::member(&world, "reader"));
    let (server, log) = (server_pid(&world), world.path("data/baton.db-wal"));

    let end = Instant::now() + Duration::from_secs(60 * setting("BATON_SOAK_MINUTES", 30));
    let mut samples = Vec::new();
    while Instant::now() < end || samples.len() < 4 {
        round(&world, &admin, &reader);
        samples.push([
            // Without the binary's own pages, which come and go as the kernel likes.
            status_figure(server, "RssAnon"),
            descriptors(server),
            status_figure(server, "Threads"),
            processes(&world).len() as u64,
            log.metadata().map_or(0, |it| it.len() >> 10),
        ]);
    }

    let rounds = samples.len();
    println!("{rounds} runs, and {} messages and viewers", rounds * MESSAGES_A_ROUND);
    println!("{:22} the median of each quarter", "");
    let mut grown = Vec::new();
    for (measure, (name, leeway)) in MEASURES.into_iter().enumerate() {
        let quarters = [0, 1, 2, 3]
            .map(|at| median(&samples[at * rounds / 4..(at + 1) * rounds / 4], measure));
        println!("{name:22} {quarters:?}");
        // The first quarter is for warming up.
        grown.extend((quarters[3] > quarters[1] + leeway).then_some(name));
    }
    assert!(grown.is_empty(), "these grew: {grown:?}");
    world.baton(&["server", "stop"]);
    assert!(within_patience(|| processes(&world).is_empty()), "{:#?}", processes(&world));
}
