//! Calls one server. Unlike a command, it never starts another when that one has gone.

use std::io::{BufRead, BufReader};

use serde_json::Value;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::connect;

use crate::harness::{World, request};

pub struct Client {
    pub url: String,
    pub token: String,
}

/// The `seq` of each event. It reads nothing until it is asked.
pub type Viewer = Box<dyn Iterator<Item = i64>>;

impl Client {
    pub fn admin(world: &World) -> Self {
        world.baton(&["project", "add"]);
        Self { token: world.baton(&["token", "create", "--access", "admin"]), url: world.url() }
    }

    pub fn member(world: &World, name: &str) -> Self {
        Self { token: world.baton(&["token", "create", "--member", name]), url: world.url() }
    }

    pub fn get(&self, rest: &str) -> Result<Value, String> {
        self.call("GET", rest, &[], Value::Null)
    }

    pub fn post(&self, rest: &str, body: Value) -> Result<Value, String> {
        self.call("POST", rest, &[], body)
    }

    pub fn post_once(&self, rest: &str, key: &str, body: Value) -> Result<Value, String> {
        self.call("POST", rest, &[("idempotency-key", key)], body)
    }

    pub fn list(&self, rest: &str) -> Result<Vec<Value>, String> {
        self.get(rest).map(|list| serde_json::from_value(list).unwrap())
    }

    pub fn follow_by_stream(&self, after: i64) -> Viewer {
        let request = ureq::get(self.events(after)).config().proxy(None).build();
        let reply = request.header("authorization", self.bearer()).call().unwrap();
        let lines = BufReader::new(reply.into_body().into_reader()).lines().map(Result::unwrap);
        Box::new(lines.filter_map(|line| line.strip_prefix("data:").map(seq)))
    }

    pub fn follow_by_socket(&self, after: i64) -> Viewer {
        let mut request =
            self.events(after).replacen("http", "ws", 1).into_client_request().unwrap();
        request.headers_mut().insert("authorization", self.bearer().parse().unwrap());
        let (mut socket, _) = connect(request).unwrap();
        Box::new(std::iter::repeat_with(move || seq(socket.read().unwrap().to_text().unwrap())))
    }

    pub fn last_event(&self) -> i64 {
        let headers = [("authorization", &*self.bearer())];
        let reply = request("GET", &self.address("claims"), &headers, "").unwrap();
        reply.headers()["baton-seq"].to_str().unwrap().parse().unwrap()
    }

    fn call(
        &self,
        method: &str,
        rest: &str,
        headers: &[(&str, &str)],
        body: Value,
    ) -> Result<Value, String> {
        let bearer = self.bearer();
        let headers = [headers, &[("authorization", &bearer)]].concat();
        let reply = request(method, &self.address(rest), &headers, &body.to_string())
            .map_err(|error| format!("{rest}: {error}"))?;
        match reply.status().is_success() {
            true => Ok(serde_json::from_str(reply.body()).unwrap()),
            false => Err(format!("{rest}: {}", reply.body())),
        }
    }

    fn events(&self, after: i64) -> String {
        self.address(&format!("events?after={after}"))
    }

    fn address(&self, rest: &str) -> String {
        format!("{}/api/v1/projects/app/{rest}", self.url)
    }

    fn bearer(&self) -> String {
        format!("Bearer {}", self.token)
    }
}

fn seq(json: &str) -> i64 {
    serde_json::from_str::<Value>(json).unwrap()["seq"].as_i64().unwrap()
}
