//! The user's repository goes away or changes under a run. `merging` has commits taken off the target.

use serde_json::json;

use super::assert_says;
use crate::harness::{World, attempts, text, wait_for};

const WAY_OUT: [&str; 2] = ["is not a git repository", "project add"];

#[test]
fn approved_work_lands_in_a_new_clone_of_a_deleted_repository() {
    let mut world = World::new();
    world.run(&["echo 2 >value"], json!({}));
    let (review, place) = (world.review(), world.repository.clone());
    world.repository = world.path("home");
    world.sh("git clone -q --bare ../app ../elsewhere; rm -rf ../app");

    let stopped = world.refusal(&["--project", "app", "review", "approve", &review, "--wait"]);
    assert_says(&stopped, &[place.to_str().unwrap()]);
    assert_says(&stopped, &WAY_OUT);
    assert_says(&world.refusal(&["--project", "app", "run", "team", "Another"]), &WAY_OUT);

    world.sh("git clone -q ../elsewhere ../app");
    world.repository = place;
    world.baton(&["task", "resume", "1"]);
    world.when("done");
    assert_eq!(world.sh("cat value"), "2");
}

#[test]
fn a_repository_that_moves_while_a_member_works_is_followed_once_it_is_named() {
    let mut world = World::new();
    let engineer = format!("echo 2 >value; echo >~/working; {}", wait_for("go"));
    world.run(&[&engineer], json!({ "approval": "none" }));
    world.note("working");
    world.sh("mv ../app ../moved; touch ~/go");
    world.repository = world.path("moved");
    assert_says(&world.refusal(&["--project", "app", "task", "wait", "1"]), &WAY_OUT);

    world.baton(&["--project", "app", "project", "add"]);
    world.baton(&["task", "resume", "1"]);
    assert!(!attempts(&world.when("done")).contains(&"engineer failed".to_owned()));
    assert_eq!(world.sh("cat value"), "2");
}

#[test]
fn a_merge_waits_for_a_target_that_was_renamed() {
    let world = World::new();
    world.run(&["echo 2 >value"], json!({}));
    world.review();
    world.sh("git branch -m trunk");
    world.approve();
    assert_says(text(&world.when("blocked")["reason"]), &["has no branch 'main'"]);
    world.sh("git branch -m main");
    world.baton(&["task", "resume", "1"]);
    world.when("done");
    assert_eq!(world.sh("cat value"), "2");
}

#[test]
fn work_is_moved_onto_a_target_whose_whole_history_was_replaced() {
    let world = World::new();
    let engineer = r#"case $brief in
        *"was rewritten"*) git rebase --onto origin/main HEAD~ ;; *) touch ours ;; esac"#;
    world.run(&[engineer], json!({}));
    world.review();
    world.sh("git commit -q --amend -m Reworded
              git reflog expire --expire=now --all; git gc -q --prune=now");
    world.approve();
    world.finish();
    assert_eq!(world.sh("ls; git log --max-parents=0 --format=%s"), "ours\nvalue\nReworded");
}
