//! Puts a confinement in force, and then becomes the confined program.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use baton_model::runtime::Protection;
use landlock::{
    ABI, Access, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::{Confinement, VARIABLE};
use crate::process::keeper::CANNOT_START;

const NEWEST: ABI = ABI::V9;
/// Before this, no file could be moved between folders.
const OLDEST: ABI = ABI::V2;
const LACKS: [(ABI, &str); 3] = [
    (ABI::V3, "this kernel cannot keep it from emptying other files"),
    (ABI::V6, "this kernel cannot keep it from signalling other processes"),
    (
        ABI::V9,
        "this kernel cannot keep it from local sockets, such as Docker's or your session bus",
    ),
];

const DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];
/// Where the C library looks up hosts and users.
const NAME_SERVICES: [&str; 4] =
    ["/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/var/lib/sss/pipes"];

pub fn protection() -> Protection {
    // Only restricting a thread tells what the kernel has, so one is spent on it.
    static ABI_HERE: LazyLock<Option<ABI>> = LazyLock::new(|| {
        let probe =
            || Ruleset::default().handle_access(AccessFs::Execute)?.create()?.restrict_self();
        match std::thread::spawn(probe).join().ok()?.ok()?.landlock {
            LandlockStatus::Available { effective_abi, .. } => Some(effective_abi),
            _ => None,
        }
    });
    match ABI_HERE.filter(|&abi| abi >= OLDEST) {
        Some(abi) => Protection {
            confined: true,
            lacks: LACKS.iter().filter(|it| abi < it.0).map(|it| it.1.to_owned()).collect(),
        },
        None => Protection {
            confined: false,
            lacks: vec!["this kernel has no Landlock, or one from before Linux 5.19".to_owned()],
        },
    }
}

/// Returns only if it fails.
pub fn main() -> i32 {
    let mut words = env::args_os().skip(2);
    let confinement = env::var(VARIABLE).ok().and_then(|json| serde_json::from_str(&json).ok());
    let problem = match (confinement.map(|it| restrict(&it)), words.next()) {
        (
            Some(Ok(RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced)),
            Some(program),
        ) => {
            let error = drop_capabilities()
                .err()
                .unwrap_or_else(|| Command::new(&program).args(words).env_remove(VARIABLE).exec());
            format!("cannot start {program:?}: {error}")
        }
        (Some(Err(error)), _) => format!("cannot confine it: {error}"),
        _ => "cannot confine it".to_owned(),
    };
    eprintln!("{problem}");
    CANNOT_START
}

fn restrict(confinement: &Confinement) -> Result<RulesetStatus, RulesetError> {
    let Confinement {
        secret,
        guarded,
        readable,
        writable,
        own_readable,
        own_writable,
        user_homes,
        links,
        ..
    } = confinement;
    let (secret, guarded) = (canonical(secret), canonical(guarded));
    let private =
        user_homes.iter().filter(|home| home.parent().is_some()).cloned().chain(["/dev".into()]);
    let mut read = all_but(Path::new("/"), &[secret.clone(), private.collect()].concat());

    let linked: Vec<PathBuf> = links.iter().map(|it| it.1.clone()).collect();
    let found = user_homes.iter().flat_map(|home| installed_in(home, &linked));
    let granted = canonical(&[readable.clone(), linked.clone(), found.collect()].concat());
    read.extend(
        granted.iter().flat_map(|path| all_but(path, &secret)).chain(own_readable.iter().cloned()),
    );

    let unwritable = [secret, guarded].concat();
    let shared = canonical(&[writable.clone(), DEVICES.map(PathBuf::from).into()].concat());
    let write = shared
        .iter()
        .flat_map(|path| all_but(path, &unwritable))
        .chain(own_writable.iter().cloned());

    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?;
    let ruleset = ruleset
        // Tools look through every folder above their own, so names are not hidden.
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(read, AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(NAME_SERVICES, AccessFs::ReadFile | AccessFs::ResolveUnix))?
        .add_rules(path_beneath_rules(
            write,
            AccessFs::from_all(NEWEST) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        ))?;
    Ok(ruleset.restrict_self()?.ruleset)
}

/// Root keeps only its rights over files, which Landlock limits.
fn drop_capabilities() -> std::io::Result<()> {
    let kept = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::SETUID
        | CapabilitySet::SETGID;
    let mut sets = capabilities(None)?;
    (sets.effective, sets.permitted, sets.inheritable) =
        (sets.effective & kept, sets.permitted & kept, sets.inheritable & kept);
    Ok(set_capabilities(None, sets)?)
}

/// The fewest paths that cover all of `path` but `excepted`. All are canonical.
fn all_but(path: &Path, excepted: &[PathBuf]) -> Vec<PathBuf> {
    if excepted.iter().any(|it| path.starts_with(it)) {
        return Vec::new();
    }
    if !excepted.iter().any(|it| it.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    // A link is as good as what it leads to, and granting it would grant that.
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_symlink()));
    entries.flat_map(|entry| all_but(&entry.path(), excepted)).collect()
}

fn canonical(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().filter_map(|path| fs::canonicalize(path).ok()).collect()
}

/// What the PATH has in the user's home, and what links there and in `linked` lead to.
fn installed_in(home: &Path, linked: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|it| it.is_absolute())
        .collect();
    folders = canonical(&folders);
    let mut found = folders.clone();
    // The system's own have thousands of links, and none into a home.
    folders.retain(|folder| {
        !["/usr/bin", "/usr/sbin", "/bin", "/sbin"].iter().any(|it| folder == Path::new(it))
    });
    for entry in folders
        .iter()
        .chain(linked)
        .flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten())
    {
        found.extend(
            entry
                .file_type()
                .is_ok_and(|it| it.is_symlink())
                .then(|| fs::canonicalize(entry.path()).ok())
                .flatten(),
        );
    }
    let whole = |path: &PathBuf| -> Vec<PathBuf> {
        let package = path.ancestors().filter(|it| it.ends_with("node_modules")).last();
        // Never all that is beside a `bin`, which may be a `.cargo` with its tokens.
        let prefix = path.ancestors().find(|it| it.ends_with("bin")).and_then(Path::parent);
        let beside = prefix.into_iter().flat_map(|it| {
            ["bin", "lib", "libexec", "include", "pyvenv.cfg"].map(|name| it.join(name))
        });
        beside.chain([package.unwrap_or(path).to_owned()]).collect()
    };
    let mut all: Vec<PathBuf> = found
        .iter()
        .filter(|path| path.starts_with(home) && *path != home)
        .flat_map(whole)
        .collect();
    all.sort();
    all.dedup();
    all
}
