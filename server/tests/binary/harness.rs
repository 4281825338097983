//! A private machine for one test: a home, a data folder and a repository.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The only programs on the PATH, so that no agent CLI on this machine can be started.
const TOOLS: &str = "cat chmod cp env git grep head ln ls mkdir mv rm rmdir sed seq setsid sh sleep touch tr wc yes";

pub struct World {
    root: TempDir,
    pub repository: PathBuf,
    /// Absent for the data folder's own SQLite file.
    pub database: Option<String>,
}

/// The URL of an empty database, on the Postgres whose socket is in that folder.
pub fn new_database(socket: &str) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("world_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let options = ["--host", socket, "--username", "baton", "--template", "template0", &name];
    succeeded(Command::new("createdb").args(options).output().unwrap());
    format!("postgres://baton@localhost/{name}?host={socket}")
}

pub fn postgres() -> String {
    env::var("BATON_TEST_POSTGRES").expect("run under scripts/with-postgres")
}

/// A number that whoever runs the tests can set.
pub fn setting(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |it| it.parse().expect(variable))
}

impl World {
    /// With a server on a port of its own, which it returns to after a restart.
    pub fn new() -> Self {
        let world = Self::without_server();
        drop(world.serve(&[]));
        world
    }

    /// For a test of the SQLite file, whatever `BATON_TEST_ON` says. It has no server yet.
    pub fn on_sqlite() -> Self {
        let mut world = Self::without_server();
        world.database = None;
        world
    }

    /// On Postgres if `BATON_TEST_ON` says so, and else on SQLite.
    pub fn without_server() -> Self {
        let root = TempDir::with_prefix("baton é ").unwrap();
        let database = env::var("BATON_TEST_ON")
            .is_ok_and(|it| it == "postgres")
            .then(|| new_database(&postgres()));
        let world = Self { repository: root.path().join("app"), root, database };
        for folder in ["app", "home", "tools"] {
            fs::create_dir(world.path(folder)).unwrap();
        }
        world.add_tools(TOOLS);
        world.sh(
            "git config --global user.name User; git config --global user.email user@example.com;
                  git init -qb main; echo 1 >value; git add .; git commit -qm First",
        );
        world
    }

    pub fn add_tools(&self, names: &str) {
        let path = env::var_os("PATH").unwrap();
        for tool in names.split(' ') {
            let found =
                env::split_paths(&path).map(|folder| folder.join(tool)).find(|it| it.is_file());
            symlink(found.expect(tool), self.path("tools").join(tool)).unwrap();
        }
    }

    pub fn serve(&self, options: &[&str]) -> Child {
        let mut command =
            self.baton_command(&[&["serve", "--listen", "127.0.0.1:0"], options].concat());
        let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        server
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.repository).stdin(Stdio::null()).env_clear().envs([
            ("HOME", self.path("home")),
            ("BATON_HOME", self.path("data")),
            ("PATH", self.path("tools")),
        ]);
        command.envs(self.database.iter().map(|url| ("BATON_DATABASE", url)));
        command
    }

    /// Runs in the user's repository.
    pub fn sh(&self, script: &str) -> String {
        succeeded(self.command("/bin/sh").args(["-ec", script]).output().unwrap())
    }

    pub fn baton_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_baton"));
        command.args(arguments);
        command
    }

    pub fn baton(&self, arguments: &[&str]) -> String {
        succeeded(self.baton_command(arguments).output().unwrap())
    }

    /// Makes `a2a` and the other tools available to [`Self::sh`].
    pub fn linked(self) -> Self {
        self.baton(&["link", "../tools"]);
        self
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.baton(&[&["--json"], arguments].concat())).unwrap()
    }

    /// What a command that must fail says.
    pub fn refusal(&self, arguments: &[&str]) -> String {
        let output = self.baton_command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Adds `team`: an engineer and, given a second script, a reviewer. `$brief` is their brief.
    pub fn add_team(&self, scripts: &[&str], mut settings: Value) {
        let members = ["engineer", "reviewer"].into_iter().zip(scripts);
        settings["members"] = members.map(|(role, script)| member(role, role, script)).collect();
        self.save_team(settings);
    }

    /// With the user's HOME opened to its members, so that a test can meet them there.
    pub fn save_team(&self, team: Value) {
        self.save_confined_team(team);
        self.baton(&["project", "set", "--allow-write", "~/"]);
    }

    /// Named `team`, unless it has a name.
    pub fn save_confined_team(&self, mut team: Value) {
        team["name"] = team["name"].as_str().unwrap_or("team").into();
        let file = self.path("team.yaml");
        fs::write(&file, team.to_string()).unwrap();
        assert_eq!(self.baton(&["team", "add", file.to_str().unwrap()]), team["name"]);
    }

    /// Saves a whole team, and starts it on task 1.
    pub fn run_team(&self, team: Value) {
        self.save_team(team);
        assert_eq!(self.baton(&["run", "team", "Raise the value"]), "1");
    }

    /// Approves task 1, and returns it once it is done.
    pub fn finish(&self) -> Value {
        self.approve();
        self.when("done")
    }

    /// Adds a team and starts it on task 1.
    pub fn run(&self, scripts: &[&str], settings: Value) {
        self.add_team(scripts, settings);
        assert_eq!(self.baton(&["run", "team", "Raise the value"]), "1");
    }

    pub fn task_when(&self, id: &str, status: &str) -> Value {
        let mut last = Value::Null;
        let reached = within_patience(|| {
            last = self.json(&["task", "show", id]);
            last["status"] == status
        });
        assert!(reached, "never {status}: {last:#}");
        last
    }

    /// Task 1, once it has this status.
    pub fn when(&self, status: &str) -> Value {
        self.task_when("1", status)
    }

    /// The id of task 1's review, once there is one.
    pub fn review(&self) -> String {
        self.when("in_review")["run"]["handoff"]["id"].to_string()
    }

    pub fn approve(&self) {
        self.baton(&["review", "approve", &self.review()]);
    }

    /// A file in HOME, once it has a whole line.
    pub fn note(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.path("home").join(name)).unwrap_or_default();
        assert!(within_patience(|| read().ends_with('\n')), "{name} was never written");
        read().trim_end().to_owned()
    }

    /// All that the database holds.
    pub fn stored(&self) -> String {
        let Some(url) = &self.database else {
            let files = ["baton.db", "baton.db-wal"]
                .map(|name| fs::read(self.path("data").join(name)).unwrap_or_default());
            return String::from_utf8_lossy(&files.concat()).into_owned();
        };
        succeeded(Command::new("pg_dump").arg(url).output().unwrap())
    }

    /// Behind the server's back.
    pub fn sql(&self, statement: &'static str) {
        if let Some(url) = &self.database {
            return drop(succeeded(
                Command::new("psql").args([url, "--command", statement]).output().unwrap(),
            ));
        }
        let database = rusqlite::Connection::open(self.path("data/baton.db")).unwrap();
        database.execute_batch(statement).unwrap();
    }

    pub fn url(&self) -> String {
        self.json(&["server", "status"])["url"].as_str().unwrap().to_owned()
    }

    /// The next command starts it again.
    pub fn kill_server(&self) {
        let pid = self.json(&["server", "status"])["pid"].as_i64().unwrap();
        kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
        let is_gone =
            || !self.baton_command(&["server", "status"]).output().unwrap().status.success();
        assert!(within_patience(is_gone));
    }

    /// As an admin. The error is the problem's detail.
    pub fn api(&self, method: &str, path: &str, body: Value) -> Result<Value, String> {
        let token = format!("Bearer {}", self.baton(&["token", "create", "--access", "admin"]));
        let reply = self.http(method, path, &[("Authorization", &token)], &body.to_string());
        let value: Value = serde_json::from_str(reply.body()).unwrap();
        if reply.status().is_success() { Ok(value) } else { Err(text(&value["detail"]).to_owned()) }
    }

    pub fn get(&self, rest: &str) -> Value {
        self.api("GET", &format!("/api/v1/projects/app/{rest}"), Value::Null).unwrap()
    }

    pub fn post(&self, rest: &str, body: Value) -> Result<Value, String> {
        self.api("POST", &format!("/api/v1/projects/app/{rest}"), body)
    }

    pub fn http(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        request(method, &format!("{}{path}", self.url()), headers, body).unwrap()
    }
}

/// An event stream's body is left unread.
pub fn request(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Result<Reply, ureq::Error> {
    let config =
        ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    let request = ureq::http::Request::builder().method(method).uri(url);
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    let agent: ureq::Agent = config.build().into();
    let response = match method {
        "GET" => agent.run(request.body(()).unwrap()),
        _ => agent.run(request.body(body).unwrap()),
    };
    let (head, mut body) = response?.into_parts();
    let is_endless = method == "GET" && body.mime_type() == Some("text/event-stream");
    let bytes = if is_endless { Vec::new() } else { body.read_to_vec()? };
    Ok(Reply::from_parts(head, String::from_utf8_lossy(&bytes).into_owned()))
}

pub type Reply = ureq::http::Response<String>;

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.baton_command(&["server", "stop"]).output();
    }
}

pub fn member(id: &str, role: &str, script: &str) -> Value {
    json!({ "id": id, "role": role, "command": ["sh", "-ec", format!("brief=$(cat)\n{script}")] })
}

pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub fn within_patience(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(60);
    while Instant::now() < deadline {
        if condition() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    false
}

/// A task's chain, as "who action".
pub fn chain(task: &Value) -> Vec<String> {
    pairs(&task["chain"], "by", "action")
}

/// A task's attempts, as "who status".
pub fn attempts(task: &Value) -> Vec<String> {
    pairs(&task["attempts"], "member", "status")
}

fn pairs(list: &Value, first: &str, second: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", text(&it[first]), text(&it[second])))
        .collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

/// For a member's script: waits until the test makes this file in HOME.
pub fn wait_for(name: &str) -> String {
    format!("until [ -e \"$HOME/{name}\" ]; do sleep 0.05; done")
}
