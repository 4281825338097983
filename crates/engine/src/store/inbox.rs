//! What waits for each member, and the receipts for what no longer does.

use baton_model::access::AttemptKey;
use baton_model::event::Change;
use baton_model::message::{Message, Own, Priority, Reached, Receipt};
use baton_model::{Millis, Result};

use super::{Db, Tx};

/// Which of a member's messages to read.
#[derive(Clone)]
pub struct Mail<'a> {
    pub member: &'a str,
    /// For a team's member: its task, and when that was made. It gets nothing that belongs to
    /// other tasks, and no broadcast from before its own.
    pub run: Option<(AttemptKey, Millis)>,
    pub own: Own,
    pub acknowledged_too: bool,
    pub since: Millis,
    pub priority: Priority,
    /// The priority's number and the id of the last message already read.
    pub after: (i64, i64),
    pub limit: usize,
    pub now: Millis,
}

impl Db {
    /// The most urgent first, and then the oldest.
    pub async fn mail(&mut self, project: i64, mail: &Mail<'_>) -> Result<Vec<Message>> {
        let unread = "SELECT m.json FROM inbox i JOIN messages m ON m.project = i.project AND m.id = i.message
             WHERE i.project = $1 AND i.recipient = $2 AND i.own = $3
               AND (i.priority, i.message) > ($4, $5) AND i.priority <= $6
               AND ($7 IS NULL OR i.task IS NULL OR i.task IN ($7, $12))
               AND (m.recipient IS NOT NULL OR m.sent_at >= $8)
               AND m.sent_at > $9 AND m.expires_at > $10
             ORDER BY i.priority, i.message LIMIT $11";
        let history = "SELECT json FROM messages
             WHERE project = $1 AND (recipient = $2 OR recipient IS NULL)
               AND $3 = CASE WHEN sender <> $2 THEN 0 WHEN recipient = $2 THEN 1 ELSE 2 END
               AND (priority, id) > ($4, $5) AND priority <= $6
               AND ($7 IS NULL OR task IS NULL OR task IN ($7, $12))
               AND (recipient IS NOT NULL OR sent_at >= $8)
               AND sent_at > $9 AND expires_at > $10
             ORDER BY priority, id LIMIT $11";
        let (key, run_began) = mail.run.unzip();
        let mut messages: Vec<Message> = Vec::new();
        // One query for each, so that each reads the key in order and stops at the limit.
        for own in 0..=mail.own as i64 {
            let page = sql!(
                if mail.acknowledged_too { history } else { unread },
                project,
                mail.member,
                own,
                mail.after.0,
                mail.after.1,
                mail.priority.number(),
                key.map(|it| it.task),
                run_began.unwrap_or(i64::MIN),
                mail.since,
                mail.now,
                mail.limit as i64,
                key.map(|it| it.team_task),
            );
            messages.extend(self.objects::<Message>(page).await?);
        }
        messages.sort_by_key(|message| (message.priority, message.id));
        messages.truncate(mail.limit);
        Ok(messages)
    }

    pub async fn is_unread(&mut self, project: i64, member: &str, message: i64) -> Result<bool> {
        let waiting = sql!(
            "SELECT message FROM inbox WHERE project = $1 AND recipient = $2
               AND own IN (0, 1, 2) AND priority IN (1, 2, 3, 4) AND message = $3",
            project,
            member,
            message,
        );
        Ok(self.number(waiting).await?.is_some())
    }

    pub async fn receipts(&mut self, project: i64, messages: &[i64]) -> Result<Vec<Receipt>> {
        let select = "SELECT message, member, reached FROM receipts WHERE project = $1 AND message IN ({ids})";
        let rows =
            self.rows_among::<(i64, String, String)>(select, &row![project], messages).await?;
        rows.into_iter()
            .map(|(message, member, it)| Ok(Receipt { message, member, reached: it.parse()? }))
            .collect()
    }
}

impl Tx {
    /// Ids that are not in the inbox are passed over, so acknowledging twice is harmless.
    /// Returns the others.
    pub async fn acknowledge(
        &mut self,
        member: &str,
        key: Option<AttemptKey>,
        ids: &[i64],
    ) -> Result<Vec<i64>> {
        let (project, now) = (self.project, self.now);
        let delete = "DELETE FROM inbox WHERE project = $1 AND recipient = $2
                        AND own IN (0, 1, 2) AND priority IN (1, 2, 3, 4) AND message IN ({ids})
                        AND ($3 IS NULL OR task IS NULL OR task IN ($3, $4))
                      RETURNING message";
        let rows = self
            .rows_among(
                delete,
                &row![project, member, key.map(|it| it.task), key.map(|it| it.team_task)],
                ids,
            )
            .await?;
        let ids: Vec<i64> = rows.into_iter().map(|(id,)| id).collect();
        if ids.is_empty() {
            return Ok(ids);
        }
        // Reads skip expired messages. This only keeps them from piling up.
        self.deferred
            .add("DELETE FROM inbox WHERE project = ? AND expires_at <= ?", [row![project, now]])?;
        let (reached, member) = (Reached::Acknowledged, member.to_owned());
        let insert = "INSERT INTO receipts (project, message, member, reached) VALUES {rows} ON CONFLICT DO NOTHING";
        self.deferred
            .add(insert, ids.iter().map(|&id| row![project, id, &member, reached.as_str()]))?;
        self.emit(Change::MessagesReceived { member, ids: ids.clone(), reached })?;
        Ok(ids)
    }

    /// Tells the log of those that are new.
    pub async fn give_receipts(
        &mut self,
        member: &str,
        ids: &[i64],
        reached: Reached,
    ) -> Result<()> {
        let insert = "INSERT INTO receipts (project, message, member, reached)
                      SELECT project, id, $2, $3 FROM messages WHERE project = $1 AND id IN ({ids})
                      ON CONFLICT DO NOTHING RETURNING message";
        let values = row![self.project, member, reached.as_str()];
        let ids: Vec<i64> =
            self.rows_among(insert, &values, ids).await?.into_iter().map(|(id,)| id).collect();
        match ids.is_empty() {
            true => Ok(()),
            false => {
                self.emit(Change::MessagesReceived { member: member.to_owned(), ids, reached })
            }
        }
    }

    /// Gives a member that joins late the broadcasts that it has not had.
    pub async fn deliver_past_broadcasts(&mut self, member: &str) -> Result<()> {
        let insert = sql!(
            "INSERT INTO inbox (project, recipient, own, priority, message, expires_at)
             SELECT project, $2, CASE WHEN sender = $2 THEN 2 ELSE 0 END, priority, id, NULLIF(expires_at, $4)
             FROM messages m WHERE project = $1 AND recipient IS NULL AND task IS NULL AND expires_at > $3
               AND NOT EXISTS (SELECT 1 FROM receipts r WHERE r.project = $1 AND r.message = m.id
                               AND r.member = $2 AND r.reached = 'acknowledged')
             ON CONFLICT DO NOTHING",
            self.project, member, self.now, i64::MAX,
        );
        self.execute(insert).await.map(drop)
    }
}
