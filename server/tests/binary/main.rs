//! The built `baton` binary, with real git, real processes and shell scripts as members.

#![cfg(test)]

mod commands;
mod flow;
mod harness;
mod limits;
mod live;
mod merging;
mod processes;
mod security;
