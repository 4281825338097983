use std::fs;

use serde_json::json;

use crate::capped::CappedServer;
use crate::harness::{World, attempts, text};

#[test]
fn each_limit_stops_a_member_in_mid_attempt() {
    for (limits, spend, named) in [
        (json!({ "tokens": 100 }), "baton usage --tokens 150", "100 tokens, with 150 used"),
        (json!({ "usd": 1 }), "baton usage --tokens 1 --usd 1.25", "$1.25 spent"),
        (json!({ "minutes": 0.005 }), "true", "0.005 minutes"),
        (json!({ "messages": 2 }), "while baton bus send owner again; do :; done", "2 messages"),
    ] {
        let world = World::new();
        world.run(&[&format!("{spend}; sleep 600")], json!({ "limits": limits }));
        let task = world.when("blocked");
        assert!(text(&task["reason"]).contains(named), "{task:#}");
        assert_eq!(attempts(&task), ["engineer stopped"]);
        assert!(world.json(&["bus", "recv"]).as_array().unwrap().len() <= 2);
    }
}

#[test]
fn a_resumed_run_keeps_its_files_and_hears_the_guidance() {
    let world = World::new();
    let engineer = r#"case $brief in
        *"Wrap up"*) mv draft final ;;
        *) touch draft; baton usage --tokens 10; sleep 600 ;; esac"#;
    world.run(&[engineer], json!({ "limits": { "tokens": 10 } }));
    assert_eq!(world.when("blocked")["run"]["spent"]["usd"], json!(null));
    world.baton(&["task", "resume", "1", "--guidance", "Wrap up"]);
    assert!(world.baton(&["review", "show", &world.review()]).contains("b/final"));
}

#[test]
fn failures_are_retried_and_then_shown() {
    let world = World::new();
    world.run(
        &["baton done --summary Fine; echo 'out of cheese' >&2; exit 3"],
        json!({ "limits": { "retries": 1 } }),
    );
    let task = world.when("blocked");
    assert_eq!(attempts(&task), ["engineer failed", "engineer failed"]);
    assert!(text(&task["reason"]).ends_with("it exited with code 3: out of cheese"));
}

#[test]
fn a_flood_of_output_is_capped_and_stays_text() {
    let world = World::new();
    let engineer = r"yes 0123456789012345678901234567890123456789 | head -c 20000000; printf '\n\033[2J\377\0 end'";
    world.run(&[engineer], json!({}));
    world.when("in_review");
    assert!(world.baton(&["task", "show", "1"]).contains("\\u{1b}[2J\u{fffd}\u{fffd} end"));
    let transcript = world.baton(&["task", "transcript", "1"]);
    assert!(transcript.ends_with("[the transcript ends here, at 8 MiB]"));
}

#[test]
fn a_verdict_cut_short_by_a_limit_stands_unless_there_is_guidance() {
    for (guidance, expected) in [("", 1), ("Think again", 2)] {
        let world = World::new();
        let engineer = r#"case $brief in *"Think again"*) exit ;; esac
            baton done --summary Done; baton usage --tokens 10; sleep 600"#;
        world.run(&[engineer], json!({ "limits": { "tokens": 10 } }));
        world.when("blocked");
        world.baton(&["task", "resume", "1", "--guidance", guidance]);
        assert_eq!(attempts(&world.when("in_review")).len(), expected);
    }
}

/// What is sent, and a part of the reply that names the limit.
fn oversized_requests() -> Vec<(&'static str, String, &'static str)> {
    const MESSAGES: &str = "/api/v1/projects/app/messages";
    const TEAMS: &str = "/api/v1/projects/app/team-files";
    const A2A: &str = "/a2a/app/guest";
    let list = |item: &str, count| format!("[{}{item}]", format!("{item},").repeat(count));
    let team = |yaml: String| json!({ "yaml": yaml }).to_string();
    let mut requests = vec![
        ("/api/v1/projects/app/import", " ".repeat((65 << 20) + 1), "an import's 65"),
        ("/sign-in", "a".repeat((32 << 10) + 1), "413"),
        (TEAMS, team("#".repeat(1_000_001)), "1000000 characters"),
        (TEAMS, team(format!("checks: {}", "[".repeat(100_000))), "recursion limit"),
        (
            TEAMS,
            team(format!(
                "name: &a {}\nmembers: []\nchecks: {}",
                "x".repeat(900_000),
                list("*a", 60)
            )),
            "budget",
        ),
        (
            "/api/v1/projects/app/import",
            format!(r#"{{"files": {}}}"#, list(r#"{"name": "a", "base64": ""}"#, 50_000)),
            "50000 files",
        ),
    ];
    for path in [MESSAGES, "/mcp", A2A] {
        let call = |value: String| {
            let start = r#""jsonrpc": "2.0", "id": 1, "method": "tools/call", "params""#;
            format!(r#"{{{}: {value}}}"#, if path == MESSAGES { r#""data""# } else { start })
        };
        requests.extend([
            (path, " ".repeat((8 << 20) + 1), "8 MiB"),
            (path, call("[".repeat(100_000)), "recursion limit"),
            (path, call(list(r#"{"a":0}"#, 1_000_000)), "200,000 objects"),
            (path, call(list("0", 1_000_000)), "1,000,000 values"),
        ]);
    }
    requests
}

/// Each file's name and text, and a part of the refusal.
fn oversized_imports() -> Vec<(&'static str, String, &'static str)> {
    let role = |front: &str| format!("---\n{front}\n---\nWork.");
    let aliases = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let objects = r#"{"a":0},"#.repeat(2_000_000);
    vec![
        ("bomb.md", role(&format!("a0: &a0 x\n{}", String::from_iter(aliases))), "(100000)"),
        ("deep.md", role(&format!("a:\n{}x", "- ".repeat(100_000))), "Depth"),
        ("tools.md", role(&format!("tools: {}", "a,".repeat(1001))), "at most 1000"),
        ("long.yaml", "#".repeat(1_000_001), "1000000 characters"),
        ("rows.csv", format!("title\n{}", "a\n".repeat(2_000_000)), "100,000 tasks"),
        ("columns.csv", format!("title{}", ",".repeat(16_384)), "16384 columns"),
        (
            "heading.csv",
            format!("title,{}\n{}", "h".repeat(900_000), "a,b\n".repeat(5000)),
            "1000 characters",
        ),
        ("cell.csv", format!("title,body\na,{}", "x".repeat(1_000_000)), "1000000 characters"),
        ("lines.jsonl", "{}\n".repeat(100_001), "100,000 tasks"),
        ("items.json", format!("[{objects}0]"), "100,000 tasks"),
        ("issue.jsonl", format!(r#"{{"metadata": [{objects}0]}}"#), "200,000 objects"),
        (
            "deep.jsonl",
            format!(r#"{{"metadata": {}{}}}"#, "[".repeat(9999), "]".repeat(9999)),
            "recursion limit",
        ),
        ("a2a-context.json", format!(r#"{{"message_log": [{objects}0]}}"#), "200,000 objects"),
    ]
}

#[test]
fn input_past_a_limit_is_refused_by_a_server_with_little_memory() {
    let server = CappedServer::start("-d 1048576");
    server.world.baton(&["bus", "register", "guest"]);
    let imports = oversized_imports().into_iter().map(|(name, content, limit)| {
        fs::write(server.world.repository.join(name), content).unwrap();
        ("/api/v1/projects/app/import", json!({ "path": name }).to_string(), limit)
    });
    for (path, body, limit) in oversized_requests().into_iter().chain(imports) {
        let reply = server.post(path, &body);
        assert!(reply.contains(limit), "{path} {body:.60} does not name {limit}: {reply:.600}");
    }
    assert_eq!(server.world.json(&["task", "list"]), json!([]));
}
