//! What a person reads across runs and projects.

mod attention;
pub(crate) mod insights;
mod recap;
mod search;
