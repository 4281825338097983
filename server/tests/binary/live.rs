use std::io::{BufRead, BufReader};

use serde_json::Value;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, connect};

use crate::harness::World;

const EVENTS: &str = "/api/v1/projects/app/events";

fn seq(json: &str) -> i64 {
    serde_json::from_str::<Value>(json).unwrap()["seq"].as_i64().unwrap()
}

#[test]
fn a_socket_picks_up_from_its_cursor_after_a_crash() {
    let world = World::new();
    let token = format!("Bearer {}", world.baton(&["token", "create", "--access", "viewer"]));
    let open = |after: i64, origin: Option<&str>| {
        let url = format!("{}{EVENTS}?after={after}", world.url().replace("http", "ws"));
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert("authorization", token.parse().unwrap());
        request
            .headers_mut()
            .extend(origin.map(|origin| (ureq::http::header::ORIGIN, origin.parse().unwrap())));
        connect(request).map(|(socket, _)| socket).map_err(Box::new)
    };
    let create = || world.baton(&["task", "create", "A task"]);

    create();
    let mut socket = open(0, None).unwrap();
    create();
    assert_eq!([(); 2].map(|()| seq(socket.read().unwrap().to_text().unwrap())), [1, 2]);
    world.kill_server();
    create();
    let mut socket = open(2, None).unwrap();
    create();
    assert_eq!([(); 2].map(|()| seq(socket.read().unwrap().to_text().unwrap())), [3, 4]);

    let refusal = *open(0, Some("http://other.example")).unwrap_err();
    assert!(matches!(refusal, Error::Http(reply) if reply.status() == 403));
}

#[test]
fn server_sent_events_resume_from_the_last_id() {
    let world = World::new();
    let token = format!("Bearer {}", world.baton(&["token", "create", "--access", "viewer"]));
    (0..3).for_each(|_| drop(world.baton(&["task", "create", "A task"])));
    let request =
        ureq::get(format!("{}{EVENTS}?after=0", world.url())).config().proxy(None).build();
    let reply = request.header("authorization", token).header("last-event-id", "1").call().unwrap();
    let lines = BufReader::new(reply.into_body().into_reader()).lines().map(Result::unwrap);
    let seen: Vec<i64> =
        lines.filter_map(|line| line.strip_prefix("data:").map(seq)).take(2).collect();
    assert_eq!(seen, [2, 3]);
}
