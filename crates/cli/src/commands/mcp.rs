//! `baton mcp`: MCP on stdio. Each request goes to the server's `/mcp`, which has the tools.

use std::io::{BufRead, Read, Write};

use anyhow::{Result, ensure};
use baton_model::environment::inheritable;
use baton_model::member::Registration;
use baton_model::paths;
use clap::Args;
use serde_json::{Value, json};

use crate::client::Client;
use crate::session::Session;

const MAX_LINE: u64 = 8 << 20;

#[derive(Args)]
pub struct Mcp {
    /// Join the bus under this name [default: act as you]
    #[arg(long = "as", value_name = "MEMBER")]
    member: Option<String>,
    /// Cut a tool's `wait` to this, for a client that gives up on a call
    #[arg(long, value_name = "SECONDS")]
    longest_wait: Option<u32>,
}

impl Mcp {
    pub fn run(self, session: &Session) -> Result<()> {
        let query = serde_urlencoded::to_string([
            ("project", Some(session.project()?)),
            ("as", self.member.as_deref()),
        ])?;
        if let Some(id) = self.member {
            session
                .tell("members", &Registration { id, upsert: true, ..Registration::default() })?;
        }
        let (address, mut input) = (format!("{}?{query}", paths::MCP), std::io::stdin().lock());
        let mut calls = Vec::new();
        loop {
            let mut line = Vec::new();
            match (&mut input).take(MAX_LINE).read_until(b'\n', &mut line)? as u64 {
                0 => break,
                length => ensure!(length < MAX_LINE, "a request is at most {} MiB", MAX_LINE >> 20),
            }
            match serde_json::from_slice::<Value>(&line) {
                // On a thread, since a call may wait for long. Notifications concern sessions, and there are none.
                Ok(mut request)
                    if request.get("id").is_some() && request.get("method").is_some() =>
                {
                    if let Some(wait) = request.pointer_mut("/params/arguments/wait")
                        && let Some(most) = self.longest_wait
                        && wait.as_f64() > Some(most.into())
                    {
                        *wait = most.into();
                    }
                    let address = address.clone();
                    calls.retain(|call: &std::thread::JoinHandle<()>| !call.is_finished());
                    calls.push(std::thread::spawn(move || write(&relay(&address, request))));
                }
                Err(error) if !line.trim_ascii().is_empty() => {
                    write(&failure(&Value::Null, -32700, &error.to_string()))
                }
                _ => {}
            }
        }
        calls.into_iter().for_each(|call| drop(call.join()));
        Ok(())
    }
}

fn relay(address: &str, mut request: Value) -> Value {
    if request["params"]["name"] == "delegate_task"
        && let Some(params) = request["params"].as_object_mut()
        && let Some(meta) = params.entry("_meta").or_insert(json!({})).as_object_mut()
    {
        meta.insert(paths::MCP_ENVIRONMENT.to_owned(), json!(inheritable(std::env::vars_os())));
    }
    let params = &request["params"];
    let repeated = [
        ("mcp-method", &request["method"]),
        ("mcp-name", &params["name"]),
        ("mcp-protocol-version", &params["_meta"]["io.modelcontextprotocol/protocolVersion"]),
    ];
    let headers = repeated.into_iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
    let headers: Vec<_> =
        headers.chain([("accept", "application/json, text/event-stream")]).collect();
    // Afresh each time, since the local server may have been restarted, and has a new token then.
    let reply = Client::connect().and_then(|client| client.exchange(address, &headers, &request));
    match reply {
        Ok(reply) if reply["id"] == request["id"] => reply,
        Ok(other) => {
            failure(&request["id"], -32603, other["detail"].as_str().unwrap_or(&other.to_string()))
        }
        Err(error) => failure(&request["id"], -32603, &format!("{error:#}")),
    }
}

fn failure(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

fn write(reply: &Value) {
    // A client that has gone also closes our input.
    let _ = writeln!(std::io::stdout().lock(), "{reply}");
}
