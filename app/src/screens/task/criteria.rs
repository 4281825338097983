//! What the contract asks, beside what the checks showed.

use baton_model::criteria::criteria;
use baton_model::task::{Status, TaskDetail};
use icondata_lu::{LuCircleCheck, LuCircleDashed, LuCircleX};
use leptos::prelude::*;

use crate::components::Icon;

/// Some words, the commands that prove them, and what came of those.
type Row = (String, Vec<String>, Status, &'static str);

fn rows(TaskDetail { packet, run, .. }: &TaskDetail) -> Option<Vec<Row>> {
    let run = run.as_ref().filter(|run| !run.is_branch)?;
    let proof = run
        .proof
        .as_ref()
        .filter(|it| run.handoff.as_ref().is_some_and(|last| last.commit == it.commit));
    let has_passed =
        |command: &String| Some(proof?.checks.iter().find(|it| it.command == *command)?.passed);
    let row = |words, commands: Vec<String>| {
        let outcomes: Vec<Option<bool>> = commands.iter().map(has_passed).collect();
        let (status, outcome) = match outcomes.as_slice() {
            [] => (Status::InReview, "For you to judge"),
            all if all.contains(&Some(false)) => (Status::Failed, "Failed"),
            all if all.contains(&None) => (Status::Open, "Not run"),
            _ => (Status::Done, "Passed"),
        };
        (words, commands, status, outcome)
    };
    let asked = criteria(&packet.contract);
    let unasked = Vec::from_iter(
        run.team.checks.iter().filter(|check| asked.iter().all(|it| !it.commands.contains(check))),
    );
    let asked = asked.into_iter().map(|it| row(it.text, it.commands));
    let checks = unasked.into_iter().map(|it| row("The team's check".to_owned(), vec![it.clone()]));
    Some(asked.chain(checks).collect())
        .filter(|all: &Vec<Row>| run.handoff.is_some() && !all.is_empty())
}

pub fn proof(detail: Memo<TaskDetail>) -> AnyView {
    let rows = Memo::new(move |_| rows(&detail.read()));
    let row = |(words, commands, status, outcome): Row| {
        let icon = match status {
            Status::Done => LuCircleCheck,
            Status::Failed => LuCircleX,
            _ => LuCircleDashed,
        };
        view! {
            <li class="row" data-status=status.as_str()>
                <Icon icon />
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
