//! Calling other A2A agents, from the CLI and as members of a team.

use serde_json::{Value, json};

use crate::harness::{World, attempts, member, text, wait_for, within_patience};
use crate::listener::Listener;

/// It has a card, and gives every call the same reply.
fn agent_that_answers(media_type: &'static str, body: String) -> Listener {
    Listener::new(move |request| match request.head.starts_with("get") {
        true => format!(
            "200 OK\r\n\r\n{}",
            json!({ "name": "Far Away", "url": "/", "capabilities": { "streaming": true } })
        ),
        false => format!("200 OK\r\ncontent-type: {media_type}\r\n\r\n{body}"),
    })
}

fn reply(result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "result": result })
}

fn agent_that_ends_with(task: Value) -> Listener {
    agent_that_answers("application/json", reply(task).to_string())
}

#[test]
fn a_stream_is_read_however_its_lines_end() {
    let world = World::without_server();
    let chunk = |words| json!({ "kind": "artifact-update", "taskId": "t", "append": true, "new": 1, "artifact": { "artifactId": "a", "parts": [{ "kind": "text", "text": words }] } });
    let events = [
        json!({ "kind": "task", "id": "t", "status": { "state": "working" } }),
        chunk("Café "),
        chunk("ouvert"),
        json!({ "kind": "status-update", "taskId": "t", "final": true, "status": { "state": "completed" } }),
    ];
    let events = events.map(|it| {
        format!(": ping\ndata: {}\n\n", format!("{:#}", reply(it)).replace('\n', "\ndata:"))
    });
    for ending in ["\n", "\r\n", "\r"] {
        let agent = agent_that_answers(
            "text/event-stream",
            (events.concat() + "data: [DONE]\n\n").replace('\n', ending),
        );
        assert_eq!(
            world.baton(&["call", "--url", &agent.url, "--query", "Hello", "--stream"]),
            "Café ouvert"
        );
    }
}

#[test]
fn an_error_is_reported_from_json_or_a_stream_and_a_failed_task_fails_the_command() {
    let world = World::without_server();
    let error = json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": -32005, "message": "No\u{1b}[2J pictures" } });
    for (agent, why) in [
        (agent_that_answers("application/json", error.to_string()), "-32005: No"),
        (
            agent_that_answers("text/event-stream", format!("event: error\ndata: {error}\n\n")),
            "-32005: No",
        ),
        (
            agent_that_ends_with(
                json!({ "kind": "task", "id": "t", "status": { "state": "failed" } }),
            ),
            "task t is failed",
        ),
    ] {
        let said = world.refusal(&["call", "--url", &agent.url, "--query", "Hello", "--stream"]);
        assert!(said.contains(why) && !said.contains('\u{1b}'), "{said}");
    }
}

#[test]
fn a_stream_with_too_many_artifacts_or_parts_is_refused() {
    let world = World::without_server();
    for (artifacts, parts) in [(1001, 0), (1, 100_001)] {
        let event = |id: usize| {
            let artifact = json!({ "artifactId": id.to_string(), "parts": vec![json!({}); parts] });
            format!("data: {}\n\n", reply(json!({ "taskId": "t", "artifact": artifact })))
        };
        let agent = agent_that_answers("text/event-stream", (0..artifacts).map(event).collect());
        let said = world.refusal(&["call", "--url", &agent.url, "--query", "Hello", "--stream"]);
        assert!(said.contains("over 1000 artifacts or 100000 parts"), "{said}");
    }
}

#[test]
fn a_peer_is_called_by_its_name_in_the_table_with_its_token() {
    let (world, link) = World::with_worker();
    let table = format!(
        "| Name | URL | Auth |\n|-|-|-|\n| Worker | {}/a2a/app/worker | $A2A_KEY |\n",
        world.url()
    );
    std::fs::write(world.repository.join("AGENTS.md"), table).unwrap();
    assert!(
        world
            .refusal(&["call", "--agent-name", "worker", "--action", "list-tasks"])
            .contains("set A2A_KEY")
    );
    let task = link.start(crate::caller::message("Paint it"));
    let call = |arguments: &[&str]| {
        let mut command = world
            .baton_command(&[&["call", "--agent-name", "worker", "--action"], arguments].concat());
        crate::harness::succeeded(
            command.env("A2A_KEY", link.url.split('/').nth(4).unwrap()).output().unwrap(),
        )
    };
    assert!(call(&["get-card"]).contains("supportedInterfaces"));
    assert!(call(&["list-tasks"]).contains("Paint it"));
    assert_eq!(call(&["get", "--task", &task]), "submitted");
    assert_eq!(call(&["cancel", "--task", &task]), "canceled");
}

/// One Baton whose engineer is another's team, which runs `script`.
fn near_and_far(script: &str, reviewer: &str) -> (World, World) {
    let (near, far) = (World::new(), World::new());
    far.add_team(&[script], json!({ "approval": "none" }));
    near.baton(&["peer", "add", "far", &far.share("team").url]);
    let members = json!([{ "id": "engineer", "role": "engineer", "peer": "far" }, member("reviewer", "reviewer", reviewer)]);
    near.run_team(json!({ "members": members }));
    (near, far)
}

#[test]
fn one_baton_has_anothers_team_as_a_member_and_sends_its_work_back() {
    let engineer =
        "case $brief in *'Three, please'*) echo 3;; *) echo 2;; esac >value; echo Raised";
    let (near, far) =
        near_and_far(engineer, "grep -q 3 value || baton reject --feedback 'Three, please'");
    near.finish();
    assert_eq!(near.sh("cat value"), "3");
    assert_eq!(far.task_when("2", "done")["call"]["state"], "TASK_STATE_COMPLETED");
    assert!(near.refusal(&["peer", "remove", "far"]).contains("in the team"));
    assert!(near.baton(&["peer", "check", "far"]).starts_with("A2A 1.0"));
}

#[test]
fn a_remote_task_is_picked_up_after_either_side_restarts() {
    let script = format!("baton bus send caller Begun; {}; echo 2 >value", wait_for("go"));
    let (near, far) = near_and_far(&script, "true");
    assert!(within_patience(|| near.baton(&["task", "transcript", "1"]).contains("Begun")));
    near.kill_server();
    near.baton(&["status"]);
    far.kill_server();
    far.baton(&["status"]);
    far.sh("touch ~/go");
    near.finish();
    assert_eq!(near.sh("cat value"), "2");
    assert_eq!(far.json(&["task", "list"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_remote_members_question_reaches_a_person_and_cancelling_is_passed_on() {
    let script = format!(
        "baton bus send caller 'To what?' --type request; baton bus recv --wait 60 >~/answer; {}",
        wait_for("never")
    );
    let (near, far) = near_and_far(&script, "true");
    let mut questions = Value::Null;
    assert!(
        within_patience(|| {
            questions = near.json(&["status"]);
            questions.to_string().contains("To what?")
        }),
        "{questions}"
    );
    near.baton(&["bus", "send", "engineer", "To 42", "--type", "response"]);
    assert!(far.note("answer").contains("To 42"));
    near.baton(&["task", "cancel", "1"]);
    far.when("canceled");
}

#[test]
fn a_remote_reviewer_can_reject_and_cannot_write_outside_the_checkout() {
    let part = |part| json!({ "kind": "task", "id": "t", "status": { "state": "completed" }, "artifacts": [{ "artifactId": "a", "parts": [part] }] });
    for (part, why) in [
        (part(json!({ "kind": "text", "text": "REJECT: too low" })), "too low"),
        (
            part(json!({ "kind": "file", "file": { "name": ".git/config", "bytes": "AA==" } })),
            "not within the checkout",
        ),
    ] {
        let (world, agent) = (World::new(), agent_that_ends_with(part));
        let members = json!([member("engineer", "engineer", "echo x >>value"), { "id": "reviewer", "role": "reviewer", "url": agent.url }]);
        world.run_team(json!({ "members": members }));
        let task = world.when("blocked");
        assert!(task.to_string().contains(why), "{:?} {task:#}", attempts(&task));
        let brief = std::iter::repeat_with(|| agent.next().body).find(|it| !it.is_null()).unwrap();
        assert!(text(&brief["params"]["message"]["parts"][0]["text"]).contains("+x"));
    }
}
