use serde_json::{Value, json};

use crate::harness::{World, chain, member, text, wait_for, within_patience};

fn engineer(id: &str, script: &str) -> Value {
    member(id, "engineer", script)
}

/// Writes a file of its own name.
fn worker(id: &str) -> Value {
    engineer(id, r#"touch "$BATON_MEMBER"; echo "$BATON_MEMBER is through""#)
}

fn statuses(world: &World) -> String {
    let tasks = world.json(&["task", "list"]);
    tasks.as_array().unwrap().iter().map(|it| text(&it["status"])).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_request_gets_its_response() {
    let world = World::new();
    let asker = r#"case $brief in *"It is 42"*) echo 42 >value ;; *) echo "What is it?" ;; esac"#;
    let answerer = r#"case $brief in *"What is it?"*) echo "It is 42" ;; *) exit 1 ;; esac"#;
    world.run_team(json!({ "pattern": "request-response", "members": [engineer("a", asker), engineer("b", answerer)], "checks": ["grep -x 42 value"] }));
    let expected =
        "a handed_off, b handed_off, a handed_off, baton checked, owner approved, baton merged";
    assert_eq!(chain(&world.finish()).join(", "), expected);
    assert_eq!(world.sh("cat value"), "42");
}

#[test]
fn a_fan_out_works_side_by_side_and_is_combined_across_a_restart() {
    let world = World::new();
    let meets = |other: &str| {
        format!(
            r#"touch "$BATON_MEMBER" ~/"$BATON_MEMBER"; {}; {}; echo "Saw {other}""#,
            wait_for(other),
            wait_for("go")
        )
    };
    let lead = r#"case $brief in *"Saw c"*"Saw b"*) ls >all ;; esac"#;
    let members = [engineer("lead", lead), engineer("b", &meets("c")), engineer("c", &meets("b"))];
    world.run_team(json!({ "pattern": "fan-out", "members": members, "checks": ["test -e all"] }));
    assert!(within_patience(|| world.path("home/b").exists() && world.path("home/c").exists()));
    world.kill_server();
    assert_eq!(world.when("in_progress")["reason"], "Waits for b, c.");
    world.sh("touch ~/go");
    world.finish();
    assert_eq!(world.sh("cat all"), "all\nb\nc\nvalue");
    assert_eq!(statuses(&world), "done done done");
}

#[test]
fn a_quorum_stops_the_rest_and_marks_the_result_as_partial() {
    let world = World::new();
    let members = [engineer("lead", "true"), worker("b"), engineer("c", "sleep 600"), worker("d")];
    world.run_team(json!({ "pattern": "fan-out", "join": 2, "members": members }));
    let review = world.baton(&["review", "show", &world.review()]);
    assert!(review.contains("The result is partial: c (task 3) was not waited for."), "{review}");
    assert_eq!(statuses(&world), "in_review done canceled done");
}

#[test]
fn a_refused_part_keeps_a_policy_from_approving() {
    let world = World::new();
    let members = [
        engineer("lead", "true"),
        worker("b"),
        engineer("c", "baton reject --feedback 'No access'"),
    ];
    world.run_team(json!({ "pattern": "fan-out", "approval": "none", "members": members }));
    world.when("in_review");
    assert_eq!(
        world.json(&["review", "list"])[0]["missing"],
        json!(["c refused: No access (task 3)"])
    );
}

#[test]
fn branches_that_conflict_go_to_the_lead() {
    let world = World::new();
    let lead = r#"commit=$(echo "$brief" | sed -n 's/.*Run `git merge \([0-9a-f]*\)`.*/\1/p')
        [ -z "$commit" ] || git merge "$commit" || echo 5 >value"#;
    let members = [
        engineer("lead", lead),
        engineer("b", "echo 2 >value; touch b"),
        engineer("c", "echo 3 >value; touch c"),
    ];
    world.run_team(json!({ "pattern": "fan-out", "approval": "none", "members": members }));
    world.when("done");
    assert_eq!(world.sh("cat value; ls"), "5\nb\nc\nvalue");
}

#[test]
fn a_supervisor_delegates_within_its_caps_and_is_woken_with_the_results() {
    let world = World::new();
    let lead = r#"case $brief in *"Report from b"*"Report from c"*) ls >all; exit ;; esac
        ! baton delegate nobody Work 2>~/unknown
        ! baton delegate b '- [ ] Works (run: `touch ~/ran`)' 2>~/command
        baton delegate b One; baton delegate b One; baton delegate c Two; echo Delegated"#;
    let b = format!(
        "! baton delegate c Mine 2>~/deeper; ! baton reassign 3 b 2>~/reassign; {}; touch b",
        wait_for("go")
    );
    let members = [member("lead", "orchestrator", lead), engineer("b", &b), worker("c")];
    world.run_team(
        json!({ "pattern": "supervisor", "members": members, "limits": { "parallel": 1 } }),
    );
    assert!(world.note("unknown").contains("b, c"));
    assert!(world.note("command").contains("only a person"));
    assert!(world.note("deeper").contains("only a supervisor team's lead"));
    assert!(world.note("reassign").contains("only a person can reassign"));
    assert!(within_patience(|| world.when("in_progress")["reason"] == "Waits for b, c."));
    assert_eq!(world.json(&["task", "show", "3"])["reason"], "Queued: 1 work at once.");
    world.sh("touch ~/go");
    world.finish();
    assert_eq!(world.sh("cat all"), "all\nb\nc\nvalue");
    assert_eq!(statuses(&world), "done done done");
}

#[test]
fn delegation_waits_for_its_result_builds_on_earlier_ones_and_has_a_depth() {
    let world = World::new();
    let lead = r#"echo 2 >value; git commit -qam Two
        baton delegate design Plan --wait >plan
        slow=$(baton delegate slow Build); baton reassign "$slow" deputy >/dev/null
        baton delegate deputy Build --wait"#;
    let deputy = "test -e drawing; baton delegate second 'Do it' --wait >second";
    let members = [
        member("lead", "orchestrator", lead),
        member("a", "architect", r#"touch drawing; echo "Planned from $(cat value)""#),
        engineer("slow", "sleep 600"),
        member("deputy", "orchestrator", deputy),
        member("second", "orchestrator", "baton delegate a More 2>&1 || true"),
    ];
    world.run_team(json!({ "pattern": "supervisor", "members": members }));
    world.when("in_progress");
    world.finish();
    assert_eq!(world.sh("cat plan"), "Planned from 2");
    assert!(world.sh("cat second").contains("at most 2 deep"));
    assert_eq!(statuses(&world), "done done canceled done done");
}

#[test]
fn a_conversation_opens_independently_then_takes_turns_and_is_concluded() {
    let world = World::new();
    let moderator = r#"echo "$brief" | grep '^. has heard' >conclusion || echo Discuss"#;
    let speaker = r#"echo "$BATON_MEMBER has heard $(echo "$brief" | grep -c '^. has heard')""#;
    world.run_team(json!({ "pattern": "conversation", "members": [engineer("chair", moderator), engineer("a", speaker), engineer("b", speaker)] }));
    world.finish();
    assert_eq!(
        world.sh("cat conclusion"),
        "a has heard 0\nb has heard 0\na has heard 2\nb has heard 3"
    );
}

#[test]
fn an_opening_sees_no_others_files_and_a_dissent_outlasts_the_moderator() {
    let world = World::new();
    let speaker = r#"touch "$BATON_MEMBER"; baton done --summary "Sees $(echo ?)" --dissent "$BATON_MEMBER objects""#;
    let moderator = r#"echo "$brief" | grep ^Sees >conclusion || echo Discuss"#;
    let members = [engineer("chair", moderator), engineer("a", speaker), engineer("b", speaker)];
    world.run_team(json!({ "pattern": "conversation", "turns": 1, "members": members }));
    assert!(
        world
            .baton(&["review", "show", &world.review()])
            .contains("a dissents: a objects\nb dissents: b objects")
    );
    world.finish();
    assert_eq!(world.sh("cat conclusion"), "Sees a\nSees b");
}

#[test]
fn a_blackboard_wakes_members_until_nothing_changes() {
    let world = World::new();
    let a = r#"! baton bus send b Psst 2>~/shape
        case $brief in *"A clue"*) echo solved >value ;; esac"#;
    world.run_team(json!({ "pattern": "blackboard", "members": [engineer("a", a), engineer("b", "baton context add findings 'A clue'")] }));
    assert_eq!(
        chain(&world.finish())[..4],
        ["a handed_off", "b handed_off", "a handed_off", "owner approved"]
    );
    assert_eq!(world.sh("cat value"), "solved");
    assert!(
        world
            .note("shape")
            .contains("may write to owner, and shares the rest with `baton context add`")
    );
}

#[test]
fn peers_talk_share_a_context_and_end_when_all_are_done_or_quiet() {
    let world = World::new();
    let a = "baton context add notes Mine; baton bus send b 'You do b'; touch a";
    let b = "baton bus recv --wait 60 >b; cp b heard; baton context show >seen; while :; do baton bus recv --wait 3; done";
    world.run_team(json!({ "pattern": "peer", "members": [engineer("a", a), engineer("b", b)], "checks": ["test -e a -a -e b"] }));
    world.finish();
    assert!(world.sh("cat heard").ends_with("You do b") && world.sh("cat seen").contains("Mine"));
}

#[test]
fn the_bus_keeps_to_the_teams_shape() {
    let world = World::new();
    world.save_team(json!({ "name": "other", "members": [worker("stranger")] }));
    let b = "for to in c all stranger lead; do baton bus send $to Hello 2>>~/refused || true; done; echo >~/sent";
    world.run_team(json!({ "pattern": "fan-out", "members": [engineer("lead", "baton bus recv >heard"), engineer("b", b), worker("c")] }));
    world.finish();
    let refused = world.note("refused");
    assert_eq!(refused.matches("it may write to lead, owner").count(), 3, "{refused}");
    assert!(world.sh("cat heard").ends_with("Hello"));
}

#[test]
fn a_member_can_be_a_team_or_a_person() {
    let world = World::new();
    let inner = [
        engineer(
            "x",
            r#"case $brief in *"Make it 3"*) echo 3 ;; *) echo 2 ;; esac >value; baton usage --tokens 7"#,
        ),
        member("y", "reviewer", "true"),
    ];
    world.save_team(json!({ "name": "inner", "members": inner, "checks": ["true"] }));
    let members = json!([{ "id": "squad", "role": "engineer", "team": "inner" }, { "id": "me", "role": "reviewer", "runtime": "human" }]);
    world.run_team(json!({ "members": members, "verdicts": "reviewer" }));
    assert!(text(&world.when("blocked")["reason"]).starts_with("It is your turn, as me"));
    assert!(world.baton(&["task", "diff", "1"]).ends_with("-1\n+2"));
    world.baton(&["reject", "--task", "1", "--feedback", "Make it 3"]);
    world.task_when("3", "done");
    world.when("blocked");
    world.baton(&["done", "--task", "1", "--summary", "Good"]);
    assert_eq!(world.finish()["cost"], json!({ "tokens": 14, "usd": null, "unpriced": true }));
    assert_eq!(world.sh("cat value"), "3");
    assert_eq!(world.json(&["team", "find", "Review"]).as_array().unwrap().len(), 2);

    world.sh("echo '{name: inner, members: [{id: z, role: engineer, team: team}]}' >../ring.yaml");
    assert!(world.refusal(&["team", "add", "../ring.yaml"]).contains("inner → team → inner"));
}
