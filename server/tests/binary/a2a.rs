//! The `a2a` tools, as scripts use them.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{World, succeeded, text, within_patience};

fn bus() -> World {
    let world = World::new().linked();
    world.sh("a2a register ada --role planner --cli claude; a2a register bo");
    world
}

fn json_of(world: &World, script: &str) -> Value {
    serde_json::from_str(&world.sh(script)).unwrap()
}

fn bodies(world: &World, member: &str) -> Vec<String> {
    let messages = json_of(world, &format!("a2a recv --as {member} --json"));
    messages.as_array().unwrap().iter().map(|message| text(&message["body"]).to_owned()).collect()
}

#[test]
fn a_script_runs_with_no_server_started_by_hand() {
    let world = World::without_server().linked();
    let printed = world.sh(
        r#"exec 2>&1; export A2A_PROJECT='job 7'
        a2a clear --yes
        a2a register ada --role planner
        a2a --project 'job 7' register bo
        a2a register bo || a2a register bo --cli pi --upsert --project 'job 7'
        a2a send bo first --from ada --thread t --require-ack
        printf -- '-two\nlines' | a2a send ALL - --from ada --priority 1
        a2a wait --as bo --count 2
        a2a recv --as bo | sed 's/^\[..:..:..\]/[time]/'
        a2a wait --as bo --timeout 0 || echo "exit $?"
        a2a ack 1 --as bo; a2a pending-acks --as bo; a2a receipts 1
        a2a task-create Plan --assigned-to bo; a2a task-create Build --priority 1 --depends-on 1
        a2a task-claim 1 --as ada || a2a task-claim 1 --as bo
        a2a task-status 1 blocked --as bo; a2a task-status 1 in_progress
        a2a task-complete 1 --as bo --result Planned
        a2a task-list; a2a status done --as bo; a2a list
        a2a unregister bo; a2a send bo hello --from ada || a2a clear || a2a clear --yes; a2a list"#,
    );
    let expected = "\
(nothing to clear)
registered agent 'ada' in project 'job 7'
registered agent 'bo' in project 'job 7'
a2a: agent 'bo' is already registered; use --upsert to update it
registered agent 'bo' in project 'job 7'
#1 ada -> bo (NORMAL)
#2 ada -> ALL (URGENT)
ok: 2 unread
[time] #2 ada -> ALL [URGT]
    -two
    lines
[time] #1 ada -> bo [thread:t] [NORM] [ACK]
    first
a2a: timeout: only 0 unread (wanted 1)
exit 2
acknowledged message #1
(no pending acknowledgments)
#1 stored
confirmed by bo
task #1 created: Plan (planned)
task #2 created: Build (planned)
a2a: task #1 is already assigned to 'bo'
task #1 claimed by 'bo' -> in_progress
task #1 status: in_progress -> blocked (bo)
task #1 status: blocked -> in_progress
task #1 completed by bo: Planned
ID  TITLE  STATUS   ASSIGNED  PRIO
2   Build  planned  -         1  [deps: 1]
1   Plan   done     bo        3
agent 'bo' status -> done
ID   ROLE     CLI  STATUS  PID
ada  planner  -    active  -
bo   -        pi   done    -
removed 1 agent(s)
a2a: no member named 'bo'; choose from: owner, ada
a2a: refusing without --yes: this deletes every message and peer in 'job 7'
cleared job 7 project database
(no agents registered)";
    assert_eq!(printed, expected);
    // The job's name has not taken over the repository.
    assert_eq!(world.baton(&["project", "add"]), "app");
}

#[test]
fn json_keeps_the_forms_that_scripts_read() {
    let world = bus();
    let sent = json_of(&world, r#"a2a send all hi --from ada --thread t --data '{"n": 1}' --json"#);
    assert_eq!(sent, json!({ "id": 1, "sender": "ada", "recipient": "ALL", "priority": "NORMAL" }));
    let mut message = json_of(&world, "a2a peek --json")[0].take();
    let time = message["created_at"].take();
    let expected = json!({ "id": 1, "sender": "ada", "recipient": null, "body": "hi", "thread_id": "t",
        "priority": 3, "requires_ack": false, "created_at": null, "type": "message", "data": { "n": 1 } });
    assert_eq!(message, expected);
    assert_eq!(world.sh(&format!("a2a recv --as bo --since {time} --json")), "[]");
    let stats = json_of(&world, "a2a stats --json");
    assert_eq!([&stats["broadcasts"], &stats["threads"], &stats["agents_active"]], [1, 1, 2]);
    assert_eq!(world.json(&["bus", "search", "HI"]), world.json(&["bus", "thread", "t"]));
}

#[test]
fn a_message_comes_again_if_its_reader_dies_or_cannot_print_it() {
    let world = bus();
    // More than a pipe holds, so the reader is stuck with it half written.
    world.sh("seq 15000 | a2a send bo - --from ada");
    let mut reader =
        world.baton_command(&["bus", "recv", "--as", "bo"]).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(reader.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    reader.kill().unwrap();
    reader.wait().unwrap();
    world.sh("! a2a recv --as bo >/dev/full");
    world.kill_server();
    assert_eq!(json_of(&world, "a2a recv --as bo --json")[0]["id"], 1);
    assert!(bodies(&world, "bo").is_empty());
}

#[test]
fn a_report_arrives_before_the_notice_that_its_sender_has_left() {
    let world = bus();
    world.sh("a2a task-create Work; a2a task-claim 1 --as ada
              sh -c 'a2a register ada --pid $$ --upsert; exec a2a send bo Report --from ada --priority 4'");
    world.sh("a2a wait --as bo --count 2; a2a-watchdog");
    let heard = bodies(&world, "bo");
    assert!(
        heard.len() == 2
            && heard[0] == "Report"
            && heard[1].starts_with("[A2A watchdog] ada EXITED"),
        "{heard:?}"
    );
    assert_eq!(json_of(&world, "a2a list --json")[0]["status"], "done");
    world.sh("a2a task-claim 1 --as bo");
}

#[test]
fn eight_processes_race_for_each_of_fifty_tasks() {
    let world = bus();
    for _ in 0..50 {
        let id = world.baton(&["task", "create", "Work"]);
        let claim = |number| {
            let mut command =
                world.baton_command(&["task", "claim", &id, "--as", &format!("m{number}")]);
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
        };
        let racers: Vec<_> = (0..8).map(claim).collect();
        let outcomes: Vec<_> =
            racers.into_iter().map(|it| it.wait_with_output().unwrap()).collect();
        let winner = outcomes.iter().position(|it| it.status.success()).unwrap();
        let refusal = format!("baton: task #{id} is already assigned to 'm{winner}'\n");
        assert_eq!(outcomes.iter().filter(|it| it.stderr == refusal.as_bytes()).count(), 7);
    }
}

#[test]
fn a_deadline_passes_by_itself_and_wakes_the_asker() {
    let world = bus();
    let heard =
        world.sh("a2a send bo Ready? --from ada --deadline 0.2; a2a recv --as ada --wait 60");
    assert!(
        heard.ends_with("[error] [re:#1]\n    Your request #1 got no answer: its deadline passed."),
        "{heard}"
    );
}

#[test]
fn the_watchdog_and_lease_tools_keep_their_settings_and_pause_file() {
    let world = bus();
    let pass = || world.sh("A2A_WD_MIN_GRACE_S=0 a2a-watchdog");
    world.sh("mkdir -p ~/.a2a/app; touch ~/.a2a/app/paused; a2a-lease bo 0 on --project app");
    assert_eq!(pass(), "paused");
    world.sh("rm ~/.a2a/app/paused");
    assert_eq!([pass(), pass()], ["woke bo", ""]);
    assert!(bodies(&world, "bo")[0].starts_with("[A2A watchdog] wake"));
    assert_eq!(world.sh("a2a-lease bo soon 2>/dev/null || echo $?"), "2");
}

#[test]
fn a_peer_that_cannot_start_is_an_error_and_leaves_no_member() {
    let world = bus();
    let refusal = world.refusal(&["bus", "spawn", "cy", "--log", "../log"]);
    assert_eq!(refusal, "baton: claude is not installed, or is not on the PATH\n");
    assert_eq!(world.json(&["bus", "list"]).as_array().unwrap().len(), 2);
    assert_eq!(
        world.sh("a2a-spawn --cli claude --id cy --kit-file missing 2>/dev/null || echo $?"),
        "2"
    );
}

#[test]
fn a_peers_log_is_private_and_follows_no_link() {
    let world = bus();
    world.sh("printf '#!/bin/sh\\nsleep 600' >../claude; chmod +x ../claude; echo mine >../kept");
    world.sh("ln -s kept ../link; echo old >../log; chmod 666 ../log");
    let spawn =
        |log| world.sh(&format!("PATH=$PWD/..:$PATH a2a spawn cy --log {log} 2>&1 || true"));
    assert!(spawn("../link").contains("symbolic links"));
    spawn("../log");
    assert_eq!(world.sh("cat ../kept ../log"), "mine");
    assert!(world.sh("ls -l ../log").starts_with("-rw-------"));
}

#[test]
fn a_worker_can_join_with_only_http() {
    let world = bus();
    let token = format!("Bearer {}", world.baton(&["token", "create", "--member", "worker"]));
    let call = |method, path: &str, body: Value| {
        let headers = [("authorization", token.as_str()), ("idempotency-key", "once")];
        let reply = world.http(
            method,
            &format!("/api/v1/projects/app/{path}"),
            &headers,
            &body.to_string(),
        );
        serde_json::from_str::<Value>(reply.body()).unwrap()
    };
    let hello = || call("POST", "messages", json!({ "to": "ada", "body": "Hello" }))["id"].clone();
    assert_eq!([hello(), hello()], [1, 1]);

    let mut later = world.command("/bin/sh");
    let later = later
        .args(["-c", "sleep 0.2; a2a task-create Work; a2a send worker Go --from ada"])
        .stdout(Stdio::piped());
    let later = later.spawn().unwrap();
    assert_eq!(call("GET", "inbox?wait=60", json!({}))[0]["body"], "Go");
    succeeded(later.wait_with_output().unwrap());
    call("POST", "inbox/ack", json!({ "ids": [2] }));
    assert_eq!(call("GET", "inbox", json!({})), json!([]));
    call("POST", "claims", json!({ "resource": "task 1" }));
    call("POST", "tasks/1/done", json!({ "summary": "Did it" }));
    assert_eq!(world.when("done")["result"], "Did it");

    world.sh("a2a unregister worker");
    assert!(within_patience(|| call("GET", "inbox", json!({}))["status"] == 401));
}

#[test]
fn installing_moves_aside_what_was_there() {
    let world = World::without_server();
    world.sh("mkdir -p ~/bin ~/.claude/skills/a2a; echo old >~/bin/a2a; echo old >~/.claude/skills/a2a/SKILL.md");
    for _ in 0..2 {
        world.baton(&["link", "../home/bin"]);
        world.baton(&["skill"]);
    }
    assert_eq!(world.sh("cat ~/bin/a2a.before* ~/.claude/skills/a2a/SKILL.md.before*"), "old\nold");
    assert!(
        world
            .sh("~/bin/a2a version; cat ~/.agents/skills/a2a/SKILL.md")
            .contains("(Baton)\n---\nname: a2a")
    );
}
