//! What a member or a check can reach.
//!
//! Landlock only grants, and a grant covers all that is below it. So a confined process has a home
//! of its own, with links to the few things in the user's that it needs.

mod home;
#[cfg(target_os = "linux")]
mod landlock;
mod shares;

use std::fs;
use std::path::PathBuf;

use baton_model::environment::Environment;
use baton_model::runtime::{Protection, Runtime};
use serde::{Deserialize, Serialize};

pub(crate) use self::home::Stay;
#[cfg(target_os = "linux")]
pub use self::landlock::{main, protection};
pub(crate) use self::shares::{is_signed_in, users_folder};

pub const SUBCOMMAND: &str = "confine";
/// Carries a [`Confinement`] from the keeper to the process that puts it in force.
pub(crate) const VARIABLE: &str = "BATON_CONFINEMENT";

#[cfg(not(target_os = "linux"))]
pub fn protection() -> Protection {
    Protection { confined: false, lacks: vec!["only Linux can confine".to_owned()] }
}

#[cfg(not(target_os = "linux"))]
pub fn main() -> i32 {
    crate::process::keeper::CANNOT_START
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// Never read or written, whatever else is granted: Baton's data.
    pub secret: Vec<PathBuf>,
    /// Never written: the user's repository.
    pub guarded: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Exceptions to `secret`.
    pub own_readable: Vec<PathBuf>,
    pub own_writable: Vec<PathBuf>,
    /// That of whoever started the run, and the server's.
    pub user_homes: Vec<PathBuf>,
    /// Absent where the user has opened their own home to it.
    pub home: Option<PathBuf>,
    /// By place in its home: the user's own.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub sign_ins: Vec<(PathBuf, PathBuf)>,
}

impl Confinement {
    /// Moves the process that has `environment` from the user's home to `home`.
    pub fn settle(&mut self, home: PathBuf, runtime: Runtime, environment: &mut Environment) {
        let servers = std::env::home_dir();
        if let Some(home) = &servers {
            environment.entry("HOME".to_owned()).or_insert_with(|| home.display().to_string());
        }
        let homes = environment.get("HOME").map(PathBuf::from).into_iter().chain(servers);
        self.user_homes = homes.filter_map(|home| fs::canonicalize(home).ok()).collect();
        self.user_homes.dedup();
        self.readable.extend(shares::named_by(environment));
        let is_open = |user: &PathBuf| {
            self.writable.iter().any(|it| fs::canonicalize(it).is_ok_and(|it| user.starts_with(it)))
        };
        if !self.user_homes.first().is_some_and(is_open) {
            (self.links, self.sign_ins) = shares::of(runtime, environment);
            if let Some(user) = environment.get("HOME") {
                let included = shares::included_by_git(environment);
                let opened = included.iter().chain(&self.readable).chain(&self.writable);
                let link =
                    |path: &PathBuf| Some((path.strip_prefix(user).ok()?.to_owned(), path.clone()));
                self.links.extend(
                    opened.filter_map(link).filter(|it| it.0.parent().is_some() && it.1.exists()),
                );
                self.readable.extend(included);
            }
            environment.retain(|name, _| !shares::is_moved(name));
            environment.insert("HOME".to_owned(), home.display().to_string());
            self.home = Some(home);
        }
    }

    pub fn protection_if(is_wanted: bool) -> Protection {
        match is_wanted {
            true => protection(),
            false => Protection {
                confined: false,
                lacks: vec!["the project has turned it off".to_owned()],
            },
        }
    }
}
