//! Every member and check runs under a keeper, which ends all of its descendants.

pub mod keeper;
mod table;
mod tail;
mod temporary;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use baton_model::environment::Environment;
use baton_model::import::MAX_IMPORT;
use baton_model::runtime::Terminal;
use baton_model::{Error, Result};
use futures::TryFutureExt;
use futures::stream::{self, BoxStream, StreamExt};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

pub use self::table::birth;
pub use self::tail::Tail;
use crate::confinement::Confinement;
use crate::io_error;

/// A longer line arrives in pieces. Agent CLIs put whole images on one line.
const MAX_LINE: u64 = 16 << 20;
/// A filter in a checkout can make git hang.
const SCRIPT_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

const TOOL_TIME_LIMIT: Duration = Duration::from_secs(120);

/// What the server tells a keeper, one JSON line each, on the pipe whose closing ends it.
#[derive(Serialize, Deserialize)]
enum Order {
    /// With no command, it only clears up after a keeper that was killed.
    Start {
        lock: PathBuf,
        command: Vec<OsString>,
        confinement: Option<Box<Confinement>>,
        scratch: Option<PathBuf>,
    },
    Write(String),
    CloseInput,
}

/// Where and with what a family of processes runs. Only one of them runs at a time.
#[derive(Clone)]
pub struct Launcher {
    /// The `baton` binary, which is also the keeper.
    pub program: PathBuf,
    pub lock: PathBuf,
    pub environment: Environment,
    pub confinement: Option<Confinement>,
    /// Where its temporary folder is made, if it gets one of its own.
    pub scratch: Option<PathBuf>,
}

pub enum Line {
    Stdout(String),
    Stderr(String),
}

/// Dropping it stops the process and all its descendants.
pub struct Process {
    launcher: Launcher,
    keeper: Child,
    orders: Option<mpsc::UnboundedSender<Order>>,
    lines: BoxStream<'static, Line>,
}

impl Launcher {
    pub fn spawn(&self, folder: &Path, command: Vec<OsString>) -> Result<Process> {
        let mut keeper = Command::new(&self.program)
            .arg(keeper::SUBCOMMAND)
            .current_dir(folder)
            .env_clear()
            .envs(&self.environment)
            // Ctrl-C in the server's terminal must not reach members before the server knows.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(io_error(if folder.is_dir() { &self.program } else { folder }))?;
        let (Some(mut pipe), Some(stdout), Some(stderr)) =
            (keeper.stdin.take(), keeper.stdout.take(), keeper.stderr.take())
        else {
            unreachable!("all three streams are piped");
        };

        let (orders, mut queued) = mpsc::unbounded_channel::<Order>();
        tokio::spawn(async move {
            while let Some(order) = queued.recv().await {
                let mut line = serde_json::to_vec(&order)?;
                line.push(b'\n');
                pipe.write_all(&line).await?;
            }
            std::io::Result::Ok(())
        });
        let lines =
            stream::select(lines(stdout).map(Line::Stdout), lines(stderr).map(Line::Stderr));
        let process =
            Process { launcher: self.clone(), keeper, orders: Some(orders), lines: lines.boxed() };
        process.order(self.start(command));
        Ok(process)
    }

    fn start(&self, command: Vec<OsString>) -> Order {
        let (lock, scratch) = (self.lock.clone(), self.scratch.clone());
        Order::Start { lock, command, confinement: self.confinement.clone().map(Box::new), scratch }
    }

    /// For a person's own `baton` to run under a keeper, in their terminal.
    pub(crate) fn in_terminal(&self, folder: &Path, command: Vec<OsString>) -> Result<Terminal> {
        let mut environment = self.environment.clone();
        let order = serde_json::to_string(&self.start(command)).map_err(Error::unavailable)?;
        environment.insert(keeper::ORDER.to_owned(), order);
        Ok(Terminal { folder: folder.display().to_string(), environment })
    }

    /// Runs one of the user's tools. Returns its exit code, all that it printed, and the end of its complaints.
    pub(crate) async fn capture(
        &self,
        folder: &Path,
        command: &[&str],
        input: &str,
    ) -> Result<(i32, String, String)> {
        let mut process = self.spawn(folder, command.iter().map(Into::into).collect())?;
        process.write(input);
        process.close_input();
        let (mut printed, mut complaints) = (String::new(), Tail::new(2000));
        let name = command[..command.len().min(2)].join(" ");
        let finish = async {
            while let Some(line) = process.next_line().await {
                match line {
                    Line::Stdout(line) => printed.extend([&line, "\n"]),
                    Line::Stderr(line) => complaints.push(&line),
                }
                if printed.len() > MAX_IMPORT {
                    let most = MAX_IMPORT >> 20;
                    return Err(Error::invalid(format!("`{name}` printed over {most} MiB")));
                }
            }
            process.wait().await
        };
        let code = tokio::time::timeout(TOOL_TIME_LIMIT, finish).await.map_err(|_| {
            let seconds = TOOL_TIME_LIMIT.as_secs();
            Error::unavailable(format!("`{name}` did not finish in {seconds} seconds"))
        })??;
        Ok((code, printed, complaints.text()))
    }

    /// Runs one of Baton's own shell scripts, and fails with what it printed.
    pub(crate) async fn script(
        &self,
        folder: &Path,
        script: &str,
        arguments: &[&std::ffi::OsStr],
        input: &str,
    ) -> Result<()> {
        let shell = ["/bin/sh", "-ec", script, "baton"].map(OsString::from);
        let command = shell.into_iter().chain(arguments.iter().map(OsString::from)).collect();
        let mut process = self.spawn(folder, command)?;
        process.write(input);
        process.close_input();
        let mut output = Tail::new(4000);
        match tokio::time::timeout(SCRIPT_TIME_LIMIT, process.finish(&mut output)).await {
            Ok(Ok(0)) => Ok(()),
            Ok(code) => Err(code.err().unwrap_or_else(|| Error::unavailable(output.text()))),
            Err(_) => Err(Error::unavailable("it took over half an hour")),
        }
    }
}

impl Process {
    pub fn write(&self, text: &str) {
        self.order(Order::Write(text.to_owned()));
    }

    pub fn close_input(&self) {
        self.order(Order::CloseInput);
    }

    /// Begins to stop it. Its remaining output can still be read.
    pub fn stop(&mut self) {
        self.orders = None;
    }

    /// `None` once the process and all its descendants are gone. Safe to cancel.
    pub async fn next_line(&mut self) -> Option<Line> {
        let was_killed = |status: std::process::ExitStatus| status.code().is_none();
        tokio::select! {
            biased;
            Ok(true) = self.keeper.wait().map_ok(was_killed) => {}
            line = self.lines.next() => return line,
        }
        None
    }

    /// The exit code; 128 plus the number of a fatal signal.
    pub async fn wait(&mut self) -> Result<i32> {
        let status = self.keeper.wait().await.map_err(Error::unavailable)?;
        if status.code().is_none() {
            self.launcher
                .spawn(Path::new("/"), Vec::new())?
                .keeper
                .wait()
                .await
                .map_err(Error::unavailable)?;
        }
        Ok(keeper::exit_code(status))
    }

    /// Collects both streams until the end. Safe to cancel.
    pub async fn finish(&mut self, output: &mut Tail) -> Result<i32> {
        while let Some(Line::Stdout(line) | Line::Stderr(line)) = self.next_line().await {
            output.push(&line);
        }
        self.wait().await
    }

    fn order(&self, order: Order) {
        // A keeper that has gone is noticed at the end of its output.
        let _ = self.orders.as_ref().map(|orders| orders.send(order));
    }
}

fn lines(pipe: impl AsyncRead + Send + Unpin + 'static) -> BoxStream<'static, String> {
    stream::unfold(BufReader::new(pipe), |mut reader| async move {
        let mut line = Vec::new();
        (&mut reader).take(MAX_LINE).read_until(b'\n', &mut line).await.ok().filter(|&n| n > 0)?;
        let text = String::from_utf8_lossy(&line);
        Some((text.trim_end_matches(['\n', '\r']).replace('\0', "\u{fffd}"), reader))
    })
    .fuse()
    .boxed()
}
