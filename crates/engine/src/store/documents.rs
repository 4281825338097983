//! Packets and comments.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_model::access::BATON;
use baton_model::event::Change;
use baton_model::packet::{Packet, Part, Revision, RevisionKind};
use baton_model::task::Comment;
use baton_model::{Error, Result};

use super::sql::{Clauses, from_json, to_json};
use super::{Db, Tx};

/// They have to come by part, and then oldest first.
pub(super) fn add_revision(packet: &mut Packet, json: &str, body: &str) -> Result<()> {
    let revision: Revision = from_json(json)?;
    if let (Part::Document(document), false) =
        (&revision.part, revision.kind == RevisionKind::Conflict)
    {
        *packet.get_mut(*document) += body;
    }
    packet
        .revisions
        .pop_if(|last| last.kind == RevisionKind::Appended && last.part == revision.part);
    packet.revisions.push(revision);
    Ok(())
}

impl Db {
    pub async fn packet(&mut self, project: i64, task: i64) -> Result<Packet> {
        Ok(self.packets(project, &[task]).await?.remove(&task).unwrap_or_default())
    }

    pub async fn packets(&mut self, project: i64, tasks: &[i64]) -> Result<HashMap<i64, Packet>> {
        let select = "SELECT task, json, CASE WHEN part LIKE '%/%' THEN '' ELSE body END FROM documents
                      WHERE project = $1 AND task IN ({ids}) AND live = 1 ORDER BY task, part, revision";
        let mut packets: HashMap<i64, Packet> = HashMap::new();
        for (task, json, body) in
            self.rows_among::<(i64, String, String)>(select, &row![project], tasks).await?
        {
            add_revision(packets.entry(task).or_default(), &json, &body)?;
        }
        Ok(packets)
    }

    /// Newest first. It has all those whose packet has the words, and may have others.
    pub async fn tasks_with_documents_like(
        &mut self,
        project: i64,
        words: &str,
        below: i64,
        limit: i64,
    ) -> Result<Vec<i64>> {
        let mut clauses = Clauses::new(project);
        clauses.and("live = 1 AND part NOT LIKE '%/%' AND task <", Some(below));
        words.split_whitespace().for_each(|word| clauses.may_hold("LOWER(body)", word));
        let ending = format!("ORDER BY task DESC LIMIT {}", clauses.bind(limit));
        self.numbers(clauses.select("DISTINCT task FROM documents", &ending)).await
    }

    /// Newest first.
    pub async fn revisions(
        &mut self,
        project: i64,
        task: i64,
        part: &Part,
        below: i64,
        limit: i64,
    ) -> Result<Vec<Revision>> {
        self.objects(sql!(
            "SELECT json FROM documents WHERE project = $1 AND task = $2 AND part = $3 AND revision < $4
             ORDER BY revision DESC LIMIT $5",
            project, task, part.to_string(), below, limit,
        ))
        .await
    }

    pub async fn revision(
        &mut self,
        project: i64,
        task: i64,
        part: &Part,
        number: i64,
    ) -> Result<(Revision, Vec<u8>)> {
        let one = sql!(
            "SELECT json, body FROM documents WHERE project = $1 AND task = $2 AND part = $3 AND revision = $4",
            project,
            task,
            part.to_string(),
            number,
        );
        let (json, body) =
            self.row::<(String, String)>(one).await?.ok_or_else(|| match number {
                0 => Error::not_found(format!("task {task} has no {part}")),
                _ => Error::not_found(format!("task {task} has no revision {number} of {part}")),
            })?;
        let content = match part {
            Part::Document(_) => body.into_bytes(),
            Part::Attachment(_) => BASE64_STANDARD.decode(body).map_err(Error::unavailable)?,
        };
        Ok((from_json(&json)?, content))
    }

    /// The entries after a revision, each with its own.
    pub async fn work_log_after(
        &mut self,
        project: i64,
        task: i64,
        revision: i64,
    ) -> Result<Vec<(i64, String)>> {
        self.rows(sql!(
            "SELECT revision, body FROM documents
             WHERE project = $1 AND task = $2 AND part = 'work-log' AND revision > $3 ORDER BY revision",
            project, task, revision,
        ))
        .await
    }

    /// By task, oldest first.
    pub async fn comments(
        &mut self,
        project: i64,
        tasks: &[i64],
    ) -> Result<HashMap<i64, Vec<Comment>>> {
        let select = "SELECT task, json FROM comments WHERE project = $1 AND task IN ({ids}) ORDER BY task, id";
        let mut comments: HashMap<i64, Vec<Comment>> = HashMap::new();
        for (task, json) in self.rows_among::<(i64, String)>(select, &row![project], tasks).await? {
            comments.entry(task).or_default().push(from_json(&json)?);
        }
        Ok(comments)
    }

    pub async fn count_comments(&mut self, project: i64, task: i64) -> Result<i64> {
        let count =
            sql!("SELECT COUNT(*) FROM comments WHERE project = $1 AND task = $2", project, task);
        self.number_or_zero(count).await
    }
}

impl Tx {
    /// A document's content is UTF-8.
    pub async fn add_revision(
        &mut self,
        task: i64,
        revision: &Revision,
        content: &[u8],
    ) -> Result<()> {
        let (project, part) = (self.project, revision.part.to_string());
        if revision.revision > 1
            && matches!(revision.kind, RevisionKind::Saved | RevisionKind::Removed)
        {
            let retire = "UPDATE documents SET live = 0 WHERE project = $1 AND task = $2 AND part = $3 AND live = 1";
            self.execute(sql!(retire, project, task, &part)).await?;
        }
        let text = matches!(revision.part, Part::Document(_))
            .then(|| String::from_utf8_lossy(content).into_owned());
        let body = text.clone().unwrap_or_else(|| BASE64_STANDARD.encode(content));
        let is_live = revision.kind != RevisionKind::Removed;
        self.deferred.add(
            "INSERT INTO documents (project, task, part, revision, live, json, body) VALUES {rows}",
            [row![project, task, part, revision.revision, is_live, to_json(revision)?, body]],
        )?;
        self.emit(Change::DocumentWritten { task, revision: revision.clone(), text })
    }

    pub fn add_comment(&mut self, task: i64, comment: Comment) -> Result<()> {
        let row = row![self.project, task, self.next_seq(), to_json(&comment)?];
        self.deferred.add("INSERT INTO comments (project, task, id, json) VALUES {rows}", [row])?;
        self.emit(Change::CommentAdded { task, comment })
    }

    /// A comment of Baton's own.
    pub fn remark(&mut self, task: i64, text: String) -> Result<()> {
        self.add_comment(task, Comment { author: BATON.to_owned(), text, at: self.now })
    }
}
