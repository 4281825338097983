//! Git, through the git program.

mod diff;
mod documents;
mod files;
mod landing;
mod merging;
mod mirror;
mod parcel;
mod repository;
mod submodules;
mod upstream;

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::LazyLock;

use baton_model::environment::{for_tools, inheritable};
use baton_model::{Error, Result};
use tokio::process::Command;

pub use self::merging::Merge;
pub use self::mirror::Mirror;
pub use self::parcel::{Parcel, Refs};
pub use self::repository::Repository;
pub use self::upstream::{Upstream, default_branch};
use crate::confinement;
use crate::process::Launcher;

/// Given only a name, Rust would fork to look for it, which takes longer the more memory is in use.
pub(crate) static PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| which::which("git").unwrap_or_else(|_| "git".into()));

/// Hooks and housekeeping are not ours to set off, and what we write must survive a power cut.
/// The rest undo settings of the user's that would change what is read here.
const SETTINGS: [&str; 9] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.fsync=committed,reference",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.file.allow=always",
    "safe.bareRepository=all",
    "clone.defaultRemoteName=origin",
    "diff.suppressBlankEmpty=false",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

impl Identity {
    /// For a member, or Baton itself. `.invalid` is reserved, so the address is nobody's.
    pub fn of(name: &str) -> Self {
        Self { name: name.to_owned(), email: format!("{name}@baton.invalid") }
    }

    pub fn variables(&self) -> [(&'static str, &str); 4] {
        [
            ("GIT_AUTHOR_NAME", &self.name),
            ("GIT_AUTHOR_EMAIL", &self.email),
            ("GIT_COMMITTER_NAME", &self.name),
            ("GIT_COMMITTER_EMAIL", &self.email),
        ]
    }
}

/// One git command. Once started it runs to its end, even if the server does not.
struct Git(Command);

fn git(folder: &Path, arguments: &[&str]) -> Git {
    let mut command = Command::new(&*PROGRAM);
    command
        .env_clear()
        .envs(for_tools(&inheritable(std::env::vars_os())))
        .envs([("LC_ALL", "C"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0")])
        .process_group(0)
        .stdin(Stdio::null())
        .arg("-C")
        .arg(folder)
        .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
        .args(arguments);
    Git(command)
}

fn fetch(into: &Path, options: &[&str], from: &Path) -> Git {
    let mut command = git(into, &["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"]);
    command.0.args(["--no-recurse-submodules"]).args(options).arg("--").arg(from);
    command
}

/// A repository to fetch from.
#[derive(Clone, Copy)]
struct Source<'a> {
    folder: &'a Path,
    /// A member's repository can name any other as its store, so it is read with its member's rights.
    owner: Option<&'a Launcher>,
}

impl Source<'_> {
    fn fetch(self, into: &Path, options: &[&str]) -> Result<Git> {
        let Some(Launcher { program, confinement: Some(confinement), .. }) = self.owner else {
            return Ok(fetch(into, options, self.folder));
        };
        let server = format!(
            "--upload-pack=GIT_CONFIG_GLOBAL=/dev/null \"$BATON\" {} git upload-pack",
            confinement::SUBCOMMAND
        );
        let mut command = fetch(into, &[options, &[&server]].concat(), self.folder);
        let confinement = serde_json::to_string(confinement).map_err(Error::unavailable)?;
        command.0.env("BATON", program).env(confinement::VARIABLE, confinement);
        Ok(command)
    }
}

impl<'a> From<&'a Path> for Source<'a> {
    fn from(folder: &'a Path) -> Self {
        Self { folder, owner: None }
    }
}

impl Git {
    fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    /// From a file, so that git never waits on us.
    fn reading(mut self, folder: &Path, input: &str) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).and_then(|mut file| {
            file.write_all(input.as_bytes())?;
            file.rewind().map(|()| file)
        });
        self.0.stdin(file.map_err(Error::unavailable)?);
        Ok(self)
    }

    /// For a ref of the mirror that another git may be writing too. Git would wait only a tenth of
    /// a second for its lock, which is less than a busy disk takes to sync.
    fn patiently(mut self) -> Self {
        self.0.envs([
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "core.filesRefLockTimeout"),
            ("GIT_CONFIG_VALUE_0", "60000"),
        ]);
        self
    }

    fn by(mut self, identity: &Identity) -> Self {
        self.0.envs(identity.variables());
        self
    }

    async fn output(mut self) -> Result<Output> {
        self.0.output().await.map_err(cannot_run)
    }

    async fn bytes(self) -> Result<Vec<u8>> {
        let output = self.output().await?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&output)) }
    }

    async fn text(self) -> Result<String> {
        Ok(line(&self.bytes().await?))
    }

    /// For commands that answer "no" with exit code 1.
    async fn answer(self) -> Result<Option<String>> {
        let output = self.output().await?;
        match output.status.code() {
            Some(0) => Ok(Some(line(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(failure(&output)),
        }
    }
}

fn line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned()
}

/// The fields of output made with `-z`.
fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn cannot_run(error: std::io::Error) -> Error {
    Error::unavailable(format!("cannot run git (version 2.38 or later is needed): {error}"))
}

fn failure(output: &Output) -> Error {
    let message = line(&output.stderr);
    Error::unavailable(format!("git: {}", message.trim_start_matches("fatal: ")))
}
