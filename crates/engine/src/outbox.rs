//! How often, and how long after each other, a delivery to another server is tried.

use std::time::Duration;

use baton_model::Result;
use baton_model::error::Code;

/// The waits between them are 1, 4, 16 seconds and so on: 23 minutes in all.
const TRIES: i64 = 7;

/// How long to wait for the next try. Nothing, once it has arrived or is given up.
pub(crate) fn retry(outcome: &Result<()>, tries: i64) -> Option<Duration> {
    let may_pass = outcome.as_ref().is_err_and(|it| it.code == Code::Unavailable);
    (may_pass && tries < TRIES).then(|| Duration::from_secs(1 << (2 * (tries - 1))))
}
