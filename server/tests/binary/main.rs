//! The built `baton` binary, with real git, real processes and shell scripts as members.

#![cfg(test)]

mod a2a;
mod board;
mod commands;
mod flow;
mod harness;
mod import;
mod limits;
mod live;
mod merging;
mod packets;
mod processes;
mod repositories;
mod security;
