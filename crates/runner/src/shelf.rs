//! Files that Baton and a member both use, within that member's checkout.
//!
//! The member can put a link or a pipe anywhere, so no path may lead out and no read may block.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::SystemTime;

use baton_model::Result;
use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use parking_lot::Mutex;
use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use crate::io_error;
use crate::outpost::Bytes;

/// Where git does not look.
const INCOMING: &str = ".git/baton-incoming";

/// With what has been done to it, where it stands in for a checkout on a runner.
pub struct Shelf(Dir, Option<Mutex<Vec<Edit>>>);

#[derive(Serialize, Deserialize)]
pub enum Edit {
    Replace { path: String, bytes: Bytes, mode: u32 },
    Append { path: String, bytes: Bytes },
    Remove { path: String },
}

/// Changes when a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub modified: SystemTime,
}

fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags((OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32);
    options
}

pub(crate) fn read_within(folder: &Dir, path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    folder.open_with(path, options().read(true))?.take(most as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Shelf {
    /// How deep in a packet's folder a member's files are found.
    pub const PACKET_DEPTH: usize = 3;

    pub fn open(checkout: &Path) -> Result<Self> {
        let folder = Dir::open_ambient_dir(checkout, cap_std::ambient_authority());
        folder.map(|folder| Self(folder, None)).map_err(io_error(checkout))
    }

    /// A folder that is no checkout, made anew.
    pub fn empty(folder: &Path) -> Result<Self> {
        let _ = std::fs::remove_dir_all(folder);
        std::fs::create_dir_all(folder.join(".git")).map_err(io_error(folder))?;
        Self::open(folder)
    }

    pub fn with_journal(self) -> Self {
        Self(self.0, Some(Mutex::default()))
    }

    pub fn take_journal(&self) -> Vec<Edit> {
        self.1.as_ref().map(|it| std::mem::take(&mut *it.lock())).unwrap_or_default()
    }

    fn note(&self, edit: impl FnOnce(String) -> Edit, path: &str) {
        if let Some(journal) = &self.1 {
            journal.lock().push(edit(path.to_owned()));
        }
    }

    pub(crate) fn set_modified(&self, path: &str, time: SystemTime) -> Result<()> {
        let file = self.0.open_with(path, options().read(true));
        file.and_then(|it| it.into_std().set_modified(time)).map_err(io_error(Path::new(path)))
    }

    /// The plain files in a folder and in those below it, to that depth.
    pub fn files_in(&self, folder: &str, depth: usize, most: usize) -> Vec<String> {
        let (mut folders, mut all) = (vec![folder.to_owned()], Vec::new());
        for _ in 0..depth {
            let inside = |folder: &String| {
                Vec::from_iter(
                    self.names_in(folder, 2 * most).iter().map(|it| format!("{folder}/{it}")),
                )
            };
            let paths = folders.iter().take(most).flat_map(inside);
            let files: Vec<String>;
            (files, folders) = paths.partition(|path| self.stamp(path).is_some());
            all.extend(files);
        }
        all
    }

    /// None unless it is a plain file.
    pub fn stamp(&self, path: &str) -> Option<Stamp> {
        let file = self.0.symlink_metadata(path).ok().filter(|it| it.is_file())?;
        Some(Stamp { size: file.len(), modified: file.modified().ok()?.into_std() })
    }

    pub fn names_in(&self, folder: &str, most: usize) -> Vec<String> {
        let entries = self.0.read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).take(most).collect()
    }

    /// Stops one byte past `most`.
    pub fn read(&self, path: &str, most: usize) -> Result<Vec<u8>> {
        read_within(&self.0, path.as_ref(), most).map_err(io_error(Path::new(path)))
    }

    /// A reader sees all of the old file or all of the new.
    pub fn replace(&self, path: &str, bytes: &[u8], is_writable: bool) -> Result<()> {
        self.replace_as(path, bytes, if is_writable { 0o644 } else { 0o444 })
    }

    pub(crate) fn is_executable(&self, path: &str) -> bool {
        self.0.symlink_metadata(path).is_ok_and(|it| it.is_file() && it.mode() & 0o100 != 0)
    }

    pub(crate) fn replace_as(&self, path: &str, bytes: &[u8], mode: u32) -> Result<()> {
        self.note(|path| Edit::Replace { path, bytes: Bytes(bytes.to_vec()), mode }, path);
        self.writing(path, || {
            let _ = self.0.remove_file(INCOMING);
            self.0
                .open_with(INCOMING, options().write(true).create_new(true).mode(mode))?
                .write_all(bytes)?;
            self.0.rename(INCOMING, &self.0, path)
        })
    }

    /// In place, so that the member's own appends are not lost.
    pub fn append(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.note(|path| Edit::Append { path, bytes: Bytes(bytes.to_vec()) }, path);
        self.writing(path, || {
            self.0.open_with(path, options().append(true).create(true))?.write_all(bytes)
        })
    }

    pub fn remove(&self, path: &str) {
        self.note(|path| Edit::Remove { path }, path);
        let _ = self.0.remove_file(path);
    }

    fn writing(&self, path: &str, write: impl FnOnce() -> io::Result<()>) -> Result<()> {
        let folder =
            path.rsplit_once('/').map_or(Ok(()), |(folder, _)| self.0.create_dir_all(folder));
        folder.and_then(|()| write()).map_err(io_error(Path::new(path)))
    }
}
