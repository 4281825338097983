//! A server under a `ulimit`, and requests to it that no HTTP client would send.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::harness::World;

/// Far longer than any refusal takes, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct CappedServer {
    pub world: World,
    pub address: SocketAddr,
    /// An admin's.
    pub token: String,
    process: Child,
}

impl CappedServer {
    /// `cap` is what `ulimit` is given.
    pub fn start(cap: &str) -> Self {
        let world = World::without_server();
        let script = format!(r#"ulimit {cap}; exec "$0" serve --listen 127.0.0.1:0"#);
        let mut command = world.command("/bin/sh");
        // Each thread takes memory, so their number must not depend on the machine.
        command
            .args(["-ec", &script, env!("CARGO_BIN_EXE_baton")])
            .env("TOKIO_WORKER_THREADS", "2");
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        world.baton(&["task", "list"]);
        let address = world.url().trim_start_matches("http://").parse().unwrap();
        let token = world.baton(&["token", "create", "--access", "admin"]);
        Self { world, address, token, process }
    }

    pub fn send(&self, text: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_write_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(text.as_bytes()).unwrap();
        socket
    }

    /// That of an admin's POST, with a body of this length to come.
    pub fn head(&self, path: &str, length: usize) -> String {
        format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
             Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
             Connection: close\r\nContent-Length: {length}\r\n\r\n",
            self.token
        )
    }

    pub fn post(&self, path: &str, body: &str) -> String {
        reply(self.send(&(self.head(path, body.len()) + body)))
    }
}

impl Drop for CappedServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// All that comes, with its head, until the server hangs up.
pub fn reply(mut socket: TcpStream) -> String {
    let mut reply = String::new();
    socket.read_to_string(&mut reply).expect("the server should hang up");
    reply
}
