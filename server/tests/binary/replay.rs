//! Looking back on runs, and starting new ones from their handoffs.

use serde_json::{Value, json};

use crate::harness::{World, chain, member, text};

const WORK: &str = r#"case $brief in *"Make it nine"*) echo 9 >value ;; *"Add a note"*) touch note ;; *) echo 2 >value; touch first ;; esac
    baton usage --tokens 100 --usd 0.5; baton bus send reviewer Ready >&2"#;

fn paths(diff: Value) -> Vec<String> {
    diff.as_array().unwrap().iter().map(|it| text(&it["path"]).to_owned()).collect()
}

#[test]
fn history_insights_and_search() {
    let world = World::new();
    world.run(&[WORK, "true"], json!({ "checks": ["test -e value"] }));
    let first = world.review();
    assert_eq!(
        world.api("GET", "/api/v1/attention", json!(null)).unwrap()["needs"][0]["kind"],
        "review"
    );
    world.baton(&["review", "reject", &first, "--feedback", "Make it nine"]);
    let second = world.review();
    assert_eq!(paths(world.get(&format!("reviews/{second}/diff"))), ["first", "value"]);
    assert_eq!(paths(world.get(&format!("reviews/{second}/diff?since={first}"))), ["value"]);
    world.finish();
    world.baton(&["task", "create", "Another", "--description", "Über die STRASSE"]);

    let events = world.get("tasks/1/history")["events"].as_array().unwrap().clone();
    let count = |kind: &str| events.iter().filter(|it| it["type"] == kind).count();
    assert_eq!((count("task_created"), count("message_sent")), (1, 2));
    let later = world.get(&format!("tasks/1/history?after={}", events[events.len() - 2]["seq"]));
    assert_eq!(later["events"], json!([events.last()]));

    let engineer = &world.get("insights?by=role")["groups"][0];
    let figures =
        ["name", "runs", "tokens", "usd", "decided", "first_pass"].map(|key| engineer[key].clone());
    assert_eq!(json!(figures), json!(["engineer", 1, 200, 1.0, 1, 0]));
    assert!(
        (1..engineer["cycle_millis"].as_i64().unwrap())
            .contains(&engineer["waiting_millis"].as_i64().unwrap())
    );

    let found = |words: &str| {
        let hits = world.api("GET", &format!("/api/v1/search?q={words}"), json!(null)).unwrap();
        Vec::from_iter(hits.as_array().unwrap().iter().map(|it| text(&it["page"]).to_owned()))
    };
    assert_eq!(found("%C3%BCber+strasse"), ["/p/app/tasks/2/packet?part=contract"]);
    assert_eq!(found("%C3%B6ber"), [""; 0]);
    assert_eq!(found("raise"), ["/p/app/tasks/1"]);
    assert_eq!(found("ready").len(), 2);
    let attention = world.api("GET", "/api/v1/attention", json!(null)).unwrap();
    assert_eq!((&attention["count"], &attention["ended"][0]["task"]["id"]), (&json!(0), &json!(1)));
}

#[test]
fn a_fork_goes_on_from_a_handoff_and_leaves_the_old_run_alone() {
    let world = World::new();
    world.run(&[WORK, "true"], json!({ "verdicts": ["reviewer"] }));
    let review = world.review();
    world.sh("echo 'Add a note' >../contract.md");
    assert_eq!(
        world.baton(&["fork", "1", "--contract", "../contract.md", "--model", "reviewer=opus"]),
        "2"
    );
    let fork = world.task_when("2", "in_review");
    assert_eq!(
        chain(&fork),
        ["owner forked", "engineer handed_off", "engineer handed_off", "reviewer handed_off"]
    );
    assert_eq!(fork["run"]["team"]["members"][1]["model"], "opus");
    let own = fork["run"]["handoff"]["id"].to_string();
    assert_eq!(paths(world.get(&format!("reviews/{own}/diff?since={review}"))), ["note"]);
    world.baton(&["review", "approve", &own, "--wait"]);
    assert_eq!(world.sh("echo $(ls) $(cat value)"), "first note value 2");
    assert_eq!(world.review(), review);

    let swap = json!({ "swaps": [{ "member": "engineer", "runtime": "human" }] });
    assert!(world.post("reviews/1/fork", swap).unwrap_err().contains("only to an agent CLI"));
    assert!(world.refusal(&["fork", "1", "--start-with", "nobody"]).contains("engineer, reviewer"));
}

#[test]
fn a_fork_that_passes_over_members_is_checked_and_waits_for_a_person() {
    let world = World::new();
    world.run(
        &[WORK, "[ -e ~/forked ] || sleep 600"],
        json!({ "approval": "none", "checks": ["true"] }),
    );
    assert!(crate::harness::within_patience(
        || world.json(&["task", "show", "1"])["assignee"] == "reviewer"
    ));
    world.baton(&["task", "cancel", "1"]);
    world.sh("touch ~/forked");
    world.baton(&["fork", "1", "--start-with", "reviewer"]);
    assert_eq!(
        chain(&world.task_when("2", "in_review"))[2..],
        ["reviewer handed_off", "baton checked"]
    );
}

#[test]
fn changes_since_a_review_leave_out_what_the_target_brought_to_the_same_file() {
    let world = World::new();
    world.sh("seq 20 >value; git commit -qam Longer");
    world.run(&["git merge -q origin/main; echo more >>value"], json!({}));
    let first = world.review();
    world.sh("sed -i 2s/2/theirs/ value; git commit -qam Theirs");
    world.baton(&["review", "reject", &first, "--feedback", "More"]);
    let since = &world.get(&format!("reviews/{}/diff?since={first}", world.review()))[0];
    assert_eq!([&since["added"], &since["removed"]], [1, 0]);
}

#[test]
fn a_task_that_is_run_again_replays_its_latest_run() {
    let world = World::new();
    world.run(&[WORK, "true"], json!({}));
    world.review();
    world.baton(&["task", "cancel", "1"]);
    world.save_team(json!({ "name": "other", "members": [member("x", "engineer", "touch x")] }));
    world.baton(&["task", "edit", "1", "--status", "open"]);
    world.baton(&["agent", "other", "1"]);
    world.review();
    let history = world.get("tasks/1/history").to_string();
    assert!(history.contains(r#""member":"x""#) && !history.contains(r#""member":"engineer""#));
}

#[test]
fn a_member_sees_nothing_across_projects_and_no_replay() {
    let world = World::new();
    world.run(&[WORK, "true"], json!({}));
    let token = format!("Bearer {}", world.baton(&["token", "create", "--member", "outsider"]));
    for path in [
        "attention",
        "pulse",
        "search?q=a",
        "folders",
        "projects/app/tasks/1/history",
        "projects/app/insights",
    ] {
        assert_eq!(
            world
                .http("GET", &format!("/api/v1/{path}"), &[("Authorization", &token)], "")
                .status(),
            403,
            "{path}"
        );
    }
}
