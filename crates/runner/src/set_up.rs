//! Sets a checkout up, from what the same command left on the target branch.
//!
//! Only the target's own code ever writes to the cache, and each checkout gets a copy. So nothing
//! that a member or its tests do can reach another's checks.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use baton_model::Result;
use baton_model::proof::CheckResult;
use regex::Regex;
use tokio::sync::Mutex;

use crate::checks::run_one;
use crate::git::Mirror;
use crate::process::Launcher;
use crate::workspace::{CHECKOUT, HOME, Workspace};

/// What decides the packages that are installed, besides any `*.lock` and `requirements*.txt`.
const MANIFESTS: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml bun.lockb .npmrc .nvmrc \
                         .tool-versions go.sum pyproject.toml";
/// Toolchains change without any file saying so.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const KEPT: usize = 3;
/// Says which turn a checkout was set up for.
const SET_UP: &str = "set-up";
const READY: &str = "ready";
/// Names what a member's checkout has installed.
const INSTALLED: &str = "installed";

/// A project's.
pub struct Cache {
    pub folder: PathBuf,
    pub in_use: Mutex<()>,
}

/// What a project does to each checkout.
pub struct SetUp<'a> {
    /// The user's folder.
    pub folder: PathBuf,
    pub copies: &'a [String],
    pub command: &'a str,
    pub mirror: &'a Mirror,
    /// The commit on the target branch that the work began from.
    pub base: &'a str,
    pub cache: &'a Cache,
    /// Makes a workspace with no sign-in, and a home within it.
    pub bare_workspace: Box<dyn Fn(PathBuf) -> Workspace + Send + Sync + 'a>,
}

impl SetUp<'_> {
    /// Names the command and the copied files.
    pub fn fingerprint(&self) -> u64 {
        let copies = self.copies.iter().map(|path| (path, fs::read(self.folder.join(path)).ok()));
        hash((self.command, Vec::from_iter(copies)))
    }

    /// In a new checkout of `commit`, with a new home.
    pub async fn run_afresh(
        &self,
        workspace: &Workspace,
        commit: &str,
    ) -> Result<Option<CheckResult>> {
        workspace.clear().await?;
        workspace.prepare(self.mirror, commit, 0, &[]).await?;
        workspace.write_aside(INSTALLED, b"")?;
        self.run(workspace, commit).await
    }

    /// For a member's checkout, unless it was set up for this turn.
    pub async fn run_once(
        &self,
        workspace: &Workspace,
        commit: &str,
        turn: i64,
    ) -> Result<Option<CheckResult>> {
        let turn = turn.to_string().into_bytes();
        if workspace.read_aside(SET_UP).as_ref() == Some(&turn) {
            return Ok(None);
        }
        match self.run(workspace, commit).await? {
            None => workspace.write_aside(SET_UP, &turn).map(|_| None),
            failure => Ok(failure),
        }
    }

    /// For a checkout that is at `commit`. Returns its command's failure, if that failed.
    async fn run(&self, workspace: &Workspace, commit: &str) -> Result<Option<CheckResult>> {
        let is_restored = !self.command.is_empty() && self.restore(workspace, commit).await?;
        workspace.copy_in(&self.folder, self.copies)?;
        // Packages' own install scripts may read any file of the checkout, or write to the home.
        let rest = match is_restored {
            true if self.command.contains("--ignore-scripts") => "",
            true => "npm rebuild",
            false => self.command,
        };
        if rest.is_empty() {
            return Ok(None);
        }
        let result = CheckResult {
            command: self.command.to_owned(),
            is_set_up: true,
            ..run_one(workspace, rest).await?
        };
        Ok(Some(result).filter(|it| !it.passed))
    }

    /// Returns whether the packages are in place.
    async fn restore(&self, workspace: &Workspace, commit: &str) -> Result<bool> {
        let (manifests, own) = tokio::try_join!(self.manifests(self.base), self.manifests(commit))?;
        let is_whole = manifests == own && self.only_installs().await?;
        let path = (self.bare_workspace)(PathBuf::new()).launcher.environment.remove("PATH");
        let key = format!("{:x}", hash((manifests, path, self.fingerprint())));
        let installed = workspace.read_aside(INSTALLED);
        if is_whole && installed.as_deref() == Some(key.as_bytes()) {
            return Ok(true);
        }
        workspace.write_aside(INSTALLED, b"other")?;
        // Packages that are there already would be mixed with the cache's.
        let is_whole = is_whole && installed.unwrap_or_default().is_empty();
        if !is_whole && workspace.passing_home().is_none() {
            return Ok(false);
        }
        let _in_use = self.cache.in_use.lock().await;
        let Some(entry) = self.entry(&key).await? else { return Ok(false) };
        if let Some(home) = workspace.passing_home().filter(|_| entry.join(HOME).is_dir()) {
            let free = Launcher { confinement: None, ..workspace.launcher.clone() };
            let (from, script) = (entry.join(HOME), r#"rm -rf "$2"; cp -a "$1" "$2""#);
            free.script(&entry, script, &[from.as_ref(), home.as_ref()], "").await?;
        }
        if is_whole {
            // Confined, since the commit may have links that lead anywhere.
            let (mut launcher, from) = (workspace.launcher.clone(), entry.join(CHECKOUT));
            launcher.confinement.iter_mut().for_each(|it| it.own_readable.push(from.clone()));
            if launcher
                .script(&workspace.checkout(), r#"cp -a "$1/." ."#, &[from.as_ref()], "")
                .await
                .is_err()
            {
                return Ok(false);
            }
            workspace.write_aside(INSTALLED, key.as_bytes())?;
        }
        Ok(is_whole)
    }

    async fn manifests(&self, commit: &str) -> Result<BTreeMap<String, String>> {
        let is_manifest = |name: &str| {
            MANIFESTS.split_whitespace().any(|it| it == name)
                || name.ends_with(".lock")
                || name.starts_with("requirements") && name.ends_with(".txt")
        };
        let mut files = self.mirror.files(commit).await?;
        files.retain(|path, _| path.rsplit('/').next().is_some_and(is_manifest));
        Ok(files)
    }

    /// Whether it only puts packages in place, which then work in any folder.
    async fn only_installs(&self) -> Result<bool> {
        static INSTALL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^npm (ci|i|install)( --?[\w=-]+)*$").expect("it is valid")
        });
        let scripts =
            r#""(preinstall|install|postinstall|prepublish|(pre|post)?prepare|gypfile)" *:"#;
        Ok(INSTALL.is_match(self.command)
            && !self.mirror.has_text(self.base, scripts, ":(glob)**/package.json").await?)
    }

    /// The folder with what the command left on the base, unless it fails there.
    async fn entry(&self, key: &str) -> Result<Option<PathBuf>> {
        let entry = self.cache.folder.join(key);
        if age(&entry).is_some_and(|age| age < FRESH_FOR) {
            return Ok(Some(entry));
        }
        let others = fs::read_dir(&self.cache.folder).into_iter().flatten().flatten();
        let mut others = Vec::from_iter(others.map(|it| it.path()).filter(|it| *it != entry));
        others.sort_by_key(|it| age(it).unwrap_or(Duration::MAX));
        for old in others.into_iter().skip(KEPT - 1) {
            (self.bare_workspace)(old.clone()).clear().await?;
            crate::remove_folder(&old).await?;
        }

        let mut workspace = (self.bare_workspace)(entry.clone());
        workspace.lend_ports()?;
        workspace.clear().await?;
        workspace.prepare(self.mirror, self.base, 0, &[]).await?;
        workspace.copy_in(&self.folder, self.copies)?;
        if !run_one(&workspace, self.command).await?.passed {
            return Ok(None);
        }
        let leave_the_rest = "git rm -rfq --ignore-unmatch .; rm -rf .git";
        workspace.launcher.script(&workspace.checkout(), leave_the_rest, &[], "").await?;
        workspace.write_aside(READY, b"").map(|_| Some(entry))
    }
}

fn age(entry: &Path) -> Option<Duration> {
    fs::metadata(entry.join(READY)).ok()?.modified().ok()?.elapsed().ok()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
