//! Any program: the brief goes to its stdin, and its stdout is the summary.

use baton_model::attempt::EntryKind;
use baton_model::brief::Brief;

use super::{Driver, Ending, Update, entry, exit_report};
use crate::process::Tail;

pub struct Command {
    stdout: Tail,
}

impl Default for Command {
    fn default() -> Self {
        Self { stdout: Tail::new(16_000) }
    }
}

impl Driver for Command {
    fn opening(&mut self, brief: &Brief) -> (String, String) {
        let text = format!("{}\n{}", brief.role, brief.assignment);
        (text.clone(), text)
    }

    fn converses(&self) -> bool {
        false
    }

    fn encode(&mut self, text: &str, _message: Option<i64>) -> String {
        text.to_owned()
    }

    fn read(&mut self, line: String) -> Vec<Update> {
        self.stdout.push(&line);
        vec![entry(EntryKind::Output, line)]
    }

    fn ending(&mut self, exit_code: i32, stderr: String) -> Ending {
        let stdout = self.stdout.text();
        match exit_code {
            0 => Ending::Clean { summary: Some(stdout) },
            _ if stderr.is_empty() => {
                Ending::Failed(exit_report(exit_code, stdout.lines().last().unwrap_or_default()))
            }
            _ => Ending::Failed(exit_report(exit_code, &stderr)),
        }
    }
}
