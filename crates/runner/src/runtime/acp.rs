//! Any agent that speaks the Agent Client Protocol, with what OpenCode and Gemini CLI need besides.

use std::collections::{BTreeMap, HashSet};

use baton_model::attempt::{EntryKind, Usage};
use baton_model::runtime::Runtime;
use serde_json::{Map, Value, json};

use super::launch::BATON_SERVER;
use super::wire::{detail, items, names, number, text};
use super::{Driver, Ending, Launch, Request, Update, Wire};

const PROMPT: &str = "session/prompt";

#[derive(Default)]
pub struct Acp {
    /// The parameters that open its session.
    opening: Value,
    model: Option<String>,
    session: String,
    is_ready: bool,
    /// Whether its questions come from the user's own rules.
    insists: bool,
    prompts_sent: u32,
    prompts_open: u32,
    /// Since its last tool call.
    words: String,
    shown_calls: HashSet<String>,
    retries: u64,
    was_denied: bool,
    /// In this turn.
    counted_tokens: u64,
    /// OpenCode gives a turn's cost only as the turn ends.
    owes_price: bool,
}

impl Acp {
    pub fn new(launch: &mut Launch, wire: &mut Wire) -> Self {
        let charge = launch.charge;
        let mut model = charge.model.clone();
        match charge.runtime {
            Runtime::OpenCode => open_code(launch),
            Runtime::Gemini => {
                launch.add(["--acp", "--approval-mode=default"]);
                launch.add(model.take().map(|model| format!("--model={model}")));
                launch.set("GEMINI_DEBUG_LOG_FILE", "/dev/stderr");
                launch.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
                // Its own sandbox is a container, which cannot reach Baton.
                launch.set("GEMINI_SANDBOX", "false");
            }
            _ => {}
        }
        if charge.conversation.is_none() {
            launch.open_with_role();
        }
        let pairs = |all: BTreeMap<String, String>| {
            Vec::from_iter(
                all.into_iter().map(|(name, value)| json!({ "name": name, "value": value })),
            )
        };
        let servers = launch.filled_servers().into_iter().map(|(name, it)| match it.url.is_empty() {
            true => json!({ "name": name, "command": it.command, "args": it.args, "env": pairs(it.env) }),
            false => json!({ "name": name, "type": "http", "url": it.url, "headers": pairs(it.headers) }),
        });
        let opening = json!({ "cwd": launch.checkout(), "mcpServers": Vec::from_iter(servers) });
        let client = json!({ "name": "baton", "version": env!("CARGO_PKG_VERSION") });
        wire.call(
            "initialize",
            json!({ "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client }),
        );
        wire.loaded("MCP servers", launch.servers.keys().cloned().collect());
        Self {
            opening,
            model,
            insists: charge.runtime == Runtime::OpenCode && launch.is_free(),
            ..Self::default()
        }
    }

    fn answered(&mut self, method: &str, event: &Value, wire: &mut Wire) {
        let (result, error) = (&event["result"], &event["error"]);
        match (method, wire.conversation.as_ref().map(|it| it.id.clone())) {
            // Gemini CLI takes a key alone for a new session, but not for an old one.
            ("session/load", _) if error["code"] == -32000 => wire.fail(Ending::Forgotten),
            _ if error["code"] == -32000 => wire.fail_with("authentication required"),
            _ if !error.is_null() => wire.fail_with(&format!(
                "{} ({} {})",
                text(&error["message"]),
                error["code"],
                error["data"]
            )),
            ("initialize", None) => wire.call("session/new", self.opening.take()),
            ("initialize", Some(_)) if result["agentCapabilities"]["loadSession"] != true => {
                wire.fail(Ending::Forgotten)
            }
            ("initialize", Some(id)) => {
                self.opening["sessionId"] = id.into();
                wire.call("session/load", self.opening.take());
            }
            ("session/new" | "session/load", known) => {
                self.session =
                    result["sessionId"].as_str().map(String::from).or(known).unwrap_or_default();
                wire.began(&self.session);
                let option = items(&result["configOptions"]).find(|it| it["category"] == "model");
                match (self.model.take(), option) {
                    (Some(model), Some(option)) => {
                        wire.call("session/set_config_option", json!({ "sessionId": self.session, "configId": option["id"], "value": model }));
                    }
                    (Some(model), None) => wire.call(
                        "session/set_model",
                        json!({ "sessionId": self.session, "modelId": model }),
                    ),
                    (None, _) => self.is_ready = true,
                }
            }
            _ if method.starts_with(PROMPT) => self.turn_ended(result, wire),
            _ => self.is_ready = true,
        }
    }

    fn turn_ended(&mut self, result: &Value, wire: &mut Wire) {
        self.prompts_open = self.prompts_open.saturating_sub(1);
        if self.prompts_open > 0 {
            return;
        }
        wire.note(EntryKind::Text, std::mem::take(&mut self.words));
        let cached_tokens = number(&result["usage"]["cachedReadTokens"]);
        // Gemini CLI leaves these out of its total.
        let thought =
            (wire.runtime == Runtime::Gemini).then(|| number(&result["usage"]["thoughtTokens"]));
        let tokens = (number(&result["usage"]["totalTokens"]) + thought.unwrap_or(0))
            .saturating_sub(cached_tokens + std::mem::take(&mut self.counted_tokens));
        wire.used(Usage { tokens, cached_tokens, ..Usage::default() });
        self.owes_price = false;
        wire.heard(None);
        // A denial ends OpenCode's turn, which is not to say that it has finished.
        if std::mem::take(&mut self.was_denied) && wire.runtime == Runtime::OpenCode {
            wire.queue("That was not allowed. Go on without it.", None);
        }
        match text(&result["stopReason"]) {
            "end_turn" | "cancelled" => wire.turn_ended(),
            other => wire.fail_with(&format!("its turn ended with {other}")),
        }
    }

    fn tool_call(&mut self, call: &Value, wire: &mut Wire) {
        let (id, status) = (text(&call["toolCallId"]), text(&call["status"]));
        wire.note(EntryKind::Text, std::mem::take(&mut self.words));
        self.retries = 0;
        self.owes_price = wire.runtime == Runtime::OpenCode && self.prompts_open > 0;
        // While it is pending, its input may still be on its way.
        if status != "pending" && self.shown_calls.insert(id.to_owned()) {
            match (&call["rawInput"]["filePath"], &call["rawInput"]["content"]) {
                // OpenCode gives no diff for a file that it writes whole.
                (Value::String(path), Value::String(content)) => wire.note_edit(path, "", content),
                _ => wire.note(EntryKind::ToolCall, request(call).text()),
            }
        }
        if matches!(status, "completed" | "failed") {
            self.shown_calls.remove(id);
            for part in items(&call["content"]) {
                match text(&part["type"]) {
                    "diff" => wire.note_edit(
                        text(&part["path"]),
                        text(&part["oldText"]),
                        text(&part["newText"]),
                    ),
                    _ => wire.note(EntryKind::ToolResult, text(&part["content"]["text"])),
                }
            }
        }
    }

    /// It tells how full its context is. What that has grown by is the least that it has used.
    fn count(&mut self, update: &Value, wire: &mut Wire) {
        let Some(conversation) = &mut wire.conversation else { return };
        let tokens = number(&update["used"]).saturating_sub(std::mem::replace(
            &mut conversation.context_tokens,
            number(&update["used"]),
        ));
        let total = update["cost"]["amount"]
            .as_f64()
            .filter(|&total| total > 0.0 && update["cost"]["currency"] == "USD");
        let usd =
            total.map(|total| (total - std::mem::replace(&mut conversation.usd, total)).max(0.0));
        let conversation = Update::Conversation(conversation.clone());
        self.counted_tokens += tokens;
        wire.used(Usage { tokens, usd, ..Usage::default() });
        wire.updates.push_back(conversation);
    }
}

impl Driver for Acp {
    fn deliver(&mut self, wire: &mut Wire) {
        // To most agents, a second prompt cancels the first.
        let steers = wire.runtime.abilities().is_some_and(|it| it.hears_in_mid_turn);
        let Some(words) = (self.is_ready && (steers || self.prompts_open == 0))
            .then(|| wire.take_queued())
            .flatten()
        else {
            return;
        };
        wire.updates.extend((self.prompts_sent > 0 && !steers).then_some(Update::Reopened));
        (self.prompts_sent, self.prompts_open) = (self.prompts_sent + 1, self.prompts_open + 1);
        wire.working();
        let params =
            json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": words }] });
        wire.send(json!({ "jsonrpc": "2.0", "id": format!("{PROMPT} {}", self.prompts_sent), "method": PROMPT, "params": params }));
    }

    fn read(&mut self, event: &Value, wire: &mut Wire) -> bool {
        let (params, update) = (&event["params"], &event["params"]["update"]);
        match (text(&event["method"]), text(&update["sessionUpdate"])) {
            ("", _) if event["id"].is_string() => self.answered(text(&event["id"]), event, wire),
            ("session/request_permission", _) => wire.ask(Request {
                insists: self.insists,
                event: event.clone(),
                ..request(&params["toolCall"])
            }),
            (_, "available_commands_update") => {
                wire.loaded("Commands and skills", names(&update["availableCommands"]))
            }
            // A session that is loaded repeats its history.
            ("session/update", _) if !self.is_ready => {}
            (_, "agent_message_chunk") => self.words += text(&update["content"]["text"]),
            (_, "tool_call" | "tool_call_update") => self.tool_call(update, wire),
            (_, "usage_update") => self.count(update, wire),
            (_, "agent_thought_chunk" | "user_message_chunk") => {}
            _ => {
                wire.decline(event);
                return false;
            }
        }
        true
    }

    /// The protocol has no word for a model that cannot be reached, so only their logs tell.
    fn read_error(&mut self, line: String, wire: &mut Wire) {
        if let Some(at) = line.find("[WARN] Attempt ").or(line.find("stream error")) {
            self.retries += 1;
            wire.retrying(&line[at..], self.retries);
        }
        // The rest of Gemini CLI's log is for its own developers.
        if wire.runtime != Runtime::Gemini
            || line.contains("] [WARN] ")
            || line.contains("] [ERROR] ")
        {
            wire.note(EntryKind::Error, line);
        }
    }

    fn price_request(&self) -> Option<Value> {
        let params = json!({ "sessionId": self.session });
        self.owes_price
            .then(|| json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": params }))
    }

    fn answer(&mut self, Request { event, .. }: &Request, is_allowed: bool, wire: &mut Wire) {
        self.was_denied |= !is_allowed;
        let kind = if is_allowed { "allow_once" } else { "reject_once" };
        let outcome = match items(&event["params"]["options"]).find(|it| it["kind"] == kind) {
            Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
            None => json!({ "outcome": "cancelled" }),
        };
        wire.reply(&event["id"], json!({ "outcome": outcome }));
    }
}

fn request(call: &Value) -> Request {
    let (title, input) = (text(&call["title"]), &call["rawInput"]);
    let is_batons = text(&call["toolCallId"]).starts_with(&format!("mcp_{BATON_SERVER}_"));
    let tool = match text(&call["kind"]) {
        "execute" => "Bash",
        "edit" | "delete" | "move" => "Edit",
        "read" | "search" => "Read",
        "fetch" => "WebFetch",
        _ if is_batons => &format!("mcp__{BATON_SERVER}"),
        _ => title.split('(').next().unwrap_or(title),
    };
    let changed = items(&call["content"])
        .chain(items(&call["locations"]))
        .filter_map(|it| it["path"].as_str());
    let detail = if input.is_null() || tool == "Edit" { title.to_owned() } else { detail(input) };
    Request {
        tool: tool.to_owned(),
        detail,
        paths: changed.map(String::from).collect(),
        ..Request::default()
    }
}

/// Left alone, it runs commands without asking. Rules here go on top of the user's own.
fn open_code(launch: &mut Launch) {
    launch.add(["acp", "--print-logs", "--log-level=ERROR"]);
    let tools = &launch.charge.role.tools;
    let has = |names: &[&str]| tools.iter().any(|tool| names.contains(&tool.as_str()));
    let mut rules = Map::new();
    for (name, needs) in [
        ("edit", &["Edit", "Write"][..]),
        ("webfetch", &["WebFetch"]),
        ("websearch", &["WebSearch"]),
        ("question", &[]),
        // Over ACP, nobody hears a sub-agent's questions or learns what it costs.
        ("task", &[]),
    ] {
        let is_narrowed =
            tools.iter().filter_map(|it| it.split_once('(')).any(|it| needs.contains(&it.0));
        rules.extend(
            (!has(needs))
                .then(|| (name.to_owned(), if is_narrowed { "ask" } else { "deny" }.into())),
        );
    }
    if !has(&["Bash"]) || !launch.is_free() {
        rules.insert("bash".into(), "ask".into());
    }
    if launch.is_confined() {
        rules.insert("external_directory".into(), "allow".into());
    }
    launch.set("OPENCODE_PERMISSION", Value::from(rules).to_string());
}
