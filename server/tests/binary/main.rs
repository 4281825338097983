//! The built `baton` binary, with real git, real processes and shell scripts as members.

#![cfg(test)]

mod a2a;
mod commands;
mod flow;
mod harness;
mod import;
mod limits;
mod live;
mod merging;
mod processes;
mod repositories;
mod security;
