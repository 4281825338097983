//! `baton summary`.

use anyhow::Result;
use baton_model::recap::{Entry, Recap};
use baton_model::review::conflict_with;
use baton_model::text::{count, grouped, headline};

use crate::session::Session;

pub fn summary(session: &Session, hours: u32) -> Result<()> {
    session.output.show(
        &session.get(&format!("recap?hours={hours}"))?,
        |Recap { entries, cost }| {
            if entries.is_empty() {
                return format!(
                    "No run is under way, and none has ended in {}.",
                    count(hours, "hour")
                );
            }
            let section = |all: &[Entry]| {
                format!(
                    "\n{} ({})\n{}",
                    all[0].standing.title(),
                    all.len(),
                    all.iter().map(lines).collect::<String>()
                )
            };
            let sections: String =
                entries.chunk_by(|one, next| one.standing == next.standing).map(section).collect();
            format!(
                "{}: {} tokens, {cost}\n{sections}",
                count(entries.len(), "run"),
                grouped(cost.tokens)
            )
        },
    )
}

fn lines(entry: &Entry) -> String {
    let Entry { task, title, outcome, cost, next, review, conflicts_with, pull_request, .. } =
        entry;
    let cost = cost.filter(|it| it.tokens > 0).map(|it| format!(" · {it}")).unwrap_or_default();
    let conflict = conflict_with(conflicts_with);
    let next = next.as_ref().map(|words| match (review, pull_request) {
        (Some(id), _) => format!("{words}: baton review show {id}"),
        (_, Some(url)) => format!("{words}: {url}"),
        _ => format!("{words}: baton task show {task}"),
    });
    let rest: String = [Some(outcome.clone()), conflict, next]
        .into_iter()
        .flatten()
        .map(|it| format!("      {it}\n"))
        .collect();
    format!("  #{task} {}{cost}\n{rest}", headline(title, 80))
}
