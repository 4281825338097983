//! Any program: the brief goes to its stdin, and its stdout is the summary.

use baton_model::attempt::EntryKind;
use serde_json::Value;

use super::{Driver, Ending, Launch, Wire, exit_report};
use crate::process::Tail;

pub struct Command {
    stdout: Tail,
}

impl Command {
    pub fn new(launch: &mut Launch) -> Self {
        launch.open_with_role();
        Self { stdout: Tail::new(16_000) }
    }
}

impl Driver for Command {
    fn deliver(&mut self, wire: &mut Wire) {
        let brief = wire.take_queued();
        wire.outgoing.extend(brief.map(|brief| brief + "\n"));
    }

    fn read(&mut self, _event: &Value, _wire: &mut Wire) -> bool {
        false
    }

    fn read_line(&mut self, line: String, wire: &mut Wire) {
        self.stdout.push(&line);
        wire.note(EntryKind::Output, line);
    }

    fn exited(&mut self, code: i32, stderr: &str) -> Option<Ending> {
        let stdout = self.stdout.text();
        let last_words =
            if stderr.is_empty() { stdout.lines().last().unwrap_or_default() } else { stderr };
        Some(if code == 0 {
            Ending::Clean { summary: Some(stdout) }
        } else {
            Ending::Failed(exit_report(code, last_words))
        })
    }
}
