//! Push notifications, to receivers on loopback.

use serde_json::{Value, json};

use crate::caller::{Caller, chunks, message};
use crate::harness::{World, within_patience};
use crate::listener::Listener;

fn allowing_loopback() -> (World, Caller) {
    let (world, caller) = World::with_worker();
    world.baton(&["project", "set", "--allow-push", "127.0.0.1"]);
    (world, caller)
}

fn pushed_to(url: &str) -> Value {
    let mut params = message("Hello");
    let authentication = json!({ "scheme": "Bearer", "credentials": "push-secret" });
    params["configuration"]["taskPushNotificationConfig"] =
        json!({ "url": url, "authentication": authentication });
    params
}

#[test]
fn each_update_arrives_in_order_with_its_credentials_through_an_outage_and_a_restart() {
    let (world, caller) = allowing_loopback();
    let back = world.path("back");
    let receiver = Listener::new(move |_| {
        if back.exists() { "200 OK\r\n\r\n" } else { "503 Away\r\n\r\n" }.to_owned()
    });
    let task = caller.start(pushed_to(&receiver.url));
    world.reply(&task, &["Begun"]);
    world.reply(&task, &["Done", "--state", "completed"]);
    let refused = receiver.next();
    assert!(refused.head.contains("authorization: bearer push-secret\n"));
    assert!(refused.head.contains("content-type: application/a2a+json\n"));

    world.kill_server();
    assert_eq!(world.sh("grep -rl push-secret $BATON_HOME || true; touch ../back"), "");
    world.baton(&["status"]);
    let mut bodies = std::iter::repeat_with(|| receiver.next().body).peekable();
    assert_eq!(bodies.peek(), Some(&refused.body));
    let mut later = bodies.skip_while(|it| it.get("statusUpdate").is_some());
    assert_eq!(chunks(&later.next().unwrap()["artifactUpdate"]["artifact"]), ["Done"]);
    assert_eq!(later.next().unwrap()["statusUpdate"]["status"]["state"], "TASK_STATE_COMPLETED");
}

#[test]
fn the_older_calls_keep_configurations_and_are_sent_the_whole_task() {
    let (world, caller) = allowing_loopback();
    let (receiver, task) =
        (Listener::new(|_| "204 OK\r\n\r\n".to_owned()), caller.start(message("Hello")));
    let config = |id| json!({ "taskId": task, "pushNotificationConfig": { "id": id, "url": receiver.url, "token": id } });
    assert_eq!(caller.result("tasks/pushNotificationConfig/set", config("gone")), config("gone"));
    caller.result("tasks/pushNotification/set", config("kept"));
    let gone = json!({ "id": task, "pushNotificationConfigId": "gone" });
    assert_eq!(caller.result("tasks/pushNotificationConfig/get", gone.clone()), config("gone"));
    caller.result("tasks/pushNotificationConfig/delete", gone);
    assert_eq!(
        caller.result("tasks/pushNotificationConfig/list", json!({ "id": task })),
        json!([config("kept")])
    );

    world.reply(&task, &["Done", "--state", "completed"]);
    let last = std::iter::repeat_with(|| receiver.next())
        .inspect(|it| assert!(it.head.contains("x-a2a-notification-token: kept\n")))
        .find(|it| it.body["status"]["state"] == "completed");
    assert_eq!(chunks(&last.unwrap().body["artifacts"]), ["Done"]);
}

#[test]
fn nothing_goes_to_loopback_unless_it_is_allowed_and_no_redirect_is_followed() {
    let (world, caller) = World::with_worker();
    let inner = Listener::new(|_| "200 OK\r\n\r\n".to_owned());
    for url in [inner.url.clone(), inner.url.replace("127.0.0.1", "localhost")] {
        assert_eq!(caller.error("SendMessage", pushed_to(&url)), -32602);
    }

    world.baton(&["project", "set", "--allow-push", "127.0.0.1"]);
    let onward = format!("307 Moved\r\nlocation: {}\r\n\r\n", inner.url);
    let task = caller.start(pushed_to(&Listener::new(move |_| onward.clone()).url));
    world.reply(&task, &["Done", "--state", "completed"]);
    assert!(within_patience(|| world.baton(&["task", "show", &task]).contains("was given up")));
    assert!(inner.is_unvisited());
}

#[test]
fn a_link_can_refuse_them_all() {
    let (world, _) = allowing_loopback();
    let caller = Caller::at(world.baton(&["share", "worker", "--no-push"]));
    assert_eq!(caller.card()["capabilities"]["pushNotifications"], false);
    assert_eq!(caller.error("SendMessage", pushed_to("http://127.0.0.1:9")), -32003);
    let config = json!({ "taskId": caller.start(message("Hello")), "url": "http://127.0.0.1:9" });
    assert_eq!(caller.error("CreateTaskPushNotificationConfig", config), -32003);
}
