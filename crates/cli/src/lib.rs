//! The `baton` command, and the `a2a` tools that are links to it. Apart from those in [`local`],
//! each command is a client of the HTTP API.

mod client;
mod commands;
pub mod home;
pub mod local;
mod local_server;
pub mod output;
mod session;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use baton_model::text::printable;
use clap::{Args, Parser, Subcommand};

use crate::commands::Command;
use crate::commands::bus::{Bus, Launch, Lease, Reading, Sending, TimedOut, Watchdog};
use crate::home::Home;
use crate::local::{Local, Serve};
use crate::session::Session;

/// The names that `baton link` gives the binary.
const TOOLS: [&str; 5] = ["a2a", "a2a-spawn", "a2a-watchdog", "a2a-lease", "agent"];

/// A self-hosted control room for teams of AI agents.
///
/// With no command, starts the server unless it is running, and prints a sign-in link.
#[derive(Parser)]
#[command(name = "baton", version)]
struct Baton {
    #[command(flatten)]
    common: Common,
    #[command(subcommand)]
    command: Option<Command>,
}

/// Messages between agents, on Baton's bus. The same as `baton bus`.
#[derive(Parser)]
#[command(name = "a2a", version)]
struct A2a<T: Subcommand = Bus> {
    #[command(flatten)]
    common: Common,
    #[command(subcommand)]
    command: T,
}

#[derive(Parser)]
#[command(version, about = None)]
struct Tool<T: Args> {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    options: T,
}

#[derive(Args)]
struct Common {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// The project [default: the one for the current folder]
    #[arg(long, global = true, env = "A2A_PROJECT", value_name = "NAME")]
    project: Option<String>,
}

/// Runs the command line. `perform` is given by the binary, since this crate holds no server.
pub fn main(perform: impl FnOnce(Home, Local) -> Result<()>) -> ExitCode {
    let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let name = TOOLS.into_iter().find(|tool| program.ends_with(tool)).unwrap_or("baton");
    let first_word =
        std::env::args_os().nth(1).and_then(|word| word.into_string().ok()).unwrap_or_default();
    let outcome = match name {
        // Setting up every command costs a tenth of a send, so the busiest are parsed alone.
        "a2a" if Sending::has_subcommand(&first_word) => a2a(Sending::run),
        "a2a" if Reading::has_subcommand(&first_word) => a2a(Reading::run),
        "a2a" => a2a(Bus::run),
        "a2a-spawn" => tool(Launch::run),
        "a2a-watchdog" => tool(Watchdog::run),
        "a2a-lease" => tool(Lease::run),
        "agent" => tool(commands::Agent::run),
        _ => baton(Baton::parse(), perform),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // Whoever closed the pipe has read all that they wanted.
    if error.downcast_ref::<io::Error>().is_none_or(|e| e.kind() != io::ErrorKind::BrokenPipe) {
        eprintln!("{name}: {}", printable(&format!("{error:#}")));
    }
    ExitCode::from(if error.is::<TimedOut>() { 2 } else { 1 })
}

impl Common {
    fn session(self) -> Session {
        Session::new(self.project, self.json)
    }
}

fn a2a<T: Subcommand>(run: fn(T, &Session) -> Result<()>) -> Result<()> {
    let A2a { common, command } = A2a::parse();
    run(command, &common.session())
}

fn tool<T: Args>(run: fn(T, &Session) -> Result<()>) -> Result<()> {
    let Tool { common, options } = Tool::parse();
    run(options, &common.session())
}

fn baton(
    Baton { common, command }: Baton,
    perform: impl FnOnce(Home, Local) -> Result<()>,
) -> Result<()> {
    let json = common.json;
    let local = match command {
        Some(Command::Client(command)) => return command.run(&common.session()),
        Some(Command::Runner { command: Some(command), .. }) => {
            return command.run(&common.session());
        }
        Some(Command::Runner { options, .. }) => Local::Runner(options),
        Some(Command::Restore(options)) => Local::Restore(options, output::Output { json }),
        Some(Command::Move(options)) => Local::Move(options, output::Output { json }),
        Some(Command::Serve(options)) => {
            Local::Serve(Serve { json, as_before: options.background, ..*options }.into())
        }
        None if client::Client::running()?.is_some() => {
            return commands::server::open(&common.session(), true);
        }
        // Parsed, so that its variables count.
        None => Local::Serve(
            Serve { json, as_before: true, ..Tool::parse_from(["baton"]).options }.into(),
        ),
    };
    perform(Home::find()?, local)
}
