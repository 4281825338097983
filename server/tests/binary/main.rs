//! The built `baton` binary, with real git, real processes and shell scripts as members.

#![cfg(test)]

mod a2a;
mod board;
mod budget;
mod caller;
mod calls;
mod checkouts;
mod checks;
mod client;
mod cluster;
mod commands;
mod confinement;
mod crashes;
mod designs;
mod documents;
mod escalations;
mod faults;
mod flow;
mod footprint;
mod gates;
mod harness;
mod import;
mod limits;
mod listener;
mod live;
mod machines;
mod merging;
mod operations;
mod outcomes;
mod packets;
mod patterns;
mod people;
mod processes;
mod proposals;
mod pushes;
mod remotes;
mod replay;
mod repositories;
mod rights;
mod runners;
mod secrets;
mod security;
mod soak;
mod takeover;
mod templates;
