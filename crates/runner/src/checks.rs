//! Runs a team's checks on a clean checkout.

use std::path::Path;
use std::time::{Duration, Instant};

use baton_model::Result;
use baton_model::chain::{CheckResult, Proof};

use crate::git::Mirror;
use crate::process::Tail;
use crate::workspace::Workspace;

const TIME_LIMIT_MINUTES: u64 = 60;
const OUTPUT_KEPT: usize = 16_000;

/// What a project does to each fresh checkout.
pub struct SetUp<'a> {
    /// The user's folder.
    pub folder: &'a Path,
    pub copies: &'a [String],
    pub command: &'a str,
}

impl SetUp<'_> {
    /// Returns its command's failure, if that failed.
    pub async fn run(&self, workspace: &Workspace) -> Result<Option<CheckResult>> {
        workspace.copy_in(self.folder, self.copies)?;
        if self.command.is_empty() {
            return Ok(None);
        }
        Ok(Some(run_one(workspace, self.command).await?).filter(|it| !it.passed))
    }
}

/// The checks run in order and share the checkout, so one can install what the next needs.
pub async fn run(
    workspace: &Workspace,
    mirror: &Mirror,
    commit: &str,
    set_up: &SetUp<'_>,
    commands: &[String],
) -> Result<Proof> {
    workspace.clear().await?;
    workspace.prepare(mirror, commit, 0, &[]).await?;
    let mut checks = Vec::new();
    if let Some(failure) = set_up.run(workspace).await? {
        return Ok(Proof { commit: commit.to_owned(), checks: vec![failure] });
    }
    for command in commands {
        checks.push(run_one(workspace, command).await?);
    }
    Ok(Proof { commit: commit.to_owned(), checks })
}

async fn run_one(workspace: &Workspace, command: &str) -> Result<CheckResult> {
    let started = Instant::now();
    // One stream keeps errors in order with the output around them.
    let shell = ["/bin/sh", "-c", r#"exec /bin/sh -c -- "$0" 2>&1"#, command].map(Into::into);
    let mut process = workspace.launcher.spawn(&workspace.checkout(), shell.into())?;
    process.close_input();

    let mut output = Tail::new(OUTPUT_KEPT);
    let limit = Duration::from_secs(60 * TIME_LIMIT_MINUTES);
    let problem = match tokio::time::timeout(limit, process.finish(&mut output)).await {
        Ok(code) => Some(code?).filter(|&code| code != 0).map(|code| format!("[exit code {code}]")),
        Err(_) => Some(format!("[stopped after {TIME_LIMIT_MINUTES} minutes]")),
    };
    problem.iter().for_each(|problem| output.push(problem));
    Ok(CheckResult {
        command: command.to_owned(),
        passed: problem.is_none(),
        output: output.text(),
        millis: started.elapsed().as_millis() as u64,
    })
}
