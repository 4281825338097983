//! Reading and writing packets. No write replaces text that its writer has not seen.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_model::access::{Access, Caller};
use baton_model::error::Code;
use baton_model::flow::Input;
use baton_model::packet::{
    MAX_ATTACHMENT, MAX_ATTACHMENTS, PACKETS, Part, Revision, RevisionKind, RevisionText, Save,
};
use baton_model::task::{Status, Task};
use baton_model::team::{MAX_CHECKS, MAX_COMMAND};
use baton_model::{Error, Result, criteria, text};
use similar::{ChangeTag, TextDiff};

use crate::Scope;
use crate::store::Tx;

const HISTORY_PAGE: i64 = 100;
/// Past this, a diff is still right but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_millis(500);

impl Scope {
    /// A stale save is kept as a revision of its own, and is then refused as a conflict.
    pub async fn save_part(&self, task: i64, part: Part, save: Save) -> Result<Revision> {
        let content = match (save.text, save.base64) {
            (Some(text), None) => Some(text.into_bytes()),
            (None, Some(encoded)) => Some(decode(&encoded)?),
            (None, None) if matches!(part, Part::Attachment(_)) => None,
            _ => return Err(Error::invalid("give either `text` or `base64`")),
        };
        if part == Part::CONTRACT {
            self.caller.require(Access::Operator, "change a contract")?;
        }
        let mut tx = self.write().await?;
        self.check_writer(&mut tx, task).await?;
        let saved =
            self.write_part(&mut tx, task, part, self.caller.author(), content, save.base).await?;
        tx.commit().await?;
        match saved.kind {
            RevisionKind::Conflict => Err(conflict(&saved)),
            _ => Ok(saved),
        }
    }

    pub(crate) async fn write_part(
        &self,
        tx: &mut Tx,
        task: i64,
        part: Part,
        by: &str,
        content: Option<Vec<u8>>,
        base: i64,
    ) -> Result<Revision> {
        let project = self.project.id;
        if part == Part::WORK_LOG {
            return Err(Error::invalid("the work log is only added to; use `baton task log`"));
        }
        let mut content = content.map(|bytes| checked(&part, bytes)).transpose()?;
        if let (Part::Document(_), Some(bytes)) = (&part, &mut content) {
            *bytes = self.masks_in(tx).await?.hide(&String::from_utf8_lossy(bytes)).into_bytes();
        }
        let packet = tx.packet(project, task).await?;
        let current = packet.base(&part);
        if current > 0 || content.is_none() {
            let (revision, held) = tx.revision(project, task, &part, current).await?;
            // Saving the current text again is how its conflicts are settled.
            let settles = base == current && packet.conflicts().any(|it| it.part == part);
            if content.as_ref() == Some(&held) && !settles {
                return Ok(revision);
            }
        } else if matches!(part, Part::Attachment(_))
            && packet.attachments().count() >= MAX_ATTACHMENTS
        {
            return Err(Error::invalid(format!(
                "a packet has at most {MAX_ATTACHMENTS} attachments"
            )));
        }
        let kind = match (&content, base == current || current == 0) {
            (Some(_), true) => RevisionKind::Saved,
            (Some(_), false) => RevisionKind::Conflict,
            (None, true) => RevisionKind::Removed,
            (None, false) => {
                return Err(Error::conflict(format!(
                    "{part} has changed meanwhile, so it was not removed"
                )));
            }
        };
        let content = content.unwrap_or_default();
        if (&part, kind) == (&Part::CONTRACT, RevisionKind::Saved) {
            self.change_terms(tx, task, &packet.contract, &String::from_utf8_lossy(&content))
                .await?;
        }
        let last = tx
            .revisions(project, task, &part, i64::MAX, 1)
            .await?
            .pop()
            .map_or(0, |it| it.revision);
        let (author, size) = (by.to_owned(), content.len() as i64);
        let revision = Revision { part, revision: last + 1, kind, author, at: tx.now, size };
        tx.add_revision(task, &revision, &content).await?;
        Ok(revision)
    }

    /// Only an admin chooses which commands run.
    pub(crate) fn check_contract(&self, old: &str, new: &str) -> Result<()> {
        text::check("the contract", new, text::MAX_DOCUMENT)?;
        let (known, commands) = (criteria::commands(old), criteria::commands(new));
        if commands.len() > MAX_CHECKS {
            return Err(Error::invalid(format!("a contract has at most {MAX_CHECKS} commands")));
        }
        commands.iter().filter(|command| !known.contains(command)).try_for_each(|command| {
            self.caller.require(Access::Admin, "put commands in a contract")?;
            text::check("a command in the contract", command, MAX_COMMAND)
        })
    }

    async fn change_terms(&self, tx: &mut Tx, task: i64, old: &str, new: &str) -> Result<()> {
        self.check_contract(old, new)?;
        let run = tx.run(self.project.id, task).await?;
        if run.is_none_or(|run| run.has_ended() || criteria::same_terms(old, new)) {
            return Ok(());
        }
        self.advance(tx, task, None, Input::ContractChanged { criteria: criteria::commands(new) })
            .await?;
        tx.void_last_verdict(task).await
    }

    pub async fn append_work_log(&self, task: i64, note: &str) -> Result<()> {
        text::check_filled("the entry", note, text::MAX_BODY)?;
        let by = self.caller.author();
        let entry = format!(
            "- **{by}**: {}\n",
            self.mask(text::normalize(note)).await?.trim().replace('\n', "\n  ")
        );
        let mut tx = self.write().await?;
        self.check_writer(&mut tx, task).await?;
        tx.extend_work_log(task, by, &entry).await?;
        tx.commit().await
    }

    /// A member writes to a task that is in its own hands, or that nobody has.
    pub(crate) async fn check_writer(&self, tx: &mut Tx, id: i64) -> Result<()> {
        self.caller.require_participant("write to a task")?;
        let task = tx.task(self.project.id, id).await?;
        match (&self.caller, task.holder()) {
            (Caller::Member { attempt: Some(_), .. }, _) => {
                self.own_attempt(tx, id).await.map(drop)
            }
            (Caller::Member { name, .. }, Some(holder))
                if holder != name || task.team.is_some() || task.given_to.is_some() =>
            {
                Err(Error::forbidden(format!(
                    "task {id} is with '{holder}'; comment on it instead"
                )))
            }
            (Caller::Member { .. }, None) if task.status == Status::Canceled => {
                Err(Error::conflict(format!("task {id} was canceled")))
            }
            _ => Ok(()),
        }
    }

    /// A page of revisions, newest first.
    pub async fn history(
        &self,
        task: i64,
        part: &Part,
        before: Option<i64>,
    ) -> Result<Vec<Revision>> {
        let mut db = self.read().await?;
        db.revisions(self.project.id, task, part, before.unwrap_or(i64::MAX), HISTORY_PAGE).await
    }

    /// The current one, unless another is named. Of the work log, a revision is one entry.
    pub async fn content(
        &self,
        task: i64,
        part: &Part,
        revision: Option<i64>,
    ) -> Result<(Revision, Vec<u8>)> {
        let (mut db, project) = (self.read().await?, self.project.id);
        let number = match revision {
            Some(number) => number,
            None => db.packet(project, task).await?.base(part),
        };
        db.revision(project, task, part, number).await
    }

    pub async fn revision(&self, task: i64, part: &Part, number: i64) -> Result<RevisionText> {
        let (revision, content) = self.content(task, part, Some(number)).await?;
        let earlier = self.history(task, part, Some(number)).await?;
        let old = match earlier.iter().find(|it| it.kind != RevisionKind::Conflict) {
            Some(old) if old.kind == RevisionKind::Saved => {
                self.content(task, part, Some(old.revision)).await?.1
            }
            _ => Vec::new(),
        };
        let as_text = |bytes| String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let (old, text) = (as_text(old), as_text(content));
        let compare = move || {
            let patch = old.zip(text.as_ref()).map(|(old, new)| {
                let diff =
                    TextDiff::configure().timeout(DIFF_TIME).diff_lines(old.as_str(), new.as_str());
                diff.unified_diff().missing_newline_hint(false).to_string()
            });
            RevisionText { revision, text, patch }
        };
        tokio::task::spawn_blocking(compare).await.map_err(Error::unavailable)
    }
}

impl Tx {
    /// For a part that has no revision yet.
    pub async fn add_first_revision(
        &mut self,
        task: i64,
        part: Part,
        by: &str,
        content: &[u8],
    ) -> Result<Revision> {
        let kind =
            if part == Part::WORK_LOG { RevisionKind::Appended } else { RevisionKind::Saved };
        let (author, size) = (by.to_owned(), content.len() as i64);
        let revision = Revision { part, revision: 1, kind, author, at: self.now, size };
        self.add_revision(task, &revision, content).await.map(|()| revision)
    }

    /// `lines` ends with a line break. Returns their revision.
    pub async fn extend_work_log(&mut self, task: i64, by: &str, lines: &str) -> Result<i64> {
        let (project, part) = (self.project, Part::WORK_LOG);
        let last = self.revisions(project, task, &part, i64::MAX, 1).await?.pop();
        let (number, size) = last.map_or((0, 0), |it| (it.revision, it.size));
        let (revision, size) = (number + 1, size + lines.len() as i64);
        if size > text::MAX_DOCUMENT as i64 {
            let detail = format!("the work log is full, at {} bytes", text::MAX_DOCUMENT);
            return Err(Error::new(Code::TooLarge, detail));
        }
        let (kind, author) = (RevisionKind::Appended, by.to_owned());
        let entry = Revision { part, revision, kind, author, at: self.now, size };
        self.add_revision(task, &entry, lines.as_bytes()).await.map(|()| revision)
    }
}

pub(crate) fn conflict(Revision { part, revision, .. }: &Revision) -> Error {
    Error::conflict(format!(
        "{part} was changed after you read it. That text stays, and yours is kept as revision \
         {revision}; join the two and save again"
    ))
}

pub(crate) fn decode(base64: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD
        .decode(base64)
        .map_err(|error| Error::invalid(format!("the base64 is not valid: {error}")))
}

/// The content as it is stored.
pub(crate) fn checked(part: &Part, content: Vec<u8>) -> Result<Vec<u8>> {
    match part {
        Part::Attachment(_) if content.len() <= MAX_ATTACHMENT => Ok(content),
        Part::Attachment(name) => {
            let limit = format!("an attachment is at most {} MiB", MAX_ATTACHMENT >> 20);
            Err(Error::new(Code::TooLarge, format!("{name} is too large: {limit}")))
        }
        Part::Document(_) => {
            let text = String::from_utf8(content)
                .map_err(|_| Error::invalid(format!("the {part} is not UTF-8 text")))?;
            text::check(&format!("the {part}"), &text, text::MAX_DOCUMENT)?;
            Ok(text::normalize(&text).into_bytes())
        }
    }
}

/// The lines of `new` that `old` lacks, each with its line break.
pub(crate) fn added_lines(old: &str, new: &str) -> String {
    let whole = |text: &str| text.lines().flat_map(|line| [line, "\n"]).collect::<String>();
    let (old, new) = (whole(old), whole(new));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old.as_str(), new.as_str());
    diff.iter_all_changes()
        .filter(|it| it.tag() == ChangeTag::Insert)
        .map(|it| it.value())
        .collect()
}

/// Within a checkout: `.ai/tasks/ID-TIME-SLUG`.
pub(crate) fn folder(task: &Task) -> String {
    const SLUG_WORDS: usize = 6;
    let time = jiff::Timestamp::from_millisecond(task.created_at).unwrap_or_default();
    let id =
        task.old_id.clone().filter(|id| is_plain_name(id)).unwrap_or_else(|| task.id.to_string());
    let title = task.title.to_lowercase();
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.take(SLUG_WORDS).collect::<Vec<_>>().join("-");
    let slug = if slug.is_empty() {
        "task"
    } else {
        slug[..slug.floor_char_boundary(60)].trim_end_matches('-')
    };
    let made = || format!("{id}-{}-{slug}", time.strftime("%Y%m%d%H%M%S"));
    format!(
        "{PACKETS}/{}",
        task.work.packet_folder.clone().filter(|it| is_plain_name(it)).unwrap_or_else(made)
    )
}

/// Safe as a folder's name, and in a git pattern.
fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.+".contains(c);
    name.len() <= 150 && name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain)
}
