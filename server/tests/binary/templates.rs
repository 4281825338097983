use serde_json::json;

use crate::harness::{World, attempts, chain, text};

#[test]
fn every_built_in_team_is_rehearsed_with_each_member_at_work_and_nothing_merged() {
    let world = World::new();
    let teams = world.json(&["team", "templates"]);
    assert_eq!(teams.as_array().unwrap().len(), 6);
    for team in teams.as_array().unwrap() {
        let task = world.json(&["run", text(&team["name"]), "Goal", "--rehearse", "--wait"]);
        let subtasks = task["related"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| world.json(&["task", "show", &it["id"].to_string()]));
        let worked: Vec<String> =
            subtasks.chain([task.clone()]).flat_map(|it| attempts(&it)).collect();
        for member in team["members"].as_array().unwrap() {
            assert!(worked.contains(&format!("{} finished", text(&member["id"]))), "{worked:?}");
        }
        let done =
            world.json(&["review", "approve", &task["run"]["handoff"]["id"].to_string(), "--wait"]);
        assert!(text(&done["result"]).starts_with("The rehearsal is over"));
    }
    assert_eq!(world.sh("git log --format=%s; git status --short"), "First");
}

#[test]
fn a_rehearsal_shows_the_faults_that_were_asked_for_and_runs_nothing_of_the_teams_own() {
    let world = World::new();
    world.add_team(&["touch ~/ran", "touch ~/ran"], json!({ "checks": "true\ntouch ~/ran" }));
    let faults = [
        "--inject",
        "crash:engineer",
        "--inject",
        "reject:reviewer",
        "--inject",
        "timeout:reviewer",
    ];
    let refusal =
        world.refusal(
            &[
                &[
                    "run",
                    "team",
                    "Goal\n\n- [ ] Works (run: `touch ~/ran`)",
                    "--rehearse",
                    "--wait",
                ][..],
                &faults,
            ]
            .concat(),
        );
    assert!(refusal.contains("120 minutes"), "{refusal}");
    world.baton(&["task", "resume", "1"]);
    let task = world.finish();
    assert_eq!(
        attempts(&task).join(", "),
        "engineer failed, engineer finished, reviewer finished, engineer finished, reviewer stopped, reviewer finished"
    );
    assert!(
        chain(&task).contains(&"reviewer sent_back".to_owned()) && !world.path("home/ran").exists()
    );
    assert!(
        world
            .refusal(&["run", "team", "Goal", "--rehearse", "--inject", "crash:x"])
            .contains("engineer, reviewer")
    );
}

#[test]
fn a_built_in_team_is_copied_to_be_changed() {
    let world = World::new();
    assert_eq!(world.baton(&["team", "add", "--template", "parallel-audit"]), "parallel-audit");
    assert_eq!(world.json(&["team", "list"])[0]["pattern"], "fan-out");
    assert_eq!(world.json(&["team", "find", "security"])[0]["member"], "security-reviewer");
}

#[test]
fn a_team_that_replaces_a_template_is_listed_once() {
    let world = World::new();
    world.baton(&["team", "add", "--template", "code-and-review"]);
    let bearer = format!("Bearer {}", world.baton(&["token", "create", "--access", "admin"]));
    let call = json!({ "name": "list_teams", "arguments": {} });
    let (_, result) = crate::rights::mcp(&world.url(), &bearer, "tools/call", call);
    let listed = text(&result["content"][0]["text"]);
    for name in ["\"code-and-review\"", "\"feature-squad\""] {
        assert_eq!(listed.matches(name).count(), 1, "{listed}");
    }
}
