//! `baton status`.

use anyhow::Result;
use baton_model::board::Column;
use baton_model::member::{Member, Presence};
use baton_model::project::ProjectSummary;
use baton_model::schedule::ScheduleState;
use baton_model::task::{Status, Task};
use baton_model::text::{count, headline};
use serde_json::{Map, Value, json};

use crate::session::Session;

const LISTED: usize = 10;

pub fn status(session: &Session) -> Result<()> {
    let summary: ProjectSummary = session.get("summary")?;
    let columns: Vec<Column> = session.get(&format!("board?limit={LISTED}"))?;
    let (members, schedules): (Vec<Member>, Vec<ScheduleState>) =
        (session.get("members")?, session.get("schedules")?);
    let with =
        |status| columns.iter().filter(move |it| it.status == status).flat_map(|it| &it.tasks);
    let needs_you: Vec<&Task> = with(Status::InReview)
        .chain(with(Status::Blocked).filter(|it| it.needs_person()))
        .collect();
    let (in_progress, ready): (Vec<&Task>, Vec<&Task>) =
        (with(Status::InProgress).collect(), with(Status::Open).collect());
    let total = |status| columns.iter().find(|it| it.status == status).map_or(0, |it| it.count);
    let active: Vec<&str> =
        members.iter().filter(|it| it.status != Presence::Done).map(|it| it.id.as_str()).collect();

    let counts: Map<String, Value> =
        columns.iter().map(|it| (it.status.to_string(), it.count.into())).collect();
    let all = json!({ "project": summary.project, "counts": counts, "needs_you": needs_you, "in_progress": in_progress,
                      "ready": ready, "members": active, "schedules": schedules,
                      "spent_today": summary.spent_today, "obstacle": summary.obstacle });
    session.output.show(&all, |_| {
        let counts = columns
            .iter()
            .filter(|it| it.count > 0)
            .map(|it| format!(", {} {}", it.count, it.status.as_str().replace('_', " ")));
        let tasks = count(columns.iter().map(|it| it.count).sum::<i64>(), "task");
        let mut text = format!("{}: {tasks}{}\n", summary.project.name, counts.collect::<String>());
        let today = summary.spent_today;
        text.extend(
            (today != Default::default())
                .then(|| format!("Today: {} tokens, {today}\n", today.tokens)),
        );
        text.extend(summary.obstacle.iter().map(|obstacle| format!("{obstacle}\n")));
        text += &section("Needs you", &needs_you, summary.waiting());
        text += &section("In progress", &in_progress, total(Status::InProgress));
        text += &section("Ready", &ready, total(Status::Open));
        if !active.is_empty() {
            text += &format!("\nMembers: {}\n", headline(&active.join(", "), 300));
        }
        let next = schedules
            .iter()
            .filter_map(|it| Some((it.upcoming.first()?, &it.schedule.name)))
            .min_by_key(|it| it.0.at);
        text.extend(next.map(|(time, name)| format!("\nNext schedule: {name}, {}\n", time.words)));
        text
    })
}

fn section(title: &str, tasks: &[&Task], total: i64) -> String {
    let line = |task: &&Task| {
        let review = (task.status == Status::InReview).then(|| {
            if task.team.is_some() { "waits for your review" } else { "marked as in review" }
                .to_owned()
        });
        let facts = [
            task.holder().cloned(),
            task.cost.map(|it| it.to_string()),
            task.reason.as_ref().map(|it| headline(it, 120)),
            review,
        ];
        let facts: String = facts.into_iter().flatten().map(|fact| format!(" · {fact}")).collect();
        format!("  #{} P{} {}{facts}\n", task.id, task.priority, headline(&task.title, 80))
    };
    let more = Some(total - tasks.len() as i64)
        .filter(|&more| more > 0)
        .map(|more| format!("  and {more} more\n"));
    match tasks.is_empty() {
        true => String::new(),
        false => format!("\n{title}\n{}", tasks.iter().map(line).chain(more).collect::<String>()),
    }
}
