//! `baton import --github`.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use baton_model::github::{Batch, IssueImport};
use baton_model::task::Give;
use baton_model::text::count;

use crate::output::{ask, remark};
use crate::session::Session;

/// A script is shown the budget, and a person is asked too.
pub fn import(
    session: &Session,
    query: String,
    give: Give,
    preview: bool,
    yes: bool,
) -> Result<()> {
    session.make_project()?;
    let request = IssueImport { query, give, confirmed: None };
    let batch: Batch = session.post("import/github", &request)?;
    if preview || batch.issues.is_empty() {
        return session.output.show(&batch, describe);
    }
    remark(&describe(&batch));
    ensure!(yes || !std::io::stdin().is_terminal() || ask("Start them?")?, "nothing was queued");
    let confirmed = Some(batch.numbers());
    session.output.show(
        &session.post("import/github", &IssueImport { confirmed, ..request })?,
        |queued: &Batch| {
            format!(
                "Queued {}. `baton summary` says how each goes.",
                count(queued.issues.len(), "run")
            )
        },
    )
}

fn describe(batch: &Batch) -> String {
    let mut lines = Vec::from_iter(
        batch.issues.iter().map(|it| format!("  {}#{} {}", batch.repository, it.number, it.title)),
    );
    lines.extend(
        (batch.known > 0).then(|| format!("Already here: {}.", count(batch.known, "issue"))),
    );
    lines.push(match batch.issues.is_empty() {
        true => format!("No new issue of {} matches.", batch.repository),
        false => batch.budget(),
    });
    lines.join("\n")
}
