//! Backups, restoring them, and moving to another database.
//!
//! A backup is a SQLite database, whatever it was taken from, with a census of its own rows.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use baton_model::access::{Access, Caller};
use baton_model::fleet::Server;
use baton_model::{Error, Result};
use baton_runner::io_error;
use tempfile::TempDir;

use crate::store::{Census, Store, VERSION, damaged, is_damage, sqlite_url};
use crate::{Clock, Engine, Scope, system_clock};

const CENSUS: &str = "census";
const OWN_FILE: &str = "baton.db";

/// That of the data folder's own file, unless another is given.
pub fn database_url(home: &Path, database: Option<&str>) -> String {
    database.map_or_else(|| sqlite_url(&home.join(OWN_FILE), "rwc"), String::from)
}

/// It is backed up before it is migrated.
pub(crate) async fn open_store(home: &Path, database: Option<&str>, clock: Clock) -> Result<Store> {
    // SQLite would take it for a new database.
    let is_emptied = home.join(OWN_FILE).metadata().is_ok_and(|it| it.len() == 0)
        && home.join("projects").read_dir().is_ok_and(|mut it| it.next().is_some());
    let store = match is_emptied && database.is_none() {
        true => Err(damaged("it is empty")),
        false => Store::connect(&database_url(home, database), clock).await,
    };
    // A URL is not named, since it can hold a password.
    let store = store.map_err(|error| match database {
        None => Error::new(error.code, format!("{}: {error}", home.join(OWN_FILE).display())),
        Some(_) => error,
    })?;
    let version = store.version().await?;
    if (1..VERSION).contains(&version) {
        let file = keep_a_copy(&store, home, &format!("before-format-{VERSION}")).await?;
        tracing::warn!("the database is being migrated; it is backed up as {}", file.display());
    }
    store.migrate_to(VERSION).await.map(|()| store)
}

fn scratch(home: &Path) -> Result<(TempDir, PathBuf)> {
    let parent = home.join("tmp");
    let folder =
        std::fs::create_dir_all(&parent).and_then(|()| TempDir::with_prefix_in("backup", &parent));
    let folder = folder.map_err(io_error(&parent))?;
    let file = folder.path().join(OWN_FILE);
    Ok((folder, file))
}

async fn write(store: &Store, file: &Path, project: Option<i64>) -> Result<()> {
    let copy = Store::connect(&sqlite_url(file, "rwc"), system_clock()).await?;
    copy.forgo_log().await?;
    copy.migrate_to(store.version().await?).await?;
    let census =
        serde_json::to_string(&store.copy_to(&copy, project).await?).map_err(Error::unavailable)?;
    copy.write_directly().await?.set_fact(CENSUS, &census).await?;
    copy.close().await;
    Ok(())
}

async fn keep_a_copy(store: &Store, home: &Path, occasion: &str) -> Result<PathBuf> {
    let (_scratch, partial) = scratch(home)?;
    write(store, &partial, None).await?;
    shelve(&partial, home, occasion)
}

/// With its log, for whoever wants to salvage it.
fn set_aside_damaged(home: &Path) -> Result<PathBuf> {
    let kept = shelve(&home.join(OWN_FILE), home, "damaged")?;
    for extension in ["db-wal", "db-shm"] {
        let companion = home.join(OWN_FILE).with_extension(extension);
        match std::fs::rename(&companion, kept.with_extension(extension)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            outcome => outcome.map_err(io_error(&companion))?,
        }
    }
    Ok(kept)
}

/// Moves a database in among the backups.
fn shelve(database: &Path, home: &Path, occasion: &str) -> Result<PathBuf> {
    let folder = home.join("backups");
    let file = folder
        .join(format!("{}-{occasion}.db", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
    let moved = std::fs::create_dir_all(&folder).and_then(|()| std::fs::rename(database, &file));
    moved.and_then(|()| File::open(&folder)?.sync_all()).map_err(io_error(&file)).map(|()| file)
}

impl Engine {
    /// Of everything, at one moment. The file has no name.
    pub async fn back_up(&self, caller: &Caller) -> Result<File> {
        caller.require(Access::Admin, "take a backup")?;
        self.audit(caller, None, "took a backup").await?;
        self.copy(None).await
    }

    async fn copy(&self, project: Option<i64>) -> Result<File> {
        let (_scratch, file) = scratch(&self.0.config.home)?;
        write(&self.0.store, &file, project).await?;
        File::open(&file).map_err(io_error(&file))
    }
}

impl Scope {
    /// A backup of this project alone.
    pub async fn export_whole(&self) -> Result<File> {
        self.caller.require(Access::Admin, "export a project")?;
        self.audit("exported the project").await?;
        self.engine.copy(Some(self.project.id)).await
    }
}

pub struct Restored {
    pub projects: Vec<String>,
    pub rows: u64,
    /// Where what was there before is now.
    pub replaced: Option<PathBuf>,
}

/// Into a database that no server is using. The file is only read.
pub async fn restore(
    file: &Path,
    home: &Path,
    database: Option<&str>,
    replaces: bool,
) -> Result<Restored> {
    let (_scratch, copy) = scratch(home)?;
    let (mut from, mut to) =
        (File::open(file).map_err(io_error(file))?, File::create(&copy).map_err(io_error(&copy))?);
    std::io::copy(&mut from, &mut to).map_err(io_error(file))?;
    let open = async {
        let source = Store::connect(&sqlite_url(&copy, "rw"), system_clock()).await?;
        let census = match source.version().await? {
            0 => None,
            _ => source.read().await?.fact(CENSUS).await?,
        };
        let census = census.ok_or_else(|| Error::invalid("`baton backup` did not write it"))?;
        source
            .census()
            .await?
            .check(&serde_json::from_str::<Census>(&census).map_err(Error::invalid)?)?;
        source.migrate_to(VERSION).await?;
        // Ids that came after the backup are used again, and must not find the checkouts of then.
        source.write_directly().await?.renew_folders().await.map(|()| source)
    };
    let source = open.await.map_err(|error| {
        let cause =
            if is_damage(&error) { "it is damaged, or is no backup" } else { &error.detail };
        Error::invalid(format!("{} cannot be restored: {cause}", file.display()))
    })?;
    let work = async {
        match transfer(&source, home, database, replaces).await {
            // The source has been read in full, so it is the target that is damaged.
            Err(error) if is_damage(&error) && replaces && database.is_none() => {
                let replaced = Some(set_aside_damaged(home)?);
                Ok(Restored { replaced, ..transfer(&source, home, None, false).await? })
            }
            outcome => outcome,
        }
    };
    let outcome = work.await;
    source.close().await;
    outcome
}

/// The database that it comes from stays as it is.
pub async fn move_database(
    home: &Path,
    from: Option<&str>,
    to: &str,
    replaces: bool,
) -> Result<Restored> {
    if database_url(home, from) == to {
        return Err(Error::invalid("that is the database in use"));
    }
    let source = open_store(home, from, system_clock()).await?;
    require_unused(&source).await?;
    let outcome = transfer(&source, home, Some(to), replaces).await;
    source.close().await;
    outcome
}

/// A lease that a killed server left behind stands still.
async fn require_unused(store: &Store) -> Result<()> {
    let beats = async || -> Result<Vec<(Server, i64)>> {
        let rows = store.read().await?.servers().await?;
        Ok(rows.into_iter().map(|it| (it.server, it.beat)).collect())
    };
    let before = beats().await?;
    if before.is_empty() || !store.is_shared() {
        return Ok(());
    }
    let lease = before.iter().map(|it| it.0.lease_seconds).max().unwrap_or(0);
    tokio::time::sleep(Duration::from_secs(lease) / 2).await;
    match beats().await?.into_iter().find(|it| !before.contains(it)) {
        Some((server, _)) => Err(Error::conflict(format!(
            "a server on {} (pid {}) uses that database; stop it first",
            server.host, server.pid
        ))),
        None => Ok(()),
    }
}

async fn transfer(
    source: &Store,
    home: &Path,
    database: Option<&str>,
    replaces: bool,
) -> Result<Restored> {
    let target = open_store(home, database, system_clock()).await?;
    let work = async {
        require_unused(&target).await?;
        let mut db = target.read().await?;
        let is_in_use = db.projects().await?.iter().any(|it| it.last_event > 0)
            || !db.accounts().await?.is_empty();
        drop(db);
        let replaced = match (is_in_use, replaces) {
            (false, _) => None,
            (true, true) => Some(keep_a_copy(&target, home, "replaced").await?),
            (true, false) => {
                return Err(Error::conflict(
                    "that database has work in it. --replace backs it up, and then replaces it",
                ));
            }
        };
        let rows = source.copy_to(&target, None).await?.rows();
        let projects =
            target.read().await?.projects().await?.into_iter().map(|it| it.project.name).collect();
        Ok(Restored { projects, rows, replaced })
    };
    let outcome = work.await;
    target.close().await;
    outcome
}
