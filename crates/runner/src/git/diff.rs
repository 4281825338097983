//! What differs between two commits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use baton_model::Result;
use baton_model::diff::FileDiff;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use super::{Git, Mirror, cannot_run, fields, git, line, path};

/// Files past these sizes are listed without their patch. One generated file must not crowd out
/// the ones that a person needs to read.
const MAX_PATCH: usize = 500_000;
const MAX_PATCHES: usize = 4_000_000;

impl Mirror {
    /// With the changes within submodules.
    pub async fn diff(&self, from: &str, to: &str) -> Result<Vec<FileDiff>> {
        let (mut files, moved) =
            tokio::try_join!(self.own_diff(from, to), self.moved_submodules(from, to))?;
        for (submodule, before) in moved {
            let within = |path: String| format!("{}/{path}", submodule.path);
            let inner = self.own_diff(&before, &submodule.commit).await?.into_iter();
            files.extend(inner.map(|it| FileDiff {
                path: within(it.path),
                renamed_from: it.renamed_from.map(within),
                ..it
            }));
        }
        Ok(files)
    }

    async fn own_diff(&self, from: &str, to: &str) -> Result<Vec<FileDiff>> {
        let diff = |form: &str| {
            git(&self.path, &["diff-tree", "-r", "--find-renames", "-z", form, from, to])
        };
        let (counts, patches) = tokio::try_join!(diff("--numstat").bytes(), patches(diff("-p")))?;
        let mut patches = patches.into_iter();
        let mut fields = fields(&counts).map(line);
        let mut files = Vec::new();
        while let Some(record) = fields.next() {
            let mut parts = record.splitn(3, '\t');
            // A binary file has "-" for both numbers.
            let mut number = || parts.next().and_then(|text| text.parse().ok()).unwrap_or(0);
            let (added, removed) = (number(), number());
            let (renamed_from, path) = match parts.next().unwrap_or_default() {
                "" => (fields.next(), fields.next().unwrap_or_default()),
                path => (None, path.to_owned()),
            };
            let patch = patches.next().flatten();
            files.push(FileDiff { path, renamed_from, added, removed, patch });
        }
        Ok(files)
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
}

/// One entry a file, in git's order.
async fn patches(mut command: Git) -> Result<Vec<Option<String>>> {
    let command = command.0.stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().map_err(cannot_run)?;
    let Some(stdout) = child.stdout.take() else { unreachable!("stdout is piped") };
    let mut reader = BufReader::new(stdout);
    let mut patches: Vec<Option<String>> = Vec::new();
    let (mut header, mut piece) = (Vec::new(), Vec::new());
    let (mut kept, mut at_line_start) = (0, true);
    loop {
        piece.clear();
        let mut limited = (&mut reader).take(MAX_PATCH as u64);
        if limited.read_until(b'\n', &mut piece).await.map_err(cannot_run)? == 0 {
            return Ok(patches);
        }
        // A file that changes type comes as two patches under the same header.
        if at_line_start && piece.starts_with(b"diff --git ") && piece != header {
            header.clone_from(&piece);
            patches.push(Some(String::new()));
        }
        at_line_start = piece.ends_with(b"\n");
        if let Some(slot) = patches.last_mut()
            && let Some(patch) = slot
        {
            let text = String::from_utf8_lossy(&piece);
            patch.push_str(&text);
            kept += text.len();
            if patch.len() > MAX_PATCH || kept > MAX_PATCHES {
                kept -= patch.len();
                *slot = None;
            }
        }
    }
}
