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
        (&["run", "taem", "Goal"], "no team or role named 'taem'; choose from: team"),
        (&["run", "team", " "], "the goal must not be empty"),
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

#[test]
fn a_newer_binary_replaces_an_older_server_that_is_idle() {
    let world = World::without_server();
    let pid = || world.json(&["server", "status"])["pid"].clone();
    let age_server = || {
        let record = world.path("data/server.json");
        let text = std::fs::read_to_string(&record).unwrap();
        std::fs::write(record, text.replace(env!("CARGO_PKG_VERSION"), "0.0.1")).unwrap();
    };
    world.baton(&["task", "list"]);
    let first = pid();
    age_server();
    world.run(&["sleep 600"], json!({}));
    let second = pid();
    age_server();
    world.baton(&["task", "list"]);
    assert!(first != second && second == pid());
}

#[test]
fn the_api_describes_itself_and_shells_get_completions() {
    let world = World::new();
    let token = format!("Bearer {}", world.baton(&["token", "create", "--access", "viewer"]));
    let reply = world.http("GET", "/api/v1/openapi.json", &[("authorization", &token)], "");
    let api: serde_json::Value = serde_json::from_str(reply.body()).unwrap();
    let messages = &api["paths"]["/api/v1/projects/{project}/messages"];
    assert_eq!(messages["parameters"][0]["name"], "project");
    assert!(
        messages["post"]["responses"]["default"]["content"]["application/problem+json"].is_object()
    );
    assert_eq!(api["components"]["schemas"]["NewMessage"]["required"], json!(["to", "body"]));
    for reference in reply.body().split(r##""$ref":"#"##).skip(1) {
        assert!(api.pointer(reference.split('"').next().unwrap()).is_some());
    }
    let completions = world.baton(&["completions", "bash"]);
    assert!(completions.contains("_baton()") && completions.contains("_a2a()"));
}
