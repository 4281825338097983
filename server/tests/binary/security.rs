use serde_json::{Value, json};

use crate::harness::{Reply, World, wait_for};

const PROJECT: &str = "/api/v1/projects/app";

/// The cookie and the key that a sign-in's reply gives.
pub fn session_in(reply: &Reply) -> (String, String) {
    let [cookie, next] = ["set-cookie", "location"].map(|it| reply.headers()[it].to_str().unwrap());
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    (cookie.split(';').next().unwrap().into(), next.split_once("#key=").unwrap().1.into())
}

fn session(world: &World) -> (String, String) {
    let link = world.baton(&["open", "--print"]);
    session_in(&world.http("GET", link.strip_prefix(&world.url()).unwrap(), &[], ""))
}

#[test]
fn only_the_right_people_start_processes_or_approve() {
    let world = World::new();
    let engineer = format!(
        r#"touch new; [ "$BATON_TASK" = 1 ] || {{ echo "$BATON_TOKEN" >"$HOME/token"; {}; }}"#,
        wait_for("go")
    );
    world.run(&[&engineer], json!({}));
    let review = world.review();
    world.baton(&["run", "team", "Hold a token"]);

    let token = |holder: [&str; 2]| {
        format!("Bearer {}", world.baton(&[&["token", "create"], &holder[..]].concat()))
    };
    let (viewer, operator) = (token(["--access", "viewer"]), token(["--access", "operator"]));
    let (member, attempt) =
        (token(["--member", "guest"]), format!("Bearer {}", world.note("token")));
    let ((cookie, key), (_, other_key), url) = (session(&world), session(&world), world.url());
    let (cookie, key) = (("cookie", cookie.as_str()), ("baton-key", key.as_str()));
    let outsiders: [(&[(&str, &str)], u16); 11] = [
        (&[], 401),
        (&[("authorization", "Bearer wrong")], 401),
        (&[("authorization", &viewer)], 403),
        (&[("authorization", &member)], 403),
        (&[("authorization", &attempt)], 403),
        // What a server on another port is sent, and can send on.
        (&[cookie, ("origin", &url)], 403),
        (&[cookie, ("baton-key", &other_key), ("origin", &url)], 403),
        (&[cookie, key], 403),
        (&[cookie, key, ("origin", "null")], 403),
        (&[cookie, key, ("origin", "http://127.0.0.1:1")], 403),
        (&[cookie, key, ("origin", "http://other.example"), ("host", "other.example")], 403),
    ];

    let team =
        json!({ "name": "x", "members": [{ "id": "x", "role": "engineer", "command": ["true"] }] });
    let for_operators = [
        (format!("{PROJECT}/runs"), json!({ "team": "team", "goal": "x" })),
        (format!("{PROJECT}/reviews/{review}/approve"), json!({})),
        (format!("{PROJECT}/reviews/{review}/reject"), json!({ "feedback": "x" })),
        (format!("{PROJECT}/tasks/1/cancel"), json!({})),
        (format!("{PROJECT}/tasks/1/resume"), json!({})),
    ];
    let for_admins = [
        (format!("{PROJECT}/teams"), team.clone()),
        (format!("{PROJECT}/team-files"), json!({ "yaml": team.to_string() })),
        ("/api/v1/projects".into(), json!({ "name": "x" })),
        (
            format!("{PROJECT}/peers"),
            json!({ "id": "x", "cli": "claude", "folder": "/", "log": "/dev/null" }),
        ),
        (format!("{PROJECT}/import"), json!({ "path": "/dev/null" })),
        (format!("{PROJECT}/clear"), json!({})),
        (format!("{PROJECT}/members"), json!({ "id": "x" })),
        ("/api/v1/demo".into(), json!({})),
        ("/api/v1/tokens".into(), json!({ "access": "admin" })),
        ("/api/v1/sign-in-codes".into(), json!({})),
        ("/api/v1/server/stop".into(), json!({})),
        // Nobody gives a verdict for another member.
        (format!("{PROJECT}/tasks/1/done"), json!({ "summary": "x" })),
    ];
    let post = |(path, body): &(String, Value), headers: &[(&str, &str)]| {
        world.http("POST", path, headers, &body.to_string())
    };
    for request in for_operators.iter().chain(&for_admins) {
        for (headers, status) in outsiders {
            let reply = post(request, headers);
            assert_eq!(reply.status(), status, "{request:?} {headers:?}");
            assert_eq!(reply.headers()["content-type"], "application/problem+json");
        }
    }
    for request in &for_admins {
        assert_eq!(post(request, &[("authorization", &operator)]).status(), 403, "{request:?}");
    }

    assert_eq!(world.json(&["task", "list"]).as_array().unwrap().len(), 2);
    assert_eq!(post(&for_operators[1], &[cookie, key, ("origin", &url)]).status(), 200);
    world.baton(&["task", "cancel", "2"]);
    let late = (format!("{PROJECT}/tasks/2/done"), json!({ "summary": "late" }));
    assert_eq!(post(&late, &[("authorization", &attempt)]).status(), 401);
}

#[test]
fn a_given_token_is_never_traded_up_for_the_owners() {
    let world = World::new();
    let token = world.baton(&["token", "create", "--member", "guest"]);
    let output = world
        .baton_command(&["token", "create", "--access", "admin"])
        .env("BATON_TOKEN", token)
        .output();
    assert_eq!(output.unwrap().stderr, b"baton: only a person can create tokens\n");
}

#[test]
fn pages_need_a_session_and_carry_a_policy() {
    let world = World::new();
    let link =
        world.baton(&["open", "--print"]).replace(&world.url(), "") + "&next=//other.example";
    let reply = world.http("GET", &link, &[], "");
    assert_eq!(reply.headers()["location"], format!("/#key={}", session_in(&reply).1));
    for path in ["/", "/p/app/board", &link] {
        assert_eq!(world.http("GET", path, &[], "").status(), 401);
    }
    assert_eq!(world.http("GET", "/healthz", &[], "").status(), 200);

    let (cookie, _) = session(&world);
    world.baton(&["server", "stop"]);
    world.baton(&["task", "list"]);
    let page = world.http("GET", "/", &[("cookie", &cookie)], "");
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("script-src 'self' 'nonce-") && !policy.contains("unsafe-inline"));
    assert!(policy.contains("frame-ancestors 'none'"));

    world.http("POST", "/api/v1/sign-out", &[("cookie", &cookie), ("origin", &world.url())], "");
    assert_eq!(world.http("GET", "/", &[("cookie", &cookie)], "").status(), 401);
}

#[test]
fn no_secret_is_stored_in_the_database() {
    let world = World::new();
    let token = world.baton(&["token", "create", "--access", "admin"]);
    let (link, (cookie, key)) = (world.baton(&["open", "--print"]), session(&world));
    let stored = world.stored();
    for secret in [token, link, cookie, key] {
        assert!(!stored.contains(secret.rsplit('=').next().unwrap()));
    }
    assert!(world.sh("ls -ld ../data").starts_with("drwx------"));
    assert!(world.sh("ls -l ../data/server.json").starts_with("-rw-------"));
}

#[test]
fn bad_requests_get_problem_details() {
    let world = World::new();
    world.baton(&["task", "list"]);
    let token = format!("Bearer {}", world.baton(&["token", "create", "--access", "admin"]));
    let long = json!({ "to": "owner", "body": "x".repeat(100_001) }).to_string();
    for (method, path, body, status, cause) in [
        ("POST", "/messages", "{", 400, "JSON"),
        ("POST", "/messages", r#"{"to": "owner"}"#, 400, "body"),
        ("POST", "/messages", &long, 413, "100000"),
        ("POST", "/tasks", &"[".repeat(100_000), 400, "JSON"),
        ("GET", "/tasks/x", "", 404, "x"),
        ("GET", "/tasks/9", "", 404, "no task 9"),
        ("GET", "/tasks?status=nope", "", 400, "in_progress"),
        ("GET", "/inbox?wait=NaN", "", 400, "3600"),
        ("GET", "/events?after=99", "", 409, "ends at 0"),
        ("GET", "/nothing", "", 404, "nothing"),
        ("PUT", "/tasks", "", 405, "method"),
    ] {
        let reply =
            world.http(method, &format!("{PROJECT}{path}"), &[("authorization", &token)], body);
        let problem: Value = serde_json::from_str(reply.body()).expect(path);
        assert_eq!(
            (reply.status().as_u16(), &problem["status"]),
            (status, &json!(status)),
            "{path}"
        );
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
}
