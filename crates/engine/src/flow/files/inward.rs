//! Takes in what the member has written.

use std::time::{Duration, Instant};

use baton_model::error::Code;
use baton_model::packet::{MAX_ATTACHMENT, Part, RevisionKind};
use baton_model::{Error, Result, text};
use baton_runner::io_error;

use super::{Files, Job};
use crate::board::packets::{added_lines, conflict};
use crate::bus::Notice;
use crate::store::{Tx, hash};

/// A file that was written more lately than this may be half written.
const SETTLED: Duration = Duration::from_millis(150);
/// An attachment that keeps changing, such as a log, waits this long and then ever longer.
const FIRST_REST: Duration = Duration::from_secs(2);

impl Files<'_> {
    /// Returns whether any file has changed or gone.
    pub(super) async fn take_in(&mut self, at_rest: bool) -> Result<bool> {
        let mut is_changed = false;
        for (path, part) in
            [self.paths(), if at_rest { self.strays() } else { Vec::new() }].concat()
        {
            let Some(stamp) = self.shelf.stamp(&path) else {
                is_changed |= self.stamps.remove(&path).is_some();
                continue;
            };
            let is_settled = at_rest || !stamp.modified.elapsed().is_ok_and(|age| age < SETTLED);
            let is_log = part == Some(Part::WORK_LOG);
            let is_resting =
                self.rests.get(&path).is_some_and(|(since, rest)| since.elapsed() < *rest);
            if !at_rest
                && (self.stamps.get(&path) == Some(&stamp) || !is_settled && !is_log || is_resting)
            {
                continue;
            }
            let Ok(bytes) = self.shelf.read(&path, MAX_ATTACHMENT) else { continue };
            let is_whole_append =
                bytes.starts_with(self.memory.work_log.as_bytes()) && bytes.ends_with(b"\n");
            // The output of a slow command may still be on its way into it.
            let is_cut_short = || {
                serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_err_and(|it| it.is_eof())
            };
            let is_unfinished =
                !at_rest && !is_log && (bytes.is_empty() || part.is_none() && is_cut_short());
            if !is_settled && !is_whole_append || is_unfinished {
                continue;
            }
            let (base, agreed) = self.memory.agreed.get(&path).cloned().unwrap_or_default();
            if agreed != hash(&bytes) {
                if let Some(Part::Attachment(_)) = part {
                    let rest = self.rests.get(&path).map_or(FIRST_REST, |it| 2 * it.1);
                    self.rests.insert(path.clone(), (Instant::now(), rest));
                }
                // An edit that drops what others have just added was made to an older copy.
                let (news, text) = (
                    self.memory.news.remove(&path).unwrap_or_default(),
                    String::from_utf8_lossy(&bytes),
                );
                let is_stale = !news.lines().all(|line| text.contains(line.trim()));
                self.take_edit(&path, part, &bytes, if is_stale { -1 } else { base }, at_rest)
                    .await?;
                is_changed = true;
            }
            self.stamps.extend(is_settled.then_some((path, stamp)));
        }
        Ok(is_changed)
    }

    /// What cannot be saved is set aside, and the member is told why. If it has gone, the person is.
    async fn take_edit(
        &mut self,
        path: &str,
        part: Option<Part>,
        bytes: &[u8],
        base: i64,
        at_rest: bool,
    ) -> Result<()> {
        let (scope, member) = (&self.job.scope, self.run.member_name(self.run.holder));
        let mut tx = scope.write().await?;
        let (revision, complaint) = match self.save(&mut tx, part, bytes, base).await {
            Ok(saved) => tx.commit().await.map(|()| saved)?,
            Err(error) if error.code == Code::Unavailable => return Err(error),
            Err(error) => {
                drop(tx);
                (-1, Some(format!("{error}{}", self.set_aside(path, bytes)?)))
            }
        };
        if let Some(complaint) = complaint {
            let (body, mut tx) = (
                format!("The change that {member} made to {path} was not taken: {complaint}."),
                scope.write().await?,
            );
            if at_rest {
                tx.remark(self.job.task, body)?;
            } else {
                scope.notify(&mut tx, Notice::on_task(member, self.job.task, body)).await?;
            }
            tx.commit().await?;
        }
        self.memory.agreed.insert(path.to_owned(), (revision, hash(bytes)));
        self.remember().await
    }

    /// Where it outlasts the checkout. Returns words that say where.
    fn set_aside(&self, path: &str, bytes: &[u8]) -> Result<String> {
        if bytes.len() > MAX_ATTACHMENT {
            return Ok(String::new());
        }
        let folder = self.job.scope.project.folder.join("refused");
        let name = path.rsplit('/').next().unwrap_or_default();
        let copy = folder.join(format!("{}-{}-{name}", self.job.task, &hash(bytes)[..8]));
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(&copy, bytes))
            .map_err(io_error(&copy))?;
        Ok(format!(". That version is in {}", copy.display()))
    }

    /// Returns the revision that the file now stands for, or -1 if it has to be written anew.
    async fn save(
        &mut self,
        tx: &mut Tx,
        part: Option<Part>,
        bytes: &[u8],
        base: i64,
    ) -> Result<(i64, Option<String>)> {
        let (Job { scope, task, .. }, member) = (self.job, self.run.member_name(self.run.holder));
        match part {
            None => {
                let json = text::normalize(&String::from_utf8_lossy(bytes));
                let written = serde_json::from_str(&json)
                    .map_err(|error| Error::invalid(format!("it is not JSON: {error}")))?;
                scope.take_context_file(tx, *task, member, &written).await.map(|()| (-1, None))
            }
            Some(Part::CONTRACT) => Err(Error::forbidden("only a person can change a contract")),
            Some(Part::WORK_LOG) => {
                let log = String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}");
                let added =
                    added_lines(&std::mem::replace(&mut self.memory.work_log, log.clone()), &log);
                let added = scope.masks_in(tx).await?.hide(&added);
                if !added.trim().is_empty() {
                    self.memory.own_entries.push(tx.extend_work_log(*task, member, &added).await?);
                }
                Ok((0, None))
            }
            Some(part) => {
                let content = match part {
                    Part::Document(_) => {
                        String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}").into_bytes()
                    }
                    Part::Attachment(_) => bytes.to_vec(),
                };
                // A stray file has no base of its own, and replaces only what the member itself wrote.
                let packet = tx.packet(scope.project.id, *task).await?;
                let own = packet
                    .attachments()
                    .find(|it| it.part == part && (it.author == member || base == i64::MAX));
                let base = own.map_or(base, |it| it.revision);
                let saved = scope.write_part(tx, *task, part, member, Some(content), base).await?;
                Ok(match saved.kind {
                    RevisionKind::Conflict => (-1, Some(conflict(&saved).detail)),
                    _ => (saved.revision, None),
                })
            }
        }
    }
}
