//! What a team's file can say of one member, and removing teams and roles.

use serde_json::{Value, json};

use crate::harness::{World, chain, member, text, within_patience};

fn with(mut member: Value, key: &str, value: Value) -> Value {
    member[key] = value;
    member
}

#[test]
fn a_gate_stops_the_work_after_that_member_only() {
    let world = World::new();
    let planner = with(member("planner", "architect", "touch plan"), "gated", json!(true));
    let members = [
        planner.clone(),
        member("builder", "engineer", "touch work"),
        member("checker", "reviewer", "true"),
    ];
    world.run_team(json!({ "members": members, "approval": "none" }));
    assert_eq!(chain(&world.when("in_review")), ["planner handed_off"]);
    let steps = chain(&world.finish());
    assert_eq!(
        steps[1..5],
        ["owner approved", "builder handed_off", "checker handed_off", "approval policy approved"]
    );

    let fan = json!({ "name": "fan", "pattern": "fan-out", "members": [members[1], planner] });
    let refusal = world.post("teams", fan).unwrap_err();
    assert!(refusal.contains("'planner' is approved with the whole"), "{refusal}");
}

#[test]
fn a_members_own_limit_stops_the_run_and_resuming_grants_it_again() {
    for (limits, work, reason) in [
        (
            json!({ "USD": 1 }),
            "baton usage --tokens 1 --usd 1.5",
            "part reached its limit of $1.00 (usd), with $1.50 spent.",
        ),
        (json!({ "minutes": 0.02 }), "true", "part reached its limit of 0.02 minutes of work."),
    ] {
        let world = World::new();
        let script = format!("touch work; [ -e ~/once ] || {{ touch ~/once; {work}; sleep 600; }}");
        let members = [
            member("lead", "engineer", "baton usage --tokens 1 --usd 5"),
            with(member("part", "engineer", &script), "limits", limits),
        ];
        world.run_team(json!({ "pattern": "fan-out", "members": members }));
        assert_eq!(world.when("blocked")["reason"], reason);
        world.baton(&["task", "resume", "1"]);
        world.finish();
    }
}

#[test]
fn a_team_within_a_team_keeps_its_gates_and_its_members_limits() {
    let world = World::new();
    let spender = |usd: f64| {
        let script = format!("touch spent-{usd}; baton usage --tokens 1 --usd {}", usd / 2.0);
        with(member("a", "engineer", &script), "limits", json!({ "usd": usd }))
    };
    world.save_team(
        json!({ "name": "inner", "members": [with(spender(10.0), "gated", json!(true))] }),
    );
    let inner = json!({ "id": "sub", "role": "engineer", "team": "inner" });
    world.run_team(json!({ "members": [spender(1.0), inner], "approval": "none" }));
    assert!(within_patience(|| world.json(&["review", "list"])[0]["task"] == 2));
    world.baton(&["review", "approve", &world.json(&["review", "list"])[0]["id"].to_string()]);
    world.when("done");
    assert_eq!(world.sh("echo *"), "spent-1 spent-10 value");
}

#[test]
fn a_team_within_a_team_stops_at_its_own_limit_and_resuming_grants_it_again() {
    let world = World::new();
    let spend = "touch first; baton usage --tokens 1 --usd 0.75";
    let pass_it = "touch second; [ -e ~/once ] || { touch ~/once; baton usage --tokens 1 --usd 0.5; sleep 600; }";
    let members = [member("a", "engineer", spend), member("b", "engineer", pass_it)];
    world.save_team(json!({ "name": "inner", "members": members, "limits": { "usd": 1 } }));
    let members = [
        member("lead", "engineer", "touch plan; baton usage --tokens 1 --usd 5"),
        json!({ "id": "sub", "role": "engineer", "team": "inner" }),
    ];
    world.run_team(json!({ "members": members }));
    assert_eq!(
        world.when("blocked")["reason"],
        "Team inner, as sub, reached its limit of $1.00 (usd), with $1.25 spent."
    );
    world.baton(&["task", "resume", "1"]);
    world.finish();
    assert_eq!(world.sh("echo *"), "first plan second value");
}

#[test]
fn a_team_or_role_is_removed_only_once_nothing_uses_it() {
    let world = World::new();
    world.baton(&["project", "add"]);
    let role = json!({ "name": "Scribe", "description": "", "capabilities": [], "tools": ["read"], "instructions": "Take notes.", "mcp_servers": { "notes": null } });
    let saved = world.post("roles", role).unwrap();
    assert_eq!(
        [&saved["name"], &saved["tools"], &saved["mcp_servers"]],
        [&json!("scribe"), &json!(["Read"]), &json!({ "notes": null })]
    );
    world.run_team(json!({ "members": [with(member("pen", "scribe", "touch notes"), "tools", json!("read, web_fetch, Bash(echo a,b)"))] }));
    assert_eq!(
        world.when("in_review")["run"]["roles"][0]["tools"],
        json!(["Read", "WebFetch", "Bash(echo a,b)"])
    );
    world.save_team(json!({ "name": "outer", "members": [{ "id": "inner", "role": "engineer", "team": "team" }] }));
    world.baton(&["schedule", "add", "nightly", "Write", "--to", "pen", "--cron", "@daily"]);

    assert_eq!(
        world.post("roles/scribe/remove", json!({})).unwrap_err(),
        "'scribe' is still used by team 'team'"
    );
    assert!(
        world
            .refusal(&["team", "remove", "team"])
            .contains("used by team 'outer', schedule 'nightly'")
    );
    world.baton(&["schedule", "remove", "nightly"]);
    for name in ["outer", "team"] {
        world.baton(&["team", "remove", name]);
    }
    world.post("roles/scribe/remove", json!({})).unwrap();
    assert_eq!(world.json(&["team", "list"]), json!([]));
    assert!(text(&world.finish()["result"]).starts_with("Merged"));
}

#[test]
fn a_team_that_is_not_saved_runs_none_of_its_commands() {
    let world = World::new();
    world.baton(&["project", "add"]);
    world.baton(&["project", "set", "--allow-write", "~/"]);
    let draft = json!({ "name": "draft", "members": [member("a", "engineer", "touch ~/ran")], "checks": ["touch ~/ran"] });
    let request = json!({ "team": "", "goal": "Try", "draft": draft });
    assert!(world.post("runs", request.clone()).unwrap_err().contains("can only be rehearsed"));
    world.post("runs", with(request, "rehearse", json!([]))).unwrap();
    world.finish();
    assert_eq!((world.sh("ls ~"), world.json(&["team", "list"])), (String::new(), json!([])));
    assert_eq!(world.get("insights")["total"]["runs"], 0);
}
