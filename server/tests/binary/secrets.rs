use serde_json::json;

use crate::caller::{follow_up, message};
use crate::harness::{World, member, text};

#[test]
fn a_secret_goes_only_to_its_role_and_is_nowhere_in_the_data_folder() {
    let world = World::new().linked();
    world.sh("printf -- '---\\nsecrets: [TOKEN]\\n---\\nYou deploy.' >../deployer.md");
    world.baton(&["import", "../deployer.md"]);
    let leaky = r#"[ "$TOKEN" = "hunter-$((1 + 1))-hunter" ]; echo "$TOKEN" >&2
        baton bus send owner "It is $TOKEN" --data "[\"$TOKEN\"]" >&2; baton task log 1 "$TOKEN"; baton task comment 1 "$TOKEN"
        baton task edit "$(baton task create Next)" --title "$TOKEN" >&2
        baton context add notes "Use $TOKEN"; baton accept --plan "$TOKEN"; echo "$TOKEN" >"$BATON_PACKET/10-plan.md"; echo "Used $TOKEN""#;
    let members = [member("a", "deployer", leaky), member("b", "engineer", "test -z \"$TOKEN\"")];
    world.run_team(
        json!({ "members": members, "checks": "test -z \"$TOKEN\"", "limits": { "retries": 0 } }),
    );
    assert!(text(&world.when("blocked")["reason"]).contains("`baton secret set TOKEN`"));
    assert!(world.refusal(&["doctor"]).contains("TOKEN"));

    world.sh(r"printf 'hunter-2-hunter\r\n' | ../data/bin/baton secret set TOKEN");
    world.kill_server();
    world.baton(&["task", "resume", "1"]);
    assert_eq!(world.finish()["chain"][3]["summary"], "Used [secret TOKEN]");
    assert!(world.baton(&["bus", "recv"]).contains("It is [secret TOKEN]"));
    world.baton(&["server", "stop"]);
    assert_eq!(world.sh("grep -rl hunter-2-hunter ../data/server.* || true"), "");
    assert!(!world.stored().contains("hunter-2-hunter"));

    assert_eq!(world.baton(&["secret", "list"]), "TOKEN");
    for (name, value, why) in [
        ("LD_PRELOAD", "long enough", "sets"),
        ("a b", "long enough", "named like"),
        ("PIN", "1234", "at least 8"),
    ] {
        assert!(
            world
                .sh(&format!("echo {value} | ../data/bin/baton secret set '{name}' 2>&1 || true"))
                .contains(why)
        );
    }
}

#[test]
fn keys_in_a_copied_file_are_hidden_and_its_other_values_are_not() {
    let world = World::new();
    world.sh(r"echo .env >.gitignore; git add .; git commit -qm Ignore");
    world.add_team(&["cat .env"], json!({ "checks": "cat .env" }));
    world.baton(&["project", "set", "--copy", ".env"]);
    world.sh(r#"printf 'PAY_KEY="live-0123456789"\r\nURL=pg://me:long-password-1@db\nHOST=db.example.test\n' >.env"#);
    world.baton(&["run", "team", "Print it"]);
    let task = world.when("in_review").to_string();
    for told in ["[secret PAY_KEY]", "pg://me:[secret URL]@db", "HOST=db.example.test"] {
        assert!(task.contains(told), "{task}");
    }
    assert!(!world.stored().contains("live-0123456789"));
}

#[test]
fn a_secret_is_hidden_in_goals_results_and_whatever_a_person_tells_a_run() {
    const SECRET: &str = "hunter-2-hunter";
    let world = World::new().linked();
    let script = "[ -e ~/ready ] || { echo ready >~/ready; sleep 600; }; echo more >>value";
    let person = json!({ "id": "me", "role": "reviewer", "runtime": "human" });
    world.save_team(json!({ "members": [member("a", "engineer", script), person] }));
    world.sh(&format!(
        "echo {SECRET} >../contract; ../data/bin/baton secret set TOKEN <../contract"
    ));

    world.baton(&["run", "team", SECRET, "--contract", "../contract"]);
    world.note("ready");
    world.baton(&["task", "pause", "1"]);
    world.baton(&["task", "resume", "1", "--guidance", SECRET]);
    for is_rejected in [true, false] {
        world.when("blocked");
        world.baton(&["done", "--task", "1", "--summary", SECRET]);
        if is_rejected {
            world.baton(&["review", "reject", &world.review(), "--feedback", SECRET]);
        }
    }
    assert_eq!(world.finish()["title"], "[secret TOKEN]");

    world.sh(&format!(
        "a2a register bo; a2a task-create Plan; a2a task-claim 2 --as bo
         a2a task-complete 2 --as bo --result {SECRET}"
    ));
    assert_eq!(world.json(&["task", "show", "2"])["result"], "[secret TOKEN]");
    assert!(!world.stored().contains(SECRET));
}

#[test]
fn a_secret_is_hidden_in_a_schedule_a_callers_messages_and_a_hand_back() {
    const SECRET: &str = "hunter-2-hunter";
    let world = World::new().linked();
    world.run(&["echo more >>value"], json!({}));
    world.sh(&format!("echo {SECRET} | ../data/bin/baton secret set TOKEN"));

    world.review();
    world.sh(&format!("touch '{}/mine'", world.baton(&["task", "take-over", "1"])));
    world.baton(&["task", "hand-back", "1", "--summary", SECRET]);
    assert!(world.when("in_review")["chain"].to_string().contains("[secret TOKEN]"));

    world.baton(&["bus", "register", "worker", "--role", "engineer"]);
    let caller = world.share("worker");
    let task = caller.start(message(SECRET));
    caller.start(follow_up(&task, &format!("Use {SECRET}")));
    assert!(world.baton(&["task", "show", &task]).contains("Use [secret TOKEN]"));

    world.baton(&["schedule", "add", "beat", SECRET, "--to", "worker", "--heartbeat", "1h"]);
    assert!(world.get("schedules").to_string().contains("[secret TOKEN]"));
    assert!(!world.stored().contains(SECRET));
}
