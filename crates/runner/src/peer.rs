//! Runs an agent CLI once, headless, in a folder of the user's, with its output in a log.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use baton_model::environment::AgentCli;
use baton_model::member::NewPeer;
use baton_model::team::Limits;
use baton_model::{Error, Result};
use rustix::fs::{Mode, OFlags};

use crate::io_error;
use crate::process::{Launcher, Line, Process, Tail};

const MAX_LOG: usize = 64 << 20;

/// Prints the pid that the CLI will have. Installers put these CLIs where PATH may not reach.
const START: &str = r#"PATH="$PATH:$HOME/.local/bin:$HOME/.opencode/bin"
command -v "$1" >/dev/null || { echo "$1 is not installed, or is not on the PATH"; exit 127; }
echo $$
exec "$@" 2>&1"#;

/// Briefs for the `a2a` tools find it through shell code, which would need permission.
const BEGIN: &str = "Begin. `a2a` is on your PATH: call it by that name, one command at a time, \
                     and skip any step that locates it.\n";

pub struct Peer {
    pub pid: u32,
    cli: AgentCli,
    process: Process,
    log: File,
    logged: usize,
    tail: Tail,
}

pub struct Exit(i32);

impl Exit {
    pub fn failure(&self) -> Option<String> {
        (self.0 != 0).then(|| format!("it exited with code {}", self.0))
    }
}

/// By default it is in a folder that all share, where another may have put a link or a file of that name.
fn open_log(path: &Path) -> std::io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let log = File::from(rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR)?);
    if log.metadata()?.is_file() {
        log.set_permissions(Permissions::from_mode(0o600))?;
        log.set_len(0)?;
    }
    Ok(log)
}

impl Peer {
    /// The kit goes into a file in `scratch`, or to stdin, and never onto the command line.
    pub async fn launch(
        launcher: &Launcher,
        scratch: &Path,
        request: &NewPeer,
        kit: &str,
    ) -> Result<Self> {
        let (kit_file, log_file) =
            (scratch.join("kit.md"), &request.log_file(&std::env::temp_dir()));
        fs::create_dir_all(scratch)
            .and_then(|()| fs::write(&kit_file, kit))
            .map_err(io_error(scratch))?;
        let log = open_log(log_file).map_err(|error| Error::invalid(io_error(log_file)(error)))?;

        let shell = ["/bin/sh", "-c", START, "baton"].map(OsString::from);
        let command = shell.into_iter().chain(command(request, &kit_file)).collect();
        let mut process = launcher.spawn(Path::new(&request.folder), command)?;
        if request.cli == AgentCli::OpenCode {
            process.write(&format!("{kit}\n\n---\n\n"));
        }
        process.write(BEGIN);
        process.close_input();

        let Some(Line::Stdout(first) | Line::Stderr(first)) = process.next_line().await else {
            return Err(Error::unavailable(format!("{} did not start", request.cli)));
        };
        let pid = first.parse().map_err(|_| Error::invalid(first))?;
        Ok(Self { pid, cli: request.cli, process, log, logged: 0, tail: Tail::new(2000) })
    }

    /// Safe to cancel.
    pub async fn finish(&mut self) -> Result<Exit> {
        while let Some(Line::Stdout(line) | Line::Stderr(line)) = self.process.next_line().await {
            self.tail.push(&line);
            self.logged += line.len() + 1;
            if self.logged <= MAX_LOG {
                // A full disk is no reason to stop the peer.
                let _ = self.log.write_all(format!("{line}\n").as_bytes());
            }
        }
        self.process.wait().await.map(Exit)
    }

    /// Returns once it and its descendants are gone.
    pub async fn stop(mut self) {
        self.process.stop();
        let _ = self.finish().await;
    }

    pub fn launch_error(&self, why: &str) -> Error {
        Error::invalid(format!("{} failed to start; {why}: {}", self.cli, self.tail.text()))
    }
}

fn command(request: &NewPeer, kit_file: &Path) -> Vec<OsString> {
    let mut words = vec![OsString::from(request.cli.as_str())];
    let mut add = |more: &[&str]| words.extend(more.iter().map(OsString::from));
    let kit_file = kit_file.to_string_lossy();
    match request.cli {
        AgentCli::Claude => {
            let budget =
                format!("--max-budget-usd={}", request.usd.unwrap_or(Limits::default().usd));
            add(&["--print", "--max-turns=200", &budget, "--append-system-prompt-file", &kit_file]);
            match request.skip_permissions {
                true => add(&["--dangerously-skip-permissions"]),
                false => add(&[&format!("--allowedTools=Bash(a2a *),{}", request.allow.join(","))]),
            }
        }
        AgentCli::OpenCode => {
            // With a title, it does not spend a model call on making one up.
            add(&["run", &format!("--title=Peer {}", request.id)]);
            add(if request.skip_permissions { &["--auto"] } else { &[] });
        }
        AgentCli::Pi => {
            add(&["--print", "--append-system-prompt", &kit_file]);
            request.provider.iter().for_each(|provider| add(&["--provider", provider]));
        }
    }
    request.model.iter().for_each(|model| add(&["--model", model]));
    words
}
