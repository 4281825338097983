use std::io::{ErrorKind, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message, client};

use crate::capped::{CappedServer, reply};

const MESSAGES: &str = "/api/v1/projects/app/messages";

#[test]
fn a_caller_that_is_slow_or_says_too_much_is_hung_up_on() {
    let server = CappedServer::start("-d 1048576");
    let start = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n";
    let stranger = server.head("/a2a/app/guest", 1 << 20).replace(&server.token, "wrong");
    // All at once, since some take half a minute.
    let waiting = [
        (String::new(), ""),
        (start.to_owned(), ""),
        (format!("{start}\r\n"), "200"),
        (server.head(MESSAGES, 2) + "{", "400"),
        (stranger, "401"),
        (format!("{start}Long: {}", "x".repeat((64 << 10) + 1 - start.len() - 6)), "431"),
        (format!("{start}{}\r\n", "One: more\r\n".repeat(100)), "431"),
    ]
    .map(|(sent, status)| (server.send(&sent), sent, status));
    for (socket, sent, status) in waiting {
        assert_eq!(reply(socket).split(' ').nth(1).unwrap_or_default(), status, "{sent:.80}");
    }
}

#[test]
fn a_viewers_socket_takes_no_large_frame() {
    let server = CappedServer::start("-d 1048576");
    for path in ["pulse", "projects/app/events"] {
        let mut request = format!("ws://localhost/api/v1/{path}").into_client_request().unwrap();
        let token = format!("Bearer {}", server.token);
        request.headers_mut().insert("authorization", token.parse().unwrap());
        let (mut socket, _) = client(request, server.send("")).unwrap();
        socket.send(Message::text("x".repeat(1025))).unwrap();
        let end = std::iter::repeat_with(|| socket.read()).find_map(Result::err).unwrap();
        let is_still_open = matches!(&end, Error::Io(it) if it.kind() == ErrorKind::WouldBlock);
        assert!(!is_still_open, "{path}");
    }
}

#[test]
fn idle_connections_leave_the_server_files_to_work_with() {
    let server = CappedServer::start("-n 300");
    server.world.add_team(&["echo 2 >value"], json!({}));
    // The server has begun to read this one, and will wait half a minute for the rest.
    let body = r#"{"team": "team", "goal": "Raise the value"}"#;
    let mut early = server.send(&server.head("/api/v1/projects/app/runs", body.len()));
    // Past the system's own queue, a connection is not answered at all.
    let connect = |_| TcpStream::connect_timeout(&server.address, Duration::from_secs(2)).ok();
    let idle = Vec::from_iter((0..400).map_while(connect));

    early.write_all(body.as_bytes()).unwrap();
    let answer = reply(early);
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    drop(idle);
    server.world.when("in_review");
}
