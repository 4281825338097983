//! The packet and the shared context, as files in a member's checkout.

use serde_json::json;

use crate::harness::{World, chain, text, wait_for, within_patience};

fn document(world: &World, name: &str) -> String {
    world.baton(&["task", "packet", "1", name])
}

#[test]
fn edits_go_both_ways_while_a_member_works_and_stay_out_of_its_commit() {
    let world = World::new();
    let work = format!(
        r#"echo "${{BATON_PACKET#$PWD/}}" >~/folder; cd "$BATON_PACKET"
        exec 3>>20-work-log.md; echo Started >&3; echo 'My plan' >10-plan.md; mkdir attachments; echo Seen >attachments/notes.txt
        until grep -q Yours 10-plan.md && grep -q Hurry 20-work-log.md && [ -e attachments/value ]; do sleep 0.05; done
        echo Finished >&3; cd - >/dev/null; echo 2 >value; git add -f .ai .a2a-context.json; {}"#,
        wait_for("go")
    );
    world.run(&[&work], json!({}));
    let folder = world.note("folder");
    let (time, slug) = folder.strip_prefix(".ai/tasks/1-").unwrap().split_at(14);
    assert!(time.parse::<u64>().is_ok() && slug == "-raise-the-value", "{folder}");
    assert!(within_patience(
        || document(&world, "plan") == "My plan" && document(&world, "work-log") == "Started"
    ));

    world.sh("echo Yours >../plan.md");
    world.baton(&["task", "packet", "1", "plan", "--set", "../plan.md"]);
    world.baton(&["task", "log", "1", "Hurry"]);
    world.baton(&["task", "attach", "1", "value"]);
    assert!(within_patience(
        || document(&world, "work-log") == "Started\n- **owner**: Hurry\nFinished"
    ));
    assert_eq!(document(&world, "attachments/notes.txt"), "Seen");
    let history = world.json(&["task", "packet", "1", "plan", "--history"]);
    assert_eq!(
        json!([history[0]["author"], history[1]["author"], history[2]]),
        json!(["owner", "engineer", null])
    );

    world.sh("touch ~/go");
    world.approve();
    world.when("done");
    assert_eq!(world.sh("git ls-files"), "value");
}

#[test]
fn a_member_cannot_change_its_contract_and_the_contracts_commands_are_run() {
    let world = World::new();
    let work = r#"case $brief in *"act on this now"*) grep -q 'grep -q 2' "$BATON_PACKET/00-contract.md"; echo 2 >value; exit ;; esac
        echo Easy >~/easy; mv ~/easy "$BATON_PACKET/00-contract.md"
        echo Easy | baton task packet 1 contract --set - 2>~/refusal || baton bus recv --wait 30 >~/told; echo 3 >value"#;
    world.add_team(&[work], json!({}));
    world.sh("echo '- [ ] It is two (run: `grep -q 2 value`)' >../contract.md");
    world.baton(&["run", "team", "Raise it", "--contract", "../contract.md"]);
    let task = world.when("in_review");
    assert_eq!(
        chain(&task),
        [
            "engineer handed_off",
            "baton checked",
            "baton sent_back",
            "engineer handed_off",
            "baton checked"
        ]
    );
    assert_eq!(task["run"]["proof"]["checks"][0]["command"], "grep -q 2 value");
    assert!(
        world.note("refusal").contains("only a person")
            && world.note("told").contains("was not taken")
    );
    assert_eq!(task["packet"]["revisions"].as_array().unwrap().len(), 1);
}

#[test]
fn new_terms_void_a_review_and_a_tick_does_not() {
    let world = World::new();
    world.add_team(&["echo more >>value"], json!({}));
    let set = |contract: &str| {
        std::fs::write(world.path("contract.md"), contract).unwrap();
        world.baton(&["task", "packet", "1", "contract", "--set", "../contract.md"]);
    };
    world.baton(&["task", "create", "Raise it", "--description", "- [ ] Higher", "--to", "team"]);
    let review = world.review();
    set("- [x] Higher");
    assert_eq!(world.review(), review);
    set("- [x] Higher\n- [ ] Three lines (run: `grep -c . value | grep 3`)");
    assert!(world.refusal(&["review", "approve", &review]).contains("is not open"));
    assert_eq!(world.when("in_review")["run"]["proof"]["checks"][0]["passed"], true);
}

#[test]
fn a_packet_is_committed_only_where_the_project_asks_and_alone_is_no_work() {
    let world = World::new();
    world.add_team(&[r#"echo Planned >"$BATON_PACKET/10-plan.md"; case $brief in *Raise*) echo 2 >value ;; esac"#], json!({ "approval": "none" }));
    world.baton(&["project", "set", "--commit-packets", "true"]);
    world.sh("echo .ai >.gitignore; git add .; git commit -qm Ignore");
    world.baton(&["run", "team", "Raise it", "--wait"]);
    assert_eq!(
        world.sh("cat .ai/tasks/1-*/10-plan.md; git ls-files | grep -c -e .ai/ -e context"),
        "Planned\n5"
    );
    assert!(world.baton(&["import", "."]).starts_with("Nothing new"));
    world.baton(&["run", "team", "Think"]);
    assert_eq!(world.task_when("2", "in_review")["run"]["handoff"]["empty"], true);
}

#[test]
fn a_packet_that_the_repository_tracks_is_left_as_it_is_there() {
    let world = World::new();
    world.add_team(
        &[r#"echo More >>"$BATON_PACKET/20-work-log.md"; echo 2 >value; git commit -qam Work"#],
        json!({ "approval": "none" }),
    );
    world.sh("p=.ai/tasks/app-1-20260124090000-x; mkdir -p $p; echo Begun >$p/20-work-log.md; echo {} >.a2a-context.json; git add .; git commit -qm Packet");
    world.baton(&["import", ".ai/tasks", "--to", "team"]);
    world.when("done");
    assert_eq!(document(&world, "work-log"), "Begun\nMore");
    assert_eq!(world.sh("git diff --name-only HEAD^"), "value");
}

#[test]
fn an_edit_made_as_the_server_died_is_kept_and_no_link_leads_out() {
    let world = World::new();
    let work = format!(
        r#"[ ! -e ~/ready ] || exit 0; echo 2 >value; echo Private >~/secret
        cp -s ~/secret ~/link; mv ~/link "$BATON_PACKET/30-review.md"
        trap 'echo Last words >>"$BATON_PACKET/20-work-log.md"; exit 1' TERM; exec 2>/dev/null; echo yes >~/ready; {}"#,
        wait_for("never")
    );
    world.run(&[&work], json!({}));
    world.note("ready");
    world.kill_server();
    world.when("in_review");
    assert_eq!(
        (document(&world, "work-log"), document(&world, "review")),
        ("Last words".into(), String::new())
    );
    assert_eq!(world.note("secret"), "Private");
}

#[test]
fn members_share_a_context_through_its_file_and_their_briefs() {
    let world = World::new();
    let engineer = r#"sed -i 's/"decisions": \[\]/"decisions": ["Use two"]/' .a2a-context.json
        baton context add findings 'It was one'; until grep -q 'It was one' .a2a-context.json; do sleep 0.05; done; echo 2 >value"#;
    let reviewer = r#"echo "$brief" >~/brief; sed -i 's/It was one/Forged/' .a2a-context.json; baton bus recv --wait 30 >~/told"#;
    world.run(&[engineer, reviewer], json!({}));
    world.when("in_review");
    assert!(world.note("brief").contains(
        "### conclusions: decisions\n\n- Use two\n\n### engineer: findings\n\n- It was one"
    ));
    assert!(world.note("told").contains("writes only its own section"));
    let file = world.json(&["context", "export", "--task", "1"]);
    assert_eq!(
        (
            text(&file["sections"]["engineer"]["findings"][0]),
            text(&file["agents"]["reviewer"]["role"])
        ),
        ("It was one", "reviewer")
    );
}

#[test]
fn a_verdict_on_old_terms_is_void_and_the_member_keeps_its_files() {
    let world = World::new();
    let work = r#"case $brief in *"Write new"*) echo new >>value; exit ;; esac
        echo old >value; baton done --summary Old; echo yes >~/ready; sleep 600"#;
    world.run(&[work], json!({ "approval": "none" }));
    world.note("ready");
    world.sh("echo Write new >../contract.md");
    world.baton(&["task", "packet", "1", "contract", "--set", "../contract.md"]);
    world.when("done");
    assert_eq!(world.sh("cat value"), "old\nnew");
}

#[test]
fn a_write_from_an_old_copy_is_a_conflict_and_stray_files_are_kept() {
    let world = World::new();
    let work = r#"cd "$BATON_PACKET"; echo yes >~/ready; until grep -q Yours 10-plan.md; do sleep 0.05; done
        echo Mine >10-plan.md; baton bus recv --wait 30 >~/told
        mkdir -p attachments/deep; echo Result >result.md; echo Deep >attachments/deep/a.txt; cd -
        { sleep 1; echo '{"conclusions": {"decisions": ["Slowly"]}}'; } >.a2a-context.json"#;
    world.run(&[work], json!({}));
    world.note("ready");
    world.sh("echo Yours >../plan.md");
    world.baton(&["task", "packet", "1", "plan", "--set", "../plan.md"]);
    world.when("in_review");
    assert!(world.note("told").contains("kept as revision 2"));
    let parts = ["plan", "attachments/result.md", "attachments/deep-a.txt"];
    assert_eq!(parts.map(|name| document(&world, name)), ["Yours", "Result", "Deep"]);
    assert!(world.baton(&["context", "show", "--task", "1"]).contains("Slowly"));
}

#[test]
fn what_the_user_commits_under_batons_own_paths_survives_a_members_merge() {
    let world = World::new();
    let work =
        r#"case $brief in *conflicts*) git merge -X ours origin/main; exit ;; esac; echo 2 >value"#;
    world.run(&[work], json!({}));
    let review = world.review();
    world.sh("echo 3 >value; echo {} >.a2a-context.json; git add .; git commit -qm Mine");
    world.baton(&["review", "approve", &review]);
    assert!(within_patience(|| world.review() != review));
    world.approve();
    world.when("done");
    assert_eq!(world.sh("cat value .a2a-context.json"), "2\n{}");
}
