//! The data folder, and the files by which commands find its server.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use baton_model::project::ServerStatus;
use serde::{Deserialize, Serialize};

/// A server holds it from before it opens the store until its last process has ended.
pub const SERVER_LOCK: &str = "server.lock";

const MOVED_TO: &str = "database-url";

pub struct Home(pub PathBuf);

/// What a server writes about itself, readable by its owner alone.
#[derive(Serialize, Deserialize)]
pub struct ServerRecord {
    #[serde(flatten)]
    pub status: ServerStatus,
    pub port: u16,
    pub background: bool,
    pub database: Option<String>,
    /// New at each start, and known to that server only.
    pub owner_token: String,
}

impl Home {
    pub fn find() -> Result<Self> {
        let folder = match std::env::var_os("BATON_HOME").filter(|folder| !folder.is_empty()) {
            Some(folder) => std::path::absolute(folder)?,
            None => {
                dirs::data_dir().context("there is no home folder; set BATON_HOME")?.join("baton")
            }
        };
        Ok(Self(folder))
    }

    /// Opens a file to lock, making the folder if need be.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        let folder = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        folder.and_then(|()| File::create(self.0.join(name))).with_context(|| self.unwritable())
    }

    /// On a full disk an empty file can still be made.
    pub fn check_room(&self) -> Result<()> {
        let probe = tempfile::tempfile_in(&self.0).and_then(|mut it| it.write_all(&[0; 4096]));
        probe.with_context(|| self.unwritable())
    }

    fn unwritable(&self) -> String {
        format!("cannot write to the data folder {}", self.0.display())
    }

    /// The record counts as live for as long as the returned file is open.
    pub fn publish(&self, record: &ServerRecord) -> Result<File> {
        let file = tempfile::NamedTempFile::new_in(&self.0).with_context(|| self.unwritable())?;
        serde_json::to_writer(file.as_file(), record).with_context(|| self.unwritable())?;
        file.as_file().sync_all()?;
        file.as_file().lock()?;
        Ok(file.persist(self.record_path())?)
    }

    /// The last server here, and whether it still runs. The lock tells; a pid or port could be
    /// someone else's by now.
    pub fn last_server(&self) -> Result<Option<(ServerRecord, bool)>> {
        let path = self.record_path();
        let unreadable = || format!("cannot read {}", path.display());
        let mut file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.with_context(unreadable)?,
        };
        let is_running = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let damaged = || format!("{} is damaged; delete it, or run `baton serve`", path.display());
        let mut json = String::new();
        file.read_to_string(&mut json).with_context(unreadable)?;
        Ok(Some((serde_json::from_str(&json).with_context(damaged)?, is_running)))
    }

    /// For each later server here that is given none.
    pub fn remember_database(&self, database: String) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(database.as_bytes()).and_then(|()| file.as_file().sync_all())?;
        file.persist(self.0.join(MOVED_TO))?;
        let Some((last, _)) = self.last_server()? else { return Ok(()) };
        self.publish(&ServerRecord { database: Some(database), ..last }).map(drop)
    }

    pub fn remembered_database(&self) -> Result<Option<String>> {
        match std::fs::read_to_string(self.0.join(MOVED_TO)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            url => Ok(Some(url?.trim().to_owned())),
        }
    }

    pub fn running_server(&self) -> Result<Option<ServerRecord>> {
        Ok(self.last_server()?.and_then(|(record, is_running)| is_running.then_some(record)))
    }

    /// Returns once no server runs here.
    pub fn wait_for_exit(&self) -> Result<()> {
        Ok(self.lock_file(SERVER_LOCK)?.lock_shared()?)
    }

    fn record_path(&self) -> PathBuf {
        self.0.join("server.json")
    }
}
