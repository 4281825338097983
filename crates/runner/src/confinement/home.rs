//! A confined process's home and temporary folder, as its keeper looks after them.
//!
//! The process can put a link anywhere in its home, so the keeper goes there only by a handle that
//! no link can lead out of.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::Confinement;
use crate::shelf::read_within;

const MAX_SIGN_IN: usize = 1 << 20;

pub struct Stay {
    home: Option<Dir>,
    sign_ins: Vec<(PathBuf, PathBuf)>,
    pub temporary: PathBuf,
}

impl Stay {
    /// `lock` names the checkout, and is held.
    pub fn begin(confinement: &mut Confinement, lock: &Path) -> io::Result<Self> {
        // Short, since sockets are made in it and their paths are limited.
        let mut hasher = DefaultHasher::new();
        lock.hash(&mut hasher);
        let temporary = confinement.scratch.join(format!("{:x}", hasher.finish() >> 16));
        let _ = fs::remove_dir_all(&temporary);
        for folder in confinement.home.iter().chain([&temporary]) {
            fs::create_dir_all(folder)?;
            confinement.own_writable.push(folder.clone());
        }
        let open = |home| Dir::open_ambient_dir(home, cap_std::ambient_authority());
        let home = confinement.home.as_ref().map(open).transpose()?;
        for (home, (place, users)) in
            home.iter().flat_map(|home| confinement.links.iter().map(move |it| (home, it)))
        {
            if home.read_link_contents(place).ok().as_ref() != Some(users) {
                // Whatever an earlier attempt put there must not pass for the user's settings.
                let _ = home.remove_file(place).or_else(|_| home.remove_dir_all(place));
                let _ = make_parent(home, place).and_then(|()| home.symlink_contents(users, place));
            }
        }
        let stay = Self { home, sign_ins: confinement.sign_ins.clone(), temporary };
        stay.share_sign_ins();
        Ok(stay)
    }

    /// The newer of each pair replaces the older. A link would not do: CLIs replace these files.
    pub fn share_sign_ins(&self) {
        for (home, (place, users)) in
            self.home.iter().flat_map(|home| self.sign_ins.iter().map(move |it| (home, it)))
        {
            // It is tried again in a moment.
            let _ = share(home, place, users);
        }
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        self.share_sign_ins();
        let _ = fs::remove_dir_all(&self.temporary);
    }
}

fn make_parent(home: &Dir, place: &Path) -> io::Result<()> {
    home.create_dir_all(place.parent().unwrap_or(place))
}

fn share(home: &Dir, place: &Path, users: &Path) -> io::Result<()> {
    let users = match fs::canonicalize(users) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return home.remove_file(place),
        found => found?,
    };
    let (written, theirs) = (fs::metadata(&users)?.modified()?, fs::read(&users)?);
    let is_newer = home
        .symlink_metadata(place)
        .and_then(|it| it.modified())
        .is_ok_and(|it| it.into_std() > written);
    let own = read_within(home, place, MAX_SIGN_IN).unwrap_or_default();
    let is_whole = |bytes: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
    if own == theirs {
        Ok(())
    } else if !is_newer {
        make_parent(home, place)?;
        if is_whole(&theirs) { replace(home, place, &theirs, written) } else { Ok(()) }
    // One that has shrunk is a sign-out, which is not the member's to pass on.
    } else if let (true, Some(folder), Some(name)) =
        (is_whole(&own) && own.len() > theirs.len() / 2, users.parent(), users.file_name())
    {
        let written =
            home.symlink_metadata(place)?.modified()?.into_std().min(std::time::SystemTime::now());
        replace(
            &Dir::open_ambient_dir(folder, cap_std::ambient_authority())?,
            name.as_ref(),
            &own,
            written,
        )
    } else {
        Ok(())
    }
}

/// The copy is as old as what it copies, so that it never passes for a newer one.
fn replace(
    folder: &Dir,
    place: &Path,
    bytes: &[u8],
    written: std::time::SystemTime,
) -> io::Result<()> {
    let partial = place.with_extension(format!("baton-{}", std::process::id()));
    let _ = folder.remove_file(&partial);
    let mut file = folder
        .open_with(&partial, OpenOptions::new().write(true).create_new(true).mode(0o600))?
        .into_std();
    file.write_all(bytes)?;
    file.set_modified(written)?;
    file.sync_all()?;
    folder.rename(&partial, folder, place)
}
