use serde_json::json;

use crate::harness::World;

fn plain_folder() -> World {
    let world = World::new();
    world.sh("rm -rf .git; echo secret >.env; mkdir deep; git init -q deep; printf 'a\\r\\n' >deep/notes.txt");
    world
}

#[test]
fn in_a_plain_folder_the_result_is_a_document_and_the_folder_is_left_alone() {
    let world = plain_folder();
    world.run(
        &["test ! -e .env; mkdir out; cp deep/notes.txt 'out/a é.md'", "test -e out"],
        json!({}),
    );
    world.baton(&["task", "create", "Next", "--depends-on", "1", "--to", "reviewer"]);
    assert_eq!(world.finish()["result"], "Approved. The result is ready to download.");
    assert_eq!(world.sh("ls -A"), ".env\ndeep\nvalue");
    assert_eq!(world.baton(&["task", "download", "1"]), "a é.md");
    assert_eq!(std::fs::read(world.repository.join("a é.md")).unwrap(), b"a\r\n");
    assert!(world.refusal(&["task", "download", "1"]).contains("exists"));
    world.task_when("2", "in_review");
}

#[test]
fn several_files_come_as_a_zip_and_none_as_the_summary() {
    for (script, name, start) in
        [("touch a b", "result.zip", "PK"), ("echo Words", "result.md", "Wo")]
    {
        let world = plain_folder();
        world.run(&[script], json!({}));
        world.finish();
        assert_eq!(world.baton(&["task", "download", "1"]), name);
        assert_eq!(world.sh(&format!("head -c 2 {name}")), start);
    }
}

#[test]
fn a_plain_folder_that_is_too_large_is_refused() {
    let world = plain_folder();
    std::fs::File::create(world.repository.join("huge")).unwrap().set_len(600 << 20).unwrap();
    assert!(
        world
            .refusal(&["run", "research-and-write", "Goal"])
            .contains("at most 20000 files and 500 MiB")
    );
}

#[test]
fn a_folder_that_holds_the_home_is_refused() {
    let mut world = World::new();
    for folder in ["home", ""] {
        world.repository = world.path(folder);
        assert!(world.refusal(&["run", "research-and-write", "Goal"]).contains("holds your home"));
    }
}
