//! Runs `bd` in the user's repository.

use std::path::Path;

use baton_model::{Error, Result};

use crate::process::Launcher;
use crate::process::keeper::CANNOT_START;

/// Returns what it printed, or nothing where it is not installed.
pub async fn bd(
    launcher: &Launcher,
    repository: &Path,
    arguments: &[&str],
) -> Result<Option<String>> {
    match launcher.capture(repository, &[&["bd"], arguments].concat(), "").await? {
        (0, printed, _) => Ok(Some(printed)),
        (CANNOT_START, ..) => Ok(None),
        (code, _, complaints) => {
            let verb = arguments.first().unwrap_or(&"");
            Err(Error::unavailable(format!("`bd {verb}` exited with code {code}: {complaints}")))
        }
    }
}
