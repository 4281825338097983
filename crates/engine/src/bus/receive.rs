use baton_model::access::OWNER;
use baton_model::event::Change;
use baton_model::message::{
    Acknowledgement, INBOX_PAGE, InboxQuery, Message, Priority, Reached, Receipt, Statistics,
    patience,
};
use baton_model::{Error, Result};

use super::Actor;
use crate::Scope;
use crate::store::{Db, Mail, Tx};

/// How many of an attempt's messages the next attempt is told again.
const HEARD_KEPT: usize = 50;

impl Scope {
    /// The same messages come again until they are acknowledged.
    pub async fn inbox(&self, query: InboxQuery) -> Result<Vec<Message>> {
        let (count, limit) = (query.count.unwrap_or(1), query.limit.unwrap_or(INBOX_PAGE));

        if !(1..=INBOX_PAGE).contains(&limit) || count > limit {
            return Err(Error::invalid(format!(
                "the limit is from 1 to {INBOX_PAGE}, and the count no higher"
            )));
        }
        let deadline = tokio::time::Instant::now() + patience(query.wait)?;
        // Followed before the first look, so that nothing can arrive unseen in between.
        let mut events = self.follow_from_now();
        let (reader, messages) = loop {
            let mut db = self.read().await?;
            let reader = self.actor(&mut db, query.member.as_deref()).await?;
            let messages = self.mail(&mut db, &reader, &query).await?;
            drop(db);
            if messages.len() >= count || query.wait == 0.0 {
                break (reader, messages);
            }
            let _listening =
                reader.attempt.map(|attempt| self.project.listeners.enter(attempt.task));
            let arrival = events.until(|change| may_reach(change, &reader.name));
            match tokio::time::timeout_at(deadline, arrival).await {
                Ok(arrived) => drop(arrived?),
                Err(_) => break (reader, messages),
            }
        };

        if let Some(attempt) = reader.attempt.filter(|_| !messages.is_empty()) {
            self.project.listeners.forget(attempt.task);
        }
        let gives_receipts = !query.peek && !messages.is_empty();
        // Whoever peeks and finds something acknowledges it next, and is marked as seen then.
        let is_unseen = messages.is_empty() && reader.is_unseen(self.engine.now());
        if (gives_receipts || is_unseen) && self.caller.require_participant("").is_ok() {
            let ids: Vec<i64> = messages.iter().map(|message| message.id).collect();
            let mut tx = self.write().await?;
            tx.give_receipts(&reader.name, &ids, Reached::Delivered).await?;
            reader.mark_seen(&mut tx)?;
            tx.commit().await?;
        }
        Ok(messages)
    }

    async fn mail(&self, db: &mut Db, reader: &Actor, query: &InboxQuery) -> Result<Vec<Message>> {
        let run = match reader.attempt {
            Some(attempt) => {
                Some((attempt, db.task(self.project.id, attempt.team_task).await?.created_at))
            }
            None => None,
        };
        let after = match query.after {
            Some(id) => (self.visible_message(db, reader, id).await?.priority.number(), id),
            None => (0, 0),
        };
        let mail = Mail {
            member: &reader.name,
            run,
            own: query.own,
            acknowledged_too: query.all,
            since: query.since.unwrap_or(i64::MIN),
            priority: query.priority.unwrap_or(Priority::Low),
            after,
            limit: query.limit.unwrap_or(INBOX_PAGE),
            now: self.engine.now(),
        };
        db.mail(self.project.id, &mail).await
    }

    pub async fn acknowledge(&self, request: Acknowledgement) -> Result<()> {
        let (mut tx, reader) = self.begin_receipts(&request).await?;
        let task = reader.attempt.map(|attempt| attempt.task);
        let ids = tx.acknowledge(&reader.name, reader.attempt, &request.ids).await?;
        // What an attempt was told dies with its process, unless it is noted here.
        if let Some(task) = task.filter(|_| !ids.is_empty()) {
            let mut attempt = self.own_attempt(&mut tx, task).await?;
            attempt.heard.extend(ids);
            attempt.heard.drain(..attempt.heard.len().saturating_sub(HEARD_KEPT));
            tx.save_attempt(&mut attempt).await?;
        }
        tx.commit().await
    }

    /// Says in so many words that messages were understood. It does not take them out of the inbox.
    pub async fn confirm(&self, request: Acknowledgement) -> Result<()> {
        let (mut tx, reader) = self.begin_receipts(&request).await?;
        for &id in &request.ids {
            self.visible_message(&mut tx, &reader, id).await?;
        }
        tx.give_receipts(&reader.name, &request.ids, Reached::Confirmed).await?;
        tx.commit().await
    }

    async fn begin_receipts(&self, request: &Acknowledgement) -> Result<(Tx, Actor)> {
        self.caller.require_participant("acknowledge messages")?;
        if request.ids.len() > INBOX_PAGE {
            return Err(Error::invalid(format!(
                "acknowledge at most {INBOX_PAGE} messages at once"
            )));
        }
        let mut tx = self.write().await?;
        let reader = self.actor(&mut tx, request.member.as_deref()).await?;
        reader.mark_seen(&mut tx)?;
        Ok((tx, reader))
    }

    /// Direct messages that asked to be confirmed and have not been.
    pub async fn unconfirmed(&self, member: Option<&str>) -> Result<Vec<Message>> {
        let mut db = self.read().await?;
        let reader = self.actor(&mut db, member).await?;
        db.unconfirmed(self.project.id, &reader.name, self.engine.now()).await
    }

    /// None means that it is stored, and has reached nobody yet.
    pub async fn receipts(&self, message: i64) -> Result<Vec<Receipt>> {
        let mut db = self.read().await?;
        let reader = self.actor(&mut db, None).await?;
        self.visible_message(&mut db, &reader, message).await?;
        db.receipts(self.project.id, &[message]).await
    }

    pub async fn statistics(&self) -> Result<Statistics> {
        self.read().await?.statistics(self.project.id, self.engine.now()).await
    }

    /// Another's direct message is as good as not there.
    pub(super) async fn visible_message(
        &self,
        db: &mut Db,
        reader: &Actor,
        id: i64,
    ) -> Result<Message> {
        let message = db.message(self.project.id, id).await?;
        match reader.name == OWNER || message.is_visible_to(&reader.name) {
            true => Ok(message),
            false => Err(Error::not_found(format!("message #{id} not found"))),
        }
    }
}

/// Whether the change could have changed what `member`'s inbox answers.
pub(crate) fn may_reach(change: &Change, member: &str) -> bool {
    match change {
        Change::MessageSent { message } => {
            message.recipient.as_deref().is_none_or(|to| to == member)
        }
        Change::MemberRemoved { member: removed } => removed == member,
        _ => false,
    }
}
