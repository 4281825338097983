//! A port or a data folder that is taken.

use std::net::TcpListener;

use serde_json::json;

use super::{SERVE, assert_says};
use crate::harness::{World, attempts, wait_for};

#[test]
fn a_port_in_use_is_named_and_a_command_finds_another() {
    let world = World::new();
    world.baton(&["task", "create", "Kept"]);
    world.baton(&["server", "stop"]);
    let squatter = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = squatter.local_addr().unwrap();

    let refusal = world.refusal(&["serve", "--listen", &address.to_string()]);
    assert_says(&refusal, &[&address.to_string(), "--listen", "in use"]);

    // As if it had taken the port that the last server had.
    let port = address.port();
    world.sh(&format!(r#"sed -i 's/"port":[0-9]*/"port":{port}/' ../data/server.json"#));
    assert_eq!(world.json(&["task", "show", "1"])["title"], "Kept");
    assert_ne!(world.url(), format!("http://{address}"));
}

#[test]
fn a_second_server_on_the_same_folder_is_refused_and_disturbs_nothing() {
    let world = World::new();
    let engineer = format!("echo >~/working; {}; touch ours", wait_for("go"));
    world.run(&[&engineer], json!({}));
    world.note("working");
    let first = world.json(&["server", "status"]);

    assert_says(&world.refusal(&SERVE), &["a server already runs", "baton server stop"]);
    assert_eq!(world.json(&["server", "status"]), first);
    world.sh("touch ~/go");
    assert_eq!(attempts(&world.when("in_review")), ["engineer finished"]);

    world.baton(&["server", "stop"]);
    drop(world.serve(&[]));
    world.finish();
}
