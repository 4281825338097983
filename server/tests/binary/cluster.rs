//! Several servers on one Postgres, with no folder in common.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{
    World, member, new_database, postgres, request, text, wait_for, within_patience,
};
use crate::machines::Balancer;

const PROJECT: &str = "/api/v1/projects/app";
const LEASE: [&str; 2] = ["--lease-seconds", "3"];

/// One that no other test uses, so that it can be restarted.
struct Postgres(Child, Lines<BufReader<ChildStdout>>);

impl Postgres {
    /// With the URL of a database on it.
    fn start() -> (Self, String) {
        let mut command =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/with-postgres"));
        command.args([
            "bash",
            "-c",
            "echo $BATON_TEST_POSTGRES; while read -r; do restart_postgres; echo; done",
        ]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let database = new_database(&lines.next().unwrap().unwrap());
        (Self(process, lines), database)
    }

    fn restart(&mut self) {
        writeln!(self.0.stdin.as_ref().unwrap()).unwrap();
        self.1.next().unwrap().unwrap();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// Its project is a URL, as it would be for servers on different machines.
fn world_on(database: String) -> World {
    let mut world = World::without_server();
    world.database = Some(database);
    world.sh("git clone -q --bare . ../app.git");
    world
}

fn add_project(world: &World) {
    world.baton(&["project", "add", &format!("file://{}", world.path("app.git").display())]);
}

/// Nothing, unless it is answered with success.
fn call(url: &str, token: &str, rest: &str, key: Option<&str>, body: Value) -> Option<Value> {
    let bearer = format!("Bearer {token}");
    let headers = Vec::from_iter(
        [("authorization", bearer.as_str())]
            .into_iter()
            .chain(key.map(|it| ("idempotency-key", it))),
    );
    let method = if body.is_null() { "GET" } else { "POST" };
    let reply =
        request(method, &format!("{url}{PROJECT}/{rest}"), &headers, &body.to_string()).ok()?;
    reply.status().is_success().then(|| serde_json::from_str(reply.body()).unwrap())
}

struct Raise<'a>(&'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[test]
fn nothing_is_lost_or_doubled_when_a_server_a_runner_and_postgres_all_go_down() {
    const RUNS: usize = 6;
    let (mut postgres, database) = Postgres::start();
    let world = world_on(database);
    // The first to open a project leads it, and is the one to be killed.
    let (mut doomed, survivor) = (world.server("other", &LEASE), world.server("data", &LEASE));
    let leader = |arguments: &[&str]| {
        world.baton_command(arguments).env("BATON_HOME", world.path("other")).output()
    };
    assert!(
        leader(&["project", "add", &format!("file://{}", world.path("app.git").display())])
            .unwrap()
            .status
            .success()
    );
    let in_app = |arguments: &[&str]| world.baton(&[&["--project", "app"], arguments].concat());
    let (balancer, line) =
        (Balancer::new(&[&doomed.url, &survivor.url]), Balancer::new(&[&doomed.url]));
    let _steady = world.runner("steady", &line.url, &["--capacity", "2"]);
    let mut frail = world.runner("frail", &survivor.url, &["--capacity", "2"]);

    let engineer = format!(
        r#"echo x >"$HOME/at-$BATON_TASK"; [ "$BATON_TASK" -le 2 ] || {}; echo "$BATON_TASK" >"file-$BATON_TASK""#,
        wait_for("go")
    );
    let team = json!({ "name": "team", "members": [member("engineer", "engineer", &engineer), member("reviewer", "reviewer", "true")], "checks": ["test -e value"] });
    std::fs::write(world.path("team.yaml"), team.to_string()).unwrap();
    in_app(&["team", "add", "../team.yaml"]);
    in_app(&["project", "set", "--allow-write", "~/"]);
    let admin = in_app(&["token", "create", "--access", "admin"]);
    let [one, two, reader] =
        ["one", "two", "reader"].map(|name| in_app(&["token", "create", "--member", name]));
    let ask = |rest: &str, body| call(&balancer.url, &admin, rest, None, body);
    let count = |status: &str| {
        ask(&format!("tasks?status={status}"), Value::Null)
            .map_or(0, |it| it.as_array().unwrap().len())
    };

    let (is_over, sent) = (AtomicBool::new(false), AtomicUsize::new(0));
    let send = |token: &str| {
        let mut acknowledged = 0;
        while !is_over.load(Ordering::SeqCst) {
            let (key, body) = (
                acknowledged.to_string(),
                json!({ "to": "reader", "body": acknowledged.to_string() }),
            );
            assert!(within_patience(|| call(
                &balancer.url,
                token,
                "messages",
                Some(&key),
                body.clone()
            )
            .is_some()));
            acknowledged += 1;
            sent.fetch_add(1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(40));
        }
        acknowledged
    };
    let receive = || {
        let (mut seen, mut all) = (BTreeSet::new(), Vec::new());
        assert!((0..5000).any(|_| {
            let Some(Value::Array(messages)) =
                call(&balancer.url, &reader, "inbox?wait=5", None, Value::Null)
            else {
                std::thread::sleep(Duration::from_millis(50));
                return false;
            };
            let ids = Vec::from_iter(messages.iter().map(|it| it["id"].as_i64().unwrap()));
            all.extend(
                messages
                    .iter()
                    .filter(|it| seen.insert(it["id"].as_i64()))
                    .map(|it| (text(&it["sender"]).to_owned(), text(&it["body"]).to_owned())),
            );
            call(&balancer.url, &reader, "inbox/ack", None, json!({ "ids": ids }));
            messages.is_empty() && is_over.load(Ordering::SeqCst)
        }));
        all
    };
    let (counts, received) = std::thread::scope(|threads| {
        let finish = Raise(&is_over);
        let (senders, receiver) =
            ([&one, &two].map(|it| threads.spawn(|| send(it))), threads.spawn(receive));
        for url in [&doomed.url, &survivor.url].into_iter().cycle().take(RUNS) {
            call(url, &admin, "runs", None, json!({ "team": "team", "goal": "Add a file" }))
                .unwrap();
            assert!(within_patience(|| count("in_review")
                >= 2.min(ask("tasks", Value::Null).unwrap().as_array().unwrap().len())));
        }
        // Two wait for review, and each runner is at work on two more.
        (3..=RUNS).for_each(|task| drop(world.note(&format!("at-{task}"))));
        let more_messages = || {
            let so_far = sent.load(Ordering::SeqCst);
            assert!(within_patience(|| sent.load(Ordering::SeqCst) > so_far + 10));
        };
        doomed.end(Signal::KILL);
        line.lead_to(&[&survivor.url]);
        std::fs::remove_dir_all(world.path("other")).unwrap();
        more_messages();
        frail.end(Signal::KILL);
        postgres.restart();
        more_messages();
        world.sh("touch ../home/go");
        for done in 1..=RUNS {
            let is_done = within_patience(|| {
                for review in
                    ask("reviews", Value::Null).iter().flat_map(|it| it.as_array().unwrap())
                {
                    ask(&format!("reviews/{}/approve", review["id"]), json!({}));
                }
                count("done") >= done
            });
            assert!(is_done, "{:#}", ask("tasks", Value::Null).unwrap());
        }
        drop(finish);
        (senders.map(|it| it.join().unwrap()), receiver.join().unwrap())
    });

    for (name, count) in ["one", "two"].into_iter().zip(counts) {
        let bodies =
            Vec::from_iter(received.iter().filter(|it| it.0 == name).map(|it| it.1.clone()));
        assert_eq!(bodies, Vec::from_iter((0..count).map(|it| it.to_string())));
    }
    let merges = world.sh("git -C ../app.git log --merges --format=%B main | grep Baton-Task; git -C ../app.git fsck --no-dangling");
    let mut merges = Vec::from_iter(merges.lines());
    merges.sort_unstable();
    assert_eq!(merges, Vec::from_iter((1..=RUNS).map(|task| format!("Baton-Task: {task}"))));
    // Only those on the runner that was killed were begun again.
    let tries = |task| {
        ask(&format!("tasks/{task}"), Value::Null).unwrap()["attempts"].as_array().unwrap().len()
    };
    assert_eq!((1..=RUNS).map(tries).sum::<usize>(), 2 * RUNS + 2);
}

#[test]
fn what_is_done_on_one_server_holds_on_the_other_at_once() {
    let world = world_on(new_database(&postgres()));
    let mut first = world.server("data", &[]);
    add_project(&world);
    let in_app = |arguments: &[&str]| world.baton(&[&["--project", "app"], arguments].concat());
    let token = in_app(&["token", "create", "--access", "admin"]);
    call(&first.url, &token, "secrets", None, json!({ "name": "KEY", "value": "hunter-2-hunter" }))
        .unwrap();
    first.end(Signal::TERM);
    let early = world
        .baton_command(&["serve", "--listen", "127.0.0.1:0"])
        .env("BATON_HOME", world.path("other"))
        .output();
    assert!(
        String::from_utf8(early.unwrap().stderr).unwrap().contains("secrets.key does not open")
    );
    let mut first = world.server("data", &[]);
    let second = world.server("other", &[]);
    let key = |folder: &str| std::fs::read(world.path(folder).join("secrets.key")).unwrap();
    assert_eq!(key("data"), key("other"));
    let hex = String::from_iter(key("data").iter().map(|it| format!("{it:02x}")));
    assert!(!world.stored().contains(&hex));

    let viewer = in_app(&["token", "create", "--access", "viewer", "--label", "watcher"]);
    let stream = ureq::get(format!("{}{PROJECT}/events", second.url)).config().proxy(None).build();
    let stream = stream.header("authorization", format!("Bearer {viewer}")).call().unwrap();
    let mut events = BufReader::new(stream.into_body().into_reader()).lines().map_while(Result::ok);
    in_app(&["task", "create", "Seen from afar"]);
    assert!(events.any(|line| line.contains("task_created")));
    let all = world.json(&["token", "list"]);
    world.baton(&[
        "token",
        "revoke",
        text(&all.as_array().unwrap().iter().find(|it| it["label"] == "watcher").unwrap()["id"]),
    ]);
    assert!(!events.any(|line| line.starts_with("data")));
    assert_eq!(call(&second.url, &viewer, "tasks", None, Value::Null), None);

    assert!(first.end(Signal::TERM).success());
    let leads = || {
        let reply = request(
            "GET",
            &format!("{}/api/v1/fleet", second.url),
            &[("authorization", &format!("Bearer {token}"))],
            "",
        );
        serde_json::from_str::<Value>(reply.unwrap().body()).unwrap()["servers"].clone()
    };
    assert!(within_patience(|| leads()[0]["leads"] == json!(["app"])));
    assert_eq!((leads().as_array().unwrap().len(), &leads()[0]["pid"]), (1, &second.pid().into()));
    assert_eq!(
        call(&second.url, &token, "tasks", None, Value::Null).unwrap().as_array().unwrap().len(),
        1
    );
}
