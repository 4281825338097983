//! A temporary folder that lasts as long as one family of processes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

pub struct Temporary(pub PathBuf);

impl Temporary {
    /// `lock` names the checkout, and is held.
    pub fn make(scratch: &Path, lock: &Path) -> io::Result<Self> {
        // Short, since sockets are made in it and their paths are limited.
        let mut hasher = DefaultHasher::new();
        lock.hash(&mut hasher);
        let folder = scratch.join(format!("{:x}", hasher.finish() >> 16));
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).map(|()| Self(folder))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
