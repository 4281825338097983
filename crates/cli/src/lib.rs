//! The `baton` command, and the `a2a` tools that are links to it. Apart from `serve`, each command
//! is a client of the HTTP API.

mod client;
mod commands;
pub mod home;
mod local_server;
mod output;
mod session;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use baton_model::text::printable;
use clap::{Args, Parser, Subcommand};

use crate::commands::Command;
use crate::commands::bus::{Bus, Launch, Lease, Reading, Sending, TimedOut, Watchdog};
use crate::home::Home;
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

#[derive(Args, Default)]
pub struct Serve {
    /// A loopback address; port 0 picks a free one [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<SocketAddr>,
    /// A postgres:// or sqlite:// URL [default: a SQLite file in the data folder]
    #[arg(long, value_name = "URL")]
    pub database: Option<String>,
    /// How many attempts work at once, not counting subtasks [default: 8]
    #[arg(long, value_name = "N", env = "BATON_PARALLEL", value_parser = clap::value_parser!(u8).range(1..))]
    pub parallel: Option<u8>,
    /// How many sets of checks run at once [default: 4]
    #[arg(long, value_name = "N", env = "BATON_PARALLEL_CHECKS", value_parser = clap::value_parser!(u8).range(1..))]
    pub parallel_checks: Option<u8>,
    /// Started by another command: detach, and exit after a long idle spell
    #[arg(long, hide = true)]
    pub background: bool,
    /// Nobody chose any options, so use the port and database of the last server here.
    #[arg(skip)]
    pub as_before: bool,
    #[arg(skip)]
    pub json: bool,
}

/// Runs the command line. `serve` is given by the binary, since this crate holds no server.
pub fn main(serve: impl FnOnce(Home, Serve) -> Result<()>) -> ExitCode {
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
        _ => baton(Baton::parse(), serve),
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
    serve: impl FnOnce(Home, Serve) -> Result<()>,
) -> Result<()> {
    let json = common.json;
    match command {
        Some(Command::Serve(options)) => {
            serve(Home::find()?, Serve { json, as_before: options.background, ..options })
        }
        Some(Command::Client(command)) => command.run(&common.session()),
        None => match client::Client::running()? {
            Some(_) => commands::server::open(&common.session(), true),
            None => serve(Home::find()?, Serve { json, as_before: true, ..Serve::default() }),
        },
    }
}
