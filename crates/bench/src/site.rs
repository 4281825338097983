//! A server with a home, a data folder and a small repository of its own.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::Caller;

pub struct Site {
    root: TempDir,
    processes: Vec<Child>,
    pub url: String,
}

pub fn api(project: &str, rest: &str) -> String {
    format!("/api/v1/projects/{project}/{rest}")
}

pub fn output(command: &mut Command) -> Result<String> {
    let done = command.output()?;
    ensure!(done.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8(done.stdout)?.trim().to_owned())
}

impl Site {
    pub fn empty() -> Result<Self> {
        let site = Self { root: TempDir::new()?, processes: Vec::new(), url: String::new() };
        for folder in ["app", "bin", "home"] {
            std::fs::create_dir(site.path(folder))?;
        }
        Ok(site)
    }

    /// With no server yet. `program` is copied, since one that has long been on disk starts slower.
    pub fn bare(program: &Path, name: &str) -> Result<Self> {
        let site = Self::empty()?;
        std::fs::copy(program, site.path("bin").join(name))
            .with_context(|| format!("cannot read {}", program.display()))?;
        site.sh("git config --global user.name User; git config --global user.email user@example.com; git init -qb main
                 for n in 0 1 2 3 4 5 6 7 8 9; do echo $n >file-$n; done; git add .; git commit -qm First")?;
        Ok(site)
    }

    pub fn start(baton: &Path, options: &[&str]) -> Result<Self> {
        let mut site = Self::bare(baton, "baton")?;
        site.serve(options)?;
        site.baton(&["project", "add"]).map(|_| site)
    }

    pub fn serve(&mut self, options: &[&str]) -> Result<()> {
        let mut command = self.command("baton");
        command
            .args(["--json", "serve", "--listen", "127.0.0.1:0"])
            .args(options)
            .stdout(Stdio::piped());
        let (mut greeting, server) = (String::new(), self.keep(&mut command)?);
        BufReader::new(server.stdout.take().context("it has no output")?)
            .read_line(&mut greeting)?;
        self.url = greeting.parse::<Value>()?["url"]
            .as_str()
            .context("the server did not start")?
            .to_owned();
        Ok(())
    }

    /// It ends with the site.
    pub fn keep(&mut self, command: &mut Command) -> Result<&mut Child> {
        Ok(self.processes.push_mut(command.spawn()?))
    }

    pub fn pid(&self) -> u32 {
        self.processes.first().map_or(0, Child::id)
    }

    pub fn stop(&mut self) {
        for mut process in self.processes.drain(..).rev() {
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&process),
                rustix::process::Signal::TERM,
            );
            let _ = process.wait();
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// One of its own programs, or else the system's.
    pub fn command(&self, program: &str) -> Command {
        let own = self.path("bin").join(program);
        let mut command =
            Command::new(if own.exists() { own.as_os_str() } else { OsStr::new(program) });
        command.current_dir(self.path("app")).stdin(Stdio::null()).env_clear();
        command.envs([("HOME", self.path("home")), ("BATON_HOME", self.path("data"))]);
        command.envs([("PATH", "/usr/bin:/bin"), ("A2A_PROJECT", "app")]);
        command
    }

    pub fn sh(&self, script: &str) -> Result<String> {
        output(self.command("sh").args(["-ec", script]))
    }

    pub fn baton(&self, arguments: &[&str]) -> Result<String> {
        output(self.command("baton").args(arguments))
    }

    /// So that indexing takes no time from what is measured next. A search first adds what the index lacks.
    pub fn finish_indexing(&self) -> Result<()> {
        self.baton(&["bus", "search", "invoice", "--limit", "1"]).map(drop)
    }

    /// `solo`, whose one member runs `script`.
    pub fn add_team(&self, script: &str) -> Result<()> {
        let member = json!({ "id": "engineer", "role": "engineer", "command": script });
        std::fs::write(
            self.path("team.yaml"),
            json!({ "name": "solo", "members": [member] }).to_string(),
        )?;
        self.baton(&["team", "add", "../team.yaml"]).map(drop)
    }

    pub fn admin(&self) -> Result<Caller> {
        Ok(Caller {
            url: self.url.clone(),
            token: self.baton(&["token", "create", "--access", "admin"])?.into(),
        })
    }

    pub fn member(&self, project: &str, name: &str) -> Result<Caller> {
        Ok(Caller {
            url: self.url.clone(),
            token: self.baton(&["--project", project, "token", "create", "--member", name])?.into(),
        })
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.stop();
    }
}
