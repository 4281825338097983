//! Runs a team's checks on a clean checkout.

use std::time::{Duration, Instant};

use baton_model::Result;
use baton_model::chain::{CheckResult, Proof};

use crate::git::Mirror;
use crate::process::Tail;
use crate::workspace::Workspace;

const TIME_LIMIT_MINUTES: u64 = 60;
const OUTPUT_KEPT: usize = 16_000;

/// The checks run in order and share the checkout, so one can install what the next needs.
pub async fn run(
    workspace: &Workspace,
    mirror: &Mirror,
    commit: &str,
    commands: &[String],
) -> Result<Proof> {
    workspace.clear().await?;
    workspace.prepare(mirror, commit, 0, &[]).await?;
    let mut checks = Vec::new();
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
