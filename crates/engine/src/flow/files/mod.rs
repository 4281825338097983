//! Keeps the packet and the shared context in a checkout in step with the store, both ways.

mod inward;
mod outward;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use baton_model::flow::Run;
use baton_model::packet::{ATTACHMENTS, Document, MAX_ATTACHMENT, MAX_ATTACHMENTS, Part};
use baton_model::{Error, Result, context};
use baton_runner::outpost::SeatAt;
use baton_runner::shelf::{Shelf, Stamp};
use baton_runner::workspace::Workspace;
use serde::{Deserialize, Serialize};

use super::Job;
use super::start::Place;
use crate::store::hash;

const MEMORY: &str = "files.json";

/// What each file held when the two sides last agreed. It outlasts a crash, so that edits that
/// were not yet taken in are still told apart from the rest.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    turn: i64,
    /// By path: the revision, and a hash of the content.
    agreed: BTreeMap<String, (i64, String)>,
    /// By path: lines that others added to the file, which its next edit may not have seen.
    news: BTreeMap<String, String>,
    work_log: String,
    /// The entries that the file has: all up to this one, and those that came from it.
    work_log_revision: i64,
    own_entries: Vec<i64>,
}

pub(super) struct Files<'a> {
    job: &'a Job,
    run: &'a Run,
    workspace: &'a Workspace,
    /// Where the real files are, if these are a copy.
    seat: Option<&'a SeatAt>,
    shelf: Shelf,
    memory: Memory,
    stamps: HashMap<String, Stamp>,
    /// By attachment: when it was last taken in, and how long it has to wait.
    rests: HashMap<String, (Instant, Duration)>,
}

impl<'a> Files<'a> {
    pub async fn open(job: &'a Job, run: &'a Run, place: &'a Place) -> Result<Self> {
        let (workspace, seat) = (&place.workspace, place.seat.as_ref());
        let (shelf, kept) = match seat {
            Some(seat) => {
                let copy = Shelf::empty(&workspace.checkout())?;
                let kept = seat.pull(&copy, true, true).await?;
                (copy.with_journal(), kept)
            }
            None => (Shelf::open(&workspace.checkout())?, workspace.read_aside(MEMORY)),
        };
        let kept = kept.and_then(|json| serde_json::from_slice::<Memory>(&json).ok());
        let kept = kept.filter(|memory| memory.turn == run.turn);
        let is_resumed = kept.is_some();
        let memory = kept.unwrap_or(Memory { turn: run.turn, ..Memory::default() });
        let mut files = Self {
            job,
            run,
            workspace,
            seat,
            shelf,
            memory,
            stamps: HashMap::new(),
            rests: HashMap::new(),
        };
        if is_resumed {
            files.take_in(true).await?;
        } else {
            // Whatever the repository has under these names is not an edit.
            files.shelf.remove(&files.path(&Part::WORK_LOG));
            for (path, part) in [files.paths(), files.strays()].concat() {
                files.note_stamp(&path);
                if let Some(part @ Part::Attachment(_)) = part
                    && let Ok(bytes) = files.shelf.read(&path, MAX_ATTACHMENT)
                {
                    let history = job.scope.history(job.task, &part, None).await?;
                    // Not the revision that is current, so it is replaced, or removed if that was.
                    let revision = history.first().map_or(0, |_| i64::MAX);
                    files.memory.agreed.insert(path, (revision, hash(&bytes)));
                }
            }
        }
        files.put_out().await.map(|()| files)
    }

    /// With `at_rest`, no process is writing any more, so everything is read and put right.
    pub async fn sync(&mut self, at_rest: bool) -> Result<()> {
        if let Some(seat) = self.seat {
            seat.pull(&Shelf::open(&self.workspace.checkout())?, false, at_rest).await?;
        }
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

    /// Other files in the packet's folder. They become attachments once the member is at rest.
    fn strays(&self) -> Vec<(String, Option<Part>)> {
        let (known, folder) = (self.paths(), &self.run.packet_folder);
        let mut strays = self.shelf.files_in(folder, Shelf::PACKET_DEPTH, MAX_ATTACHMENTS);
        strays.retain(|path| known.iter().all(|it| it.0 != *path));
        let named = |path: String| {
            let name = path[self.run.packet_folder.len() + 1..]
                .trim_start_matches("attachments/")
                .replace('/', "-");
            Some((path, Some(Part::attachment(&name).ok()?)))
        };
        strays.into_iter().filter_map(named).take(MAX_ATTACHMENTS).collect()
    }

    fn note_stamp(&mut self, path: &str) {
        self.stamps.extend(self.shelf.stamp(path).map(|stamp| (path.to_owned(), stamp)));
    }

    async fn remember(&self) -> Result<()> {
        let json = serde_json::to_vec(&self.memory).map_err(Error::unavailable)?;
        match self.seat {
            Some(seat) => seat.push(self.shelf.take_journal(), json).await,
            None => self.workspace.write_aside(MEMORY, &json).map(drop),
        }
    }
}
