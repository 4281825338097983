//! Reads what a commit holds, with no checkout.

use std::collections::BTreeMap;

use baton_model::Result;

use super::{Mirror, fields, git, line};

const PLAIN_FILE: &str = "100";

impl Mirror {
    /// The same for any two commits with the same files.
    pub async fn tree(&self, commit: &str) -> Result<String> {
        git(&self.path, &["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text().await
    }

    /// By path: the object of each file or link.
    pub async fn files(&self, commit: &str) -> Result<BTreeMap<String, String>> {
        self.list(commit, ".", "").await
    }

    /// The same for one folder, without links, whose objects hold only a path.
    pub async fn plain_files(
        &self,
        commit: &str,
        folder: &str,
    ) -> Result<BTreeMap<String, String>> {
        self.list(commit, folder, PLAIN_FILE).await
    }

    /// Those whose mode starts with `mode`.
    async fn list(
        &self,
        commit: &str,
        folder: &str,
        mode: &str,
    ) -> Result<BTreeMap<String, String>> {
        let options = ["ls-tree", "-r", "-z", commit, "--", folder];
        let listing = git(&self.path, &options).bytes().await?;
        let file = |record: String| {
            let (about, path) = record.strip_prefix(mode)?.split_once('\t')?;
            Some((path.to_owned(), about.split_once(" blob ")?.1.to_owned()))
        };
        Ok(fields(&listing).map(line).filter_map(file).collect())
    }

    /// Nothing, if it has more than `most` bytes.
    pub async fn read(&self, object: &str, most: usize) -> Result<Option<Vec<u8>>> {
        let size = git(&self.path, &["cat-file", "-s", object]).text().await?;
        match size.parse().is_ok_and(|size: usize| size <= most) {
            true => git(&self.path, &["cat-file", "blob", object]).bytes().await.map(Some),
            false => Ok(None),
        }
    }

    pub(crate) async fn has_text(&self, commit: &str, pattern: &str, paths: &str) -> Result<bool> {
        let search = ["grep", "--quiet", "--extended-regexp", "-e", pattern, commit, "--", paths];
        Ok(git(&self.path, &search).answer().await?.is_some())
    }
}
