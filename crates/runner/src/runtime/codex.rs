//! Codex, over its app-server.

use std::collections::HashMap;

use baton_model::attempt::{EntryKind, Usage};
use serde_json::{Map, Value, json};

use super::trouble::seconds_until;
use super::wire::{all_text, items, names, number, text};
use super::{Driver, Ending, Launch, Request, Wire};

/// Its tools may wait for other members.
const TOOL_SECONDS: u32 = 3700;
const ELICITATION: &str = "mcpServer/elicitation/request";

#[derive(Default)]
pub struct Codex {
    /// The method that opens its thread, and the parameters.
    opening: (&'static str, Value),
    thread: Option<String>,
    turn: Turn,
    asks_for_all: bool,
    is_free: bool,
    retries: u64,
    counted_total: u64,
    /// When the quota that is used up comes back.
    resets_at: Option<u64>,
    /// By item: the files that it would change.
    edits: HashMap<String, Vec<String>>,
}

#[derive(Default, PartialEq)]
enum Turn {
    #[default]
    None,
    Starting,
    Active(String),
}

impl Codex {
    pub fn new(launch: &mut Launch, wire: &mut Wire) -> Self {
        let charge = launch.charge;
        launch.add(["app-server"]);
        let servers = launch.filled_servers().into_iter().map(|(name, server)| {
            let mut entry = match server.url.is_empty() {
                true => {
                    json!({ "command": server.command, "args": server.args, "env": server.env })
                }
                false => json!({ "url": server.url, "http_headers": server.headers }),
            };
            (entry["default_tools_approval_mode"], entry["tool_timeout_sec"], entry["required"]) =
                ("approve".into(), TOOL_SECONDS.into(), true.into());
            (format!("mcp_servers.{name}"), entry)
        });
        let mut config: Map<String, Value> = servers.collect();
        // Its commands have to see the member's token and secrets, and to reach Baton.
        config.insert("shell_environment_policy.ignore_default_excludes".into(), true.into());
        config.insert("sandbox_workspace_write.network_access".into(), true.into());
        // It would otherwise save this in the user's settings, for each checkout.
        let trust = json!({ launch.checkout().to_string_lossy(): { "trust_level": "trusted" } });
        config.insert("projects".into(), trust);
        let may_search = charge.role.tools.iter().any(|it| it == "WebSearch");
        config.insert("web_search".into(), if may_search { "live" } else { "disabled" }.into());
        let mut params = json!({
            "cwd": launch.checkout(),
            "model": charge.model,
            "developerInstructions": charge.brief.role,
            // Its own sandbox needs mounts, which Landlock forbids.
            "sandbox": if launch.is_confined() { "danger-full-access" } else { "workspace-write" },
            "approvalPolicy": if charge.member.asks { "untrusted" } else { "on-request" },
            "config": config,
        });
        let mut method = "thread/start";
        if let Some(conversation) = &charge.conversation {
            (method, params["threadId"], params["excludeTurns"]) =
                ("thread/resume", conversation.id.clone().into(), true.into());
        }
        wire.call(
            "initialize",
            json!({ "clientInfo": { "name": "baton", "version": env!("CARGO_PKG_VERSION") } }),
        );
        Self {
            opening: (method, params),
            asks_for_all: charge.member.asks,
            is_free: launch.is_free(),
            ..Self::default()
        }
    }

    fn answered(&mut self, method: &str, event: &Value, wire: &mut Wire) {
        let result = &event["result"];
        match method {
            // A turn that has just ended is begun again with the same words.
            "turn/steer" => {}
            _ if event.get("error").is_some() => wire.fail_with(text(&event["error"]["message"])),
            "initialize" => {
                wire.send(json!({ "method": "initialized" }));
                wire.call("account/read", json!({}));
            }
            "account/read"
                if result["requiresOpenaiAuth"] == true && result["account"].is_null() =>
            {
                wire.fail_with("not logged in")
            }
            "account/read" => wire.call(self.opening.0, self.opening.1.take()),
            "thread/start" | "thread/resume" => {
                wire.began(self.thread.insert(text(&result["thread"]["id"]).to_owned()));
                wire.loaded("Model", vec![text(&result["model"]).to_owned()]);
                wire.loaded("Instructions", names(&result["instructionSources"]));
            }
            _ => {}
        }
    }

    fn item(&mut self, item: &Value, is_complete: bool, wire: &mut Wire) {
        match (text(&item["type"]), is_complete) {
            ("userMessage", true) => wire.heard(Some(&all_text(&item["content"]))),
            ("agentMessage" | "plan", true) => wire.note(EntryKind::Text, text(&item["text"])),
            ("commandExecution", false) => wire.note_call("Bash", &command(item).into()),
            ("commandExecution", true) => {
                wire.note(EntryKind::ToolResult, text(&item["aggregatedOutput"]))
            }
            ("mcpToolCall", false) => wire.note_call(text(&item["tool"]), &item["arguments"]),
            ("mcpToolCall", true) => wire.note(
                EntryKind::ToolResult,
                all_text(&item["result"]["content"]) + text(&item["error"]["message"]),
            ),
            ("fileChange", false) => {
                self.edits.insert(
                    text(&item["id"]).to_owned(),
                    items(&item["changes"]).map(|it| text(&it["path"]).to_owned()).collect(),
                );
            }
            ("fileChange", true) => {
                self.edits.remove(text(&item["id"]));
                items(&item["changes"]).for_each(|it| {
                    wire.note(
                        EntryKind::Edit,
                        format!("{}\n{}", text(&it["path"]), text(&it["diff"])),
                    )
                });
            }
            ("reasoning", _) | (_, false) => {}
            (_, true) => wire.note(EntryKind::Other, item.to_string()),
        }
    }

    fn count(&mut self, usage: &Value, wire: &mut Wire) {
        let (last, total) = (&usage["last"], number(&usage["total"]["totalTokens"]));
        // It repeats its last figures on a resume, and with news of its quota.
        if std::mem::replace(&mut self.counted_total, total) != total && self.turn != Turn::None {
            let cached_tokens = number(&last["cachedInputTokens"]);
            wire.used(Usage {
                tokens: number(&last["totalTokens"]).saturating_sub(cached_tokens),
                cached_tokens,
                ..Usage::default()
            });
            self.retries = 0;
        }
    }

    fn turn_ended(&mut self, turn: &Value, wire: &mut Wire) {
        self.turn = Turn::None;
        if turn["status"] == "completed" {
            wire.requeue();
            return wire.turn_ended();
        }
        wire.fail_with(&describe(&turn["error"]));
        if let (Some(Ending::Limited { seconds, .. }), Some(time)) =
            (&mut wire.ending, self.resets_at)
        {
            *seconds = Some(seconds_until(time));
        }
    }
}

impl Driver for Codex {
    fn deliver(&mut self, wire: &mut Wire) {
        let Some(thread) = self.thread.as_ref().filter(|_| self.turn != Turn::Starting) else {
            return;
        };
        let Some(words) = wire.take_queued() else { return };
        let input = json!([{ "type": "text", "text": words }]);
        if let Turn::Active(turn) = &self.turn {
            return wire.call(
                "turn/steer",
                json!({ "threadId": thread, "expectedTurnId": turn, "input": input }),
            );
        }
        wire.working();
        wire.call("turn/start", json!({ "threadId": thread, "input": input }));
        self.turn = Turn::Starting;
    }

    fn read(&mut self, event: &Value, wire: &mut Wire) -> bool {
        let params = &event["params"];
        // Its sub-agents have threads of their own, whose turns are not the member's.
        let is_own = params["threadId"].as_str() == self.thread.as_deref();
        let insists = !self.asks_for_all;
        match text(&event["method"]) {
            "" if event["id"].is_string() => self.answered(text(&event["id"]), event, wire),
            "turn/started" if is_own => {
                self.turn = Turn::Active(text(&params["turn"]["id"]).to_owned())
            }
            "turn/completed" if is_own => self.turn_ended(&params["turn"], wire),
            "item/started" => self.item(&params["item"], false, wire),
            "item/completed" => self.item(&params["item"], true, wire),
            "thread/tokenUsage/updated" => self.count(&params["tokenUsage"], wire),
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|it| &params["rateLimits"][it]);
                self.resets_at = windows
                    .iter()
                    .filter(|it| number(&it["usedPercent"]) >= 100)
                    .filter_map(|it| it["resetsAt"].as_u64())
                    .max();
            }
            "error" => {
                let error = describe(&params["error"]);
                self.retries += 1;
                if params["willRetry"] == true {
                    wire.retrying(&error, self.retries);
                }
                wire.note(EntryKind::Error, error);
            }
            "item/commandExecution/requestApproval" => {
                // It proposes a rule only where none of the user's has spoken, as for `rm -rf`.
                let is_own_doubt = params["proposedExecpolicyAmendment"].is_array();
                wire.ask(Request {
                    tool: "Bash".into(),
                    detail: command(params),
                    paths: Vec::new(),
                    insists: insists && !(self.is_free && is_own_doubt),
                    event: event.clone(),
                });
            }
            "item/fileChange/requestApproval" => {
                let paths = self.edits.get(text(&params["itemId"])).cloned().unwrap_or_default();
                wire.ask(Request {
                    tool: "Edit".into(),
                    detail: paths.join(", "),
                    paths,
                    insists,
                    event: event.clone(),
                });
            }
            ELICITATION if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" => {
                wire.ask(Request {
                    tool: format!("mcp__{}", text(&params["serverName"])),
                    detail: text(&params["message"]).to_owned(),
                    paths: Vec::new(),
                    insists,
                    event: event.clone(),
                });
            }
            // Pieces of what comes whole later, and changes of state that other events imply.
            method
                if method.to_lowercase().ends_with("delta")
                    || method.ends_with("status/changed") => {}
            "thread/started" | "serverRequest/resolved" | "turn/diff/updated" => {}
            _ => {
                wire.decline(event);
                return false;
            }
        }
        true
    }

    fn answer(&mut self, request: &Request, is_allowed: bool, wire: &mut Wire) {
        let field = if request.event["method"] == ELICITATION { "action" } else { "decision" };
        let word = if is_allowed { "accept" } else { "decline" };
        wire.reply(&request.event["id"], json!({ field: word }));
    }
}

/// Without the shell that it is wrapped in.
fn command(item: &Value) -> String {
    let whole = text(&item["command"]);
    match shlex::split(whole).as_deref() {
        Some([shell, flag, line])
            if ["/bash", "/zsh", "/sh"].iter().any(|it| shell.ends_with(it))
                && shell.starts_with('/')
                && flag.ends_with('c') =>
        {
            line.clone()
        }
        _ => whole.to_owned(),
    }
}

fn describe(error: &Value) -> String {
    format!(
        "{} {} ({})",
        text(&error["message"]),
        text(&error["additionalDetails"]),
        error["codexErrorInfo"]
    )
}
