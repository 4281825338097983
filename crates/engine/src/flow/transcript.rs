//! Stores an attempt's transcript in batches, apart from the project's log.

use std::time::Duration;

use baton_model::Result;
use baton_model::attempt::{Entry, EntryKind};
use tokio::time::Instant;

use crate::Scope;

const MAX_ENTRY: usize = 64 << 10;
const MAX_TRANSCRIPT: usize = 8 << 20;
const BATCH_BYTES: usize = 64 << 10;
const BATCH_DELAY: Duration = Duration::from_millis(250);
/// Counted for each entry, so that empty lines are not free.
const ENTRY_OVERHEAD: usize = 32;

pub(super) struct Transcript<'a> {
    scope: &'a Scope,
    attempt: i64,
    batch: Vec<Entry>,
    batch_bytes: usize,
    due: Option<Instant>,
    batches: i64,
    total_bytes: usize,
}

impl<'a> Transcript<'a> {
    pub fn new(scope: &'a Scope, attempt: i64) -> Self {
        Self {
            scope,
            attempt,
            batch: vec![],
            batch_bytes: 0,
            due: None,
            batches: 0,
            total_bytes: 0,
        }
    }

    /// After what another server has stored of it.
    pub async fn go_on(&mut self) -> Result<()> {
        let (batches, bytes) =
            self.scope.read().await?.transcript_extent(self.scope.project.id, self.attempt).await?;
        (self.batches, self.total_bytes) = (batches, bytes as usize);
        Ok(())
    }

    /// When [`Self::flush`] should next be called.
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub async fn add(&mut self, mut entry: Entry) -> Result<()> {
        if self.total_bytes > MAX_TRANSCRIPT {
            return Ok(());
        }
        entry.text = self.scope.mask(entry.text).await?;
        if entry.text.len() > MAX_ENTRY {
            entry.text.truncate(entry.text.floor_char_boundary(MAX_ENTRY));
            entry.text.push_str("\n[the rest was left out]");
        }
        self.batch_bytes += entry.text.len() + ENTRY_OVERHEAD;
        self.total_bytes += entry.text.len() + ENTRY_OVERHEAD;
        match self.batch.last_mut() {
            Some(last) if last.kind == EntryKind::Output && entry.kind == EntryKind::Output => {
                last.text.extend(["\n", &entry.text]);
            }
            _ => self.batch.push(entry),
        }
        if self.total_bytes > MAX_TRANSCRIPT {
            let text = format!("[the transcript ends here, at {} MiB]", MAX_TRANSCRIPT >> 20);
            self.batch.push(Entry { kind: EntryKind::Error, text });
        }
        self.due.get_or_insert_with(|| Instant::now() + BATCH_DELAY);
        if self.batch_bytes >= BATCH_BYTES { self.flush().await } else { Ok(()) }
    }

    pub async fn flush(&mut self) -> Result<()> {
        if self.due.take().is_none() {
            return Ok(());
        }
        self.batches += 1;
        self.batch_bytes = 0;
        let entries = std::mem::take(&mut self.batch);
        let mut db = self.scope.engine.0.store.write_directly().await?;
        db.add_transcript(
            self.scope.project.id,
            self.attempt,
            self.batches,
            &entries,
            self.scope.engine.now(),
        )
        .await
    }
}
