use baton_model::access::{BATON, OWNER};
use baton_model::attempt::Usage;
use baton_model::call::CALLER;
use baton_model::flow::{Input, Run};
use baton_model::member::Origin;
use baton_model::message::{Kind, Message, NewMessage, Priority, Sent, is_broadcast, span};
use baton_model::{Error, Result, text};

use super::Actor;
use crate::Scope;
use crate::store::{Posting, Tx};

const MAX_KEY: usize = 256;

/// A message from Baton itself.
pub(crate) struct Notice<'a> {
    pub from: &'static str,
    /// Everyone, if absent.
    pub to: Option<&'a str>,
    pub kind: Kind,
    pub priority: Priority,
    pub about: Option<i64>,
    pub task: Option<i64>,
    pub body: String,
}

impl<'a> Notice<'a> {
    /// The answer to a member's own message.
    pub fn reply(to: &'a str, message: i64, kind: Kind, body: String) -> Self {
        Self {
            from: BATON,
            to: Some(to),
            kind,
            priority: Priority::Normal,
            about: Some(message),
            task: None,
            body,
        }
    }

    pub fn to(member: &'a str, body: String) -> Self {
        Self { about: None, ..Self::reply(member, 0, Kind::Message, body) }
    }

    pub fn on_task(member: &'a str, task: i64, body: String) -> Self {
        Self { task: Some(task), ..Self::to(member, body) }
    }
}

impl Scope {
    /// A `key` that this sender has used before returns that message, and stores nothing.
    pub async fn send(&self, request: NewMessage, key: Option<&str>) -> Result<Sent> {
        self.caller.require_participant("send messages")?;
        request.validate()?;
        let request = self.mask(request).await?;
        key.iter().try_for_each(|key| text::check_filled("the idempotency key", key, MAX_KEY))?;

        let mut tx = self.write().await?;
        let sender = self.actor(&mut tx, request.from.as_deref()).await?;
        let mut message = self.draft(&mut tx, &sender, request).await?;
        if let Some(key) = key
            && let Some(earlier) = tx.message_with_key(self.project.id, &sender.name, key).await?
        {
            if (&earlier.recipient, &earlier.body) != (&message.recipient, &message.body) {
                return Err(Error::conflict("that idempotency key was used for another message"));
            }
            // It may be in this very batch, and so not yet on disk.
            return tx.commit().await.map(|()| Sent { message: earlier, outcome: None });
        }
        let mut is_for_caller = false;
        if let Some(name) = message.recipient.as_deref().filter(|&name| name != OWNER)
            && tx.member(self.project.id, name).await?.is_none()
        {
            is_for_caller = name == CALLER && sender.attempt.is_some();
            if !is_for_caller {
                return Err(self.unknown_member(&mut tx, name).await);
            }
        }
        if let Some(attempt) = sender.attempt {
            let one_more = Input::Used(Usage { messages: 1, ..Usage::default() });
            self.own_attempt(&mut tx, attempt.task).await?;
            self.project.listeners.forget(attempt.task);
            let run = self.advance(&mut tx, attempt.task, None, one_more).await?;
            self.check_shape(&mut tx, &run, message.recipient.as_deref()).await?;
            if !run.is_active() {
                tx.commit().await?;
                return Err(Error::conflict("the run has reached its limit of messages"));
            }
        }

        self.post(&mut tx, &mut message, key).await?;
        if is_for_caller {
            self.pass_to_caller(&mut tx, &message).await?;
        }
        let outcome = self.follow_convention(&mut tx, &sender, &message).await?;
        self.track_waits(&mut tx, &message).await?;
        if let Some(attempt) = sender.attempt {
            let exchange =
                Input::Messaged { from: sender.name.clone(), to: message.recipient.clone() };
            self.advance(&mut tx, attempt.team_task, None, exchange).await?;
        }
        sender.mark_seen(&mut tx)?;
        tx.commit().await?;
        Ok(Sent { message, outcome })
    }

    async fn check_shape(&self, tx: &mut Tx, run: &Run, to: Option<&str>) -> Result<()> {
        // Another team's member reads only what belongs to its own run.
        let mut is_outsider = false;
        if let Some(name) = to.filter(|name| !run.team.has_member(name)) {
            is_outsider =
                tx.member(self.project.id, name).await?.is_none_or(|it| it.origin != Origin::Team);
        }
        if is_outsider { Ok(()) } else { run.team.check_message(run.holder, to) }
    }

    async fn draft(&self, tx: &mut Tx, sender: &Actor, request: NewMessage) -> Result<Message> {
        let (project, now, to) = (self.project.id, tx.now, request.to.trim());
        let after =
            |what, seconds: Option<f64>| seconds.map(|it| Ok(now + span(what, it)?)).transpose();
        let (expires_at, deadline) = (
            after("the ttl", request.ttl_seconds)?,
            after("the deadline", request.deadline_seconds)?,
        );

        let parent = match request.reply_to {
            None if request.kind == Some(Kind::Response) => {
                tx.first_wait(project, to, &sender.name).await?.map(|wait| wait.message)
            }
            given => given,
        };
        let parent = match parent {
            Some(id) => Some(self.visible_message(tx, sender, id).await?),
            None => None,
        };
        let implied_kind = match &parent {
            _ if deadline.is_some() => Kind::Request,
            Some(parent) if parent.expects_answer() => Kind::Response,
            _ => Kind::Message,
        };
        let task = match (sender.attempt, request.task) {
            (Some(attempt), Some(task))
                if tx.run(project, task).await?.is_some_and(|it| {
                    it.team_task == attempt.team_task
                        && !it.has_ended()
                        && it.member_name(it.holder) == to
                }) =>
            {
                Some(task)
            }
            (Some(attempt), _) => Some(attempt.team_task),
            (None, Some(task)) => Some(tx.task(project, task).await?.id),
            (None, None) => parent.as_ref().and_then(|parent| parent.task),
        };
        Ok(Message {
            id: 0,
            sender: sender.name.clone(),
            recipient: (!is_broadcast(to)).then(|| to.to_owned()),
            body: request.body,
            kind: request.kind.unwrap_or(implied_kind),
            priority: request.priority.unwrap_or_default(),
            thread: request.thread.or_else(|| parent.as_ref().map(Message::thread_name)),
            sent_at: now,
            task,
            reply_to: parent.map(|parent| parent.id),
            data: request.data,
            requires_ack: request.requires_ack,
            expires_at,
            deadline,
        })
    }

    /// Gives it its id, and puts it in the inboxes.
    async fn post(&self, tx: &mut Tx, message: &mut Message, key: Option<&str>) -> Result<()> {
        message.id = tx.next_id(|last| &mut last.message);
        let recipients = match &message.recipient {
            // It reads no inbox.
            Some(name) if name == CALLER && tx.member(self.project.id, name).await?.is_none() => {
                Vec::new()
            }
            Some(recipient) => vec![recipient.clone()],
            None => self.everyone(tx, message.task).await?,
        };
        tx.add_messages(vec![Posting {
            message: message.clone(),
            key: key.map(str::to_owned),
            recipients,
        }])
    }

    /// A team's member hears a broadcast only while it has a run that the broadcast is for.
    async fn everyone(&self, tx: &mut Tx, task: Option<i64>) -> Result<Vec<String>> {
        let mut members = tx.member_names(self.project.id).await?;
        let is_team = |origin: &str| origin == Origin::Team.as_str();
        if members.iter().any(|(_, origin)| is_team(origin)) {
            let runs = match task {
                Some(task) => tx.run(self.project.id, task).await?.into_iter().collect(),
                None => tx.unfinished_runs(self.project.id).await?,
            };
            members.retain(|(name, origin)| {
                !is_team(origin) || runs.iter().any(|run| run.team.has_member(name))
            });
        }
        Ok(members.into_iter().map(|(name, _)| name).chain([OWNER.to_owned()]).collect())
    }

    pub(crate) async fn notify(&self, tx: &mut Tx, notice: Notice<'_>) -> Result<()> {
        let about = match notice.about {
            Some(id) => Some(tx.message(self.project.id, id).await?),
            None => None,
        };
        let mut message = Message {
            sender: notice.from.to_owned(),
            recipient: notice.to.map(str::to_owned),
            body: notice.body,
            kind: notice.kind,
            priority: notice.priority,
            thread: about.as_ref().map(Message::thread_name),
            task: notice.task.or(about.and_then(|about| about.task)),
            reply_to: notice.about,
            sent_at: tx.now,
            ..Message::default()
        };
        self.post(tx, &mut message, None).await
    }
}
