//! What the person finds in the morning.

use serde_json::{Value, json};

use crate::harness::{World, text};

const WORK: &str = r#"case $brief in
    *"and yet value is changed"*) git reset -q --hard origin/main; baton done --outcome no-change --summary 'It is so already' ;;
    *": Needless"*) echo 2 >value; baton done --outcome 'No change' --summary Hm ;;
    *": Ghost"*) baton done --outcome cannot-reproduce --summary 'It works here' ;;
    *": Idle"*) ;;
    *": Broken"*) exit 3 ;;
    *": Apart"*) touch apart; baton usage --tokens 10 --usd 1.5 ;;
    *) echo $BATON_TASK-th >value ;; esac"#;

#[test]
fn the_summary_has_each_outcome_with_its_cost_its_conflicts_and_what_to_do() {
    let world = World::new();
    world.add_team(&[WORK, "true"], json!({ "limits": { "retries": 1 } }));
    for goal in ["Needless", "Ghost", "Idle", "Broken", "Apart", "One way", "Another way"] {
        world.baton_command(&["run", "team", goal, "--wait"]).output().unwrap();
    }
    let reviews = world.json(&["review", "list"]);
    let column = |list: &Value, key: &str| {
        json!(Vec::from_iter(list.as_array().unwrap().iter().map(|it| &it[key])))
    };
    assert_eq!(
        column(&reviews, "outcome"),
        json!(["no-change", "cannot-reproduce", "empty", null, null, null])
    );
    assert_eq!(column(&reviews, "conflicts_with"), json!([[], [], [], [], [7], [6]]));
    for at in [0, 3] {
        world.baton(&["review", "approve", &reviews[at]["id"].to_string(), "--wait"]);
    }
    assert_eq!(world.when("done")["result"], "No change needed, so nothing was merged.");
    assert!(world.baton(&["task", "list"]).lines().nth(1).unwrap().contains("no-change"));

    let recap = world.json(&["summary"]);
    assert_eq!(column(&recap["entries"], "task"), json!([4, 2, 3, 6, 7, 5, 1]));
    assert_eq!(
        (&recap["cost"]["usd"], &recap["entries"][6]["standing"]),
        (&json!(1.5), &json!("closed"))
    );
    assert!(text(&recap["entries"][0]["outcome"]).contains("exited with code 3"));
    let words = world.baton(&["summary"]);
    for part in [
        "Resume, or cancel: baton task show 4",
        "Cannot reproduce: It works here",
        "Conflicts with #7",
        "#5 Apart · $1.50",
    ] {
        assert!(words.contains(part), "{words}");
    }
    assert_eq!(world.json(&["summary", "--hours", "0"])["entries"].as_array().unwrap().len(), 5);
}

#[test]
fn a_conflict_that_git_failed_to_find_is_looked_for_again() {
    let world = World::new();
    world.add_team(&[WORK], json!({}));
    for goal in ["One way", "Another way"] {
        world.baton(&["run", "team", goal, "--wait"]);
    }
    // A new server has compared nothing yet.
    world.kill_server();
    world.baton(&["status"]);
    let conflicts = || world.json(&["review", "list"])[0]["conflicts_with"].clone();
    world.sh("mv ../tools/git ..");
    assert_eq!(conflicts(), json!([]));
    world.sh("mv ../git ../tools");
    assert_eq!(conflicts(), json!([2]));
}
