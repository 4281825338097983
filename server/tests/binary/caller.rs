//! An A2A client on the bare wire, and a worker that answers it over HTTP.

use std::io::{BufRead, BufReader};

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::harness::{World, text, within_patience};

pub struct Caller {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
}

pub fn message(words: &str) -> Value {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let id = format!("m{}", COUNT.fetch_add(1, Ordering::Relaxed));
    json!({ "message": { "messageId": id, "role": "ROLE_USER", "parts": [{ "text": words }] } })
}

pub fn follow_up(task: &str, words: &str) -> Value {
    let mut params = message(words);
    params["message"]["taskId"] = task.into();
    params
}

/// The texts of a task's or an update's artifacts.
pub fn chunks(artifacts: &Value) -> Vec<&str> {
    let artifacts = artifacts.as_array().map_or(std::slice::from_ref(artifacts), Vec::as_slice);
    let parts = artifacts.iter().flat_map(|it| it["parts"].as_array().into_iter().flatten());
    parts.filter_map(|it| it["text"].as_str()).collect()
}

fn agent() -> ureq::Agent {
    let patience = Some(std::time::Duration::from_secs(60));
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    config.timeout_global(patience).build().into()
}

impl Caller {
    pub fn at(url: String) -> Self {
        Self { url, headers: Vec::new() }
    }

    pub fn with(&self, header: &'static str, value: &str) -> Self {
        Self { url: self.url.clone(), headers: vec![(header, value.to_owned())] }
    }

    pub fn card(&self) -> Value {
        let request = agent().get(format!("{}/.well-known/agent-card.json", self.url));
        let request =
            self.headers.iter().fold(request, |it, (name, value)| it.header(*name, value));
        request.call().unwrap().body_mut().read_json().unwrap()
    }

    pub fn post(&self, body: &str) -> ureq::http::Response<ureq::Body> {
        let request = agent().post(&self.url);
        let request =
            self.headers.iter().fold(request, |it, (name, value)| it.header(*name, value));
        request.send(body).unwrap()
    }

    pub fn ask(&self, method: &str, params: Value) -> ureq::http::Response<ureq::Body> {
        self.post(
            &json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params }).to_string(),
        )
    }

    pub fn result(&self, method: &str, params: Value) -> Value {
        let mut reply: Value = self.ask(method, params).body_mut().read_json().unwrap();
        assert_eq!((&reply["id"], &reply["error"]), (&json!(7), &Value::Null), "{reply}");
        reply["result"].take()
    }

    pub fn error(&self, method: &str, params: Value) -> Value {
        self.ask(method, params).body_mut().read_json::<Value>().unwrap()["error"]["code"].take()
    }

    /// The id of the task, without waiting for it.
    pub fn start(&self, mut params: Value) -> String {
        params["configuration"]["returnImmediately"] = true.into();
        text(&self.result("SendMessage", params)["task"]["id"]).to_owned()
    }

    pub fn when(&self, task: &str, state: &str) -> Value {
        let mut last = Value::Null;
        let reached = within_patience(|| {
            last = self.result("GetTask", json!({ "id": task }));
            last["status"]["state"] == format!("TASK_STATE_{state}")
        });
        assert!(reached, "never {state}: {last:#}");
        last
    }

    /// Each event's id and result.
    pub fn stream(
        &self,
        method: &str,
        params: Value,
    ) -> impl Iterator<Item = (String, Value)> + use<> {
        let (body, mut id) = (self.ask(method, params).into_body(), String::new());
        BufReader::new(body.into_reader()).lines().map_while(Result::ok).filter_map(move |line| {
            line.strip_prefix("id: ").into_iter().for_each(|it| it.clone_into(&mut id));
            let mut data: Value = serde_json::from_str(line.strip_prefix("data: ")?).unwrap();
            Some((id.clone(), data["result"].take()))
        })
    }
}

impl World {
    pub fn share(&self, name: &str) -> Caller {
        Caller::at(self.baton(&["share", name]))
    }

    /// With `worker`, a member that has joined by itself.
    pub fn with_worker() -> (Self, Caller) {
        let world = Self::new();
        world.baton(&["bus", "init"]);
        world.baton(&["bus", "register", "worker", "--role", "engineer"]);
        let caller = world.share("worker");
        (world, caller)
    }

    /// As the worker.
    pub fn reply(&self, task: &str, arguments: &[&str]) {
        self.baton(&[&["task", "reply", task, "--as", "worker"], arguments].concat());
    }
}
