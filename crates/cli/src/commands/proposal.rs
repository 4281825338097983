//! `baton project init` and `baton project prove`.

use anyhow::{Result, ensure};
use baton_model::environment::inheritable;
use baton_model::project::{ProjectSummary, SettingsEdit};
use baton_model::proof::{CheckResult, Proof, tally};
use baton_model::proposal::{Acceptance, Proposal};
use baton_model::runtime::Checkup;
use baton_model::text::{indented, short_commit, tail};

use crate::output::{ask, remark};
use crate::session::Session;

pub fn init(session: &Session, yes: bool) -> Result<()> {
    session.make_project()?;
    let proposal: Proposal = session.get("proposal")?;
    if session.output.json && !yes {
        return session.output.show(&proposal, |_| String::new());
    }
    remark(&describe(&proposal));
    let is_taken =
        !proposal.is_empty() && (yes || ask("Accept these, and try them on the target branch?")?);
    if is_taken {
        session.tell("proposal", &Acceptance { digest: proposal.digest.clone() })?;
    } else if !proposal.is_empty() {
        remark("Nothing was saved or run. `baton project init --yes` accepts them.");
    }
    let settings = session.get::<ProjectSummary>("summary")?.project.settings;
    if let Some(remote) = proposal.github.filter(|_| settings.pull_requests.is_none()) {
        // `--yes` is no answer to this one.
        let name = remote.repository;
        if !yes && ask(&format!("Push approved work to {name}, as pull requests?"))? {
            let environment = inheritable(std::env::vars_os());
            session.tell(
                "settings",
                &SettingsEdit { pull_requests: Some(true), environment, ..Default::default() },
            )?;
        } else {
            remark(&format!(
                "Approved work is merged here. `baton project set --pull-requests true` sends it to {name} instead."
            ));
        }
    }
    if is_taken { prove(session) } else { session.output.confirm("") }
}

fn describe(proposal: &Proposal) -> String {
    if proposal.is_empty() {
        return "Baton knows no way to set this repository up. `baton project set --set-up COMMAND --check COMMAND` gives it one.".to_owned();
    }
    let lines = proposal.lines().into_iter().map(|(label, text)| format!("  {label:<9}{text}\n"));
    let files = proposal
        .files
        .iter()
        .map(|it| format!("  {}\n{}", it.path, indented(it.text.as_deref().unwrap_or_default())));
    format!("Proposed for this repository:\n{}", lines.chain(files).collect::<String>())
}

pub fn prove(session: &Session) -> Result<()> {
    remark("Running the set-up and the checks on the target branch…");
    let proof: Proof =
        session.post("proof", &Checkup { environment: inheritable(std::env::vars_os()) })?;
    let line = |check: &CheckResult| {
        let output = if check.passed { String::new() } else { indented(tail(&check.output, 2000)) };
        format!(
            "{} in {:.1} s: {}\n{output}",
            check.outcome(),
            check.millis as f64 / 1000.0,
            check.command
        )
    };
    session.output.show(&proof, |Proof { commit, checks, .. }| {
        format!(
            "{}{} on {}.",
            checks.iter().map(line).collect::<String>(),
            tally(checks),
            short_commit(commit)
        )
    })?;
    ensure!(
        proof.passed(),
        "each run would meet this too; mend it, or change the command with `baton project set`"
    );
    Ok(())
}
