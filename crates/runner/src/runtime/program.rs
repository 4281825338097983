//! A member that is a program here. Its driver translates its dialect, and does no I/O.

use std::time::Duration;

use baton_model::attempt::{EntryKind, Usage};
use baton_model::environment::Environment;
use baton_model::runtime::Runtime;
use baton_model::{Error, Result};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::permissions::Policy;
use super::{
    Charge, Ending, Launch, Request, Update, Wire, acp, claude, codex, command, not_installed, pi,
    trouble,
};
use crate::process::keeper::CANNOT_START;
use crate::process::{Line, Process, Tail};
use crate::workspace::Workspace;

/// For a program that is being stopped to say what its turn has cost.
const LAST_WORD: Duration = Duration::from_secs(1);

/// What it can do is declared in [`Runtime::abilities`].
pub trait Driver: Send {
    /// Sends what it can of the wire's queue. It is called again after each event.
    fn deliver(&mut self, wire: &mut Wire);

    /// Returns whether it knows the event.
    fn read(&mut self, event: &Value, wire: &mut Wire) -> bool;

    /// For a line that is not an event.
    fn read_line(&mut self, line: String, wire: &mut Wire) {
        wire.note(EntryKind::Other, line);
    }

    fn read_error(&mut self, line: String, wire: &mut Wire) {
        wire.note(EntryKind::Error, line);
    }

    fn answer(&mut self, _request: &Request, _is_allowed: bool, _wire: &mut Wire) {}

    /// Where it has reported tokens whose price comes only as its turn ends: what ends the turn now.
    fn price_request(&self) -> Option<Value> {
        None
    }

    /// For a program that tells how it went only by its exit.
    fn exited(&mut self, _code: i32, _stderr: &str) -> Option<Ending> {
        None
    }
}

pub struct Program {
    process: Process,
    driver: Box<dyn Driver>,
    wire: Wire,
    policy: Policy,
    stderr: Tail,
    is_resumed: bool,
    /// Once it has been asked for its last price.
    stop_by: Option<Instant>,
    /// It has ended without giving that price, and the run has been told so.
    has_written_off: bool,
}

impl Program {
    pub fn start(workspace: &Workspace, charge: &Charge, users: &Environment) -> Result<Self> {
        let (mut launch, mut wire) = (Launch::new(workspace, charge, users)?, Wire::new(charge));
        let driver: Box<dyn Driver> = match charge.runtime {
            Runtime::Claude => Box::new(claude::Claude::new(&mut launch)?),
            Runtime::Codex => Box::new(codex::Codex::new(&mut launch, &mut wire)),
            Runtime::OpenCode | Runtime::Gemini | Runtime::Acp => {
                Box::new(acp::Acp::new(&mut launch, &mut wire))
            }
            Runtime::Pi => Box::new(pi::Pi::new(&mut launch, &mut wire)?),
            Runtime::Command => Box::new(command::Command::new(&mut launch)),
            runtime @ (Runtime::A2a | Runtime::Human | Runtime::Team) => {
                return Err(Error::invalid(format!("a {runtime} member has no process")));
            }
        };
        let opening = std::mem::take(&mut launch.opening);
        wire.loaded("Files", launch.files());
        let (policy, is_resumed) = (Policy::new(&launch), charge.conversation.is_some());
        let mut program = Self {
            process: launch.spawn()?,
            driver,
            wire,
            policy,
            stderr: Tail::new(2000),
            is_resumed,
            stop_by: None,
            has_written_off: false,
        };
        program.say(&opening, None);
        if !program.converses() {
            program.dismiss();
        }
        Ok(program)
    }

    pub fn converses(&self) -> bool {
        self.wire.runtime != Runtime::Command
    }

    pub fn say(&mut self, text: &str, message: Option<i64>) {
        self.wire.queue(text, message);
        self.flush();
    }

    pub fn answer(&mut self, request: &Request, is_allowed: bool) {
        if !is_allowed {
            self.wire.note(EntryKind::Error, format!("Not allowed: {}", request.text()));
        }
        self.driver.answer(request, is_allowed, &mut self.wire);
        self.flush();
    }

    fn flush(&mut self) {
        self.driver.deliver(&mut self.wire);
        self.wire.outgoing.drain(..).for_each(|text| self.process.write(&text));
    }

    pub fn dismiss(&self) {
        self.process.close_input();
    }

    pub fn stop(&mut self) {
        match self.driver.price_request() {
            Some(_) if self.stop_by.is_some() => {}
            Some(request) => {
                self.wire.send(request);
                self.flush();
                self.stop_by = Some(Instant::now() + LAST_WORD);
            }
            None => self.process.stop(),
        }
    }

    async fn next_line(&mut self) -> Option<Line> {
        if let Some(deadline) = self.stop_by {
            let is_awaited = self.driver.price_request().is_some() && Instant::now() < deadline;
            if is_awaited && let Ok(line) = timeout_at(deadline, self.process.next_line()).await {
                return line;
            }
            self.process.stop();
        }
        self.process.next_line().await
    }

    pub async fn next(&mut self) -> Update {
        loop {
            match self.wire.updates.pop_front() {
                Some(Update::Asks(request))
                    if let Some(is_allowed) = self.policy.decide(&request) =>
                {
                    self.answer(&request, is_allowed)
                }
                Some(update) => return update,
                None => match self.next_line().await {
                    Some(line) => self.read(line),
                    None if self.driver.price_request().is_some() && !self.has_written_off => {
                        self.has_written_off = true;
                        self.wire.used(Usage { unpriced: true, ..Usage::default() });
                    }
                    None => {
                        let code = self.process.wait().await;
                        return Update::Ended(code.map_or_else(
                            |error| Ending::Failed(error.detail),
                            |code| self.ending(code),
                        ));
                    }
                },
            }
        }
    }

    fn read(&mut self, line: Line) {
        match line {
            Line::Stdout(line) => {
                let event = self.converses().then(|| serde_json::from_str(&line).ok()).flatten();
                if !event.is_some_and(|event: Value| self.driver.read(&event, &mut self.wire)) {
                    self.driver.read_line(line, &mut self.wire);
                }
            }
            Line::Stderr(line) => {
                self.stderr.push(&line);
                self.driver.read_error(line, &mut self.wire);
            }
        }
        self.flush();
    }

    fn ending(&mut self, code: i32) -> Ending {
        let (runtime, stderr, has_begun) =
            (self.wire.runtime, self.stderr.text(), self.wire.has_begun);
        let told = self.wire.ending.take().or_else(|| self.driver.exited(code, &stderr));
        let ending = told.unwrap_or_else(|| match has_begun {
            false if code == CANNOT_START => {
                Ending::Unusable(format!("{} ({stderr})", not_installed(runtime)))
            }
            false if let Some(ending) = trouble::recognize(runtime, &stderr) => ending,
            _ => Ending::Failed(format!(
                "{} crashed: {}",
                runtime.title(),
                exit_report(code, &stderr)
            )),
        });
        match ending {
            Ending::Failed(_) if self.is_resumed && !has_begun => Ending::Forgotten,
            other => other,
        }
    }
}

pub fn exit_report(exit_code: i32, output: &str) -> String {
    match output.is_empty() {
        true => format!("it exited with code {exit_code}"),
        false => format!("it exited with code {exit_code}: {output}"),
    }
}
