//! Moves the user's branch to a finished merge, without touching anything uncommitted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use baton_model::{Error, Result};

use super::{Mirror, Repository, fetch, fields, git, line, path};

/// Files in a worktree's git folder, and what each says is under way.
const BUSY: [(&str, &str); 9] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
    ("BISECT_START", "a bisect"),
    ("index.lock", "another git command (it holds index.lock)"),
    ("HEAD.lock", "another git command (it holds HEAD.lock)"),
];

/// Where a detached worktree notes the branch that it will return to.
const RETURNS_TO: [&str; 3] = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

struct Worktree {
    path: PathBuf,
    git_folder: PathBuf,
}

impl Mirror {
    /// Why `branch` cannot go from `tip` to `merge` just now, in words for the user.
    pub async fn obstacle(&self, branch: &str, tip: &str, merge: &str) -> Result<Option<String>> {
        let worktrees = self.worktrees_on(branch).await?;
        let worktree = match worktrees.as_slice() {
            [] => return Ok(None),
            [one] => one,
            _ => return Ok(Some(format!("{branch} is checked out in more than one worktree"))),
        };
        let place = worktree.path.display();
        if let Some((_, what)) =
            BUSY.iter().find(|(name, _)| worktree.git_folder.join(name).exists())
        {
            return Ok(Some(format!("{what} is under way in {place}")));
        }
        // Git would change the files first, and only then find that it cannot move the branch.
        let lock =
            git(&worktree.path, &["rev-parse", "--git-path", &format!("refs/heads/{branch}.lock")]);
        if worktree.path.join(lock.text().await?).exists() {
            return Ok(Some(format!("another git command holds {branch}.lock in {place}")));
        }
        let changes = self.changes(tip, merge).await?;
        // Git would leave files half written, and those would then pass for the user's own work.
        if !self.has_room(worktree, &changes).await? {
            return Ok(Some(format!(
                "the disk of {place} is too full. Make room, and it goes on by itself"
            )));
        }
        let touched = uncommitted_among(&worktree.path, &changes).await?;
        Ok((!touched.is_empty()).then(|| {
            const LISTED: usize = 5;
            let mut names = touched[..touched.len().min(LISTED)].join(", ");
            if touched.len() > LISTED {
                names += &format!(" and {} more", touched.len() - LISTED);
            }
            format!(
                "it would touch your uncommitted work in {names} (in {place}). \
                 Commit, stash or move that, and it goes on by itself"
            )
        }))
    }

    /// For each changed file twice, as an object and in the worktree, and for a new index.
    async fn has_room(
        &self,
        worktree: &Worktree,
        changes: &BTreeMap<PathBuf, String>,
    ) -> Result<bool> {
        const SPARE: u64 = 1 << 20;
        // Some file systems do not tell.
        let disk = rustix::fs::statvfs(&worktree.path).ok().filter(|it| it.f_blocks > 0);
        let Some(disk) = disk else { return Ok(true) };
        let objects = changes.values().filter_map(|entry| entry.split(' ').nth(1));
        let objects = String::from_iter(objects.flat_map(|object| [object, "\n"]));
        let sizes = git(&self.path, &["cat-file", "--batch-check=%(objectsize)"]);
        let sizes = sizes.reading(&self.path, &objects)?.text().await?;
        // What is deleted has no size.
        let sizes = sizes.lines().filter_map(|size| size.parse::<u64>().ok());
        let files: u64 = sizes.map(|size| size + disk.f_frsize).sum();
        let index = worktree.git_folder.join("index").metadata().map_or(0, |it| it.len());
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize) >= 2 * files + index + SPARE)
    }

    /// Git checks again as it goes, so work begun since [`Self::obstacle`] is safe too.
    pub async fn land(&self, branch: &str, tip: &str, merge: &str) -> Result<()> {
        if self.url.is_some() {
            return self.land_by_push(branch, tip, merge).await;
        }
        let origin = &self.origin;
        // Only version 2 of the protocol hands over a commit that no ref names.
        let mut copy = fetch(&origin.path, &[], &self.path).arg(merge);
        copy.0.env("GIT_CONFIG_PARAMETERS", "'protocol.version'='2'");
        copy.bytes().await?;

        let (worktree, moved) =
            (self.worktrees_on(branch).await?.pop(), self.moved_submodules(tip, merge).await?);
        for folder in worktree.iter().map(|it| &it.path).chain([&origin.path]) {
            self.hand_over_submodules(&moved, folder).await?;
        }
        let Some(worktree) = worktree else {
            let name = format!("refs/heads/{branch}");
            let update = ["update-ref", "-m", "baton: merge", &name, merge, tip];
            return git(&origin.path, &update).bytes().await.map(drop);
        };
        let current = Repository { path: worktree.path.clone() }.current_branch().await?;
        if current.as_deref() != Some(branch) || origin.tip(branch).await? != tip {
            return Err(Error::conflict(format!("{branch} has just moved")));
        }
        let safely = ["--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash"];
        let command = [&["merge", "--quiet", "--no-verify-signatures"][..], &safely, &[merge]];
        git(&worktree.path, &command.concat()).bytes().await?;
        self.advance_submodules(&moved, &worktree.path).await;
        Ok(())
    }

    /// The worktrees that have `branch` checked out, or are rebasing or bisecting it.
    async fn worktrees_on(&self, branch: &str) -> Result<Vec<Worktree>> {
        let list =
            git(&self.origin.path, &["worktree", "list", "--porcelain", "-z"]).bytes().await?;
        let checked_out = format!("branch refs/heads/{branch}");
        let mut found = Vec::new();
        let mut folder = Path::new("");
        for field in fields(&list) {
            if let Some(name) = field.strip_prefix(b"worktree ") {
                folder = path(name);
            }
            let is_on_branch = field == checked_out.as_bytes();
            if !(is_on_branch || field == b"detached") || !folder.exists() {
                continue;
            }
            let git_folder = git(folder, &["rev-parse", "--absolute-git-dir"]).text().await?;
            let git_folder = PathBuf::from(git_folder);
            let returns_to_branch = RETURNS_TO.iter().any(|file| {
                std::fs::read_to_string(git_folder.join(file))
                    .is_ok_and(|name| name.trim().trim_start_matches("refs/heads/") == branch)
            });
            if is_on_branch || returns_to_branch {
                // Where the git folder is kept apart from the files, git lists it in their place.
                let path = if folder == git_folder { &self.origin.path } else { folder };
                found.push(Worktree { path: path.to_owned(), git_folder });
            }
        }
        Ok(found)
    }
}

/// Edited, staged, deleted, untracked and ignored paths that `changes` would disturb.
/// Git's own check is not enough: it silently brings back a file that the user deleted.
async fn uncommitted_among(
    worktree: &Path,
    changes: &BTreeMap<PathBuf, String>,
) -> Result<Vec<String>> {
    let options = ["status", "--porcelain=v2", "-z", "--no-renames", "-uall", "--ignored=matching"];
    let status = git(worktree, &options).bytes().await?;
    let mut disturbed = BTreeSet::new();
    for record in fields(&status) {
        let columns = match record[0] {
            b'1' => 9,
            b'u' => 11,
            b'?' | b'!' => 2,
            _ => continue,
        };
        let words: Vec<&[u8]> = record.splitn(columns, |&byte| byte == b' ').collect();
        let name = words[words.len() - 1];
        let uncommitted = path(name);
        // Staged just as the merge has it, which is how a landing that was cut short leaves it.
        if let [b"1", [_, b'.'], _, _, mode, _, _, object, _] = words[..]
            && changes.get(uncommitted) == Some(&format!("{} {}", line(mode), line(object)))
        {
            continue;
        }
        let within = changes.range(uncommitted.to_owned()..).map(|(changed, _)| changed);
        let mut within = within.take_while(|changed| changed.starts_with(uncommitted));
        // An ignored folder is listed whole, and a new file can go in beside what it holds.
        let is_folder = name.ends_with(b"/");
        if uncommitted.ancestors().any(|ancestor| changes.contains_key(ancestor))
            || within.any(|changed| !is_folder || worktree.join(changed).symlink_metadata().is_ok())
        {
            disturbed.insert(uncommitted.display().to_string());
        }
    }
    Ok(disturbed.into_iter().collect())
}
