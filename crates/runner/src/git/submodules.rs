//! Submodules. Their objects are kept in the same mirror as the repository's own.

use std::path::Path;

use baton_model::{Error, Result};

use super::{Mirror, Source, fields, git, line};

const MAX_SUBMODULES: usize = 1000;

#[derive(Clone, PartialEq, Eq)]
pub struct Submodule {
    /// From the top repository.
    pub path: String,
    pub commit: String,
    pub is_mirrored: bool,
}

impl Mirror {
    /// At any depth, each before those within it.
    pub async fn submodules(&self, commit: &str) -> Result<Vec<Submodule>> {
        self.walk_submodules(commit, None).await
    }

    /// The same, having first fetched what is missing from where `source` has it checked out.
    pub(super) async fn take_submodules(
        &self,
        commit: &str,
        source: Source<'_>,
    ) -> Result<Vec<Submodule>> {
        if source.folder.join(".gitmodules").exists() {
            self.walk_submodules(commit, Some(source)).await
        } else {
            Ok(Vec::new())
        }
    }

    async fn walk_submodules(
        &self,
        commit: &str,
        source: Option<Source<'_>>,
    ) -> Result<Vec<Submodule>> {
        let (mut found, mut parents) = (Vec::new(), vec![(String::new(), commit.to_owned())]);
        while let Some((prefix, parent)) = parents.pop() {
            for (name, commit) in self.gitlinks(&parent).await? {
                let path = format!("{prefix}{name}");
                let mut is_mirrored = self.has(&commit).await?;
                if let Some(source) = source.filter(|_| !is_mirrored)
                    && let folder = &source.folder.join(&path)
                    && folder.join(".git").exists()
                {
                    is_mirrored =
                        copy_commit(&self.path, Source { folder, ..source }, &commit).await.is_ok();
                }
                parents.extend(is_mirrored.then(|| (format!("{path}/"), commit.clone())));
                found.push(Submodule { path, commit, is_mirrored });
                if found.len() > MAX_SUBMODULES {
                    return Err(Error::invalid(format!(
                        "a repository has at most {MAX_SUBMODULES} submodules"
                    )));
                }
            }
        }
        Ok(found)
    }

    async fn gitlinks(&self, commit: &str) -> Result<Vec<(String, String)>> {
        let settings = git(
            &self.path,
            &[
                "config",
                "-z",
                "--blob",
                &format!("{commit}:.gitmodules"),
                "--get-regexp",
                r"\.path$",
            ],
        );
        let settings = settings.output().await?.stdout;
        let paths =
            fields(&settings).map(line).filter_map(|it| Some(it.split_once('\n')?.1.to_owned()));
        let paths: Vec<String> =
            paths.filter(|path| baton_model::text::is_inner_path(path)).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut list = git(&self.path, &["--literal-pathspecs", "ls-tree", "-z", commit, "--"]);
        list.0.args(paths);
        let gitlink = |record: String| {
            let (object, path) = record.strip_prefix("160000 commit ")?.split_once('\t')?;
            Some((path.to_owned(), object.to_owned()))
        };
        Ok(fields(&list.bytes().await?).map(line).filter_map(gitlink).collect())
    }

    /// Those that `to` has at another commit than `from`, each with the commit that it was at.
    pub(super) async fn moved_submodules(
        &self,
        from: &str,
        to: &str,
    ) -> Result<Vec<(Submodule, String)>> {
        let new = self.submodules(to).await?;
        let old = if new.is_empty() { Vec::new() } else { self.submodules(from).await? };
        let moved = |it: Submodule| {
            let before = old.iter().find(|old| {
                old.path == it.path && old.commit != it.commit && old.is_mirrored && it.is_mirrored
            })?;
            Some((it, before.commit.clone()))
        };
        Ok(new.into_iter().filter_map(moved).collect())
    }

    /// Gives the user's submodules the commits that a merge names, before any branch names them.
    pub(super) async fn hand_over_submodules(
        &self,
        moved: &[(Submodule, String)],
        folder: &Path,
    ) -> Result<()> {
        for (Submodule { path, commit, .. }, _) in moved {
            let own = folder.join(path);
            if own.join(".git").exists() {
                copy_commit(&own, self.path.as_path().into(), commit).await?;
            }
        }
        Ok(())
    }

    /// Moves those that the user has left alone. Git refuses where that would touch their edits.
    pub(super) async fn advance_submodules(&self, moved: &[(Submodule, String)], folder: &Path) {
        for (Submodule { path, commit, .. }, before) in moved {
            let own = folder.join(path);
            if git(&own, &["rev-parse", "HEAD"]).text().await.as_ref() == Ok(before) {
                let _ = git(
                    &own,
                    &[
                        "merge",
                        "--quiet",
                        "--ff-only",
                        "--no-autostash",
                        "--no-overwrite-ignore",
                        commit,
                    ],
                )
                .output()
                .await;
            }
        }
    }
}

/// Under a ref, so that it is never pruned.
async fn copy_commit(into: &Path, from: Source<'_>, commit: &str) -> Result<()> {
    let mut copy = from
        .fetch(into, &["--update-shallow"])?
        .patiently()
        .arg(format!("{commit}:refs/baton/submodules/{commit}"));
    copy.0.env("GIT_CONFIG_PARAMETERS", "'protocol.version'='2'");
    copy.bytes().await.map(drop)
}
