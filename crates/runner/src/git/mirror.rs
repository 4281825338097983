//! Baton's own bare copy of a repository. Checkouts borrow its objects, so it is never pruned.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use baton_model::access::BATON;
use baton_model::error::Code;
use baton_model::{Error, Result};
use tokio::sync::Mutex;

use super::upstream::{finish, own_sign_in};
use super::{Identity, Repository, Source, Upstream, failure, fetch, fields, git, line, path};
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

#[derive(Debug, PartialEq, Eq)]
pub enum Merge {
    Clean(String),
    Conflicts(Vec<String>),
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

    /// The same, from `upstream` if there is one.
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
            .arg(format!("+HEAD:{name}"))
            .arg(format!("+refs/heads/*:{name}-branches/*"));
        // Refuses trees that hold `.git` or `..`.
        command.0.env("GIT_CONFIG_PARAMETERS", "'fetch.fsckObjects'='true'");
        command.bytes().await?;
        let commit = git(&self.path, &["rev-parse", "--verify", &name]).text().await?;
        self.take_submodules(&commit, checkout).await.map(|_| commit)
    }

    async fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        git(&self.path, &["merge-base", one, other]).answer().await
    }

    pub async fn is_ancestor(&self, ancestor: &str, of: &str) -> Result<bool> {
        Ok(git(&self.path, &["merge-base", "--is-ancestor", ancestor, of])
            .answer()
            .await?
            .is_some())
    }

    /// Where `work` leaves the branch whose tip is `tip`. If it still holds commits of
    /// `last_base` that have since been taken off the branch, the newest of those instead: they
    /// are not the team's work, and must not pass for it.
    pub async fn base(&self, work: &str, last_base: &str, tip: &str) -> Result<Option<String>> {
        if last_base != tip
            && let Some(inherited) = self.merge_base(last_base, work).await?
            && !self.is_ancestor(&inherited, tip).await?
        {
            return Ok(Some(inherited));
        }
        self.merge_base(tip, work).await
    }

    /// What each changed path is in `to`, as git's "MODE OBJECT".
    pub async fn changes(&self, from: &str, to: &str) -> Result<BTreeMap<PathBuf, String>> {
        let raw = git(&self.path, &["diff-tree", "-r", "-z", from, to]).bytes().await?;
        let fields: Vec<&[u8]> = fields(&raw).collect();
        let entry = |pair: &[&[u8]]| {
            let record = line(pair[0]);
            let words: Vec<&str> = record.split(' ').collect();
            Some((path(pair[1]).to_owned(), format!("{} {}", words.get(1)?, words.get(3)?)))
        };
        Ok(fields.chunks_exact(2).filter_map(entry).collect())
    }

    /// The paths that `from` has, and that `to` changes or removes.
    pub async fn altered(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let options = ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=a", from, to];
        Ok(fields(&git(&self.path, &options).bytes().await?).map(line).collect())
    }

    /// A folder that was committed as a repository of its own, and so without its files.
    pub async fn nested_repository<'a>(
        &self,
        work: &str,
        changes: &'a BTreeMap<PathBuf, String>,
    ) -> Result<Option<&'a Path>> {
        for (folder, _) in changes.iter().filter(|(_, entry)| entry.starts_with("160000")) {
            let settings = ["config", "--blob", &format!("{work}:.gitmodules"), "--fixed-value"];
            let lookup = git(&self.path, &settings).arg("--get-regexp").arg(r"\.path$").arg(folder);
            if !lookup.output().await?.status.success() {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// The commit that brought `work` onto the branch whose tip is `tip`, if any has.
    pub async fn landed_as(&self, work: &str, tip: &str) -> Result<Option<String>> {
        if !self.is_ancestor(work, tip).await? {
            return Ok(None);
        }
        let range = format!("{work}..{tip}");
        let after =
            git(&self.path, &["rev-list", "--ancestry-path", "--merges", &range]).text().await?;
        Ok(Some(after.lines().last().unwrap_or(work).to_owned()))
    }

    /// `head` with each of `others` that merges cleanly, and those that do not.
    pub async fn combine(&self, head: &str, others: &[String]) -> Result<(String, Vec<String>)> {
        let (mut head, mut conflicts) = (head.to_owned(), Vec::new());
        for other in others {
            if self.is_ancestor(&head, other).await? {
                head.clone_from(other);
            } else if !self.is_ancestor(other, &head).await? {
                match self
                    .merge(&head, other, "Combine the members' work", &Identity::of(BATON))
                    .await?
                {
                    Merge::Clean(commit) => head = commit,
                    Merge::Conflicts(_) => conflicts.push(other.clone()),
                }
            }
        }
        Ok((head, conflicts))
    }

    /// With the files that conflict, if any do. Those have conflict markers in the tree.
    pub async fn merged_tree(
        &self,
        one: &str,
        other: &str,
    ) -> Result<(String, Option<Vec<String>>)> {
        let options = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        // A bare repository reads no `.gitattributes`. Before `attr.tree`, only the top one can be given.
        let top = git(&self.path, &["cat-file", "blob", &format!("{one}:.gitattributes")]);
        let file = tempfile::NamedTempFile::new_in(&self.path).map_err(io_error(&self.path))?;
        std::fs::write(&file, top.output().await?.stdout).map_err(io_error(&self.path))?;
        let (top, all) =
            (format!("core.attributesFile={}", file.path().display()), format!("attr.tree={one}"));
        let mut merge = git(&self.path, &[&["-c", &top, "-c", &all][..], &options].concat());
        // So that a commit cannot set off one of the user's merge drivers, unconfined.
        merge.0.env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = merge.arg(one).arg(other).output().await?;
        let mut names = fields(&output.stdout).map(line);
        match (output.status.code(), names.next()) {
            (Some(0), Some(tree)) => Ok((tree, None)),
            (Some(1), Some(tree)) => Ok((tree, Some(names.collect()))),
            _ => Err(failure(&output)),
        }
    }

    /// Builds a merge commit whose second parent is `work`, unchanged. No branch moves.
    pub async fn merge(
        &self,
        tip: &str,
        work: &str,
        message: &str,
        by: &Identity,
    ) -> Result<Merge> {
        let tree = match self.merged_tree(tip, work).await? {
            (_, Some(files)) => return Ok(Merge::Conflicts(files)),
            (tree, None) => tree,
        };
        let commit = git(&self.path, &["commit-tree", &tree, "-p", tip, "-p", work, "-m", message]);
        commit.by(by).text().await.map(Merge::Clean)
    }
}
