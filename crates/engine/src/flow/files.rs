//! Keeps the packet and the shared context in a checkout in step with the store, both ways.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use baton_model::context;
use baton_model::error::Code;
use baton_model::flow::Run;
use baton_model::packet::{
    ATTACHMENTS, Document, MAX_ATTACHMENT, MAX_ATTACHMENTS, Part, RevisionKind,
};
use baton_model::{Error, Result, text};
use baton_runner::shelf::{Shelf, Stamp};
use baton_runner::workspace::Workspace;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Job;
use crate::bus::Notice;
use crate::packets::{added_lines, checked, conflict};
use crate::store::Tx;

/// A file that was written more lately than this may be half written.
const SETTLED: Duration = Duration::from_millis(150);
const MEMORY: &str = "files.json";

/// What each file held when the two sides last agreed. It outlasts a crash, so that edits that
/// were not yet taken in are still told apart from the rest.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    turn: i64,
    /// By path: the revision, and a hash of the content.
    agreed: BTreeMap<String, (i64, String)>,
    work_log: String,
    /// The entries that the file has: all up to this one, and those that came from it.
    work_log_revision: i64,
    own_entries: Vec<i64>,
}

pub(super) struct Files<'a> {
    job: &'a Job,
    run: &'a Run,
    workspace: &'a Workspace,
    shelf: Shelf,
    memory: Memory,
    stamps: HashMap<String, Stamp>,
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl<'a> Files<'a> {
    pub async fn open(job: &'a Job, run: &'a Run, workspace: &'a Workspace) -> Result<Self> {
        let kept = workspace
            .read_aside(MEMORY)
            .and_then(|json| serde_json::from_slice::<Memory>(&json).ok());
        let kept = kept.filter(|memory| memory.turn == run.turn);
        let is_resumed = kept.is_some();
        let memory = kept.unwrap_or(Memory { turn: run.turn, ..Memory::default() });
        let shelf = Shelf::open(&workspace.checkout())?;
        let mut files = Self { job, run, workspace, shelf, memory, stamps: HashMap::new() };
        if is_resumed {
            files.take_in(true).await?;
        } else {
            // Whatever the repository has under these names is not an edit.
            files.shelf.remove(&files.path(&Part::WORK_LOG));
            files.paths().iter().for_each(|(path, _)| files.note_stamp(path));
        }
        files.put_out().await.map(|()| files)
    }

    /// With `at_rest`, no process is writing any more, so everything is read and put right.
    pub async fn sync(&mut self, at_rest: bool) -> Result<()> {
        if self.take_in(at_rest).await? || at_rest {
            self.refresh().await;
        }
        Ok(())
    }

    /// For when the store has changed. A member that has spoilt the folder does not stop its run.
    pub async fn refresh(&mut self) {
        if let Err(error) = self.put_out().await {
            tracing::warn!(
                "task {}'s packet was not written to its checkout: {error}",
                self.job.task
            );
        }
    }

    fn path(&self, part: &Part) -> String {
        format!("{}/{}", self.run.packet_folder, part.path())
    }

    /// The shared context has no part.
    fn paths(&self) -> Vec<(String, Option<Part>)> {
        let names = self
            .shelf
            .names_in(&format!("{}/{ATTACHMENTS}", self.run.packet_folder), 2 * MAX_ATTACHMENTS);
        let attachments = names.iter().filter_map(|name| Part::attachment(name).ok());
        let parts = Document::ALL.iter().map(|&it| Part::Document(it)).chain(attachments);
        parts
            .map(|part| (self.path(&part), Some(part)))
            .chain([(context::FILE.to_owned(), None)])
            .collect()
    }

    fn note_stamp(&mut self, path: &str) {
        self.stamps.extend(self.shelf.stamp(path).map(|stamp| (path.to_owned(), stamp)));
    }

    /// Returns whether any file has changed or gone.
    async fn take_in(&mut self, at_rest: bool) -> Result<bool> {
        let mut is_changed = false;
        for (path, part) in self.paths() {
            let Some(stamp) = self.shelf.stamp(&path) else {
                is_changed |= self.stamps.remove(&path).is_some();
                continue;
            };
            let is_settled = at_rest || !stamp.modified.elapsed().is_ok_and(|age| age < SETTLED);
            let is_log = part == Some(Part::WORK_LOG);
            if !at_rest && (self.stamps.get(&path) == Some(&stamp) || !is_settled && !is_log) {
                continue;
            }
            let Ok(bytes) = self.shelf.read(&path, MAX_ATTACHMENT) else { continue };
            let is_whole_append =
                bytes.starts_with(self.memory.work_log.as_bytes()) && bytes.ends_with(b"\n");
            if !is_settled && !is_whole_append {
                continue;
            }
            let (base, agreed) = self.memory.agreed.get(&path).cloned().unwrap_or_default();
            if agreed != hash(&bytes) {
                self.take_edit(&path, part, &bytes, base).await?;
                is_changed = true;
            }
            self.stamps.extend(is_settled.then_some((path, stamp)));
        }
        Ok(is_changed)
    }

    /// What cannot be saved is set aside, and the member is told why.
    async fn take_edit(
        &mut self,
        path: &str,
        part: Option<Part>,
        bytes: &[u8],
        base: i64,
    ) -> Result<()> {
        let (scope, member) = (&self.job.scope, self.run.member_name(self.run.holder));
        let mut tx = scope.write().await?;
        let (revision, complaint) = match self.save(&mut tx, part, bytes, base).await {
            Ok(saved) => tx.commit().await.map(|()| saved)?,
            Err(error) if error.code == Code::Unavailable => return Err(error),
            Err(error) => {
                drop(tx);
                let name = format!("refused-{}", path.rsplit('/').next().unwrap_or_default());
                let copy = self.workspace.write_aside(&name, bytes)?;
                (-1, Some(format!("{error}. Your version is in {}", copy.display())))
            }
        };
        if let Some(complaint) = complaint {
            let (body, mut tx) = (
                format!("Your change to {path} was not taken: {complaint}."),
                scope.write().await?,
            );
            scope.notify(&mut tx, Notice::on_task(member, self.job.task, body)).await?;
            tx.commit().await?;
        }
        self.memory.agreed.insert(path.to_owned(), (revision, hash(bytes)));
        self.remember()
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
                if !added.trim().is_empty() {
                    self.memory.own_entries.push(tx.extend_work_log(*task, member, &added).await?);
                }
                Ok((0, None))
            }
            Some(part) => {
                let content = checked(&part, bytes.to_vec())?;
                let saved = scope.write_part(tx, *task, part, member, Some(content), base).await?;
                Ok(match saved.kind {
                    RevisionKind::Conflict => (-1, Some(conflict(&saved).detail)),
                    _ => (saved.revision, None),
                })
            }
        }
    }

    async fn put_out(&mut self) -> Result<()> {
        let Job { scope, task, .. } = self.job;
        let (detail, context) = (scope.task(*task).await?, scope.context(*task).await?);
        let packet = &detail.packet;
        for &document in Document::ALL.iter().filter(|&&it| it != Document::WorkLog) {
            let part = Part::Document(document);
            self.write(
                &self.path(&part),
                packet.base(&part),
                packet.get(document).as_bytes(),
                part != Part::CONTRACT,
            )?;
        }
        for current in packet.attachments() {
            let path = self.path(&current.part);
            if self.is_outdated(&path, current.revision) {
                let (_, bytes) =
                    scope.content(*task, &current.part, Some(current.revision)).await?;
                self.write(&path, current.revision, &bytes, true)?;
            }
        }
        for (path, part) in self.paths() {
            let was_saved = self.memory.agreed.get(&path).is_some_and(|it| it.0 > 0);
            if was_saved
                && part.is_some_and(|part| packet.base(&part) == 0)
                && !self.is_edited(&path)
            {
                self.shelf.remove(&path);
                self.memory.agreed.remove(&path);
            }
        }
        let json = format!("{:#}\n", crate::context::file::render(&detail, &context));
        self.write(context::FILE, context.revision, json.as_bytes(), true)?;
        self.extend_work_log().await?;
        self.remember()
    }

    async fn extend_work_log(&mut self) -> Result<()> {
        let (Job { scope, task, .. }, path) = (self.job, self.path(&Part::WORK_LOG));
        let is_missing = self.shelf.stamp(&path).is_none();
        let Memory { work_log, work_log_revision, own_entries, agreed, .. } = &mut self.memory;
        if is_missing {
            (*work_log, *work_log_revision, *own_entries) = Default::default();
        }
        let entries =
            scope.read().await?.work_log_after(scope.project.id, *task, *work_log_revision).await?;
        let others = entries.iter().filter(|(number, _)| !own_entries.contains(number));
        let mut news: String = others.map(|(_, text)| text.as_str()).collect();
        if !(news.is_empty() || work_log.is_empty() || work_log.ends_with('\n')) {
            news.insert(0, '\n');
        }
        if is_missing || !news.is_empty() {
            self.shelf.append(&path, news.as_bytes())?;
            *work_log += &news;
            agreed.insert(path, (0, hash(work_log.as_bytes())));
        }
        *work_log_revision = entries.last().map_or(*work_log_revision, |it| it.0);
        own_entries.retain(|number| number > work_log_revision);
        Ok(())
    }

    fn is_outdated(&self, path: &str, revision: i64) -> bool {
        self.memory.agreed.get(path).is_none_or(|it| it.0 != revision)
            || self.shelf.stamp(path).is_none()
    }

    fn is_edited(&self, path: &str) -> bool {
        self.shelf.stamp(path).is_some_and(|stamp| self.stamps.get(path) != Some(&stamp))
    }

    /// An edit that is not yet taken in is left for the next look, which finds the conflict.
    fn write(&mut self, path: &str, revision: i64, bytes: &[u8], is_writable: bool) -> Result<()> {
        if self.is_outdated(path, revision) && !self.is_edited(path) {
            self.shelf.replace(path, bytes, is_writable)?;
            self.memory.agreed.insert(path.to_owned(), (revision, hash(bytes)));
            self.note_stamp(path);
        }
        Ok(())
    }

    fn remember(&self) -> Result<()> {
        let json = serde_json::to_vec(&self.memory).map_err(Error::unavailable)?;
        self.workspace.write_aside(MEMORY, &json).map(drop)
    }
}
