//! The `baton` binary: the server, its commands, and the keeper of the processes that it starts.

#![recursion_limit = "256"]

mod activity;
mod api;
mod assets;
mod auth;
mod guard;
mod pages;
mod problem;
mod serve;
mod sessions;

use std::process::ExitCode;

use baton_runner::process::keeper;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == keeper::SUBCOMMAND) {
        return ExitCode::from(keeper::main() as u8);
    }
    baton_cli::main(serve::serve)
}
