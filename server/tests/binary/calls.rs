//! Being called by A2A.

use serde_json::{Value, json};

use crate::caller::{Caller, chunks, follow_up, message};
use crate::harness::{World, text, wait_for, within_patience};

#[test]
fn one_address_answers_each_version_in_its_own_shape() {
    let (_world, caller) = World::with_worker();
    let mut params = message("Hello");
    params["configuration"] = json!({ "returnImmediately": true });
    let current = caller.with("A2A-Version", "1.0").result("SendMessage", params.clone());
    assert_eq!(current["task"]["status"]["state"], "TASK_STATE_SUBMITTED");

    let old = json!({ "message": { "kind": "message", "messageId": "m", "role": "user", "parts": [{ "kind": "text", "text": "Hello" }] } });
    let legacy = caller.result("message/send", old);
    assert_eq!(
        (&legacy["kind"], &legacy["status"]["state"]),
        (&json!("task"), &json!("submitted"))
    );
    assert_eq!(caller.with("A2A-Version", "9.9").error("SendMessage", params), -32009);
    assert_eq!(caller.result("tasks/list", json!({}))["totalSize"], 2);

    let card = caller.card();
    assert_eq!(
        (&card["url"], &card["supportedInterfaces"][0]["url"]),
        (&json!(caller.url), &json!(caller.url))
    );
    assert_eq!(card["skills"][0]["id"], "engineer");
}

#[test]
fn a_link_that_is_fixed_to_one_version_has_only_that_on_its_card() {
    let (world, _) = World::with_worker();
    let [current, legacy] =
        ["1.0", "0.3"].map(|it| Caller::at(world.baton(&["share", "worker", "--a2a", it])));
    assert!(
        current.card().get("url").is_none() && legacy.card().get("supportedInterfaces").is_none()
    );
    assert_eq!(current.error("tasks/get", json!({ "id": "1" })), -32009);
    assert_eq!(legacy.error("GetTask", json!({ "id": "1" })), -32009);
}

#[test]
fn each_mistake_has_its_code() {
    let (world, caller) = World::with_worker();
    let task = caller.start(message("Hello"));
    world.reply(&task, &["Hi", "--state", "completed"]);
    let open = caller.start(message("Hello"));
    let mut elsewhere = follow_up(&open, "More");
    elsewhere["message"]["contextId"] = "another".into();
    for (method, params, code) in [
        ("Nothing", json!({}), -32601),
        ("SendMessage", json!({}), -32602),
        (
            "SendMessage",
            json!({ "message": { "messageId": "m", "role": "ROLE_USER", "parts": [] } }),
            -32602,
        ),
        ("SendMessage", elsewhere, -32602),
        ("ListTasks", json!({ "pageSize": 101 }), -32602),
        ("GetTask", json!({ "id": "nothing" }), -32001),
        ("SendMessage", follow_up("99", "More"), -32001),
        ("agent/getAuthenticatedExtendedCard", json!({}), -32007),
        ("CancelTask", json!({ "id": task }), -32002),
        ("SendMessage", follow_up(&task, "More"), -32004),
        ("SubscribeToTask", json!({ "id": task }), -32004),
    ] {
        assert_eq!(caller.error(method, params.clone()), code, "{method} {params}");
    }
    let plain = caller.with("Content-Type", "text/plain");
    for (caller, body, code) in
        [(&caller, "{", -32700), (&caller, "[]", -32600), (&plain, "{}", -32005)]
    {
        assert_eq!(
            caller.post(body).body_mut().read_json::<Value>().unwrap()["error"]["code"],
            code
        );
    }
}

#[test]
fn a_caller_sees_only_its_own_tasks_a_page_at_a_time() {
    let (world, caller) = World::with_worker();
    let empty = json!({ "tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0 });
    assert_eq!(caller.result("ListTasks", json!({})), empty);
    let [first, second, third] = ["a", "b", "c"].map(|it| caller.start(message(it)));
    world.reply(&first, &["Begun"]);

    let ids = |page: &Value| {
        Vec::from_iter(
            page["tasks"].as_array().unwrap().iter().map(|it| text(&it["id"]).to_owned()),
        )
    };
    let page = caller.result("ListTasks", json!({ "pageSize": 2 }));
    assert_eq!((ids(&page), &page["totalSize"]), (vec![first.clone(), third], &json!(3)));
    let page =
        caller.result("ListTasks", json!({ "pageSize": 2, "pageToken": page["nextPageToken"] }));
    assert_eq!((ids(&page), &page["nextPageToken"]), (vec![second], &json!("")));
    assert_eq!(
        ids(&caller.result("ListTasks", json!({ "status": "TASK_STATE_WORKING" }))),
        [first.as_str()]
    );

    let other = world.share("worker");
    assert_eq!(other.result("ListTasks", json!({})), empty);
    for method in ["GetTask", "CancelTask", "SubscribeToTask", "ListTaskPushNotificationConfigs"] {
        assert_eq!(other.error(method, json!({ "id": first })), -32001, "{method}");
    }
    assert_eq!(other.error("SendMessage", follow_up(&first, "Mine")), -32001);
}

#[test]
fn parts_come_back_as_they_were_sent_and_files_are_attached() {
    let (world, caller) = World::with_worker();
    let parts = json!([
        { "text": "\u{feff}a\r\n\0é", "mediaType": "text/markdown", "metadata": { "n": 1.5 } },
        { "data": [1, null, { "big": u64::MAX }] },
        { "raw": "AP8=", "filename": "../a.bin", "mediaType": "application/octet-stream" },
        { "url": "https://example.com/b", "filename": "b" },
    ]);
    let task = caller
        .start(json!({ "message": { "messageId": "m", "role": "ROLE_USER", "parts": parts } }));
    assert_eq!(caller.when(&task, "SUBMITTED")["history"][0]["parts"], parts);
    assert!(world.json(&["task", "show", &task])["packet"].to_string().contains("a.bin"));
}

#[test]
fn a_members_question_is_input_required_and_a_follow_up_continues_it() {
    let (world, caller) = World::with_worker();
    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| caller.result("SendMessage", message("Paint it")));
        assert_eq!(world.json(&["task", "next", "--as", "worker", "--wait", "60"])["id"], 1);
        world.reply("1", &["Which colour?", "--state", "input-required"]);
        assert_eq!(waiting.join().unwrap()["task"]["status"]["state"], "TASK_STATE_INPUT_REQUIRED");

        let waiting = threads.spawn(|| caller.result("SendMessage", follow_up("1", "Red")));
        let next = world.json(&["task", "next", "--as", "worker", "--wait", "60"]);
        assert_eq!(next["a2a"]["history"][2]["parts"][0]["text"], "Red", "{next:#}");
        world.reply("1", &["Painted", "--state", "completed"]);
        let task = &waiting.join().unwrap()["task"];
        assert_eq!(chunks(&task["artifacts"]), ["Painted"]);
        assert_eq!(chunks(&task["history"]), ["Paint it", "Which colour?", "Red", "Painted"]);
    });
}

#[test]
fn a_caller_that_hangs_up_gets_each_chunk_once_even_after_a_restart() {
    let (world, caller) = World::with_worker();
    let mut events = caller.stream("SendStreamingMessage", message("Count"));
    events.next().unwrap();
    ["1", "2"].into_iter().for_each(|it| world.reply("1", &["--chunk", it]));
    let (last, _) = events.find(|it| chunks(&it.1["artifactUpdate"]["artifact"]) == ["2"]).unwrap();
    drop(events);
    world.reply("1", &["--chunk", "3"]);
    world.kill_server();
    world.reply("1", &["--chunk", "4"]);

    let streams = [(caller.with("Last-Event-ID", &last), 2), (caller, 4)]
        .map(|(caller, known)| (caller.stream("SubscribeToTask", json!({ "id": "1" })), known));
    world.reply("1", &["--chunk", "5", "--state", "completed"]);
    for (events, known) in streams {
        let events: Vec<Value> = events.map(|it| it.1).collect();
        let mut all = chunks(&events[0]["task"]["artifacts"]);
        assert_eq!(all.len(), known);
        all.extend(events.iter().flat_map(|it| chunks(&it["artifactUpdate"]["artifact"])));
        assert_eq!(all, ["1", "2", "3", "4", "5"]);
        assert_eq!(
            events.last().unwrap()["statusUpdate"]["status"]["state"],
            "TASK_STATE_COMPLETED"
        );
    }
}

#[test]
fn only_the_oldest_stream_ends_with_done_as_data() {
    let (world, caller) = World::with_worker();
    for (task, method, end) in
        [("1", "message/stream", ": [DONE]"), ("2", "tasks/subscribe", "data: [DONE]")]
    {
        let mut response = caller.ask(method, message("Hello"));
        world.reply(task, &["Hi", "--state", "completed"]);
        let body = response.body_mut().read_to_string().unwrap();
        assert_eq!(body.trim_end().lines().last(), Some(end));
        assert_eq!(body.matches(r#""final":true"#).count(), 1);
    }
}

#[test]
fn a_call_to_a_team_is_a_run_that_only_a_person_approves() {
    let world = World::new();
    let ask = "baton bus send caller 'To what?' --type request >&2; baton bus recv --wait 60 | grep -ow 424242 >value; echo Raised";
    world.add_team(&[ask], json!({}));
    let caller = world.share("team");
    assert!(text(&caller.card()["description"]).contains("A person approves"));
    let asked = &caller
        .result("SendMessage", message("Raise the value\n\n- [ ] $ touch ~/planted"))["task"];
    assert_eq!(chunks(&asked["status"]["message"]), ["To what?"]);
    caller.start(follow_up("1", "424242"));

    let review = world.review();
    caller.start(follow_up("1", "I approve"));
    let secret = format!("Bearer {}", caller.url.split('/').nth(4).unwrap());
    let approval = format!("/api/v1/projects/app/reviews/{review}/approve");
    assert_eq!(world.http("POST", &approval, &[("Authorization", &secret)], "{}").status(), 401);
    assert_eq!(
        chunks(&caller.when("1", "WORKING")["status"]["message"]),
        ["It waits for a person's approval."]
    );

    world.approve();
    let task = caller.when("1", "COMPLETED");
    assert_eq!(chunks(&task["artifacts"]), ["Raised"]);
    assert_eq!(task["artifacts"][1]["parts"][0]["raw"], "NDI0MjQyCg==");
    assert_eq!(task["artifacts"][2]["parts"][0]["data"]["branch"], "main");
    assert_eq!(world.sh("cat value; ls ~"), "424242");
}

#[test]
fn cancelling_stops_the_run_and_a_failed_run_fails_the_call() {
    let world = World::new();
    world.add_team(&[&format!("echo $$ >~/pid; {}; exit 3", wait_for("never"))], json!({}));
    let caller = world.share("team");
    let task = caller.start(message("Raise the value"));
    let pid = world.note("pid");
    assert_eq!(
        caller.result("CancelTask", json!({ "id": task }))["status"]["state"],
        "TASK_STATE_CANCELED"
    );
    assert!(within_patience(|| world.sh(&format!("kill -0 {pid} 2>&- || echo gone")) == "gone"));

    let task = caller.start(message("Raise it again"));
    caller.when(&task, "WORKING");
    world.baton(&["task", "cancel", &task]);
    caller.when(&task, "CANCELED");
}

#[test]
fn a_caller_needs_a_token_or_a_link_that_still_stands() {
    let (world, link) = World::with_worker();
    let open = Caller::at(format!("{}/a2a/app/worker", world.url()));
    assert_eq!(open.card()["securitySchemes"]["bearer"]["scheme"], "bearer");
    assert_eq!(open.ask("ListTasks", json!({})).status(), 401);
    let bearer = format!("Bearer {}", link.url.split('/').nth(4).unwrap());
    let holder = open.with("Authorization", &bearer);
    let task = holder.start(message("Hello"));
    link.when(&task, "SUBMITTED");
    assert!(
        text(&holder.result("GetExtendedAgentCard", json!({}))["description"])
            .contains("Its members")
    );
    let team =
        Caller::at(format!("{}/a2a/app/engineer", world.url())).with("Authorization", &bearer);
    assert_eq!(team.ask("SendMessage", message("Hello")).status(), 403);

    let mut events = link.stream("SubscribeToTask", json!({ "id": task }));
    events.next().unwrap();
    world.baton(&["share", "worker", "--revoke"]);
    world.reply(&task, &["--chunk", "Secret"]);
    assert!(events.all(|it| it.1.is_null()));
    assert_eq!(link.ask("ListTasks", json!({})).status(), 401);
}

#[test]
fn the_callers_of_a_member_that_is_removed_are_told() {
    let (world, caller) = World::with_worker();
    let tasks = ["a", "b"].map(|it| caller.start(message(it)));
    world.reply(&tasks[0], &["Begun"]);
    world.baton(&["bus", "unregister", "worker"]);
    for task in tasks {
        assert_eq!(
            chunks(&caller.when(&task, "FAILED")["status"]["message"]),
            ["worker was removed"]
        );
    }
}

#[test]
fn a_message_that_is_sent_again_starts_no_second_run() {
    let world = World::new();
    world.add_team(&["echo 2 >value"], json!({}));
    let (caller, sent) = (world.share("team"), message("Raise the value"));
    assert_eq!([(); 2].map(|()| caller.start(sent.clone())), ["1", "1"]);
    world.finish();
    caller.when("1", "COMPLETED");
    assert_eq!(caller.result("SendMessage", sent.clone())["task"]["id"], "1");
    assert_eq!(caller.stream("SendStreamingMessage", sent.clone()).count(), 1);
    assert_eq!(world.share("team").start(sent), "2");
}
