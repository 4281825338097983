//! More than the other side takes: viewers that stop reading, and programs that do not stop printing.

use std::fs;

use serde_json::json;

use super::assert_says;
use crate::client::Client;
use crate::footprint::{processes, server_pid, status_figure};
use crate::harness::{World, attempts, text, within_patience};

#[test]
fn viewers_that_stop_reading_hold_up_nobody_and_miss_nothing() {
    let world = World::new();
    let (admin, _) = (Client::admin(&world), Client::member(&world, "reader"));
    let stalled = [admin.follow_by_stream(0), admin.follow_by_socket(0)];
    let _stalled_for_good = [admin.follow_by_stream(0), admin.follow_by_socket(0)];

    // More bytes than the sockets hold, and then more events than the server keeps in memory.
    for _ in 0..120 {
        admin.post("messages", json!({ "to": "reader", "body": "-".repeat(100_000) })).unwrap();
    }
    let rows = String::from_iter((0..1100).map(|row| format!("Row {row}\n")));
    fs::write(world.path("rows.csv"), format!("title\n{rows}")).unwrap();
    world.baton(&["import", "../rows.csv"]);

    let mut attentive = admin.follow_by_socket(admin.last_event());
    world.baton(&["task", "create", "Last"]);
    let last = attentive.next().unwrap();
    for viewer in stalled {
        assert!(viewer.take(last as usize).eq(1..=last));
    }
    world.baton(&["server", "stop"]);
}

#[test]
fn a_member_that_prints_without_end_is_stopped_in_bounded_memory() {
    let world = World::new();
    let engineer = r#"case $brief in *"Less noise"*) exit ;; esac
        touch kept; yes "$(head -c 100000 /dev/zero | tr '\0' x)""#;
    world.run(&[engineer], json!({ "limits": { "retries": 0 } }));
    // Unlike the harness, this waits for as long as a gigabyte takes.
    assert_says(&world.refusal(&["task", "wait", "1"]), &["it printed over 1 GiB"]);
    assert!(status_figure(server_pid(&world), "VmHWM") < 512 << 10);
    assert!(within_patience(|| processes(&world).len() == 1), "{:#?}", processes(&world));

    world.baton(&["task", "resume", "1", "--guidance", "Less noise"]);
    assert_eq!(attempts(&world.finish()), ["engineer failed", "engineer finished"]);
    assert_eq!(world.sh("ls"), "kept\nvalue");
}

#[test]
fn bytes_that_are_no_text_are_shown_as_text_and_merged_as_they_are() {
    let world = World::new();
    let engineer = r#"bad=$(printf 'caf\351 \355\240\200 \342\202')
        echo "$bad" >"$bad"; echo "out $bad"; echo "err $bad" >&2"#;
    world.run(&[engineer], json!({ "checks": ["cat caf*"] }));
    let shown = "caf\u{fffd} \u{fffd}";
    let review = world.review();
    assert_says(&world.baton(&["review", "show", &review]), &[&format!("+{shown}")]);
    assert_says(text(&world.get(&format!("reviews/{review}"))["checks"][0]["output"]), &[shown]);
    let transcript = world.baton(&["task", "transcript", "1"]);
    assert_says(&transcript, &[&format!("out {shown}"), &format!("err {shown}")]);

    world.finish();
    world.sh(r#"bad=$(printf 'caf\351 \355\240\200 \342\202'); [ "$(cat "$bad")" = "$bad" ]"#);
}
