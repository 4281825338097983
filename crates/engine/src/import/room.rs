//! Stops an import while it is being read, since a short line can make a large record.

use baton_model::error::Code;
use baton_model::import::MAX_IMPORT;
use baton_model::text::grouped;
use baton_model::{Error, Result};

const MAX_TASKS: usize = 100_000;

/// What an import's files have used so far.
#[derive(Default)]
pub struct Room {
    tasks: usize,
    bytes: usize,
}

impl Room {
    pub fn take(&mut self, tasks: usize, bytes: usize) -> Result<()> {
        (self.tasks, self.bytes) = (self.tasks + tasks, self.bytes + bytes);
        if self.tasks <= MAX_TASKS && self.bytes <= MAX_IMPORT {
            return Ok(());
        }
        let (tasks, size) = (grouped(MAX_TASKS as u64), MAX_IMPORT >> 20);
        Err(Error::new(Code::TooLarge, format!("an import is at most {tasks} tasks of {size} MiB")))
    }
}
