//! A confined process's home, as its keeper looks after it.
//!
//! The process can put a link anywhere in its home, so the keeper goes there only by a handle that
//! no link can lead out of.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::Confinement;
use crate::shelf::read_within;

const MAX_SIGN_IN: usize = 1 << 20;
/// A copy that is still broken after this long is not just being written.
const WRITING: Duration = Duration::from_secs(2);

pub struct Stay {
    home: Option<Dir>,
    sign_ins: Vec<(PathBuf, PathBuf)>,
}

impl Stay {
    pub fn begin(confinement: &mut Confinement) -> io::Result<Self> {
        if let Some(folder) = &confinement.home {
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
        let stay = Self { home, sign_ins: confinement.sign_ins.clone() };
        stay.share_all(Duration::ZERO);
        Ok(stay)
    }

    /// The newer of each pair replaces the older. A link would not do: CLIs replace these files.
    pub fn share_sign_ins(&self) {
        self.share_all(WRITING);
    }

    fn share_all(&self, patience: Duration) {
        for (home, (place, users)) in
            self.home.iter().flat_map(|home| self.sign_ins.iter().map(move |it| (home, it)))
        {
            // It is tried again in a moment.
            let _ = share(home, place, users, patience);
        }
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        self.share_sign_ins();
    }
}

fn make_parent(home: &Dir, place: &Path) -> io::Result<()> {
    home.create_dir_all(place.parent().unwrap_or(place))
}

fn share(home: &Dir, place: &Path, users: &Path, patience: Duration) -> io::Result<()> {
    let users = match fs::canonicalize(users) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return home.remove_file(place),
        found => found?,
    };
    let (written, theirs) = (fs::metadata(&users)?.modified()?, fs::read(&users)?);
    // A date in the future says nothing of which came later.
    let newer =
        home.symlink_metadata(place).and_then(|it| it.modified()).ok().map(|it| it.into_std());
    let newer = newer.filter(|&it| it > written).and_then(|it| Some((it, it.elapsed().ok()?)));
    let own = read_within(home, place, MAX_SIGN_IN).unwrap_or_default();
    let is_whole = |bytes: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
    match (newer, users.parent().zip(users.file_name())) {
        _ if own == theirs => Ok(()),
        // One that has shrunk is a sign-out, which is not the member's to pass on.
        (Some((written, _)), Some((folder, name)))
            if is_whole(&own) && own.len() > theirs.len() / 2 =>
        {
            let folder = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
            replace(&folder, name.as_ref(), &own, written)
        }
        (Some((_, age)), _) if age < patience => Ok(()),
        _ if is_whole(&theirs) => {
            make_parent(home, place).and_then(|()| replace(home, place, &theirs, written))
        }
        _ => Ok(()),
    }
}

/// The copy is as old as what it copies, so that it never passes for a newer one.
fn replace(folder: &Dir, place: &Path, bytes: &[u8], written: SystemTime) -> io::Result<()> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_copy_from_the_past_replaces_the_users() {
        let (users, fresh) = (r#"{"token": "user"}"#, r#"{"token": "fresh"}"#);
        let now = SystemTime::now();
        for (own, written, expected) in [
            (fresh, now - WRITING, fresh),
            (fresh, now + 100 * WRITING, users),
            ("", now - WRITING, users),
            ("{}", now - WRITING, users),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let home = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()).unwrap();
            replace(&home, "users".as_ref(), users.as_bytes(), now - 10 * WRITING).unwrap();
            replace(&home, "own".as_ref(), own.as_bytes(), written).unwrap();
            share(&home, "own".as_ref(), &folder.path().join("users"), WRITING).unwrap();
            assert_eq!(["own", "users"].map(|it| home.read_to_string(it).unwrap()), [expected; 2]);
        }
    }
}
