use serde_json::json;

use crate::harness::{World, text};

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
        git submodule -q add ../lib lib; git submodule -q update --init --recursive; git commit -qm Submodule");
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
