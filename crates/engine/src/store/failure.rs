//! The ways in which a database fails, in words that say what to do.

use std::fmt::Display;

use baton_model::Error;

const OUTAGE: &str = "the database cannot be reached";
const DAMAGE: &str = "the database is damaged";

pub fn unreachable(cause: impl Display) -> Error {
    Error::unavailable(format!("{OUTAGE}: {cause}"))
}

pub fn unwritable(cause: impl Display) -> Error {
    Error::unavailable(format!(
        "the database cannot be written ({cause}); see whether its disk is full"
    ))
}

pub fn damaged(cause: impl Display) -> Error {
    Error::unavailable(format!(
        "{DAMAGE} ({cause}); `baton restore FILE --replace` puts a backup in its place"
    ))
}

pub fn failed(cause: impl Display) -> Error {
    Error::unavailable(format!("the database failed: {cause}"))
}

pub fn is_damage(error: &Error) -> bool {
    error.detail.contains(DAMAGE)
}

/// Whether it says nothing about what was asked, which can be tried again later.
pub fn is_outage(error: &Error) -> bool {
    error.detail.starts_with(OUTAGE)
}
