//! The `baton` binary: the server, its commands, and the keeper of the processes that it starts.

#![recursion_limit = "256"]

mod a2a;
mod activity;
mod api;
mod assets;
mod auth;
mod config;
mod connections;
mod guard;
mod listen;
mod logs;
mod mcp;
mod metrics;
mod offline;
mod pages;
mod problem;
mod runner;
mod serve;
mod sign_in;

use std::process::ExitCode;

use baton_cli::local::Local;
use baton_runner::confinement;
use baton_runner::process::keeper;

fn main() -> ExitCode {
    match std::env::args_os().nth(1).as_ref().and_then(|word| word.to_str()) {
        Some(keeper::SUBCOMMAND) => ExitCode::from(keeper::main() as u8),
        Some(confinement::SUBCOMMAND) => ExitCode::from(confinement::main() as u8),
        _ => baton_cli::main(|home, command| match command {
            Local::Serve(options) => serve::serve(home, *options),
            Local::Runner(options) => runner::run(home, options),
            Local::Restore(options, output) => offline::restore(&home, options, &output),
            Local::Move(options, output) => offline::move_database(&home, options, &output),
        }),
    }
}
