//! Baton's own bare copy of a repository. Checkouts borrow its objects, so it is never pruned.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use baton_model::error::Code;
use baton_model::{Error, Result};
use tokio::sync::Mutex;

use super::upstream::{finish, own_sign_in};
use super::{Repository, Source, Upstream, fetch, git};
use crate::process::Launcher;
use crate::{io_error, remove_folder};

pub struct Mirror {
    pub origin: Repository,
    pub path: PathBuf,
    /// That of a repository with no folder here, whose origin is then the mirror itself.
    pub(super) url: Option<String>,
    /// The user's git folder, once known. Two fetches at once would fail on each other's ref
    /// locks, so this is held during one.
    pub(super) refreshing: Mutex<Option<PathBuf>>,
}

impl Mirror {
    pub fn new(origin: Repository, path: PathBuf) -> Self {
        Self { origin, path, url: None, refreshing: Mutex::default() }
    }

    /// One that is its own origin: a runner's, or that of a plain folder, which is only ever read.
    pub fn standalone(path: PathBuf) -> Self {
        Self::new(Repository { path: path.clone() }, path)
    }

    pub fn of_url(url: String, path: PathBuf) -> Self {
        Self { url: Some(url), ..Self::standalone(path) }
    }

    /// The user's repository, once there is something of it here to ask.
    pub async fn repository(&self) -> Result<&Repository> {
        if self.url.is_some() && !self.path.exists() {
            let _alone = self.refreshing.lock().await;
            self.follow_url().await?;
        }
        Ok(&self.origin)
    }

    /// Catches up with the user's repository, and returns the tip of `branch`.
    pub async fn refresh(&self, branch: &str) -> Result<String> {
        self.refresh_from(None, branch).await
    }

    /// Whether the repository is elsewhere, so that what is known of it here can be old.
    pub fn is_of_url(&self) -> bool {
        self.url.is_some()
    }

    /// As [`Self::refresh`], from `upstream` if there is one.
    pub async fn refresh_from(&self, upstream: Option<&Upstream>, branch: &str) -> Result<String> {
        let mut git_folder = self.refreshing.lock().await;
        if upstream.is_none() || !self.path.exists() {
            self.follow_url().await?;
        }
        let tip = match upstream {
            Some(upstream) => {
                self.make_ready("HEAD", &mut git_folder).await?;
                self.follow_upstream(upstream, branch).await?
            }
            None => {
                let tip = self.origin.tip(branch).await?;
                self.make_ready(&tip, &mut git_folder).await?;
                self.copy_branches(branch, tip).await?
            }
        };
        self.take_submodules(&tip, self.origin.path.as_path().into()).await.map(|_| tip)
    }

    async fn make_ready(&self, tip: &str, git_folder: &mut Option<PathBuf>) -> Result<()> {
        if !self.path.exists() {
            self.origin.check_complete(tip).await?;
            self.create(self.origin.path.as_os_str()).await?;
        }
        let git_folder = match &*git_folder {
            Some(known) => known,
            None => &*git_folder.insert(self.origin.common_folder().await?),
        };
        // What the user ignores in private, such as `.env`, members must not commit either.
        let ignored = std::fs::read(git_folder.join("info/exclude")).unwrap_or_default();
        let copy = self.path.join("exclude");
        if std::fs::read(&copy).ok().as_ref() != Some(&ignored) {
            std::fs::write(&copy, ignored).map_err(io_error(&copy))?;
        }
        Ok(())
    }

    async fn copy_branches(&self, branch: &str, tip: String) -> Result<String> {
        let copy = Repository { path: self.path.clone() };
        if copy.tip(branch).await.as_ref() == Ok(&tip) {
            return Ok(tip);
        }
        let mut fetch = fetch(&self.path, &["--prune", "--update-shallow"], &self.origin.path);
        // A partial clone first has to get the files that it has never needed.
        fetch.0.envs(own_sign_in()).env("GIT_NO_LAZY_FETCH", "0").stdin(self.turn().await?);
        fetch.arg("+refs/heads/*:refs/heads/*").arg("+refs/tags/*:refs/tags/*").bytes().await?;
        copy.tip(branch).await
    }

    /// A lock to give git as its input. Git goes on when its caller is stopped, or the server is
    /// killed, and so holds this for longer than they hold `refreshing`.
    async fn turn(&self) -> Result<File> {
        let path = self.path.with_extension("lock");
        let take = move || {
            let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            let file = folder.and_then(|()| File::create(&path));
            file.and_then(|file| file.lock().map(|()| file)).map_err(io_error(&path))
        };
        tokio::task::spawn_blocking(take).await.map_err(Error::unavailable)?
    }

    pub(super) async fn create(&self, from: &OsStr) -> Result<()> {
        let turn = self.turn().await?;
        // Made under another name, so that a crash never leaves half a mirror.
        let partial = self.path.with_extension("partial");
        remove_folder(&partial).await?;
        tokio::fs::create_dir_all(&partial).await.map_err(io_error(&partial))?;
        let options = ["--quiet", "--bare", "--no-hardlinks", "--dissociate", "--template="];
        let clone =
            git(&partial, &[&["clone", "--config", "gc.auto=0"][..], &options, &["--"]].concat());
        let mut clone = clone.arg(from).arg(".");
        match self.url {
            Some(_) => finish(clone.signed_in(&own_sign_in())).await?,
            None => {
                clone.0.stdin(turn);
                clone.bytes().await?;
            }
        }
        tokio::fs::rename(&partial, &self.path).await.map_err(io_error(&self.path))
    }

    /// After `error`, fails if the mirror is damaged. Git would blame the checkout or the repository
    /// that it was reading from, and name no way out.
    pub async fn rule_out_damage(&self, error: &Error) -> Result<()> {
        if error.code != Code::Unavailable || !self.path.exists() {
            return Ok(());
        }
        // Only commits, since the copy of a partial clone can rightly lack the rest.
        let check = ["--git-dir=.", "rev-list", "--quiet", "--all"];
        match git(&self.path, &check).output().await {
            Ok(output) if !output.status.success() => Err(Error::conflict(format!(
                "Baton's copy of the repository is damaged. Delete {}, and it is made again when \
                 the run is resumed ({error})",
                self.path.display()
            ))),
            _ => Ok(()),
        }
    }

    /// Keeps a checkout's HEAD and branches for good under the attempt's id, and returns HEAD.
    pub async fn take_work(
        &self,
        folder: &Path,
        owner: Option<&Launcher>,
        attempt: i64,
    ) -> Result<String> {
        let checkout = Source { folder, owner };
        let name = format!("refs/baton/attempts/{attempt}");
        let mut command = checkout
            .fetch(&self.path, &[])?
            .patiently()
            .arg(format!("+HEAD:{name}"))
            .arg(format!("+refs/heads/*:{name}-branches/*"));
        // Refuses trees that hold `.git` or `..`.
        command.0.env("GIT_CONFIG_PARAMETERS", "'fetch.fsckObjects'='true'");
        command.bytes().await?;
        let commit = git(&self.path, &["rev-parse", "--verify", &name]).text().await?;
        self.take_submodules(&commit, checkout).await.map(|_| commit)
    }
}
