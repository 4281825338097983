use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{World, attempts, member, text, wait_for, within_patience};
use crate::machines::Balancer;

const SHORT_LEASE: [&str; 2] = ["--lease-seconds", "1"];

fn runners_of(task: &Value) -> Vec<&str> {
    task["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["runner"].as_str().unwrap_or("server"))
        .collect()
}

fn is_alive(pid: &str) -> bool {
    std::path::Path::new("/proc").join(pid).exists()
}

#[test]
fn a_member_on_a_runner_has_all_that_one_here_has() {
    let world = World::new();
    world.sh(
        "echo .env >.gitignore; git add .; git commit -qm Ignore; echo local >.env
              git init -q ../part; (cd ../part; echo 1 >inner; git add .; git commit -qm Part)
              git -c protocol.file.allow=always submodule -q add ../part part; git commit -qm Part",
    );
    world.sh("printf -- '---\\nname: keyed\\ndescription: Works\\nsecrets: [KEY]\\n---\\nWork.' >../keyed.md");
    world.baton(&["import", "../keyed.md"]);
    let secret = format!("echo hunter-2-hunter | '{}' secret set KEY", env!("CARGO_BIN_EXE_baton"));
    world.sh(&secret);
    world.baton(&["project", "set", "--set-up", "echo ready >prepared", "--copy", ".env"]);
    let _runner = world.runner("far", &world.url(), &["--label", "gpu, big"]);

    let engineer = format!(
        r#"cat .env prepared >value; echo 2 >part/inner; echo "key $KEY"; pwd >"$HOME/place"
           echo 'My plan' >"$BATON_PACKET/10-plan.md"; baton bus send owner hello
           until grep -q 'From you' "$BATON_PACKET"/*log*; do sleep 0.05; done
           echo 'From me' >>"$(ls "$BATON_PACKET"/*log*)"; ! cat '{}/server.json'"#,
        world.path("data").display()
    );
    let mut members = [
        member("engineer", "keyed", &engineer),
        member("reviewer", "reviewer", "grep -q ready value"),
    ];
    (members[0]["runs_on"], members[1]["runs_on"]) = ("GPU".into(), "server".into());
    world.run_team(json!({ "members": members, "checks": ["grep -q 2 part/inner"] }));
    assert!(world.note("place").starts_with(world.path("far").to_str().unwrap()));
    assert!(within_patience(|| world.baton(&["task", "packet", "1", "plan"]) == "My plan"));
    world.baton(&["task", "log", "1", "From you"]);

    let task = world.finish();
    assert_eq!(runners_of(&task), ["far", "server"]);
    assert!(text(&task["chain"][0]["summary"]).contains("key [secret KEY]"));
    assert_eq!(world.sh("cat value part/inner; git ls-files .env .ai"), "local\nready\n2");
    let log = world.baton(&["task", "packet", "1", "work-log"]);
    assert_eq!(["From you", "From me"].map(|it| log.matches(it).count()), [1, 1]);
    assert!(within_patience(|| world.sh("ls ../far/runner/projects/*/tasks").is_empty()));
}

#[test]
fn a_lead_on_a_runner_delegates_its_commits_in_a_plain_folder() {
    let world = World::new();
    world.sh("rm -rf .git");
    let _runner = world.runner("far", &world.url(), &["--capacity", "1"]);
    let lead = "[ -e part ] || { echo a >start; git add .; git commit -qm Start; baton delegate helper 'Go on' --wait; }";
    let members =
        [member("lead", "orchestrator", lead), member("helper", "engineer", "cp start part")];
    world.run_team(json!({ "pattern": "supervisor", "members": members }));
    let review = world.review();
    assert_eq!(runners_of(&world.when("in_review"))[0], "far");
    let diff = world.get(&format!("reviews/{review}/diff"));
    assert_eq!(
        Vec::from_iter(diff.as_array().unwrap().iter().map(|it| text(&it["path"]))),
        ["part", "start"]
    );
}

#[test]
fn a_member_works_on_through_a_lost_connection_and_a_servers_restart() {
    let world = World::new();
    let balancer = Balancer::new(&[&world.url()]);
    let _runner = world.runner("far", &balancer.url, &[]);
    let engineer = format!(
        r#"echo begun >>"$HOME/starts"; echo before; {}; seq 1000; echo 2 >value; echo x >"$HOME/calling"; baton done --summary Done"#,
        wait_for("go")
    );
    world.run(&[&engineer], json!({}));
    world.note("starts");
    world.baton(&["server", "stop"]);
    world.when("in_progress");
    assert!(within_patience(|| world.json(&["runner", "list"])[0]["server"].is_string()));

    balancer.lead_to(&[]);
    world.sh("touch ../home/go");
    world.note("calling");
    world.kill_server();
    world.when("in_progress");
    balancer.lead_to(&[&world.url()]);
    assert_eq!(attempts(&world.finish()), ["engineer finished"]);
    assert_eq!((world.note("starts"), world.sh("cat value")), ("begun".into(), "2".into()));
    let printed = world.baton(&["task", "transcript", "1"]);
    assert_eq!(
        printed.lines().filter(|it| it.trim().parse::<u32>().is_ok()).count(),
        1000,
        "{printed}"
    );
}

#[test]
fn one_that_is_given_up_on_is_fenced_off_and_its_work_is_done_elsewhere() {
    let world = World::without_server();
    let server = world.server("data", &SHORT_LEASE);
    let balancer = Balancer::new(&[&server.url]);
    let _runner = world.runner("far", &balancer.url, &[]);
    let engineer = r#"[ -e "$HOME/first" ] || { echo "$$ $BATON_TOKEN" >"$HOME/first"; echo stale >value; sleep 600; }; echo 2 >value"#;
    world.run(&[engineer], json!({}));
    let first = world.note("first");
    let (pid, token) = first.split_once(' ').unwrap();
    balancer.lead_to(&[]);

    let task = world.when("in_review");
    assert_eq!(attempts(&task), ["engineer interrupted", "engineer finished"]);
    assert_eq!(runners_of(&task), ["far", "server"]);
    assert!(within_patience(|| !is_alive(pid)));
    let late = world.http(
        "GET",
        "/api/v1/projects/app/tasks",
        &[("authorization", &format!("Bearer {token}"))],
        "",
    );
    assert_eq!(late.status(), 401);
    world.finish();
    assert_eq!(world.sh("cat value"), "2");
}

#[test]
fn a_runner_is_drained_stopped_and_removed_and_a_label_that_none_has_stops_the_run() {
    let world = World::without_server();
    let server = world.server("data", &SHORT_LEASE);
    let mut runner = world.runner("far", &server.url, &[]);
    let mut engineer =
        member("engineer", "engineer", r#"echo $$ >"$HOME/pid-$BATON_TASK"; sleep 600"#);
    engineer["runs_on"] = "far".into();
    world.run_team(json!({ "members": [engineer] }));
    let pid = world.note("pid-1");
    world.baton(&["runner", "drain", "far"]);
    assert!(world.baton(&["runner", "list"]).contains("draining"));
    world.baton(&["run", "team", "Second"]);
    assert!(
        text(&world.task_when("2", "blocked")["reason"]).contains("no runner with far takes work")
    );
    assert!(is_alive(&pid));
    world.baton(&["task", "cancel", "1"]);
    assert!(within_patience(|| !is_alive(&pid)));

    world.baton(&["runner", "resume", "far"]);
    world.baton(&["task", "resume", "2"]);
    let pid = world.note("pid-2");
    assert!(runner.end(Signal::TERM).success());
    assert!(!is_alive(&pid));
    let mut runner = world.runner("far", &server.url, &[]);
    world.baton(&["runner", "remove", "far"]);
    assert!(within_patience(|| runner.has_ended()));
    assert!(world.refusal(&["runner", "--url", "http://baton.test"]).contains("use https://"));
}

#[test]
fn a_member_goes_on_from_a_persons_edits_wherever_it_worked_before() {
    let world = World::new();
    let _runner = world.runner("far", &world.url(), &[]);
    world.run(&[r#"echo x >"$HOME/begun"; [ -e mine ] || sleep 600; cp mine value"#], json!({}));
    world.note("begun");
    let checkout = world.json(&["task", "take-over", "1"]);
    std::fs::write(format!("{}/mine", text(&checkout["folder"])), "Mine").unwrap();
    world.baton(&["task", "resume", "1"]);
    assert_eq!(runners_of(&world.finish()), ["far", "server"]);
    assert_eq!(world.sh("cat value"), "Mine");
}

#[test]
fn a_runner_that_cannot_take_the_code_uses_up_the_retries() {
    let world = World::new();
    world.sh("head -c 3000000 /dev/urandom >large; git add .; git commit -qm Large");
    let _runner = world.runner("far", &world.url(), &[]);
    world.sh("touch ../far/runner/projects");
    world.run(&["true"], json!({ "limits": { "retries": 1 } }));
    assert_eq!(attempts(&world.when("blocked")), ["engineer failed"; 2]);
}

#[test]
fn large_commits_attachments_and_output_travel_both_ways_at_once() {
    let world = World::new();
    world.sh("head -c 20000000 /dev/urandom >large; git add .; git commit -qm Large; head -c 5000000 /dev/urandom >../given");
    let _runner = world.runner("far", &world.url(), &[]);
    let engineer = r#"head -c 20000000 /dev/urandom >"new-$BATON_TASK"; yes long | head -c 3000000 | tr -d '\n'
                      cp "$BATON_PACKET/attachments/given" "$BATON_PACKET/attachments/returned""#;
    world.add_team(&[engineer], json!({}));
    for task in ["1", "2", "3"] {
        world.baton(&["task", "create", "Large"]);
        world.baton(&["task", "attach", task, "../given"]);
    }
    world.baton(&["task", "give", "1", "2", "3", "--to", "team"]);
    for task in ["1", "2", "3"] {
        assert_eq!(attempts(&world.task_when(task, "in_review")), ["engineer finished"]);
        let returned = world
            .baton_command(&["task", "packet", task, "attachments/returned"])
            .output()
            .unwrap();
        assert!(
            returned.stdout == std::fs::read(world.path("given")).unwrap(),
            "{}",
            String::from_utf8_lossy(&returned.stderr)
        );
    }
    world.finish();
    assert_eq!(world.sh("wc -c <new-1"), "20000000");
}
