//! Processes, checkouts and runtimes. This crate knows no database.

pub mod awake;
pub mod beads;
pub mod checks;
pub mod confinement;
pub mod doctor;
mod excerpts;
pub mod git;
pub mod github;
pub mod machine;
pub mod outpost;
pub mod peer;
pub mod ports;
pub mod process;
pub mod runtime;
pub mod set_up;
pub mod shelf;
pub mod workspace;

use std::path::Path;

use baton_model::Error;

/// Names the path in an I/O error.
pub fn io_error(path: &Path) -> impl FnOnce(std::io::Error) -> Error + '_ {
    move |error| Error::unavailable(format!("{}: {error}", path.display()))
}

/// Removes a folder that may not be there.
pub async fn remove_folder(path: &Path) -> baton_model::Result<()> {
    match tokio::fs::remove_dir_all(path).await {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(io_error(path)(error)),
        _ => Ok(()),
    }
}
