//! How a member is driven. Each runtime translates one program's dialect, and does no I/O.

mod claude;
mod command;

use std::collections::VecDeque;
use std::ffi::OsString;

use baton_model::attempt::{Entry, EntryKind, Usage};
use baton_model::brief::Brief;
use baton_model::team::{Role, Runtime, TeamMember};
use baton_model::{Error, Result};

use crate::process::{Line, Process, Tail};
use crate::workspace::Workspace;

pub struct Assignment<'a> {
    pub member: &'a TeamMember,
    pub role: &'a Role,
    pub brief: &'a Brief,
    pub usd_left: f64,
}

#[derive(Debug, PartialEq)]
pub enum Update {
    Entry(Entry),
    Used(Usage),
    /// The member has taken in the bus message with this id.
    Heard(i64),
    /// The member has nothing more to do unless it is told something.
    Idle,
    /// It cannot go on, though its process may not say so for a long while.
    Hopeless,
    Ended(Ending),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Clean {
        /// Where the runtime takes a clean end to mean "done".
        summary: Option<String>,
    },
    Failed(String),
    /// Not installed or not signed in: another try would end the same way.
    Unusable(String),
}

trait Driver: Send {
    /// The first input, and what the transcript shows of it.
    fn opening(&mut self, brief: &Brief) -> (String, String);

    /// Whether it keeps reading its input after the brief.
    fn converses(&self) -> bool;

    /// Encodes a further input, which may be the bus message with the given id.
    fn encode(&mut self, text: &str, message: Option<i64>) -> String;

    fn read(&mut self, line: String) -> Vec<Update>;

    fn ending(&mut self, exit_code: i32, stderr: String) -> Ending;
}

/// A member's running process.
pub struct Session {
    process: Process,
    driver: Box<dyn Driver>,
    updates: VecDeque<Update>,
    stderr: Tail,
}

impl Session {
    pub fn start(workspace: &Workspace, assignment: &Assignment) -> Result<Self> {
        let (mut driver, command): (Box<dyn Driver>, Vec<OsString>) =
            match assignment.member.runtime() {
                Runtime::Claude => {
                    let role_file =
                        workspace.write_aside("role.md", assignment.brief.role.as_bytes())?;
                    (Box::new(claude::Claude::default()), claude::command(assignment, role_file))
                }
                runtime @ (Runtime::Human | Runtime::Team) => {
                    return Err(Error::invalid(format!("a {runtime} member has no process")));
                }
                Runtime::Command => {
                    let command = assignment.member.command.iter().map(Into::into).collect();
                    (Box::new(command::Command::default()), command)
                }
            };
        let process = workspace.launcher.spawn(&workspace.checkout(), command)?;
        let (input, shown) = driver.opening(assignment.brief);
        process.write(&input);
        if !driver.converses() {
            process.close_input();
        }
        let updates = [entry(EntryKind::Prompt, shown)].into();
        Ok(Self { process, driver, updates, stderr: Tail::new(2000) })
    }

    /// Whether [`Self::say`] reaches it. If not, it has to ask for its messages.
    pub fn converses(&self) -> bool {
        self.driver.converses()
    }

    pub fn say(&mut self, text: &str, message: Option<i64>) {
        self.process.write(&self.driver.encode(text, message));
        self.updates.push_back(entry(EntryKind::Prompt, text));
    }

    /// Lets it end by itself.
    pub fn dismiss(&self) {
        self.process.close_input();
    }

    pub fn stop(&mut self) {
        self.process.stop();
    }

    /// Safe to cancel. The last update is always [`Update::Ended`].
    pub async fn next(&mut self) -> Update {
        loop {
            if let Some(update) = self.updates.pop_front() {
                return update;
            }
            match self.process.next_line().await {
                Some(Line::Stdout(line)) => self.updates.extend(self.driver.read(line)),
                Some(Line::Stderr(line)) => {
                    self.stderr.push(&line);
                    return entry(EntryKind::Error, line);
                }
                None => {
                    return Update::Ended(match self.process.wait().await {
                        Ok(code) => self.driver.ending(code, self.stderr.text()),
                        Err(error) => Ending::Failed(error.detail),
                    });
                }
            }
        }
    }
}

fn entry(kind: EntryKind, text: impl Into<String>) -> Update {
    Update::Entry(Entry { kind, text: text.into() })
}

fn exit_report(exit_code: i32, output: &str) -> String {
    match output.is_empty() {
        true => format!("it exited with code {exit_code}"),
        false => format!("it exited with code {exit_code}: {output}"),
    }
}
