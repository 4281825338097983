use serde_json::json;

use crate::harness::{World, chain, text, wait_for};

#[test]
fn a_merge_waits_for_uncommitted_work_across_a_restart_and_then_lands() {
    let world = World::new();
    world.run(&["echo 2 >value"], json!({}));
    world.sh("echo mine >value");
    world.approve();
    assert!(text(&world.when("blocked")["reason"]).contains("your uncommitted work in value"));
    world.kill_server();
    world.when("blocked");
    assert_eq!(world.sh("cat value"), "mine");

    world.sh("git stash -q");
    world.when("done");
    assert_eq!(world.sh("cat value; git show stash:value"), "2\nmine");
}

#[test]
fn a_waiting_merge_can_be_canceled() {
    let world = World::new();
    world.run(&["echo 2 >value"], json!({}));
    world.sh("echo mine >value");
    world.approve();
    world.when("blocked");
    world.baton(&["task", "cancel", "1"]);
    world.sh("git checkout -q value");
    world.baton(&["server", "stop"]);
    world.when("canceled");
    assert_eq!(world.sh("git rev-list --count HEAD"), "1");
}

#[test]
fn the_merged_result_is_checked_when_the_target_has_moved() {
    let world = World::new();
    let engineer = r#"case $brief in *"once your work was merged"*) git merge origin/main; rm theirs ;; esac; touch ours"#;
    world.run(&[engineer], json!({ "checks": ["! ls ours theirs"] }));
    world.review();
    world.sh("touch theirs; git add .; git commit -qm Theirs");
    world.approve();

    // It fails only when combined, so it goes back, and the fix needs a new approval.
    let task = world.when("in_review");
    assert_eq!(chain(&task)[2..5], ["owner approved", "baton checked", "baton sent_back"]);
    assert_eq!(world.sh("ls"), "theirs\nvalue");
    world.approve();
    world.when("done");
    assert_eq!(world.sh("ls"), "ours\nvalue");
}

#[test]
fn a_conflict_goes_back_to_the_author() {
    let world = World::new();
    let engineer = r#"case $brief in
        *"conflicts with main, in: value"*) git merge origin/main || echo both >value ;;
        *) echo ours >value ;; esac"#;
    world.run(&[engineer], json!({}));
    world.review();
    world.sh("echo theirs >value; git commit -qam Theirs");
    world.approve();
    world.approve();
    world.when("done");
    assert_eq!(world.sh("cat value"), "both");
}

#[test]
fn commits_taken_off_the_target_are_not_brought_back() {
    let world = World::new();
    world.sh("touch leaked; git add .; git commit -qm Leak");
    let engineer = r#"case $brief in *"was rewritten"*) git rebase --onto origin/main HEAD~ ;; *) touch ours ;; esac"#;
    world.run(&[engineer], json!({}));
    world.review();
    world.sh("git reset -q --hard HEAD~");
    world.approve();
    world.approve();
    world.when("done");
    assert_eq!(world.sh("ls; git log --format=%s -- leaked"), "ours\nvalue");
}

#[test]
fn runs_approved_together_all_land() {
    let world = World::new();
    world.add_team(
        &[r#"touch "file-$BATON_TASK""#],
        json!({ "approval": "none", "checks": ["true"] }),
    );
    let ids: Vec<String> = (0..4).map(|_| world.baton(&["run", "team", "Add a file"])).collect();
    ids.iter().for_each(|id| drop(world.task_when(id, "done")));
    assert_eq!(world.sh("ls; git status --short"), "file-1\nfile-2\nfile-3\nfile-4\nvalue");
}

#[test]
fn a_missing_repository_blocks_the_merge_until_it_is_back() {
    let world = World::new();
    world.run(&["echo 2 >value"], json!({}));
    let review = world.review();
    world.sh("mv .git ../moved");
    world.baton(&["--project", "app", "review", "approve", &review]);
    assert!(text(&world.when("blocked")["reason"]).contains("not a git repository"));
    world.sh("mv ../moved .git");
    world.baton(&["task", "resume", "1"]);
    world.when("done");
}

#[test]
fn nor_are_they_when_it_happens_in_mid_attempt_and_the_author_will_not_rebase() {
    let world = World::new();
    world.sh("touch leaked; git add .; git commit -qm Leak");
    let engineer = format!("touch ours; {}", wait_for("go"));
    world.run(&[&engineer], json!({ "approval": "none", "limits": { "rounds": 1 } }));
    world.sh("git reset -q --hard HEAD~; touch ~/go");
    world.when("blocked");
    assert_eq!(world.sh("ls"), "value");
}

#[test]
fn a_nested_repository_is_not_merged_as_an_empty_folder() {
    let world = World::new();
    let engineer = r#"case $brief in
        *"lib is a git repository of its own"*) rm -rf lib/.git; git rm -q --cached lib ;;
        *) git init -q lib; cd lib; echo code >file; git add .; git commit -qm Scaffold ;; esac"#;
    world.run(&[engineer], json!({ "approval": "none" }));
    world.when("done");
    assert_eq!(world.sh("cat lib/file"), "code");
}
