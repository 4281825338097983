use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use baton_model::event::Change;
use baton_model::message::{Message, Own, Priority, Statistics};
use baton_model::{Error, Millis, Result};

use super::sql::to_json;
use super::{Db, Tx};

/// A message, and the inboxes that it goes into.
pub struct Posting {
    pub message: Message,
    pub key: Option<String>,
    pub recipients: Vec<String>,
}

impl Db {
    pub async fn message(&mut self, project: i64, id: i64) -> Result<Message> {
        let one = sql!("SELECT json FROM messages WHERE project = $1 AND id = $2", project, id);
        self.object(one).await?.ok_or_else(|| Error::not_found(format!("message #{id} not found")))
    }

    /// Those that are still there.
    pub async fn messages(&mut self, project: i64, ids: &[i64]) -> Result<Vec<Message>> {
        let select = "SELECT json FROM messages WHERE project = $1 AND id IN ({ids}) ORDER BY id";
        self.objects_among(select, &row![project], ids).await
    }

    pub async fn message_with_key(
        &mut self,
        project: i64,
        sender: &str,
        key: &str,
    ) -> Result<Option<Message>> {
        self.object(sql!(
            "SELECT json FROM messages WHERE project = $1 AND sender = $2 AND idempotency_key = $3",
            project,
            sender,
            key,
        ))
        .await
    }

    /// Each with its message's id.
    pub async fn keys_like(&mut self, project: i64, pattern: &str) -> Result<HashMap<String, i64>> {
        let keys = sql!(
            "SELECT idempotency_key, id FROM messages WHERE project = $1 AND idempotency_key LIKE $2",
            project,
            pattern
        );
        Ok(self.rows(keys).await?.into_iter().collect())
    }

    pub async fn unconfirmed(
        &mut self,
        project: i64,
        member: &str,
        now: Millis,
    ) -> Result<Vec<Message>> {
        self.objects(sql!(
            "SELECT json FROM messages m
             WHERE project = $1 AND recipient = $2 AND requires_ack = 1 AND expires_at > $3
               AND NOT EXISTS (SELECT 1 FROM receipts r WHERE r.project = $1 AND r.message = m.id
                               AND r.member = $2 AND r.reached = 'confirmed')
             ORDER BY id",
            project,
            member,
            now,
        ))
        .await
    }

    pub async fn statistics(&mut self, project: i64, now: Millis) -> Result<Statistics> {
        let groups = sql!(
            "SELECT sender, priority, COUNT(*), COUNT(recipient), COUNT(NULLIF(requires_ack, 0))
             FROM messages WHERE project = $1 AND expires_at > $2 GROUP BY sender, priority",
            project,
            now,
        );
        let mut totals = Statistics::default();
        let (mut priorities, mut senders) = (BTreeMap::new(), BTreeMap::new());
        for (sender, priority, all, direct, asked) in
            self.rows::<(String, i64, i64, i64, i64)>(groups).await?
        {
            totals.direct += direct;
            totals.broadcasts += all - direct;
            totals.confirmations_asked += asked;
            *priorities.entry(Priority::from_number(priority).unwrap_or_default()).or_insert(0) +=
                all;
            *senders.entry(sender).or_insert(0) += all;
        }
        totals.priorities = Vec::from_iter(priorities);
        totals.top_senders = Vec::from_iter(senders);
        totals.top_senders.sort_by_key(|it| Reverse(it.1));
        totals.top_senders.truncate(5);

        let threads = sql!(
            "SELECT COUNT(DISTINCT thread) FROM messages WHERE project = $1 AND expires_at > $2",
            project,
            now
        );
        let given = sql!(
            "SELECT COUNT(*) FROM receipts WHERE project = $1 AND reached = 'confirmed'",
            project
        );
        totals.threads = self.number_or_zero(threads).await?;
        totals.confirmations_given = self.number_or_zero(given).await?;
        Ok(totals)
    }
}

impl Tx {
    pub fn add_messages(&mut self, postings: Vec<Posting>) -> Result<()> {
        let project = self.project;
        let (mut messages, mut inboxes) = (Vec::new(), Vec::new());
        for Posting { message, key, recipients } in postings {
            let Message { id, task, sent_at, expires_at, requires_ack, .. } = message;
            let priority = message.priority.number();
            messages.push(row![
                project,
                id,
                &message.sender,
                message.recipient.as_deref(),
                message.thread.as_deref(),
                task,
                priority,
                requires_ack,
                sent_at,
                expires_at.unwrap_or(i64::MAX),
                key.as_deref(),
                to_json(&message)?,
            ]);
            inboxes.extend(recipients.into_iter().map(|recipient| {
                let own = match (recipient == message.sender, &message.recipient) {
                    (false, _) => Own::None,
                    (true, Some(_)) => Own::Direct,
                    (true, None) => Own::All,
                };
                row![project, recipient, own as i64, priority, id, task, expires_at]
            }));
            self.emit(Change::MessageSent { message })?;
        }
        let insert = "INSERT INTO messages (project, id, sender, recipient, thread, task, priority,
                      requires_ack, sent_at, expires_at, idempotency_key, json) VALUES {rows}";
        self.deferred.add(insert, messages)?;
        let insert =
            "INSERT INTO inbox (project, recipient, own, priority, message, task, expires_at)
                      VALUES {rows}";
        self.deferred.add(insert, inboxes)
    }

    /// Every message and all that refers to one. Ids go on from where they were.
    pub async fn delete_messages(&mut self) -> Result<()> {
        self.forget_waits();
        for delete in [
            "DELETE FROM messages WHERE project = $1",
            "DELETE FROM inbox WHERE project = $1",
            "DELETE FROM receipts WHERE project = $1",
            "DELETE FROM waits WHERE project = $1",
            "DELETE FROM events WHERE project = $1 AND news = 1",
        ] {
            let delete = sql!(delete, self.project);
            self.execute(delete).await?;
        }
        Ok(())
    }
}
