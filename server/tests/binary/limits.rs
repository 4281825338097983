use serde_json::json;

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
