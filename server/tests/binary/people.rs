use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::connect;

use crate::harness::{World, member, succeeded, text, wait_for, within_patience};
use crate::listener::Listener;
use crate::security::session_in;

const PASSWORD: &str = "a+long+enough+password";
const PROJECT: &str = "/api/v1/projects/app";

/// A signed-in browser.
struct Browser<'a> {
    world: &'a World,
    cookie: String,
    key: String,
}

impl<'a> Browser<'a> {
    fn invited(world: &'a World, name: &str) -> Self {
        let link = world.baton(&["user", "add", name, "--access", "operator", "--only"]);
        let form = format!("code={}&password={PASSWORD}", link.rsplit('=').next().unwrap());
        let (cookie, key) = session_in(&world.http("POST", "/sign-in", &[], &form));
        Self { world, cookie, key }
    }

    fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let reply = self.world.http(
            "POST",
            path,
            &[("cookie", &self.cookie), ("baton-key", &self.key), ("origin", &self.world.url())],
            &body.to_string(),
        );
        (reply.status().as_u16(), reply.body().parse().unwrap())
    }

    fn decide(&self, verb: &str) -> (u16, Value) {
        let review = self.world.json(&["task", "show", "1"])["run"]["handoff"]["id"].clone();
        let words = if verb == "approve" { "note" } else { "feedback" };
        self.post(&format!("{PROJECT}/reviews/{review}/{verb}"), json!({ words: "Again" }))
    }
}

#[test]
fn a_gate_takes_so_many_of_those_it_names_for_one_commit() {
    let world = World::new();
    let [first, second, other] =
        ["first", "second", "other"].map(|name| Browser::invited(&world, name));
    world.run(&["echo x >>value"], json!({ "approvers": "First, second, third", "approvals": 2 }));
    let review = world.review();
    assert!(world.refusal(&["review", "approve", &review]).contains("owner is no approver"));
    assert_eq!(other.decide("approve").0, 403);
    assert_eq!(
        first.decide("approve").1["reason"],
        "Waits for 1 more approval from second or third."
    );
    // A token is the same person.
    let token = first.post("/api/v1/tokens", json!({ "access": "operator", "project": "app" })).1;
    let again = world
        .baton_command(&["review", "approve", &review])
        .env("BATON_TOKEN", text(&token["secret"]))
        .output();
    assert!(String::from_utf8(again.unwrap().stderr).unwrap().contains("you have approved it"));

    assert_eq!(other.decide("reject").0, 200);
    assert!(within_patience(|| world.review() != review));
    assert_eq!(second.decide("approve").1["status"], "in_review");
    first.decide("approve");
    world.when("done");
    assert_eq!(
        world.sh("git log -1 --format=%B | grep Approved"),
        "Approved-by: first\nApproved-by: second"
    );
    assert!(
        world.baton(&["audit", "--who", "other"]).contains("sent it back to engineer, on task 1")
    );
}

#[test]
fn a_projects_gate_holds_against_any_team_and_against_an_override() {
    let world = World::new();
    let (approver, other) =
        (Browser::invited(&world, "approver"), Browser::invited(&world, "other"));
    assert!(
        world
            .refusal(&["project", "set", "--approvers", "approver", "--approvals", "2"])
            .contains("that of the approvers (1)")
    );
    assert!(
        world.refusal(&["project", "set", "--approvers", "misspelt"]).contains("misspelt lacks")
    );
    world.baton(&["project", "set", "--approvers", "approver"]);
    world.run(
        &["echo 2 >value", "baton reject --feedback No"],
        json!({ "approval": "none", "limits": { "rounds": 1 } }),
    );
    world.when("blocked");
    assert_eq!(other.decide("override").1["reason"], "Waits for the approval of approver.");
    assert_eq!(approver.decide("approve").0, 200);
    world.when("done");
    world.add_team(&["echo 3 >value"], json!({ "approval": "none" }));
    world.baton(&["run", "team", "Unattended"]);
    world.task_when("2", "in_review");
    assert_eq!(world.sh("cat value"), "2");
}

#[test]
fn revoking_ends_each_kind_of_stream_and_wait() {
    let world = World::new();
    let browser = Browser::invited(&world, "ops");
    let token = browser.post("/api/v1/tokens", json!({ "access": "operator", "project": "app" })).1;
    let (bearer, url) = (format!("Bearer {}", text(&token["secret"])), world.url());
    world.baton(&["token", "create", "--member", "worker"]);
    let socket = |path: &str| {
        let mut upgrade =
            format!("{}{path}", url.replace("http", "ws")).into_client_request().unwrap();
        upgrade.headers_mut().insert("cookie", browser.cookie.parse().unwrap());
        upgrade.headers_mut().insert("origin", url.parse().unwrap());
        connect(upgrade).unwrap().0
    };
    let sockets = [socket(&format!("{PROJECT}/events")), socket("/api/v1/pulse")];
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "SendStreamingMessage", "params": crate::caller::message("x") });
    let streams = [
        agent.get(format!("{url}{PROJECT}/events")).header("authorization", &bearer).call(),
        agent
            .post(format!("{url}/a2a/app/worker"))
            .header("authorization", &bearer)
            .header("a2a-version", "1.0")
            .send_json(call),
    ];
    std::thread::scope(|threads| {
        let wait = threads.spawn(|| {
            world.http(
                "GET",
                &format!("{PROJECT}/inbox?wait=600"),
                &[("authorization", &bearer)],
                "",
            )
        });
        world.baton(&["user", "remove", "ops"]);
        assert_eq!(wait.join().unwrap().status(), 401);
    });
    for mut socket in sockets {
        while socket.read().is_ok() {}
    }
    for stream in streams.map(Result::unwrap) {
        assert_eq!(stream.body().mime_type(), Some("text/event-stream"));
        assert!(BufReader::new(stream.into_body().into_reader()).lines().all(|line| line.is_ok()));
    }
    let refusal = world.http("POST", "/sign-in", &[], &format!("name=ops&password={PASSWORD}"));
    assert!(refusal.status() == 401 && refusal.body().contains("do not match"));
    assert!(!world.stored().contains("long enough"));
}

#[test]
fn webhooks_are_told_in_order_across_a_failure_and_a_crash() {
    let world = World::new();
    let mut is_first = true;
    let chat = Listener::new(|_| "200 OK\r\n\r\n".into());
    let program = Listener::new(move |_| {
        if std::mem::take(&mut is_first) { "503 No\r\n\r\n" } else { "200 OK\r\n\r\n" }.into()
    });
    assert!(world.refusal(&["webhook", "add", "chat", &chat.url]).contains("not a public address"));
    world.baton(&["project", "set", "--allow-push", "127.0.0.1"]);
    world.baton(&["webhook", "add", "program", &format!("{}/secret-path", program.url)]);
    let failed = program.next();
    world.kill_server();
    world.baton(&["webhook", "add", "chat", &chat.url, "--format", "slack"]);
    let id = |head: &str| head.lines().find(|it| it.starts_with("webhook-id")).unwrap().to_owned();
    assert_eq!(id(&program.next().head), id(&failed.head));

    world.add_team(&["echo 2 >value; echo '<!channel> & co'"], json!({}));
    world.baton(&["run", "team", "A <b>"]);
    world.finish();
    let link = format!("{}/p/app/tasks/1", world.url());
    let [review, done] = [program.next().body, program.next().body];
    assert_eq!([&review["type"], &review["url"], &done["type"]], ["review", &link, "done"]);
    chat.next();
    let expected = format!(
        "Ready for review in app: <{link}|A &lt;b&gt;>\nengineer: &lt;!channel&gt; &amp; co"
    );
    assert_eq!(chat.next().body["text"], expected);
    assert!(
        !world.stored().contains("secret-path") && !world.baton(&["audit"]).contains("secret-path")
    );
}

#[test]
fn beyond_loopback_takes_tls_and_then_serves_commands_and_runners_with_it() {
    let world = World::without_server();
    assert!(world.refusal(&["serve", "--listen", "0.0.0.0:0"]).contains("--public-url https://"));
    let certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=Test
                   openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost -CA ca.pem -CAkey ca.key \\
                       -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    succeeded(
        Command::new("sh").args(["-ec", certify]).current_dir(world.path("")).output().unwrap(),
    );
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let url = format!("https://localhost:{port}");
    let settings = format!(
        "\u{feff}listen: 127.0.0.1:1\r\npublic_url: {url}/\r\ntls_cert: cert.pem\r\ntls_key: key.pem\r\n"
    );
    std::fs::write(world.path("baton.yaml"), settings).unwrap();
    let mut serve = world.baton_command(&["serve", "--config", "../baton.yaml"]);
    let mut server = serve
        .env("BATON_LISTEN", format!("127.0.0.1:{port}"))
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let greeting = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(greeting.contains(&url) && !greeting.contains("code="), "{greeting}");

    let afar = |token: &str, arguments: &[&str]| {
        let mut command = world.baton_command(arguments);
        command.envs([
            ("BATON_URL", url.as_str()),
            ("BATON_TOKEN", token),
            ("SSL_CERT_FILE", "../ca.pem"),
        ]);
        command
    };
    world.add_team(&["echo 2 >value"], json!({}));
    let [admin, runner] = [["--access", "admin"], ["--runner", "far"]]
        .map(|it| world.baton(&[&["token", "create"], &it[..]].concat()));
    assert!(
        !afar(&admin, &["project", "list"])
            .env_remove("SSL_CERT_FILE")
            .output()
            .unwrap()
            .status
            .success()
    );
    let mut runner = afar(&runner, &["runner"]).spawn().unwrap();
    assert!(within_patience(|| world.json(&["runner", "list"])[0]["server"].is_string()));
    succeeded(
        afar(&admin, &["run", "team", "From afar"]).env("PATH", "/nowhere").output().unwrap(),
    );
    assert_eq!(world.finish()["attempts"][0]["runner"], "far");

    let link = world.baton(&["open", "--print"]);
    let reply = world.http("GET", link.strip_prefix(&url).unwrap(), &[], "");
    let cookie = reply.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("__Host-") && cookie.contains("Secure"), "{cookie}");
    assert!(reply.headers().contains_key("strict-transport-security"));
    assert_eq!(world.http("GET", "/", &[("host", "other.example")], "").status(), 403);
    world.baton(&["server", "stop"]);
    runner.kill().unwrap();
    assert!(server.wait().unwrap().success() && runner.wait().is_ok());
}

#[test]
fn an_inner_teams_approvers_approve_the_whole_even_after_an_override_or_a_fork() {
    let world = World::new();
    Browser::invited(&world, "approver");
    let members = [member("auditor", "reviewer", &wait_for("never"))];
    world.save_team(json!({ "name": "audit", "members": members, "approvers": "approver" }));
    let members = [
        member("engineer", "engineer", "echo 2 >value"),
        json!({ "id": "inner", "role": "reviewer", "team": "audit" }),
    ];
    world.run_team(json!({ "members": members, "approval": "none" }));
    assert!(within_patience(|| world.json(&["task", "list"]).as_array().unwrap().len() == 2));
    world.baton(&["task", "pause", "1"]);
    world.baton(&["task", "accept", "1"]);
    assert_eq!(world.when("in_review")["reason"], "Waits for the approval of approver.");

    let swap = json!({ "swaps": [{ "member": "inner", "runtime": "claude" }] });
    let fork = world.post(&format!("reviews/{}/fork", world.review()), swap).unwrap();
    assert_eq!(
        (&fork["run"]["inner"], &fork["run"]["other_quorums"][0]["approvers"]),
        (&json!({}), &json!(["approver"]))
    );
}

#[test]
fn leaving_for_the_provider_does_not_shorten_a_session_that_is_signed_in() {
    let provider = Listener::new(|request| {
        let host = request.head.lines().find_map(|it| it.strip_prefix("host: ")).unwrap();
        let url = format!("http://{host}");
        // Both its description and its set of keys.
        let document = json!({
            "issuer": url, "authorization_endpoint": url, "jwks_uri": url, "keys": [],
            "response_types_supported": ["code"], "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
        });
        format!("200 OK\r\ncontent-type: application/json\r\n\r\n{document}")
    });
    let world = World::without_server();
    drop(world.serve(&["--oidc-issuer", &provider.url, "--oidc-client-id", "baton"]));
    let cookie_from = |path: &str, headers: &[(&str, &str)]| {
        world.http("GET", path, headers, "").headers()["set-cookie"].to_str().unwrap().to_owned()
    };
    let link = world.baton(&["open", "--print"]);
    let signed_in = cookie_from(&link[link.find("/sign-in").unwrap()..], &[]);
    let own = [("cookie", signed_in.split(';').next().unwrap())];
    assert!(cookie_from("/sign-in/provider", &own).contains("Max-Age=2592000"));
    assert!(cookie_from("/sign-in/provider", &[]).contains("Max-Age=900"));
}
