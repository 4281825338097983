//! A caller's message: a new task, or a follow-up to one.

use baton_model::a2a::{self, Message, PushConfig, Role, State, TaskStatus, Update, Version};
use baton_model::call::{CALLER, Call};
use baton_model::flow::Stage;
use baton_model::member::Origin;
use baton_model::message::Kind;
use baton_model::packet::{self, MAX_ATTACHMENTS};
use baton_model::task::{Comment, NewTask, Status, Task};
use baton_model::{Error, Result, criteria, text};
use serde_json::json;

use super::status::timestamp;
use super::{Endpoint, Subscription};
use crate::bus::Notice;
use crate::runs::MAX_GOAL_AS_TITLE;
use crate::store::{CallFilter, Tx, hash};

const MAX_PARTS: usize = 1000;
const MAX_ID: usize = 500;
/// Runs that one caller may have waiting for their turn with one team.
const MAX_QUEUED: i64 = 100;
/// Earlier tasks of its context that a run is told of.
const RECALLED: i64 = 5;

pub(super) fn check_parts(parts: &[a2a::Part]) -> Result<()> {
    match parts.len() {
        1..=MAX_PARTS => parts.iter().try_for_each(a2a::Part::check),
        _ => Err(Error::invalid(format!("a message or artifact has from 1 to {MAX_PARTS} parts"))),
    }
}

/// Only an admin chooses which commands run, so a caller's are set off as code.
fn inert(words: String) -> String {
    match criteria::commands(&words).is_empty() {
        true => words,
        false => text::indented(&words),
    }
}

impl Endpoint {
    /// Returns once it is stored.
    pub async fn send(
        &self,
        mut message: Message,
        push: Option<(PushConfig, Version)>,
    ) -> Result<Subscription> {
        text::check_filled("messageId", &message.message_id, MAX_ID)?;
        check_parts(&message.parts)?;
        if message.role != Role::User {
            return Err(Error::invalid("a caller's message has the user's role"));
        }
        message.task_id.take_if(|it| it.is_empty());
        message.context_id.take_if(|it| it.is_empty());
        message.context_id.iter().try_for_each(|it| text::check("contextId", it, MAX_ID))?;
        message.parts = self.scope.mask(message.parts).await?;
        let push = match push {
            Some((config, version)) => Some(self.prepare_push(config, version).await?),
            None => None,
        };

        let mut tx = self.scope.write().await?;
        let (id, task, cursor) = match message.task_id.clone() {
            Some(id) => self.follow_up(&mut tx, &id, message).await?,
            None => self.open(&mut tx, message).await?,
        };
        if let Some(push) = &push {
            push.save(&mut tx, id, true).await?;
        }
        let watcher = self.scope.project.log.calls.watch(id);
        tx.commit().await?;
        Ok(Subscription::new(self, id, task, cursor, watcher))
    }

    async fn open(&self, tx: &mut Tx, mut message: Message) -> Result<(i64, a2a::Task, i64)> {
        let (scope, agent) = (&self.scope, &self.agent);
        let is_member =
            tx.member(scope.project.id, agent).await?.is_some_and(|it| it.origin != Origin::Team);
        let mut words = text::normalize(&message.text());
        let title = text::headline(words.trim_start_matches(['#', ' ']), MAX_GOAL_AS_TITLE);
        let opened_by =
            (!is_member).then(|| hash(json!([agent, self.caller, message]).to_string()));
        if let Some(opened_by) = &opened_by {
            // A retry must not pay for a second run.
            if let Some(id) = tx.call_opened_by(scope.project.id, opened_by).await? {
                let (task, cursor) = tx.call(scope.project.id, id, i64::MAX).await?;
                return Ok((id, task, cursor));
            }
            self.check_run(tx).await?;
            words += &self.recall(tx, message.context_id.as_deref()).await?;
        }
        let context =
            message.context_id.get_or_insert_with(|| uuid::Uuid::now_v7().to_string()).clone();
        let request = NewTask {
            title: if title.is_empty() { "A message with no words".to_owned() } else { title },
            description: Some(inert(words)),
            assignee: is_member.then(|| agent.clone()),
            ..NewTask::default()
        };
        let prepare = |task: &mut Task| {
            task.given_to = (!is_member).then(|| agent.clone());
            task.call = Some(Call {
                agent: agent.clone(),
                context: context.clone(),
                state: State::Submitted,
                ..Call::default()
            });
        };
        let id = scope.add_task(tx, request, prepare).await?.task.id;
        self.attach_files(tx, id, &message).await?;
        message.task_id = Some(id.to_string());
        let status =
            TaskStatus { state: State::Submitted, message: None, timestamp: timestamp(tx.now) };
        let task = a2a::Task {
            id: id.to_string(),
            context_id: context,
            status,
            artifacts: None,
            history: Some(vec![message]),
        };
        tx.add_call(id, agent, &self.caller, opened_by, &task)?;
        Ok((id, task, 0))
    }

    async fn check_run(&self, tx: &mut Tx) -> Result<()> {
        self.scope.profile_in(tx, &self.agent).await.map_err(Error::into_invalid)?;
        if !self.may_start_runs {
            return Err(Error::forbidden("a member's token cannot start a run"));
        }
        let queued = CallFilter { state: Some(State::Submitted), ..self.own() };
        match tx.count_calls(self.scope.project.id, &queued).await? >= MAX_QUEUED {
            true => Err(Error::invalid(format!(
                "{MAX_QUEUED} of your tasks wait for this team already"
            ))),
            false => Ok(()),
        }
    }

    async fn recall(&self, tx: &mut Tx, context: Option<&str>) -> Result<String> {
        let (project, mut told) = (self.scope.project.id, String::new());
        if context.is_some() {
            for row in tx
                .calls(project, &CallFilter { context, ..self.own() }, None, RECALLED)
                .await?
                .iter()
                .rev()
            {
                let Task { id, title, result, .. } = tx.task(project, row.task).await?;
                told += &format!(
                    "\n\n## Earlier from this caller, as task {id}: {title}\n\n{}",
                    result.unwrap_or_default()
                );
            }
        }
        Ok(told)
    }

    async fn attach_files(&self, tx: &mut Tx, task: i64, message: &Message) -> Result<()> {
        for file in message.parts.iter().filter(|it| it.raw.is_some()) {
            let known = tx.packet(self.scope.project.id, task).await?;
            let name = file
                .filename
                .as_deref()
                .and_then(|it| it.rsplit(['/', '\\']).next())
                .unwrap_or_default();
            let numbered = (1..=MAX_ATTACHMENTS + 1)
                .flat_map(|n| [format!("{n}-{name}"), format!("file-{n}")]);
            let names =
                [name.to_owned()].into_iter().chain(numbered.filter(|it| !it.ends_with('-')));
            if let Some(part) =
                names.flat_map(|it| packet::Part::attachment(&it)).find(|it| known.base(it) == 0)
            {
                self.scope.write_part(tx, task, part, CALLER, file.bytes()?, 0).await?;
            }
        }
        Ok(())
    }

    async fn follow_up(
        &self,
        tx: &mut Tx,
        id: &str,
        mut message: Message,
    ) -> Result<(i64, a2a::Task, i64)> {
        let (scope, project) = (&self.scope, self.scope.project.id);
        let mut task = self.open_task(tx, id).await?;
        let (id, call) = (task.id, task.call.clone().unwrap_or_default());
        if *message.context_id.get_or_insert_with(|| call.context.clone()) != call.context {
            return Err(Error::invalid(format!("task {id} is in another context")));
        }
        let words = text::normalize(&message.text());
        text::check("a follow-up", &words, text::MAX_BODY)?;
        let words = scope.masks_in(tx).await?.hide(&words);
        tx.check_room(id).await?;
        scope.check_comments(tx, id).await?;
        self.attach_files(tx, id, &message).await?;
        tx.add_call_update(id, &Update::Message(message))?;
        let at = tx.now;
        tx.add_comment(id, Comment { author: CALLER.to_owned(), text: words.clone(), at })?;

        let run = tx.run(project, id).await?.filter(|_| task.team.is_some());
        if let Some(request) = call.question {
            let asker = tx.message(project, request).await?.sender;
            scope
                .notify(
                    tx,
                    Notice {
                        from: CALLER,
                        ..Notice::reply(&asker, request, Kind::Response, words)
                    },
                )
                .await?;
            tx.end_wait(request).await?;
        } else if call.state == State::InputRequired {
            (task.status, task.reason) = (Status::Open, None);
            tx.update_task(&mut task).await?;
        } else if let Some(holder) = &task.assignee
            && task.status == Status::InProgress
            && run.is_none_or(|run| matches!(run.stage, Stage::Working { .. }))
        {
            scope.notify(tx, Notice { from: CALLER, ..Notice::on_task(holder, id, words) }).await?;
        }
        tx.call(project, id, i64::MAX).await.map(|(task, cursor)| (id, task, cursor))
    }
}
