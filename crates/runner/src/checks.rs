//! Runs a team's checks on a clean checkout.

use std::time::{Duration, Instant};

use baton_model::Result;
use baton_model::proof::CheckResult;

use crate::excerpts::Excerpts;
use crate::process::{Line, Process, Tail};
use crate::set_up::SetUp;
use crate::workspace::Workspace;

const TIME_LIMIT_MINUTES: u64 = 60;
const OUTPUT_KEPT: usize = 16_000;

/// The checks run in order and share the checkout, so one can install what the next needs.
/// If the set-up fails, that is the only result.
pub async fn run(
    workspace: &Workspace,
    commit: &str,
    set_up: &SetUp<'_>,
    commands: &[String],
) -> Result<Vec<CheckResult>> {
    let mut checks = Vec::new();
    if let Some(failure) = set_up.run_afresh(workspace, commit).await? {
        return Ok(vec![failure]);
    }
    for command in commands {
        checks.push(run_one(workspace, command).await?);
    }
    Ok(checks)
}

/// Starts a shell command in the checkout.
pub fn start(workspace: &Workspace, command: &str) -> Result<Process> {
    // One stream keeps errors in order with the output around them.
    let shell = ["/bin/sh", "-c", r#"exec /bin/sh -c -- "$0" 2>&1"#, command].map(Into::into);
    workspace.launcher.spawn(&workspace.checkout(), shell.into())
}

pub(crate) async fn run_one(workspace: &Workspace, command: &str) -> Result<CheckResult> {
    let (started, mut process) = (Instant::now(), start(workspace, command)?);
    process.close_input();

    let (mut output, mut excerpts) = (Tail::new(OUTPUT_KEPT), Excerpts::default());
    let finish = async {
        while let Some(Line::Stdout(line) | Line::Stderr(line)) = process.next_line().await {
            excerpts.push(&line);
            output.push(&line);
        }
        process.wait().await
    };
    let limit = Duration::from_secs(60 * TIME_LIMIT_MINUTES);
    let problem = match tokio::time::timeout(limit, finish).await {
        Ok(code) => Some(code?).filter(|&code| code != 0).map(|code| format!("[exit code {code}]")),
        Err(_) => Some(format!("[stopped after {TIME_LIMIT_MINUTES} minutes]")),
    };
    problem.iter().for_each(|problem| output.push(problem));
    Ok(CheckResult {
        command: command.to_owned(),
        passed: problem.is_none(),
        output: if problem.is_none() { output.text() } else { excerpts.with(output.text()) },
        millis: started.elapsed().as_millis() as u64,
        ..CheckResult::default()
    })
}
