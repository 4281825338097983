//! Follows a run until it ends or needs a person.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use baton_model::attempt::{Attempt, AttemptStatus, EntryKind};
use baton_model::event::Change;
use baton_model::links::Hold;
use baton_model::task::{Status, Task, TaskDetail};
use baton_model::text::headline;

use super::task::{route, transcript_page};
use crate::output::remark;
use crate::session::Session;

/// Transcripts stay out of the project's log, so they are asked for.
const READ_EVERY: Duration = Duration::from_millis(200);
const RECONNECT_EVERY: Duration = Duration::from_millis(500);
const RECONNECTS: usize = 60;

/// Succeeds if the task is done or ready for review. It passes over the first `told` steps.
pub fn wait(session: &Session, name: &str, shows_output: bool, mut told: usize) -> Result<()> {
    let (client, address) = (session.client()?, session.path(&route(name, ""))?);
    let is_moving = |task: &Task| {
        matches!(task.status, Status::Open | Status::InProgress) || task.hold == Some(Hold::Waiting)
    };
    let follow = || {
        let (detail, seq) = client.snapshot::<TaskDetail>(&address)?;
        let events = session.path(&format!("events?quiet=true&after={seq}"))?;
        anyhow::Ok((detail, client.events(&events)?))
    };
    let (mut detail, mut events) = follow()?;
    let (id, mut cursors) = (detail.task.id, HashMap::new());
    loop {
        if shows_output {
            show_output(session, &detail.attempts, &mut cursors)?;
        }
        for step in &detail.chain[told..] {
            remark(&format!("{} {}", step.who(), step.action.phrase()));
        }
        told = detail.chain.len();
        if !is_moving(&detail.task) {
            break;
        }
        if let Some(part) = stopped_part(session, &detail)? {
            session.output.show(&detail, |_| String::new())?;
            bail!(
                "subtask {} of task {id} is blocked: {}",
                part.id,
                part.reason.unwrap_or_default()
            );
        }
        let is_news = |change: &Change| {
            change.new_state().is_some_and(|it| it.parent.is_some() && !is_moving(it))
                || change.task() == Some(id)
                    && matches!(
                        change,
                        Change::StepAdded { .. }
                            | Change::TaskChanged { .. }
                            | Change::AttemptChanged { .. }
                    )
        };
        if shows_output
            && detail.attempts.last().is_some_and(|it| it.status == AttemptStatus::Running)
        {
            std::thread::sleep(READ_EVERY);
        } else if !events.any(|event| is_news(&event.change)) {
            // A server is being restarted, or a load balancer has another.
            let mut tries = (0..RECONNECTS).map(|_| {
                std::thread::sleep(RECONNECT_EVERY);
                follow()
            });
            (detail, events) = tries
                .find_map(Result::ok)
                .context("the server went away; the run goes on when it starts again")?;
            continue;
        }
        detail = client.get(&address)?;
    }

    session.output.show(&detail, |_| String::new())?;
    let (TaskDetail { task, run, .. }, baton) = (detail, session.command());
    match (task.status, run.and_then(|run| run.review(&task))) {
        (Status::Done, _) => {
            task.result.iter().for_each(|result| remark(result));
            Ok(())
        }
        (_, Some(review)) => {
            remark(&format!("Task {id} waits for you: `{baton} review show {}`", review.id));
            Ok(())
        }
        (Status::InReview, None) => {
            remark(&format!("Task {id} waits for you: `{baton} task edit {id} --status done`"));
            Ok(())
        }
        (status, None) => match task.reason {
            Some(reason) => bail!("task {id} is {status}: {reason}"),
            None => bail!("task {id} is {status}"),
        },
    }
}

/// A subtask that needs a person, once no other is at work.
fn stopped_part(session: &Session, detail: &TaskDetail) -> Result<Option<Task>> {
    let mut stopped = None;
    for branch in detail.run.iter().flat_map(|run| run.live_branches()) {
        let part: TaskDetail = session.get(&format!("tasks/{}", branch.task))?;
        let found =
            if part.task.needs_person() { Some(part.task) } else { stopped_part(session, &part)? };
        match found {
            Some(task) => stopped = Some(task),
            None => return Ok(None),
        }
    }
    Ok(stopped)
}

/// `cursors` says how far each attempt has been shown; none once that is all of it.
fn show_output(
    session: &Session,
    attempts: &[Attempt],
    cursors: &mut HashMap<i64, Option<i64>>,
) -> Result<()> {
    for attempt in attempts {
        let cursor = cursors.entry(attempt.id).or_insert(Some(0));
        while let Some(after) = *cursor {
            let page = transcript_page(session, attempt.id, after)?;
            for entry in page.entries {
                match entry.kind {
                    EntryKind::Prompt | EntryKind::Other => {}
                    EntryKind::Edit => remark(&format!("> Edit: {}", headline(&entry.text, 200))),
                    EntryKind::ToolCall => remark(&format!("> {}", headline(&entry.text, 200))),
                    EntryKind::ToolResult => remark(&format!("  {}", headline(&entry.text, 200))),
                    EntryKind::Text | EntryKind::Output | EntryKind::Error => remark(&entry.text),
                }
            }
            *cursor =
                Some(page.cursor).filter(|_| page.more || attempt.status == AttemptStatus::Running);
            if !page.more {
                break;
            }
        }
    }
    Ok(())
}
