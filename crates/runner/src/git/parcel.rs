//! Commits as a git pack, to keep in the database or to carry to and from a runner.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Seek;
use std::process::Stdio;

use baton_model::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Mirror, cannot_run, failure, git};
use crate::io_error;

/// By name: the object.
pub type Refs = BTreeMap<String, String>;

/// Files of a mirror that a copy of it needs too.
const FILES: [&str; 2] = ["exclude", "shallow"];

/// Goes with a pack of what its refs need.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Parcel {
    pub refs: Refs,
    /// Only for a runner.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

impl Mirror {
    /// With no pattern, all of them.
    pub async fn refs(&self, patterns: &[&str]) -> Result<Refs> {
        if !self.path.join("HEAD").exists() {
            return Ok(Refs::new());
        }
        let list = git(
            &self.path,
            &[&["for-each-ref", "--format=%(refname) %(objectname)"], patterns].concat(),
        );
        let pair =
            |line: &str| line.split_once(' ').map(|(name, object)| (name.into(), object.into()));
        Ok(list.text().await?.lines().filter_map(pair).collect())
    }

    pub async fn has(&self, commit: &str) -> Result<bool> {
        Ok(self.path.exists()
            && git(&self.path, &["cat-file", "-e", commit]).answer().await?.is_some())
    }

    /// A commit, and those of its submodules, under names that keep them for good.
    pub async fn parcel_of(&self, commit: &str) -> Result<Parcel> {
        let within = self.submodules(commit).await?.into_iter().filter(|it| it.is_mirrored);
        let commits = within.map(|it| it.commit).chain([commit.to_owned()]);
        let refs = commits.map(|it| (format!("refs/baton/kept/{it}"), it)).collect();
        Ok(Parcel { refs, ..Parcel::default() })
    }

    /// With the branches and tags, as a checkout of it has them.
    pub async fn parcel_for_work_on(&self, commits: &[String]) -> Result<Parcel> {
        let mut refs = self.refs(&["refs/heads", "refs/tags"]).await?;
        for commit in commits {
            refs.extend(self.parcel_of(commit).await?.refs);
        }
        let read =
            |name: &str| Some((name.into(), std::fs::read_to_string(self.path.join(name)).ok()?));
        Ok(Parcel { refs, files: FILES.into_iter().filter_map(read).collect() })
    }

    /// Leaves out all that the objects in `known` lead to. The file has no name.
    pub async fn pack<'a>(
        &self,
        parcel: &Parcel,
        known: impl IntoIterator<Item = &'a String>,
    ) -> Result<File> {
        let known = String::from_iter(
            known.into_iter().filter(|it| is_object(it)).flat_map(|it| [it, "\n"]),
        );
        let present = git(&self.path, &["cat-file", "--batch-check=^%(objectname)"]);
        let present = present.reading(&self.path, &known)?.text().await?;
        let wanted = parcel.refs.values().map(String::as_str);
        let lines = wanted.chain(present.lines().filter(|it| it.starts_with('^')));
        let input = String::from_iter(lines.flat_map(|it| [it, "\n"]));

        let mut pack = self.scratch_file()?;
        let options = ["pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset"];
        let mut command = git(&self.path, &options).reading(&self.path, &input)?;
        command.0.stdout(pack.try_clone().map_err(io_error(&self.path))?).stderr(Stdio::piped());
        let output =
            command.0.spawn().map_err(cannot_run)?.wait_with_output().await.map_err(cannot_run)?;
        if !output.status.success() {
            return Err(failure(&output));
        }
        pack.rewind().map_err(io_error(&self.path)).map(|()| pack)
    }

    /// On the mirror's own disk, and gone once it is closed.
    pub fn scratch_file(&self) -> Result<File> {
        let folder = self.path.parent().unwrap_or(&self.path);
        std::fs::create_dir_all(folder)
            .and_then(|()| tempfile::tempfile_in(folder))
            .map_err(io_error(folder))
    }

    /// `is_suspect` has git refuse a pack that lacks something, or whose trees hold `.git` or `..`.
    pub async fn unpack(&self, parcel: &Parcel, mut pack: File, is_suspect: bool) -> Result<()> {
        let is_sound = |(name, object): (&String, &String)| {
            let is_kept = name.strip_prefix("refs/baton/kept/") == Some(object);
            is_object(object) && (is_kept || !is_suspect)
        };
        if !parcel.refs.iter().all(is_sound) {
            return Err(Error::invalid("the work came under names that are not its own"));
        }
        let _alone = self.refreshing.lock().await;
        if !self.path.join("HEAD").exists() {
            let is_long = parcel.refs.values().any(|it| it.len() == 64);
            let format = format!("--object-format={}", if is_long { "sha256" } else { "sha1" });
            std::fs::create_dir_all(&self.path).map_err(io_error(&self.path))?;
            std::fs::write(self.path.join("exclude"), "").map_err(io_error(&self.path))?;
            git(&self.path, &["init", "--quiet", "--bare", "--template=", &format]).bytes().await?;
        }
        for (name, text) in
            parcel.files.iter().filter(|it| !is_suspect && FILES.contains(&it.0.as_str()))
        {
            if std::fs::read_to_string(self.path.join(name)).ok().as_ref() != Some(text) {
                std::fs::write(self.path.join(name), text).map_err(io_error(&self.path))?;
            }
        }
        // A pack for each handoff would slow every later command down.
        let is_small = pack.metadata().map_err(io_error(&self.path))?.len() < 64 << 10;
        let options = if is_small { ["unpack-objects", "-q"] } else { ["index-pack", "--stdin"] };
        let mut command = git(&self.path, &options);
        pack.rewind().map_err(io_error(&self.path))?;
        command.0.args(is_suspect.then_some("--strict")).stdin(pack);
        command.bytes().await?;

        // A branch that has gone can be in the way of a new one.
        let is_whole = !is_suspect && !parcel.files.is_empty();
        let old =
            if is_whole { self.refs(&["refs/heads", "refs/tags"]).await? } else { Refs::new() };
        let gone = old.keys().filter(|it| !parcel.refs.contains_key(*it));
        self.set_refs(&gone.map(|name| (name.clone(), String::new())).collect()).await?;
        let mut new = parcel.refs.clone();
        new.retain(|name, object| old.get(name) != Some(object));
        self.set_refs(&new).await
    }

    /// An empty object deletes the ref.
    pub async fn set_refs(&self, refs: &Refs) -> Result<()> {
        if refs.is_empty() {
            return Ok(());
        }
        let input = String::from_iter(
            refs.iter().map(|(name, object)| format!("update {name} {object}\n")),
        );
        git(&self.path, &["update-ref", "--stdin"])
            .patiently()
            .reading(&self.path, &input)?
            .bytes()
            .await
            .map(drop)
    }
}

fn is_object(name: &str) -> bool {
    [40, 64].contains(&name.len()) && name.bytes().all(|it| it.is_ascii_hexdigit())
}
