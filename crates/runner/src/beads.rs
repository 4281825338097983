//! Runs `bd` in the user's repository.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use baton_model::import::MAX_IMPORT;
use baton_model::{Error, Result};

use crate::process::keeper::CANNOT_START;
use crate::process::{Launcher, Line, Tail};

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Returns what it printed, or nothing where it is not installed.
pub async fn bd(
    launcher: &Launcher,
    repository: &Path,
    arguments: &[&str],
) -> Result<Option<String>> {
    let command = ["bd"].iter().chain(arguments).map(OsString::from).collect();
    let mut process = launcher.spawn(repository, command)?;
    process.close_input();
    let (mut printed, mut complaints) = (String::new(), Tail::new(2000));
    let finish = async {
        while let Some(line) = process.next_line().await.filter(|_| printed.len() <= MAX_IMPORT) {
            match line {
                Line::Stdout(line) => printed.extend([&line, "\n"]),
                Line::Stderr(line) => complaints.push(&line),
            }
        }
        process.wait().await
    };
    let failure = match tokio::time::timeout(TIME_LIMIT, finish).await {
        Ok(Ok(0)) => return Ok(Some(printed)),
        Ok(Ok(CANNOT_START)) => return Ok(None),
        Ok(Ok(code)) => format!("exited with code {code}: {}", complaints.text()),
        Ok(Err(error)) => return Err(error),
        Err(_) => format!("did not finish in {} seconds", TIME_LIMIT.as_secs()),
    };
    Err(Error::unavailable(format!("`bd {}` {failure}", arguments.first().unwrap_or(&""))))
}
