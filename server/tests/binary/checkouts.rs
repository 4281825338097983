use serde_json::json;

use crate::harness::{World, text, within_patience};

#[test]
fn each_checkout_is_set_up_and_gets_its_copies_which_stay_out_of_commits() {
    let world = World::new();
    world.sh("echo built >.gitignore; git add .; git commit -qm Ignore; echo key >.env");
    world.baton(&[
        "project",
        "set",
        "--copy",
        "./.env",
        "absent",
        "--set-up",
        "test -e ~/fixed && cp .env built",
    ]);
    world.run(
        &["grep key built; git add -f .env; touch work"],
        json!({ "checks": "grep key built", "limits": { "retries": 0 } }),
    );
    assert!(text(&world.when("blocked")["reason"]).contains("the set-up command `test -e"));
    world.sh("touch ~/fixed");
    world.baton(&["task", "resume", "1"]);
    assert_eq!(world.finish()["run"]["handoff"]["files"], json!(["work"]));
}

#[test]
fn work_in_a_nested_submodule_is_checked_reviewed_and_landed() {
    let world = World::new();
    world.sh("git config --global protocol.file.allow always
        for name in inner lib; do git init -qb main ../$name; echo 1 >../$name/code; git -C ../$name add .; git -C ../$name commit -qm First; done
        git -C ../lib submodule -q add ../inner 'in ner'; git -C ../lib commit -qm Inner
        git submodule -q add ../lib lib; git submodule -q update --init --recursive
        git config --file .gitmodules submodule.lib.ignore all; git add .gitmodules; git commit -qm Submodule
        git config --global diff.ignoreSubmodules all");
    let engineer =
        "grep 1 lib/code; echo 2 >lib/code; git -C lib commit -qam Own; echo 3 >'lib/in ner/code'";
    world.run(
        &[engineer, "grep 2 lib/code"],
        json!({ "checks": "grep 3 'lib/in ner/code'", "limits": { "retries": 0 } }),
    );
    let review = world.baton(&["--json", "review", "show", &world.review()]);
    assert!(review.contains("lib/in ner/code") && review.contains(r"-1\n+2"), "{review}");
    world.finish();
    assert_eq!(world.sh("cat lib/code 'lib/in ner/code'; git status --short"), "2\n3");
}

#[test]
fn a_submodule_that_the_user_moved_stays_moved_when_a_member_merges() {
    let world = World::new();
    world.sh("git config --global protocol.file.allow always
        git init -qb main ../lib; git -C ../lib commit -q --allow-empty -m First
        git submodule -q add ../lib lib; git commit -qm Submodule");
    world.run(&["git merge origin/main || true; echo 3 >value"], json!({}));
    let first = world.review();
    let moved = world.sh("git -C lib commit -q --allow-empty -m Second; echo 2 >value; git commit -qam Both; git rev-parse :lib");
    world.approve();
    assert!(within_patience(|| world.review() != first));
    world.finish();
    assert_eq!(
        world.sh("git status --short; cat value; git rev-parse :lib"),
        format!("3\n{moved}")
    );
}
