//! The packet in a runner's checkout. The server works on a copy, and the two are kept alike.

use std::collections::HashMap;
use std::time::Duration;

use baton_model::packet::{MAX_ATTACHMENT, MAX_ATTACHMENTS};
use baton_model::{Result, context};

use super::Bytes;
use super::protocol::Changes;
use crate::shelf::{Edit, Shelf, Stamp};

/// A large file is sent only once it has been left alone for this long.
const SETTLED: Duration = Duration::from_secs(1);
const SMALL: u64 = 256 << 10;

/// By path: the file as the server's copy has it.
#[derive(Default)]
pub(super) struct Reported(HashMap<String, Stamp>);

impl Reported {
    pub fn changes(&mut self, shelf: &Shelf, folder: &str, at_rest: bool) -> Changes {
        let mut changes = Changes::default();
        let gone = self.0.extract_if(|path, _| shelf.stamp(path).is_none());
        changes.files.extend(gone.map(|(path, _)| (path, None)));
        let mut paths = shelf.files_in(folder, Shelf::PACKET_DEPTH, MAX_ATTACHMENTS);
        paths.truncate(4 * MAX_ATTACHMENTS);
        let mut size = 0;
        for path in paths.into_iter().chain([context::FILE.to_owned()]) {
            let Some(stamp) = shelf.stamp(&path).filter(|it| self.0.get(&path) != Some(it)) else {
                continue;
            };
            let age = stamp.modified.elapsed().unwrap_or_default();
            changes.has_more = size > MAX_ATTACHMENT;
            if !changes.has_more
                && (at_rest || age >= SETTLED || stamp.size <= SMALL)
                && let Ok(bytes) = shelf.read(&path, MAX_ATTACHMENT)
            {
                size += bytes.len();
                self.0.insert(path.clone(), stamp);
                changes.files.insert(path, Some((Bytes(bytes), age)));
            }
        }
        changes
    }

    /// A file that the member has just changed is left. The server then finds the conflict.
    pub fn apply(&mut self, shelf: &Shelf, edit: Edit) -> Result<()> {
        let is_as_reported =
            |path: &String| shelf.stamp(path).is_none_or(|it| self.0.get(path) == Some(&it));
        match edit {
            Edit::Append { path, bytes } => shelf.append(&path, &bytes.0)?,
            Edit::Replace { path, bytes, mode } if is_as_reported(&path) => {
                shelf.replace_as(&path, &bytes.0, mode)?;
                self.0.extend(shelf.stamp(&path).map(|stamp| (path, stamp)));
            }
            Edit::Remove { path } if is_as_reported(&path) => {
                shelf.remove(&path);
                self.0.remove(&path);
            }
            Edit::Replace { .. } | Edit::Remove { .. } => {}
        }
        Ok(())
    }
}
