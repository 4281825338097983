//! The `baton` command. Apart from `serve`, each command is a client of the HTTP API.

mod client;
mod commands;
pub mod home;
mod local_server;
mod output;
mod session;

use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use baton_model::text::printable;
use clap::{Args, Parser};

use crate::commands::Command;
use crate::home::Home;
use crate::session::Session;

/// A self-hosted control room for teams of AI agents.
///
/// With no command, starts the server unless it is running, and prints a sign-in link.
#[derive(Parser)]
#[command(name = "baton", version)]
struct Cli {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// The project [default: the one for the current folder]
    #[arg(long, global = true, env = "A2A_PROJECT", value_name = "NAME")]
    project: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Args, Default)]
pub struct Serve {
    /// A loopback address; port 0 picks a free one [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<SocketAddr>,
    /// A postgres:// or sqlite:// URL [default: a SQLite file in the data folder]
    #[arg(long, value_name = "URL")]
    pub database: Option<String>,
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
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let is_a2a = arguments.first().is_some_and(|name| Path::new(name).ends_with("a2a"));
    if is_a2a {
        arguments.insert(1, "bus".into());
    }
    let Err(error) = run(Cli::parse_from(arguments), serve) else { return ExitCode::SUCCESS };
    // Whoever closed the pipe has read all that they wanted.
    if error.downcast_ref::<io::Error>().is_none_or(|e| e.kind() != io::ErrorKind::BrokenPipe) {
        let name = if is_a2a { "a2a" } else { "baton" };
        eprintln!("{name}: {}", printable(&format!("{error:#}")));
    }
    ExitCode::FAILURE
}

fn run(
    Cli { json, project, command }: Cli,
    serve: impl FnOnce(Home, Serve) -> Result<()>,
) -> Result<()> {
    match command {
        Some(Command::Serve(options)) => {
            serve(Home::find()?, Serve { json, as_before: options.background, ..options })
        }
        Some(Command::Client(command)) => command.run(&Session::new(project, json)),
        None => match client::Client::running()? {
            Some(_) => commands::server::open(&Session::new(project, json), true),
            None => serve(Home::find()?, Serve { json, as_before: true, ..Serve::default() }),
        },
    }
}
