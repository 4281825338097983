use std::collections::BTreeSet;
use std::process::Stdio;

use serde_json::json;

use crate::harness::{World, succeeded};

#[test]
fn twenty_commands_at_once_start_one_server() {
    let world = World::without_server();
    assert_eq!(world.refusal(&["server", "status"]), "baton: no server is running\n");
    let start = |_| {
        world.baton_command(&["task", "create", "A task"]).stdout(Stdio::piped()).spawn().unwrap()
    };
    let commands: Vec<_> = (0..20).map(start).collect();
    let ids: BTreeSet<_> =
        commands.into_iter().map(|it| succeeded(it.wait_with_output().unwrap())).collect();
    assert_eq!(ids.len(), 20);
    assert_eq!(world.sh("cat ../data/server.log"), "");
    assert!(world.refusal(&["serve", "--listen", "127.0.0.1:0"]).contains("already runs"));
    assert!(world.baton(&[]).starts_with(&format!("{}/sign-in?code=", world.url())));
}

#[test]
fn the_server_stays_on_loopback() {
    assert!(
        World::without_server()
            .refusal(&["serve", "--listen", "0.0.0.0:0"])
            .contains("loopback only")
    );
}

#[test]
fn an_exported_team_adds_back_the_same() {
    let world = World::new();
    world.add_team(
        &["echo 'a: b' # \"c\"\n\ttrue", "no"],
        json!({ "checks": ["true"], "limits": { "usd": 0.5 } }),
    );
    let before = world.json(&["team", "list"]);
    std::fs::write(world.path("exported.yaml"), world.baton(&["team", "export", "team"])).unwrap();
    world.baton(&["team", "add", "../exported.yaml"]);
    assert_eq!(world.json(&["team", "list"]), before);
}

#[test]
fn mistakes_are_named_with_the_way_out() {
    let world = World::new();
    world.add_team(&["true"], json!({}));
    world.sh("echo '{name: x, members: [{id: a, role: wizard}]}' >../bad.yaml");
    for (arguments, cause) in [
        (&["team", "add", "../bad.yaml"][..], "no role named 'wizard'; choose from: engineer"),
        (&["team", "add", "missing.yaml"], "cannot read missing.yaml"),
        (&["run", "taem", "Goal"], "no team named 'taem'; choose from: team"),
        (&["run", "team", " "], "the goal is empty"),
        (&["run", "team", "Goal", "--target", "main~1"], "has no branch 'main~1'"),
        (&["--project", "ap", "task", "list"], "no project named 'ap'; choose from: app"),
        (&["review", "approve", "7"], "there is no review 7"),
        (&["done", "--summary", "x"], "for a member at work"),
    ] {
        let refusal = world.refusal(arguments);
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(world.json(&["task", "list"]), json!([]));
    assert_eq!(world.baton_command(&["task", "show"]).output().unwrap().status.code(), Some(2));
}
