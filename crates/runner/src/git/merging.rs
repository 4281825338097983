//! How commits are related, and their merges. No branch moves here.

use baton_model::Result;
use baton_model::access::BATON;

use super::{Identity, Mirror, failure, fields, git, line};
use crate::io_error;

#[derive(Debug, PartialEq, Eq)]
pub enum Merge {
    Clean(String),
    Conflicts(Vec<String>),
}

impl Mirror {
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

    /// Builds a merge commit whose second parent is `work`, unchanged.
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
