//! Repositories and members as they really are.

use serde_json::json;

use crate::harness::{World, text};

const AT_ONCE: fn() -> serde_json::Value =
    || json!({ "approval": "none", "limits": { "retries": 0 } });

#[test]
fn unusual_repositories_and_settings_merge() {
    for set_up in [
        "git init -q --separate-git-dir ../elsewhere",
        "git config --global safe.bareRepository explicit; git config --global protocol.file.allow never",
        "git config --global core.autocrlf true; git config --global core.safecrlf true",
        "git config --global commit.gpgsign true; git checkout -qb team/topic",
        "git commit -qm Two --allow-empty; git clone -q --depth 1 \"file://$PWD\" ../shallow; rm -rf .git; mv ../shallow/.git .",
    ] {
        let world = World::new();
        world.sh(set_up);
        world.run(&["echo new >new"], AT_ONCE());
        world.when("done");
        assert_eq!(world.sh("ls; git status --short"), "new\nvalue", "{set_up}");
    }
}

#[test]
fn what_the_user_ignores_in_private_is_not_committed() {
    let world = World::new();
    world.sh("echo .env >.git/info/exclude");
    world.run(&["touch .env new"], AT_ONCE());
    world.when("done");
    assert_eq!(world.sh("git ls-files"), "new\nvalue");
}

#[test]
fn a_file_whose_filter_a_checkout_lacks_is_left_alone_or_not_handed_on() {
    for (script, refused) in [
        ("grep pointer old.bin; echo a >new.up", None),
        ("echo content >new.bin", Some("new.bin goes through git's filter 'lfs'")),
        (
            "echo plain >key; git add key; git commit -qm Key",
            Some("key goes through git's filter 'crypt'"),
        ),
    ] {
        let world = World::new();
        world.sh("printf '*.bin filter=lfs\\nkey filter=crypt\\n*.up filter=up\\n' >.gitattributes
                  echo pointer >old.bin; git add .; git commit -qm Filters
                  git config filter.crypt.clean false; git config --global filter.up.clean 'echo A'
                  git config --global filter.lfs.smudge false; git config --global filter.lfs.clean cat
                  git config --global filter.lfs.required true");
        world.run(&[script], AT_ONCE());
        match refused {
            Some(words) => {
                assert!(text(&world.when("blocked")["reason"]).contains(words), "{script}")
            }
            None => assert_eq!((world.when("done"), world.sh("git show main:new.up")).1, "A"),
        }
    }
}

#[test]
fn blank_lines_in_a_diff_are_numbered_whatever_the_users_settings() {
    let world = World::new();
    world.sh("git config --global diff.suppressBlankEmpty true; printf 'a\\n\\nb\\n' >value; git commit -qam Gap");
    world.run(&["echo c >>value"], json!({}));
    assert!(world.baton(&["--json", "review", "show", &world.review()]).contains(r"a\n \n b"));
}

#[test]
fn half_finished_work_is_not_handed_on() {
    let diverge = "git checkout -qb other; echo 2 >value; git commit -qam 2; git checkout -q -; echo 3 >value; git commit -qam 3";
    for (script, named) in [
        (format!("{diverge}; git rebase other || true"), "half done"),
        (format!("{diverge}; git merge other || true"), "not resolved"),
        ("echo lost >lib/file".to_owned(), "lib is a submodule"),
    ] {
        let world = World::new();
        world.sh("git config --file .gitmodules submodule.lib.path lib; git add .gitmodules
                  git update-index --add --cacheinfo 160000,$(echo elsewhere | git hash-object --stdin),lib; git commit -qm Submodule");
        world.run(&[&script], AT_ONCE());
        assert!(text(&world.when("blocked")["reason"]).contains(named), "{script}");
    }
}

#[test]
fn a_linked_worktree_is_the_same_project_and_a_moved_one_can_be_found_again() {
    let mut world = World::new();
    world.run(&["touch new"], json!({}));
    let review = world.review();
    world.sh("git worktree add -q ../linked");
    assert_eq!(world.baton(&["project", "add", "../linked"]), "app");

    world.sh("mv ../app ../moved");
    world.repository = world.path("moved");
    assert_eq!(world.json(&["review", "list"]), json!([]));
    world.baton(&["--project", "app", "project", "add"]);
    world.baton(&["review", "approve", &review, "--wait"]);
    assert_eq!(world.sh("ls"), "new\nvalue");
}
