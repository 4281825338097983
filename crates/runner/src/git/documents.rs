//! Work whose result is files to read: snapshots of a plain folder, and what a commit wrote.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_model::access::BATON;
use baton_model::chain::Writing;
use baton_model::error::Code;
use baton_model::flow::PLAIN_FOLDER;
use baton_model::{Error, Result};

use super::{Identity, Mirror, git};
use crate::io_error;

const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 500 << 20;
const MAX_SHOWN: usize = 1 << 20;
const FILES_SHOWN: usize = 20;
/// More names than this may not fit on a command line.
const FILES_NAMED: usize = 2000;

/// Files go in and come out byte for byte.
const ATTRIBUTES: &str =
    "* -filter -text -ident -working-tree-encoding -export-ignore -export-subst\n";

impl Mirror {
    fn keep_bytes(&self) -> Result<()> {
        let (info, file) = (self.path.join("info"), self.path.join("info/attributes"));
        if fs::read(&file).is_ok_and(|it| it == ATTRIBUTES.as_bytes()) {
            return Ok(());
        }
        fs::create_dir_all(info)
            .and_then(|()| fs::write(&file, ATTRIBUTES))
            .map_err(io_error(&file))
    }

    /// Commits the folder as it now is, without `except` and what is hidden.
    pub async fn snapshot(&self, folder: &Path, except: &Path) -> Result<String> {
        let _alone = self.refreshing.lock().await;
        let (root, except) = (folder.to_owned(), except.to_owned());
        let listing = tokio::task::spawn_blocking(move || list(&root, &except));
        let names = listing.await.map_err(Error::unavailable)??;
        let (list, index) = (self.path.join("names"), self.path.join("index"));
        self.keep_bytes()?;
        let written = fs::write(self.path.join("exclude"), "")
            .and_then(|()| fs::write(&list, names))
            .and_then(|()| fs::File::open(&list));
        let names = written.map_err(io_error(&self.path))?;
        git(&self.path, &["init", "--quiet", "--bare", "--template="]).bytes().await?;
        for stale in [index.with_extension("lock"), index] {
            let _ = fs::remove_file(stale);
        }
        let mut add = git(folder, &["update-index", "--add", "--remove", "-z", "--stdin"]);
        add.0.env("GIT_DIR", &self.path).env("GIT_WORK_TREE", folder).stdin(names);
        add.bytes().await?;

        let tree = git(&self.path, &["write-tree"]).text().await?;
        let mut commit = git(&self.path, &["commit-tree", &tree, "-m", "The folder as it was"]);
        if let Ok(last) = self.origin.tip(PLAIN_FOLDER).await {
            commit = commit.arg("-p").arg(last);
        }
        let commit = commit.by(&Identity::of(BATON)).text().await?;
        let branch = format!("refs/heads/{PLAIN_FOLDER}");
        git(&self.path, &["update-ref", &branch, &commit]).bytes().await.map(|_| commit)
    }

    /// The regular files that `to` adds or changes, each with its object.
    async fn written(&self, from: &str, to: &str) -> Result<Vec<(PathBuf, String)>> {
        let file = |(path, entry): (PathBuf, String)| {
            let (mode, object) = entry.split_once(' ')?;
            mode.starts_with("100").then(|| (path, object.to_owned()))
        };
        Ok(self.changes(from, to).await?.into_iter().filter_map(file).collect())
    }

    pub async fn writings(&self, from: &str, to: &str) -> Result<Vec<Writing>> {
        let mut writings = Vec::new();
        for (path, object) in self.written(from, to).await?.into_iter().take(FILES_NAMED) {
            let mut text = None;
            if writings.len() < FILES_SHOWN
                && let Some(bytes) = self.read(&object, MAX_SHOWN).await?
            {
                text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
            }
            writings.push(Writing { path: path.to_string_lossy().into_owned(), text });
        }
        Ok(writings)
    }

    /// Each with its path, unless they are too much to send in one reply.
    pub async fn written_files(&self, from: &str, to: &str) -> Result<Vec<(String, Vec<u8>)>> {
        const FILES: usize = 100;
        const BYTES: usize = 5 << 20;
        let too_much =
            || Error::invalid(format!("they are over {FILES} files or {} MiB", BYTES >> 20));
        let (written, mut files, mut room) = (self.written(from, to).await?, Vec::new(), BYTES);
        if written.len() > FILES {
            return Err(too_much());
        }
        for (path, object) in written {
            let bytes = self.read(&object, room).await?.ok_or_else(too_much)?;
            room -= bytes.len();
            files.push((path.to_string_lossy().into_owned(), bytes));
        }
        Ok(files)
    }

    /// The one file that was written, or a zip of them all. Nothing, if none was.
    pub async fn download(&self, from: &str, to: &str) -> Result<Option<(String, Vec<u8>)>> {
        let (name, command) = match &self.written(from, to).await?[..] {
            [] => return Ok(None),
            [(path, object)] => {
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                (name, git(&self.path, &["cat-file", "blob", object]))
            }
            files => {
                self.keep_bytes()?;
                let mut zip =
                    git(&self.path, &["--literal-pathspecs", "archive", "--format=zip", to, "--"]);
                zip.0.args(files.iter().map(|it| &it.0).filter(|_| files.len() <= FILES_NAMED));
                ("result.zip".to_owned(), zip)
            }
        };
        Ok(Some((name, command.bytes().await?)))
    }
}

/// The paths of its regular files, each ended by NUL.
fn list(root: &Path, except: &Path) -> Result<Vec<u8>> {
    let (mut names, mut folders, mut count, mut bytes) = (Vec::new(), vec![root.to_owned()], 0, 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(io_error(&folder))? {
            let path = entry.map_err(io_error(&folder))?.path();
            if path == except || path.file_name().is_some_and(|it| it.as_bytes().starts_with(b"."))
            {
                continue;
            }
            let facts = path.symlink_metadata().map_err(io_error(&path))?;
            (count, bytes) = (count + 1, bytes + facts.len());
            if count > MAX_FILES || bytes > MAX_BYTES {
                let detail = format!(
                    "{} is not a git repository, and a plain folder holds at most {MAX_FILES} files and {} MiB; use a smaller one",
                    root.display(),
                    MAX_BYTES >> 20
                );
                return Err(Error::new(Code::TooLarge, detail));
            }
            if facts.is_dir() {
                folders.push(path);
            } else if let (true, Ok(name)) = (facts.is_file(), path.strip_prefix(root)) {
                names.extend(name.as_os_str().as_bytes().iter().chain(&[0]));
            }
        }
    }
    Ok(names)
}
