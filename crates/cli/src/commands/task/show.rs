//! A task, and its transcripts, as text.

use anyhow::Result;
use baton_model::attempt::{Attempt, TranscriptPage};
use baton_model::chain::{Action, Step};
use baton_model::question::Question;
use baton_model::task::{Status, Task, TaskDetail};
use baton_model::text::indented;
use serde_json::json;

use crate::output::time;
use crate::session::Session;

pub fn transcript_page(session: &Session, attempt: i64, after: i64) -> Result<TranscriptPage> {
    session.get(&format!("attempts/{attempt}/transcript?after={after}"))
}

pub fn transcripts(session: &Session, attempts: Vec<Attempt>) -> Result<()> {
    let (mut all, mut text) = (Vec::new(), String::new());
    for attempt in attempts {
        let mut page = TranscriptPage { entries: vec![], cursor: 0, more: true };
        let mut entries = Vec::new();
        while page.more {
            page = transcript_page(session, attempt.id, page.cursor)?;
            entries.append(&mut page.entries);
        }
        let Attempt { id, member, runtime, status, protection, .. } = &attempt;
        text += &format!("Attempt {id} by {member}, on {runtime}: {status}. {protection}\n");
        text.extend(
            entries.iter().map(|entry| format!("  {}\n{}", entry.kind, indented(&entry.text))),
        );
        all.push(json!({ "attempt": attempt, "entries": entries }));
    }
    session.output.show(&all, |_| text)
}

pub fn standing(Task { id, status, reason, given_to, outcome, .. }: &Task) -> String {
    match (status, given_to, reason) {
        (Status::Open, Some(name), _) => {
            format!("Task {id} is given to {name}, and starts now or as soon as there is room.")
        }
        _ if let Some(outcome) = outcome => format!("Task {id} is {status}. {}.", outcome.title()),
        (.., Some(reason)) => format!("Task {id} is {status}. {reason}"),
        _ => format!("Task {id} is {status}."),
    }
}

pub fn describe(
    TaskDetail { task, chain, run, related, comments, packet, .. }: &TaskDetail,
) -> String {
    let listed = |is_meant: &dyn Fn(&Task) -> bool| {
        let tasks = related.iter().filter(|it| is_meant(it));
        let lines: Vec<String> =
            tasks.map(|it| format!("#{} {} ({})", it.id, it.title, it.status)).collect();
        Some(lines.join("\n          "))
    };
    let facts = [
        ("Status", Some(task.status.to_string())),
        ("Outcome", task.outcome.map(|it| it.title().to_owned())),
        ("Priority", Some(format!("P{}", task.priority))),
        ("Labels", Some(task.labels.join(", "))),
        ("Old id", task.old_id.clone()),
        ("Given to", task.given_to.clone()),
        ("Team", task.team.clone()),
        ("Target", run.as_ref().filter(|run| run.delivery.lands()).map(|run| run.target.clone())),
        ("Assignee", task.assignee.clone()),
        ("Spent", task.cost.map(|cost| format!("{} tokens, {cost}", cost.tokens))),
        ("Reason", task.reason.clone()),
        ("Result", task.result.clone()),
        ("Part of", listed(&|it| task.parent == Some(it.id))),
        ("Needs", listed(&|it| task.depends_on.contains(&it.id))),
        ("Subtasks", listed(&|it| it.parent == Some(task.id))),
        ("Blocks", listed(&|it| it.depends_on.contains(&task.id))),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| {
        Some(format!("{name:<10}{}\n", value.filter(|it| !it.is_empty())?))
    });
    let comments = comments
        .iter()
        .map(|it| format!("{} commented, {}\n{}", it.author, time(it.at), indented(&it.text)));
    let history: String = chain.iter().map(describe_step).chain(comments).collect();
    let question = run.iter().flat_map(|run| &run.question).map(|Question { id, text, rule }| match rule {
        Some(rule) => format!("Question {id}. `baton task permit {}` allows this, and with --always all of {rule}:\n{}", task.id, indented(text)),
        None => format!("Answer with `baton bus send {} TEXT --reply-to {id}`:\n{}", task.holder().map_or("", |it| it), indented(text)),
    });
    let sections = [facts.collect(), question.collect(), indented(&packet.contract), history];
    let sections: Vec<String> = sections.into_iter().filter(|it| !it.is_empty()).collect();
    format!("Task {}: {}\n{}", task.id, task.title, sections.join("\n"))
}

fn describe_step(step @ Step { action, .. }: &Step) -> String {
    let mut details = action.note();
    if let Action::Checked(proof) = action {
        details.extend(
            proof.checks.iter().map(|check| format!("{}: {}\n", check.outcome(), check.command)),
        );
    }
    format!("{} {}\n{}", step.who(), action.phrase(), indented(&details))
}
