//! Questions about the user's repository. Only landing ever writes to it.

use std::path::{Path, PathBuf};

use baton_model::access::BATON;
use baton_model::{Error, Result};

use super::{Identity, fields, git, line};

#[derive(Clone, Debug)]
pub struct Repository {
    pub path: PathBuf,
}

impl Repository {
    /// The repository that holds `folder`, if one does.
    pub async fn find(folder: &Path) -> Result<Option<Self>> {
        match git(folder, &["rev-parse", "--show-toplevel"]).text().await {
            Ok(top) => Ok(Some(Self { path: top.into() })),
            Err(error) if error.detail.contains("not a git repository") => Ok(None),
            Err(error) if error.detail.contains("must be run in a work tree") => {
                let bare = git(folder, &["rev-parse", "--absolute-git-dir"]).text().await?;
                Ok(Some(Self { path: bare.into() }))
            }
            Err(error) => Err(error),
        }
    }

    /// Makes a repository of the files in `path`, with one commit on `main`.
    pub async fn create(path: &Path, message: &str) -> Result<Self> {
        git(path, &["init", "--quiet", "--initial-branch=main"]).bytes().await?;
        git(path, &["add", "--all"]).bytes().await?;
        let commit = git(path, &["commit", "--quiet", "--no-gpg-sign", "--message", message]);
        commit.by(&Identity::of(BATON)).bytes().await?;
        Ok(Self { path: path.to_owned() })
    }

    /// The git folder that all its worktrees share.
    pub(super) async fn common_folder(&self) -> Result<PathBuf> {
        Ok(git(&self.path, &["rev-parse", "--path-format=absolute", "--git-common-dir"])
            .text()
            .await?
            .into())
    }

    /// So that a linked worktree belongs to the project of the repository that it is part of.
    pub async fn main_worktree(self) -> Result<PathBuf> {
        let common = self.common_folder().await?;
        Ok(common.parent().filter(|_| common.ends_with(".git")).map_or(self.path, Path::to_owned))
    }

    /// A partial clone fetches files as it needs them, which a copy of it cannot.
    pub(super) async fn check_complete(&self, commit: &str) -> Result<()> {
        let objects = git(
            &self.path,
            &["rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", commit],
        );
        match objects.text().await?.is_empty() {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "{} is a partial clone that lacks some of the branch's files; \
                 check the branch out in full once, or use a full clone",
                self.path.display()
            ))),
        }
    }

    pub async fn current_branch(&self) -> Result<Option<String>> {
        let head = git(&self.path, &["symbolic-ref", "--quiet", "HEAD"]).answer().await?;
        Ok(head.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    pub async fn tip(&self, branch: &str) -> Result<String> {
        // Unlike rev-parse, this takes only a branch's exact name, and no `main~2`.
        let lookup = git(&self.path, &["show-ref", "--verify", "--hash"]);
        lookup.arg(format!("refs/heads/{branch}")).text().await.map_err(|error| {
            let place = self.path.display();
            if error.detail.contains("not a valid ref") {
                Error::invalid(format!(
                    "{place} has no branch '{branch}' with a commit on it; make one, or \
                     choose another with `baton project add --target BRANCH`"
                ))
            } else if !self.path.exists() || error.detail.contains("not a git repository") {
                self.gone()
            } else {
                error
            }
        })
    }

    pub fn gone(&self) -> Error {
        let place = self.path.display();
        Error::unavailable(format!(
            "{place} is not a git repository any more. Put it back or clone it there again; \
             if it has moved, run `baton --project NAME project add` where it is now"
        ))
    }

    /// Each with its address as it was written, `origin` first.
    pub async fn remotes(&self) -> Result<Vec<(String, String)>> {
        let list =
            git(&self.path, &["config", "--get-regexp", r"^remote\..*\.url$"]).answer().await?;
        let remote = |line: &str| {
            let (name, url) = line.strip_prefix("remote.")?.split_once(".url ")?;
            Some((name.to_owned(), url.to_owned()))
        };
        let mut all = Vec::from_iter(list.unwrap_or_default().lines().filter_map(remote));
        all.sort_by_key(|(name, _)| name != "origin");
        Ok(all)
    }

    /// A folder that is ignored as a whole is one of them.
    pub async fn ignored(&self) -> Result<Vec<String>> {
        let options =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        Ok(fields(&git(&self.path, &options).bytes().await?).map(line).collect())
    }

    /// Who the user commits as here.
    pub async fn identity(&self) -> Result<Identity> {
        let setting = |key| git(&self.path, &["config", "--get", key]).answer();
        Ok(match tokio::try_join!(setting("user.name"), setting("user.email"))? {
            (Some(name), Some(email)) if !name.trim().is_empty() => Identity { name, email },
            _ => Identity::of(BATON),
        })
    }
}
