//! Messages between members and the person.

use std::time::Duration;

use baton_model::access::{Access, Caller, OWNER};
use baton_model::attempt::Usage;
use baton_model::event::Change;
use baton_model::flow::Input;
use baton_model::message::{
    Acknowledgement, InboxQuery, MAX_THREAD, Member, Message, NewMessage, is_broadcast,
};
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::store::Db;

const INBOX_PAGE: i64 = 1000;
const MAX_WAIT_SECONDS: f64 = 3600.0;
const MAX_KEY: usize = 256;

impl Scope {
    pub async fn members(&self) -> Result<Vec<Member>> {
        self.read().await?.members(self.project.id).await
    }

    /// A `key` that this sender has used before returns that message, and stores nothing.
    pub async fn send(&self, request: NewMessage, key: Option<&str>) -> Result<Message> {
        let NewMessage { to, body, thread, task, from } = request;
        self.caller.require_participant("send messages")?;
        text::check("the message", &body, text::MAX_BODY)?;
        thread
            .iter()
            .try_for_each(|thread| text::check_filled("the thread", thread, MAX_THREAD))?;
        key.iter().try_for_each(|key| text::check_filled("the idempotency key", key, MAX_KEY))?;

        let (project, mut tx) = (self.project.id, self.write().await?);
        let sender = self.speaker(&mut tx, from).await?;
        let recipient = (!is_broadcast(&to)).then_some(to);
        if let Some(key) = key
            && let Some(earlier) = tx.message_with_key(project, &sender, key).await?
        {
            if (&earlier.recipient, &earlier.body) != (&recipient, &body) {
                return Err(Error::conflict("that idempotency key was used for another message"));
            }
            // It may be in this very batch, and so not yet on disk.
            return tx.commit().await.map(|()| earlier);
        }
        if let Some(name) = recipient.as_deref().filter(|&name| name != OWNER) {
            self.known_member(&mut tx, name).await?;
        }
        let task = match (self.caller.attempt(), task) {
            (Some(attempt), _) => {
                let one_more = Input::Used(Usage { messages: 1, ..Usage::default() });
                self.own_attempt(&mut tx, attempt.task).await?;
                if !self.advance(&mut tx, attempt.task, None, one_more).await?.is_active() {
                    tx.commit().await?;
                    return Err(Error::conflict("the run has reached its limit of messages"));
                }
                Some(attempt.task)
            }
            (None, Some(task)) => Some(tx.task(project, task).await?.id),
            (None, None) => None,
        };

        let id = tx.next_id(|last| &mut last.message);
        let message = Message { id, sender, recipient, body, thread, task, sent_at: tx.now };
        tx.add_message(&message, key).await?;
        tx.commit().await?;
        Ok(message)
    }

    /// The same messages come again until they are acknowledged.
    pub async fn inbox(&self, query: InboxQuery) -> Result<Vec<Message>> {
        if !(0.0..=MAX_WAIT_SECONDS).contains(&query.wait) {
            return Err(Error::invalid(format!("a wait is from 0 to {MAX_WAIT_SECONDS} seconds")));
        }
        let deadline = tokio::time::Instant::now() + Duration::from_secs_f64(query.wait);
        let member = self.speaker(&mut self.read().await?, query.member).await?;
        let task = self.caller.attempt().map(|attempt| attempt.task);
        // Followed before the first look, so that nothing can arrive unseen in between.
        let mut events = self.follow_from_now();
        loop {
            let messages = self.unacknowledged(&member, task, 0).await?;
            if !messages.is_empty() {
                return Ok(messages);
            }
            let arrival = events.until(|change| may_reach(change, &member));
            match tokio::time::timeout_at(deadline, arrival).await {
                Ok(arrived) => drop(arrived?),
                Err(_) => return Ok(messages),
            }
        }
    }

    pub async fn acknowledge(&self, request: Acknowledgement) -> Result<()> {
        self.caller.require_participant("acknowledge messages")?;
        if request.ids.len() > INBOX_PAGE as usize {
            return Err(Error::invalid(format!(
                "acknowledge at most {INBOX_PAGE} messages at once"
            )));
        }
        let mut tx = self.write().await?;
        let member = self.speaker(&mut tx, request.member).await?;
        let task = self.caller.attempt().map(|attempt| attempt.task);
        tx.acknowledge(&member, task, &request.ids).await?;
        tx.commit().await
    }

    pub(crate) async fn unacknowledged(
        &self,
        member: &str,
        task: Option<i64>,
        after: i64,
    ) -> Result<Vec<Message>> {
        self.read().await?.inbox(self.project.id, member, task, after, INBOX_PAGE).await
    }

    /// The name that the caller acts under. Only an admin may take another than their own, and
    /// never that of a member that Baton starts.
    async fn speaker(&self, db: &mut Db, wanted: Option<String>) -> Result<String> {
        let own = self.caller.name();
        let Some(name) = wanted.filter(|name| name != own) else { return Ok(own.to_owned()) };
        if let Caller::Member { .. } = self.caller {
            return Err(Error::forbidden(format!("this token speaks only for '{own}'")));
        }
        self.caller.require(Access::Admin, "speak for a member")?;
        if self.known_member(db, &name).await?.managed {
            return Err(Error::forbidden(format!(
                "Baton starts '{name}', so only it can speak for itself"
            )));
        }
        Ok(name)
    }

    async fn known_member(&self, db: &mut Db, name: &str) -> Result<Member> {
        if let Some(member) = db.member(self.project.id, name).await? {
            return Ok(member);
        }
        let members = db.members(self.project.id).await?;
        let names: Vec<&str> = members.iter().map(|member| member.id.as_str()).collect();
        Err(Error::unknown("member", name, &[&[OWNER], names.as_slice()].concat()))
    }
}

/// Whether the change could have added to `member`'s inbox.
pub(crate) fn may_reach(change: &Change, member: &str) -> bool {
    matches!(change, Change::MessageSent { message }
        if message.recipient.as_deref().is_none_or(|recipient| recipient == member))
}
