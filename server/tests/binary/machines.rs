//! More servers and runners, each with a data folder of its own, and a load balancer before them.

use std::io::{BufRead, BufReader};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::harness::{World, text, within_patience};

/// Dropping it kills it.
pub struct Machine {
    process: Child,
    /// A server's.
    pub url: String,
}

impl Machine {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn end(&mut self, signal: Signal) -> std::process::ExitStatus {
        self.signal(signal);
        self.process.wait().unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl World {
    /// The one in `data` is the one that commands talk to.
    pub fn server(&self, folder: &str, options: &[&str]) -> Machine {
        let mut command = self
            .baton_command(&[&["--json", "serve", "--listen", "127.0.0.1:0"], options].concat());
        let mut process =
            command.env("BATON_HOME", self.path(folder)).stdout(Stdio::piped()).spawn().unwrap();
        let greeting =
            BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Machine {
            process,
            url: text(&serde_json::from_str::<Value>(&greeting).unwrap()["url"]).to_owned(),
        }
    }

    /// Returns once it is connected.
    pub fn runner(&self, name: &str, url: &str, options: &[&str]) -> Machine {
        let mut command = self.baton_command(&[&["runner", "--url", url], options].concat());
        command
            .env("BATON_TOKEN", self.baton(&["token", "create", "--runner", name]))
            .env_remove("BATON_DATABASE");
        let runner = Machine {
            process: command.env("BATON_HOME", self.path(name)).spawn().unwrap(),
            url: String::new(),
        };
        let is_there = |it: &Value| {
            it["name"] == name && it["pid"] == runner.pid() && it["server"].is_string()
        };
        assert!(within_patience(|| self
            .json(&["runner", "list"])
            .as_array()
            .unwrap()
            .iter()
            .any(is_there)));
        runner
    }
}

/// Passes each connection to the next server that takes it.
pub struct Balancer {
    pub url: String,
    servers: Arc<Mutex<Vec<String>>>,
    open: Arc<Mutex<Vec<TcpStream>>>,
}

impl Balancer {
    pub fn new(servers: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let balancer = Self { url, servers: Arc::default(), open: Arc::default() };
        balancer.lead_to(servers);
        let (servers, open) = (balancer.servers.clone(), balancer.open.clone());
        std::thread::spawn(move || {
            for (turn, client) in listener.incoming().flatten().enumerate() {
                let all = servers.lock().unwrap().clone();
                let mut in_turn = all.iter().cycle().skip(turn % all.len().max(1)).take(all.len());
                let Some(server) = in_turn.find_map(|it| TcpStream::connect(it).ok()) else {
                    continue;
                };
                let copy =
                    |it: &TcpStream| it.set_nodelay(true).and_then(|()| it.try_clone()).unwrap();
                open.lock().unwrap().retain(|it| it.peer_addr().is_ok());
                open.lock().unwrap().push(copy(&client));
                for (mut from, mut to) in [(copy(&client), copy(&server)), (server, client)] {
                    std::thread::spawn(move || {
                        let _ = std::io::copy(&mut from, &mut to);
                        let _ = to.shutdown(Shutdown::Both);
                    });
                }
            }
        });
        balancer
    }

    /// It cuts every connection that is open.
    pub fn lead_to(&self, servers: &[&str]) {
        *self.servers.lock().unwrap() =
            servers.iter().map(|it| it.replace("http://", "")).collect();
        self.open.lock().unwrap().drain(..).for_each(|it| drop(it.shutdown(Shutdown::Both)));
    }
}
