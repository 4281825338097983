//! Baton's types and rules. Nothing here does I/O, so it also builds for the browser.

#[macro_use]
mod macros;

pub mod a2a;
pub mod access;
pub mod account;
pub mod attempt;
pub mod attention;
pub mod audit;
pub mod board;
pub mod brief;
pub mod call;
pub mod chain;
pub mod claim;
pub mod context;
pub mod convention;
pub mod criteria;
pub mod design;
pub mod diff;
pub mod environment;
pub mod error;
pub mod event;
pub mod feed;
pub mod fleet;
pub mod flow;
pub mod github;
pub mod hook;
pub mod import;
pub mod insights;
pub mod json;
pub mod links;
pub mod member;
pub mod message;
pub mod packet;
pub mod paths;
pub mod project;
pub mod proof;
pub mod proposal;
pub mod question;
pub mod recap;
pub mod rehearsal;
pub mod replay;
pub mod report;
pub mod review;
pub mod runtime;
pub mod schedule;
pub mod search;
pub mod task;
pub mod team;
pub mod text;
pub mod work;

pub use error::{Error, Result};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;
