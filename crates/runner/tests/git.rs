//! The mirror and landing, against real repositories.

#![cfg(test)]

use std::path::Path;
use std::process::Command;

use baton_runner::git::{Identity, Merge, Mirror, Repository, Upstream};
use tempfile::TempDir;

/// A user's repository, and work made in a clone of it.
struct Scene {
    folder: TempDir,
    mirror: Mirror,
    tip: String,
    work: String,
}

const EDIT_ADD_AND_DELETE: &str = "echo theirs >edited; git rm -q deleted; mkdir docs build; for f in added docs/new build/new; \
     do echo theirs >$f; done; git add -f build";

fn sh(folder: &Path, script: &str) -> String {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs(Identity::of("user").variables())
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

impl Scene {
    async fn new(change: &str) -> Self {
        let folder = TempDir::with_prefix("baton é ").unwrap();
        let root = folder.path();
        sh(root, "git init -qb main user; cd user; for f in edited deleted other; do seq 20 | sed s/^/$f/ >$f; done;
                  echo build/ >.gitignore; git add .; git commit -qm one; git commit -qm two --allow-empty");
        let mirror = Mirror::new(Repository { path: root.join("user") }, root.join("mirror"));
        let tip = mirror.refresh("main").await.unwrap();
        sh(
            root,
            &format!(
                "git clone -q mirror work; cd work; {change}; git add -A; git commit -qm work"
            ),
        );
        let work = mirror.take_work(&root.join("work"), None, 1).await.unwrap();
        Self { folder, mirror, tip, work }
    }

    fn user(&self, script: &str) -> String {
        sh(&self.folder.path().join("user"), script)
    }

    /// Every file, and the index.
    fn snapshot(&self) -> String {
        self.user("find . -name .git -prune -o -type f -exec cksum {} + | sort; git ls-files -s")
    }

    async fn merge(&self) -> String {
        match self
            .mirror
            .merge(&self.tip, &self.work, "merge", &Identity::of("baton"))
            .await
            .unwrap()
        {
            Merge::Clean(commit) => commit,
            conflict => panic!("{conflict:?}"),
        }
    }

    /// The reason, if it did not land.
    async fn land(&self) -> Option<String> {
        let merge = self.merge().await;
        match self.mirror.obstacle("main", &self.tip, &merge).await.unwrap() {
            Some(obstacle) => Some(obstacle),
            None => {
                self.mirror.land("main", &self.tip, &merge).await.err().map(|error| error.detail)
            }
        }
    }
}

#[tokio::test]
async fn uncommitted_work_that_the_merge_would_touch_makes_it_wait() {
    let stopped_rebase = "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~ 2>/dev/null";
    for (users_work, named) in [
        ("echo mine >edited", "edited"),
        ("echo mine >edited; git add edited", "edited"),
        ("echo mine >edited; git add edited; git show HEAD:edited >edited", "edited"),
        ("echo mine >edited; git config merge.autoStash true", "edited"),
        ("rm edited", "edited"),
        ("git mv edited moved", "edited"),
        ("chmod +x edited", "edited"),
        ("echo mine >deleted", "deleted"),
        ("echo mine >added", "added"),
        ("echo mine >added; git add -N added", "added"),
        ("echo mine >added; echo added >.git/info/exclude", "added"),
        ("mkdir added; echo mine >added/inner", "added/inner"),
        ("echo mine >docs", "docs"),
        ("ln -s .git docs", "docs"),
        ("mkdir build; echo mine >build/new", "build"),
        ("git update-index --assume-unchanged edited; echo mine >edited", "edited"),
        ("git update-index --skip-worktree edited; echo mine >edited", "edited"),
        ("touch .git/index.lock", "index.lock"),
        ("touch .git/HEAD.lock", "HEAD.lock"),
        ("touch .git/refs/heads/main.lock", "main.lock"),
        (stopped_rebase, "a rebase"),
        ("git bisect start; git checkout -q HEAD~", "a bisect"),
        (
            "git checkout -qb side HEAD~; git commit -qm side --allow-empty; git checkout -q main;
          git merge -q --no-commit side 2>/dev/null",
            "a merge",
        ),
    ] {
        let scene = Scene::new(EDIT_ADD_AND_DELETE).await;
        scene.user(users_work);
        let before = scene.snapshot();
        let reason = scene.land().await.unwrap_or_else(|| panic!("landed over: {users_work}"));
        assert!(reason.contains(named), "{users_work}: {reason}");
        assert_eq!(scene.snapshot(), before, "{users_work}");
        assert_eq!(scene.user("git rev-parse main"), scene.tip, "{users_work}");
    }
}

#[tokio::test]
async fn other_uncommitted_work_is_left_as_it_is() {
    let scene = Scene::new(EDIT_ADD_AND_DELETE).await;
    scene.user("echo stashed >other; git stash -q; echo staged >other; git add other; echo unstaged >>other;
                mkdir build docs; echo mine | tee build/cache docs/mine");
    let state =
        "git status --short -uall; git diff; git diff --cached; git stash list; cat build/cache";
    let before = scene.user(state);
    assert_eq!(scene.land().await, None);
    assert_eq!(scene.user(state), before);
    assert_eq!(
        scene.user("cat edited build/new; git rev-parse HEAD^2"),
        format!("theirs\ntheirs\n{}", scene.work)
    );
}

#[tokio::test]
async fn a_branch_that_is_not_checked_out_moves_without_touching_any_file() {
    let scene = Scene::new(EDIT_ADD_AND_DELETE).await;
    scene.user("git checkout -qb feature; echo mine >edited");
    let before = scene.snapshot();
    assert_eq!(scene.land().await, None);
    assert_eq!(scene.snapshot(), before);
    assert_eq!(
        scene.user("git rev-parse feature main^2"),
        format!("{}\n{}", scene.tip, scene.work)
    );
}

#[tokio::test]
async fn it_lands_in_whichever_worktree_has_the_branch() {
    let scene = Scene::new(EDIT_ADD_AND_DELETE).await;
    scene.user(
        "git checkout -qb feature; git worktree add -q ../linked main; echo mine >../linked/added",
    );
    assert!(scene.land().await.unwrap().contains("linked"));
    scene.user("rm ../linked/added");
    assert_eq!(scene.land().await, None);
    assert_eq!(scene.user("cd ../linked; cat added; git status --short"), "theirs");
}

#[tokio::test]
async fn a_branch_that_moved_meanwhile_is_not_overwritten() {
    for moved in ["git commit -qm mine --allow-empty", "git reset -q HEAD~"] {
        for elsewhere in ["true", "git checkout -qb feature"] {
            let scene = Scene::new(EDIT_ADD_AND_DELETE).await;
            let theirs = scene.user(&format!("{moved}; {elsewhere}; git rev-parse main"));
            assert!(scene.land().await.is_some());
            assert_eq!(scene.user("git rev-parse main"), theirs);
        }
    }
}

#[tokio::test]
async fn a_landing_that_was_cut_short_finishes() {
    let scene = Scene::new(EDIT_ADD_AND_DELETE).await;
    scene.land().await;
    scene.user(&format!("git reset -q --soft {}", scene.tip));
    assert_eq!(scene.land().await, None);
    assert_eq!(scene.user("git status --short; git rev-parse HEAD^2"), scene.work);
}

#[tokio::test]
async fn ancestry_tells_whether_work_has_landed() {
    let scene = Scene::new(EDIT_ADD_AND_DELETE).await;
    assert_eq!(scene.mirror.landed_as(&scene.work, &scene.tip).await, Ok(None));
    scene.land().await;
    let merge = scene.user("git rev-parse HEAD; git commit -qm later --allow-empty");
    let tip = scene.mirror.refresh("main").await.unwrap();
    assert_eq!(scene.mirror.landed_as(&scene.work, &tip).await, Ok(Some(merge)));
}

#[tokio::test]
async fn a_diff_pairs_each_file_with_its_own_patch() {
    let change = r#"printf '\0\1' >binary; seq 200000 >huge; rm edited; ln -s other edited;
                    git mv deleted 'ré named'; echo 'diff --git a/x b/x' >"$(printf 'z\tz')""#;
    let scene = Scene::new(change).await;
    let files = scene.mirror.diff(&scene.tip, &scene.work).await.unwrap();
    let seen: Vec<_> = files
        .iter()
        .map(|it| {
            (
                it.path.as_str(),
                it.added,
                it.removed,
                it.patch.as_ref().and_then(|p| p.lines().last()),
            )
        })
        .collect();
    assert_eq!(
        seen,
        [
            ("binary", 0, 0, Some("Binary files /dev/null and b/binary differ")),
            ("edited", 1, 20, Some("\\ No newline at end of file")),
            ("huge", 200_000, 0, None),
            ("ré named", 0, 0, Some(r#"rename to "r\303\251 named""#)),
            ("z\tz", 1, 0, Some("+diff --git a/x b/x")),
        ]
    );
    assert_eq!(files[3].renamed_from.as_deref(), Some("deleted"));
}

#[tokio::test]
async fn a_merge_keeps_to_the_attributes_and_a_download_does_not() {
    let mut scene = Scene::new("sed -i 1s/^/x/ edited; echo theirs >>other").await;
    scene.user("printf 'edited -merge\\nother merge=union\\n* export-ignore\\n' >.gitattributes; echo mine | tee -a edited >>other
                git add .; git commit -qm three");
    let base = std::mem::replace(&mut scene.tip, scene.mirror.refresh("main").await.unwrap());
    let (_, conflicts) = scene.mirror.merged_tree(&scene.tip, &scene.work).await.unwrap();
    assert_eq!(conflicts.unwrap(), ["edited"]);
    let (_, zip) = scene.mirror.download(&base, &scene.tip).await.unwrap().unwrap();
    assert!(String::from_utf8_lossy(&zip).contains("edited"));
}

#[tokio::test]
async fn a_partial_clone_is_followed_after_a_pull() {
    let scene = Scene::new("touch new").await;
    let root = scene.folder.path();
    scene.user("git config uploadpack.allowFilter true; git clone -q --filter=blob:none \"file://$PWD\" ../thin");
    let mirror = Mirror::new(Repository { path: root.join("thin") }, root.join("copy"));
    mirror.refresh("main").await.unwrap();
    let tip = scene.user("for n in 1 2; do echo $n >other; git commit -qam $n; done; git -C ../thin pull -q; git rev-parse HEAD");
    assert_eq!(mirror.refresh("main").await.unwrap(), tip);
}

#[tokio::test]
async fn a_push_signs_in_as_the_repository_says() {
    let scene = Scene::new("touch new").await;
    scene.user(
        r#"git init -q --bare ../hub; git remote add origin "elsewhere.invalid:$PWD/../hub"
                  git config core.sshCommand 'f() { shift $(($# - 1)); sh -c "$1"; }; f'"#,
    );
    let upstream = Upstream { remote: "origin".to_owned(), environment: Default::default() };
    scene.mirror.push(&upstream, &scene.work, "topic", None).await.unwrap();
    assert_eq!(scene.user("git -C ../hub rev-parse topic"), scene.work);
}

#[tokio::test]
async fn a_refresh_that_is_given_up_on_does_not_trip_the_next() {
    let scene = Scene::new("touch new").await;
    for millis in [30, 100] {
        let fresh = Mirror::new(
            Repository { path: scene.mirror.origin.path.clone() },
            scene.folder.path().join(format!("{millis}")),
        );
        let tip = scene.user(
            "head -c 10000000 /dev/urandom >other; git commit -qam Large; git rev-parse HEAD",
        );
        for mirror in [&scene.mirror, &fresh] {
            let patience = std::time::Duration::from_millis(millis);
            let _ = tokio::time::timeout(patience, mirror.refresh("main")).await;
            assert_eq!(mirror.refresh("main").await.unwrap(), tip);
        }
    }
}

#[tokio::test]
async fn a_ref_that_another_git_is_slowly_writing_is_waited_for() {
    let scene = Scene::new("echo theirs >edited").await;
    let kept = scene.mirror.parcel_of(&scene.work).await.unwrap().refs;
    let locks =
        format!("mirror/refs/baton/kept/{}.lock mirror/refs/baton/attempts/2.lock", scene.work);
    let root = scene.folder.path();
    sh(
        root,
        &format!(
            "mkdir mirror/refs/baton/kept; touch {locks}; (sleep 1; rm {locks}) >/dev/null 2>&1 &"
        ),
    );

    let checkout = root.join("work");
    tokio::try_join!(scene.mirror.set_refs(&kept), scene.mirror.take_work(&checkout, None, 2))
        .unwrap();
    assert_eq!(scene.mirror.refs(&["refs/baton/kept"]).await.unwrap(), kept);
}
