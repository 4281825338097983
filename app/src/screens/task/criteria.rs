//! What the contract asks, beside what the checks showed.

use baton_model::criteria::criteria;
use baton_model::task::{Status, TaskDetail};
use leptos::prelude::*;

use crate::components::{Icon, proof_icon, proof_status};

/// Some words, the commands that prove them, and what came of those.
type Row = (String, Vec<String>, Status, &'static str);

fn rows(TaskDetail { packet, run, .. }: &TaskDetail) -> Option<Vec<Row>> {
    let run = run.as_ref().filter(|run| !run.is_branch)?;
    let proof = run
        .proof
        .as_ref()
        .filter(|it| run.handoff.as_ref().is_some_and(|last| last.commit == it.commit));
    let result = |command: &String| proof?.checks.iter().find(|it| it.command == *command).cloned();
    let row = |words, commands: Vec<String>| {
        let results = Vec::from_iter(commands.iter().filter_map(result));
        let (status, outcome) = match results.iter().find(|it| !it.passed) {
            _ if commands.is_empty() => (Status::InReview, "For you to judge"),
            Some(failure) => (proof_status(&results), failure.outcome()),
            None if results.len() < commands.len() => (Status::Open, "Not run"),
            None => (Status::Done, "Passed"),
        };
        (words, commands, status, outcome)
    };
    let asked = criteria(&packet.contract);
    let unasked = Vec::from_iter(
        run.team.checks.iter().filter(|check| asked.iter().all(|it| !it.commands.contains(check))),
    );
    let asked = asked.into_iter().map(|it| row(it.text, it.commands));
    let checks = unasked.into_iter().map(|it| row("The team's check".to_owned(), vec![it.clone()]));
    let later = run
        .team
        .merge_checks
        .iter()
        .filter(|_| !run.has_ended())
        .map(|it| row("Before merging".to_owned(), vec![it.clone()]));
    Some(asked.chain(checks).chain(later).collect())
        .filter(|all: &Vec<Row>| run.handoff.is_some() && !all.is_empty())
}

pub fn proof(detail: Memo<TaskDetail>) -> AnyView {
    let rows = Memo::new(move |_| rows(&detail.read()));
    let row = |(words, commands, status, outcome): Row| {
        view! {
            <li class="row" data-status=status.as_str()>
                <Icon icon=proof_icon(status) />
                <span class="criterion">
                    {words}
                    {commands.into_iter().map(|it| view! { <code>{it}</code> }).collect_view()}
                </span>
                <span class="row-end">
                    <span class="badge">{outcome}</span>
                </span>
            </li>
        }
    };
    let section = move |rows: Vec<Row>| {
        view! {
            <section class="stack" aria-label="Criteria and checks">
                <h2>"Criteria and checks"</h2>
                <ul class="rows compact">{rows.into_iter().map(row).collect_view()}</ul>
            </section>
        }
    };
    (move || rows.get().map(section)).into_any()
}
