use baton_model::Result;
use baton_model::access::OWNER;
use baton_model::event::Change;
use baton_model::message::Message;
use sqlx::AssertSqlSafe;

use super::sql::{Sql, placeholders};
use super::{Db, Tx};

type Columns = (i64, String, Option<String>, String, Option<String>, Option<i64>, i64);

fn message((id, sender, recipient, body, thread, task, sent_at): Columns) -> Message {
    Message { id, sender, recipient, body, thread, task, sent_at }
}

impl Db {
    /// What `recipient` has not acknowledged, oldest first. With a `task`, leaves out what
    /// belongs to other tasks.
    pub async fn inbox(
        &mut self,
        project: i64,
        recipient: &str,
        task: Option<i64>,
        after: i64,
        limit: i64,
    ) -> Result<Vec<Message>> {
        let waiting = sql!(
            "SELECT m.id, m.sender, m.recipient, m.body, m.thread, m.task, m.sent_at
             FROM inbox i JOIN messages m ON m.project = i.project AND m.id = i.message
             WHERE i.project = $1 AND i.recipient = $2 AND i.message > $4
               AND ($3 IS NULL OR i.task IS NULL OR i.task = $3)
             ORDER BY i.message LIMIT $5",
            project,
            recipient,
            task,
            after,
            limit,
        );
        Ok(self.rows(waiting).await?.into_iter().map(message).collect())
    }

    pub async fn message_with_key(
        &mut self,
        project: i64,
        sender: &str,
        key: &str,
    ) -> Result<Option<Message>> {
        let earlier = sql!(
            "SELECT id, sender, recipient, body, thread, task, sent_at FROM messages
             WHERE project = $1 AND sender = $2 AND idempotency_key = $3",
            project,
            sender,
            key,
        );
        Ok(self.row(earlier).await?.map(message))
    }
}

impl Tx {
    pub async fn add_message(&mut self, message: &Message, key: Option<&str>) -> Result<()> {
        let (project, Message { id, sender, task, .. }) = (self.project, message);
        self.execute(sql!(
            "INSERT INTO messages
             (project, id, sender, recipient, body, thread, task, sent_at, idempotency_key)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            project,
            *id,
            sender,
            message.recipient.as_deref(),
            &message.body,
            message.thread.as_deref(),
            *task,
            message.sent_at,
            key,
        ))
        .await?;
        let deliver = match &message.recipient {
            Some(recipient) => sql!(
                "INSERT INTO inbox (project, message, task, recipient) VALUES ($1, $2, $3, $4)",
                project,
                *id,
                *task,
                recipient,
            ),
            None => sql!(
                "INSERT INTO inbox (project, message, task, recipient)
                 SELECT $1, $2, $3, name
                 FROM (SELECT name FROM members WHERE project = $1 UNION ALL SELECT $5) everyone
                 WHERE name <> $4",
                project,
                *id,
                *task,
                sender,
                OWNER,
            ),
        };
        self.execute(deliver).await?;
        self.emit(Change::MessageSent { message: message.clone() })
    }

    /// Ids that are not in the inbox are passed over, so acknowledging twice is harmless.
    pub async fn acknowledge(
        &mut self,
        member: &str,
        task: Option<i64>,
        ids: &[i64],
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let delete = format!(
            "DELETE FROM inbox WHERE project = $1 AND recipient = $2
               AND ($3 IS NULL OR task IS NULL OR task = $3) AND message IN ({})
             RETURNING message",
            placeholders(4, ids.len())
        );
        let values = [self.project.into(), member.into(), task.into()];
        let values = values.into_iter().chain(ids.iter().map(|&id| id.into())).collect();
        let rows = self.rows::<(i64,)>(Sql::new(AssertSqlSafe(delete), values)).await?;
        let ids: Vec<i64> = rows.into_iter().map(|(id,)| id).collect();
        match ids.is_empty() {
            true => Ok(()),
            false => self.emit(Change::MessagesAcknowledged { member: member.to_owned(), ids }),
        }
    }
}
