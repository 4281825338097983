//! A person at work in a member's checkout.

use serde_json::json;

use crate::harness::{World, chain};

#[test]
fn a_persons_edits_are_checked_like_anyones_and_their_git_runs_nothing_of_the_members() {
    let world = World::new();
    let engineer = r#"case $brief in *"failed on your commit"*) rm typo; exit ;; esac
        touch committed; git add .; git commit -qm Half; touch uncommitted
        git config core.fsmonitor 'touch ~/ran; false'; echo ready >~/ready; sleep 600"#;
    world.run(&[engineer, "true"], json!({ "checks": "! ls typo", "verdicts": "reviewer" }));
    world.note("ready");
    assert!(world.refusal(&["task", "hand-back", "1"]).contains("is not taken over"));
    let folder = world.baton(&["task", "take-over", "1"]);
    world.sh(&format!("cd '{folder}'; git stash -qu"));
    world.kill_server();
    assert_eq!(world.baton(&["task", "take-over", "1"]), folder);
    world.sh(&format!("cd '{folder}'; git stash pop -q; echo Other terms >~/../terms"));
    world.baton(&["task", "packet", "1", "contract", "--set", "../terms"]);
    let status = world.sh(&format!(
        "cd '{folder}'; git log -1 --format=%s; git status --short; touch mine typo; ls ~"
    ));
    assert_eq!(status, "Half\n?? uncommitted\nready");

    world.baton(&["task", "hand-back", "1", "--summary", "Finished it"]);
    let steps = chain(&world.finish());
    assert_eq!(
        steps[..7],
        [
            "owner took_over",
            "owner handed_off",
            "baton checked",
            "baton sent_back",
            "engineer handed_off",
            "baton checked",
            "reviewer handed_off"
        ]
    );
    assert_eq!(
        world.sh("echo *; git log --format=%an -- mine"),
        "committed mine uncommitted value\nUser"
    );
}

#[test]
fn work_in_review_is_taken_over_from_its_author_who_can_go_on_with_the_edits() {
    let world = World::new();
    world.run(&["echo more >>value", "true"], json!({}));
    let review = world.review();
    let folder = world.baton(&["task", "take-over", "1"]);
    assert!(world.refusal(&["review", "approve", &review]).contains("is not open"));
    assert!(world.refusal(&["task", "talk", "1"]).contains("engineer has no conversation"));
    assert!(world.refusal(&["task", "accept", "1"]).contains("leave your own edits behind"));
    world.sh(&format!("echo mine >>'{folder}/value'"));
    world.baton(&["task", "resume", "1"]);
    world.finish();
    assert_eq!(world.sh("cat value"), "1\nmore\nmine\nmore");
}

#[test]
fn a_conflict_that_the_member_left_is_the_persons_to_resolve() {
    let world = World::new();
    world.run(
        &["git merge origin/main || { echo ready >~/ready; sleep 600; }; echo ours >value"],
        json!({}),
    );
    world.review();
    world.sh("echo theirs >value; touch other; git add .; git commit -qm Theirs");
    world.approve();
    world.note("ready");
    world.sh(&format!("echo both >'{}/value'", world.baton(&["task", "take-over", "1"])));
    world.baton(&["task", "hand-back", "1"]);
    assert_eq!(world.finish()["run"]["handoff"]["files"], json!(["value"]));
}
