//! A private checkout, with what goes beside it.
//!
//! Git runs inside a checkout only under its keeper and with its member's environment, because
//! the member can plant configuration there that makes git run commands.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_model::environment::Environment;
use baton_model::{Error, Result};

use crate::confinement::Confinement;
use crate::git::Mirror;
use crate::io_error;
use crate::ports::Ports;
use crate::process::Launcher;
use crate::shelf::Shelf;

/// Replaces `.git` and the tracked files, and keeps ignored ones such as build caches. The arguments
/// after the mirror and the commit are paths that git is to leave alone. Each line of the input is
/// a submodule's commit and path. The mirror has no LFS content, so those files stay pointers.
const RESET: &str = r#"
mirror=$1
borrow() {
    rm -rf .git .baton-fresh
    git -c protocol.file.allow=always -c safe.bareRepository=all \
        clone --quiet --shared --no-checkout --template= --origin origin --config core.safecrlf=false \
        --config filter.lfs.clean= --config filter.lfs.smudge= --config filter.lfs.process= --config filter.lfs.required=false \
        --config remote.origin.pushurl=do-not-push -- "$mirror" .baton-fresh
    mv .baton-fresh/.git .
    rmdir .baton-fresh
    mkdir -p .git/info
    cat "$mirror/exclude" >.git/info/exclude
    git -c core.hooksPath=/dev/null -c submodule.recurse=false checkout --quiet --force -B baton/work "$1" --
    git clean -ffdq
}
borrow "$2" </dev/null
while read -r commit path; do
    (cd "./$path" && borrow "$commit" && git remote remove origin) </dev/null
done
shift 2
for private; do
    printf '\n/%s\n' "$private" >>.git/info/exclude
    if [ -e "$private" ]; then
        git clean -ffdxq -- "$private"
        git ls-files -z -- "$private" | git update-index -z --skip-worktree --stdin
    fi
done
"#;

/// Takes out all by which `.git` can have git run a command, here and in each repository within.
const DISARM: &str = r#"
format=$(git --git-dir "$1" rev-parse --show-object-format)
disarm() {
    if [ -L .git ] || [ -f .git ]; then rm .git; fi
    rm -rf .git/config .git/config.worktree .git/commondir .git/hooks .git/modules .git/worktrees .git/remotes .git/branches
    todo=.git/rebase-merge/git-rebase-todo
    if [ -e $todo ]; then steps=$(grep -Ev '^[[:space:]]*(x|exec)[[:space:]]' $todo || true); printf '%s\n' "$steps" >$todo; fi
    git init --quiet --template= --object-format="$format"
    git -c core.quotePath=false ls-files --stage | while read -r mode _ _ path; do
        if [ "$mode" = 160000 ] && [ -e "./$path/.git" ]; then (cd "./$path" && disarm) </dev/null; fi
    done
}
disarm
git remote add origin "$1"
git config remote.origin.pushurl do-not-push
"#;

/// No other process is alive here, so a lock is one that a killed git left behind.
const UNLOCK: &str = "rm -f .git/index.lock .git/HEAD.lock .git/refs/heads/baton/work.lock";

/// Refuses where committing would drop work, or hand on half of it.
const COMMIT: &str = r#"
refuse() { echo "$1" >&2; exit 1; }
message=$(cat)
commit() {
    printf '%s\n' "$message" | git -c diff.ignoreSubmodules=none -c core.hooksPath=/dev/null commit --quiet --cleanup=whitespace --file -
}
is_committed() { git diff --cached --quiet --ignore-submodules=none; }
# Git passes over a filter that it does not know, and would commit a secret in the clear.
check_filters() {
    git diff --cached --name-only --no-renames --diff-filter=d "$1" -- | git check-attr --stdin filter | while read -r line; do
        filter=${line##*: }
        case $filter in unspecified | unset | set) continue ;; esac
        [ "$filter" != lfs ] && [ -n "$(git config "filter.$filter.clean" || git config "filter.$filter.process")" ] ||
            refuse "${line%: filter: *} goes through git's filter '$filter', which a checkout lacks, so changes to it cannot be handed on"
    done
}
# A merge moves a submodule's pointer and leaves its files, which must not move the pointer back.
follow() {
    case $(git rev-list --walk-reflogs HEAD) in *"$1"*) return ;; esac
    git -c core.hooksPath=/dev/null merge --quiet --no-edit "$1" || {
        git merge --abort 2>/dev/null || true
        refuse "the submodule $2 has to be merged with $1"
    }
}
commit_submodules() {
    [ ! -e .gitmodules ] || git config --file .gitmodules --get-regexp '\.path$' | while read -r line; do
        path=${line#*.path }
        if [ -e "$path/.git" ]; then
            (cd "./$path"; commit_submodules; git add --all; is_committed || commit) </dev/null
            pointer=$(git rev-parse --quiet --verify ":0:$path") || continue
            (cd "./$path"; follow "$pointer" "$path"; check_filters "$pointer") </dev/null
            git add --force -- "$path"
        elif [ -n "$(ls -A "./$path" 2>/dev/null)" ] && [ "$(git ls-files -- "$path")" = "$path" ]; then
            refuse "$path is a submodule that the user has not checked out, so changes in it cannot be handed on"
        fi
    done
}
commit_submodules
export GIT_DIR="$PWD/.git"
if [ -e .git/rebase-merge ] || [ -e .git/rebase-apply ] || [ -e .git/sequencer ]; then
    refuse "a rebase or cherry-pick is half done; finish it or abort it"
fi
if [ -n "$(git ls-files --unmerged)" ]; then
    case $(LC_ALL=C git diff HEAD --check || true) in
    *"conflict marker"*) refuse "a merge has conflicts that are not resolved; see git status" ;;
    esac
fi
git add --all
target=refs/remotes/origin/$1 wanted=$2
shift 2
[ -z "$wanted" ] || git add --force -- "$wanted"
base=$(git merge-base "$target" HEAD $(cat .git/MERGE_HEAD 2>/dev/null)) || base=HEAD
[ -z "$(git ls-files -- "$@")" ] || git reset --quiet "$base" -- "$@"
check_filters "$base"
if [ -e .git/MERGE_HEAD ] || ! is_committed; then
    commit
fi
"#;

/// Its folder within the workspace.
pub const CHECKOUT: &str = "checkout";
/// The same, for the home of what is no member.
pub const HOME: &str = "home";

#[derive(Clone)]
pub struct Workspace {
    pub(crate) root: PathBuf,
    pub launcher: Launcher,
    ports: Option<Arc<Ports>>,
}

impl Workspace {
    pub fn new(
        root: PathBuf,
        keeper: &Path,
        scratch: PathBuf,
        environment: Environment,
        mut confinement: Option<Confinement>,
    ) -> Self {
        if let Some(confinement) = &mut confinement {
            confinement.own_readable.push(root.clone());
            confinement.own_writable.push(root.join(CHECKOUT));
        }
        let launcher = Launcher {
            program: keeper.to_owned(),
            lock: root.join("lock"),
            environment,
            confinement,
            scratch: Some(scratch),
        };
        Self { root, launcher, ports: None }
    }

    /// Returns the first of them. They are its own for as long as it lasts.
    pub fn lend_ports(&mut self) -> Result<u16> {
        let ports = self.ports.insert(Ports::lease()?.into());
        self.launcher.environment.extend(ports.variables());
        Ok(ports.first)
    }

    /// Adds what ends with an attempt.
    pub fn equip(&mut self, packet_folder: &str, variables: Environment) -> Result<()> {
        let packet = self.checkout().join(packet_folder).display().to_string();
        self.launcher.environment.extend(variables);
        self.launcher.environment.insert("BATON_PACKET".to_owned(), packet);
        self.lend_ports().map(drop)
    }

    /// Its home, if that is within it, and so lasts no longer than its checkout.
    pub(crate) fn passing_home(&self) -> Option<&Path> {
        let home = self.launcher.confinement.as_ref()?.home.as_deref();
        home.filter(|home| home.starts_with(&self.root))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn checkout(&self) -> PathBuf {
        self.root.join(CHECKOUT)
    }

    /// Puts the checkout at `commit`, unless it was already prepared for this turn. Returns
    /// whether it was, in which case the files are as the last attempt left them.
    pub async fn prepare(
        &self,
        mirror: &Mirror,
        commit: &str,
        turn: i64,
        private: &[&str],
    ) -> Result<bool> {
        let (marker, turn) = (self.root.join("turn"), turn.to_string());
        if fs::read_to_string(&marker).is_ok_and(|last| last == turn) && self.checkout().is_dir() {
            self.launcher.script(&self.checkout(), UNLOCK, &[], "").await?;
            return Ok(true);
        }
        fs::create_dir_all(self.checkout()).map_err(io_error(&self.root))?;
        let submodules = mirror.submodules(commit).await?.into_iter().filter(|it| it.is_mirrored);
        let submodules: String =
            submodules.map(|it| format!("{} {}\n", it.commit, it.path)).collect();
        let mut arguments = vec![mirror.path.as_os_str(), commit.as_ref()];
        arguments.extend(private.iter().map(OsStr::new));
        self.launcher.script(&self.checkout(), RESET, &arguments, &submodules).await.map_err(
            |error| Error::unavailable(format!("the checkout could not be made: {error}")),
        )?;
        fs::write(&marker, turn).map_err(io_error(&marker))?;
        Ok(false)
    }

    /// Makes it safe for a person's git, which is not confined. Files, commits and a merge that is
    /// under way all stay.
    pub async fn disarm(&self, mirror: &Mirror) -> Result<()> {
        let script = format!("{UNLOCK}{DISARM}");
        self.launcher.script(&self.checkout(), &script, &[mirror.path.as_os_str()], "").await
    }

    /// Copies files of the user's that git ignores. One that the user does not have is left out.
    pub fn copy_in(&self, from: &Path, paths: &[String]) -> Result<()> {
        let shelf = Shelf::open(&self.checkout())?;
        for (path, source) in
            paths.iter().map(|path| (path, from.join(path))).filter(|it| it.1.is_file())
        {
            shelf.replace(path, &fs::read(&source).map_err(io_error(&source))?, true)?;
        }
        Ok(())
    }

    /// Writes a file beside the checkout, where git does not see it.
    pub fn write_aside(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let (file, partial) = (self.root.join(name), self.root.join("partial"));
        fs::write(&partial, content)
            .and_then(|()| fs::rename(&partial, &file))
            .map_err(io_error(&file))?;
        Ok(file)
    }

    pub fn read_aside(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.root.join(name)).ok()
    }

    /// Commits whatever was left uncommitted, with `wanted` even if it is ignored. Private paths
    /// stay as `target` has them, even if the member added them.
    pub async fn commit(
        &self,
        message: &str,
        target: &str,
        wanted: Option<&str>,
        private: &[&str],
    ) -> Result<()> {
        let arguments: Vec<&OsStr> = [target, wanted.unwrap_or_default()]
            .iter()
            .chain(private)
            .copied()
            .map(OsStr::new)
            .collect();
        let script = format!("{UNLOCK}{COMMIT}");
        self.launcher.script(&self.checkout(), &script, &arguments, message).await.map_err(
            |error| Error::unavailable(format!("its work could not be committed: {error}")),
        )
    }

    /// Waits for whatever still runs here, then removes the checkout, and a home that is within it.
    pub async fn clear(&self) -> Result<()> {
        if !self.root.is_dir() {
            return Ok(());
        }
        // Some tools, such as Go, leave folders that their owner cannot write to.
        let script =
            "rm -rf turn ready checkout home || { chmod -R u+rwx .; rm -rf checkout home; }";
        Launcher { confinement: None, ..self.launcher.clone() }
            .script(&self.root, script, &[], "")
            .await
    }
}
