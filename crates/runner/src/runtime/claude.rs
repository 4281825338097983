//! Claude Code, over two-way stream-json.

use std::collections::{BTreeSet, HashSet};

use baton_model::Result;
use baton_model::attempt::{EntryKind, Usage};
use serde_json::{Map, Value, json};

use super::permissions::own_commands;
use super::trouble::seconds_until;
use super::wire::{NOT_OFFERED, all_text, detail, items, names, number, text};
use super::{Driver, Ending, Launch, Request, Wire};

#[derive(Default)]
pub struct Claude {
    counted_replies: HashSet<String>,
    /// In this turn.
    counted: Usage,
    /// Its own totals at the end of the last.
    totals: Usage,
}

impl Claude {
    pub fn new(launch: &mut Launch) -> Result<Self> {
        let charge = launch.charge;
        // A rule such as `Bash(git *)` narrows a tool. Every role needs the shell to give its verdict.
        let rules = charge.role.tools.iter().map(|rule| rule.split('(').next().unwrap_or(rule));
        let tools =
            Vec::from_iter(rules.chain(["Bash", "Skill"]).collect::<BTreeSet<_>>()).join(",");
        let is_allowed = |rule: &&String| launch.is_free() || rule.starts_with("Web");
        let own = own_commands(launch.is_confined());
        let allowed = charge.role.tools.iter().filter(is_allowed).cloned();
        let allowed =
            allowed.chain(own.iter().map(|it| format!("Bash({it})"))).chain(["Skill".to_owned()]);
        let allowed = allowed.collect::<Vec<_>>().join(",");
        let servers = launch.servers.iter().map(|(name, server)| {
            let mut entry = json!(server);
            entry["type"] = if server.url.is_empty() { "stdio" } else { "http" }.into();
            // Or its tools would hide behind a search tool that the role does not have.
            entry["alwaysLoad"] = true.into();
            (name.clone(), entry)
        });
        let servers = json!({ "mcpServers": servers.collect::<Map<_, _>>() });
        // Its own sandbox needs mounts, which Landlock forbids.
        let has_bash = charge.role.tools.iter().any(|it| it == "Bash");
        let sandbox = json!({ "enabled": !launch.is_confined(), "autoAllowBashIfSandboxed": has_bash && !charge.member.asks, "excludedCommands": own });

        launch.add([
            "--print",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
            "--replay-user-messages",
        ]);
        launch.add([
            "--strict-mcp-config",
            "--permission-mode=manual",
            "--permission-prompt-tool=stdio",
        ]);
        launch.add([
            format!("--tools={tools}"),
            format!("--allowedTools={allowed}"),
            format!("--max-budget-usd={}", charge.usd_left),
            format!("--settings={}", json!({ "sandbox": sandbox })),
            format!("--mcp-config={}", launch.file("mcp.json", &servers.to_string())?),
            format!("--append-system-prompt-file={}", launch.file("role.md", &charge.brief.role)?),
        ]);
        launch.add(charge.model.iter().map(|model| format!("--model={model}")));
        launch.add(charge.conversation.iter().map(|it| format!("--resume={}", it.id)));
        Ok(Self::default())
    }

    fn began(event: &Value, wire: &mut Wire) {
        if !wire.has_begun {
            wire.began(text(&event["session_id"]));
            let servers = items(&event["mcp_servers"])
                .map(|it| format!("{} ({})", text(&it["name"]), text(&it["status"])));
            wire.loaded("MCP servers", servers.collect());
            wire.loaded("Model", vec![text(&event["model"]).to_owned()]);
            for (kind, field) in [("Tools", "tools"), ("Skills", "skills"), ("Plugins", "plugins")]
            {
                wire.loaded(kind, names(&event[field]));
            }
        }
    }

    fn replied(&mut self, event: &Value, wire: &mut Wire) {
        wire.working();
        let message = &event["message"];
        if let Some(kind @ ("authentication_failed" | "rate_limit")) = event["error"].as_str() {
            wire.fail_with(&format!("{kind}: {}", all_text(&message["content"])));
        }
        for block in items(&message["content"]) {
            let (name, input) = (text(&block["name"]), &block["input"]);
            match (text(&block["type"]), name) {
                ("text", _) => wire.note(EntryKind::Text, text(&block["text"])),
                ("tool_use", "Write") => {
                    wire.note_edit(text(&input["file_path"]), "", text(&input["content"]))
                }
                ("tool_use", "Edit") => wire.note_edit(
                    text(&input["file_path"]),
                    text(&input["old_string"]),
                    text(&input["new_string"]),
                ),
                ("tool_use", _) => wire.note_call(name, input),
                _ => {}
            }
        }
        // A reply comes as one event a block, each repeating its usage.
        if self.counted_replies.insert(text(&message["id"]).to_owned()) {
            let count = |name: &str| number(&message["usage"][name]);
            let tokens = count("input_tokens")
                + count("cache_creation_input_tokens")
                + count("output_tokens");
            let usage = Usage {
                tokens,
                cached_tokens: count("cache_read_input_tokens"),
                ..Usage::default()
            };
            self.counted += usage;
            wire.used(usage);
        }
    }

    /// Replies undercount output and carry no price, so the turn's own figures make up the rest.
    fn turn_ended(&mut self, event: &Value, wire: &mut Wire) {
        let totals = total(&event["modelUsage"]);
        // The totals go on across a resume. Older versions give nothing else, and do not.
        let turn =
            event.get("model_usage_since_last_result").map_or(less(totals, self.totals), total);
        wire.used(less(turn, std::mem::take(&mut self.counted)));
        self.totals = totals;
        // `subtype` says "success" even where the model could not be reached.
        match event["is_error"] == true {
            true if event["subtype"] == "error_max_budget_usd" => wire.fail(Ending::Spent),
            true => wire.fail_with(event["result"].as_str().unwrap_or(text(&event["subtype"]))),
            false => wire.turn_ended(),
        }
    }
}

impl Driver for Claude {
    fn deliver(&mut self, wire: &mut Wire) {
        if let Some(content) = wire.take_queued() {
            wire.send(json!({ "type": "user", "message": { "role": "user", "content": content } }));
        }
    }

    fn read(&mut self, event: &Value, wire: &mut Wire) -> bool {
        let (content, request, quota) =
            (&event["message"]["content"], &event["request"], &event["rate_limit_info"]);
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => Self::began(event, wire),
            ("system", "api_retry") => {
                let error = format!(
                    "{}; retrying in {}ms",
                    text(&event["error"]),
                    number(&event["retry_delay_ms"])
                );
                wire.retrying(&error, number(&event["attempt"]));
                wire.note(EntryKind::Error, error);
            }
            ("rate_limit_event", _)
                if quota["status"] == "rejected" && quota["isUsingOverage"] != true =>
            {
                let detail = format!(
                    "its {} limit is used up",
                    text(&quota["rateLimitType"]).replace('_', " ")
                );
                wire.ending = None;
                wire.fail(Ending::Limited {
                    seconds: quota["resetsAt"].as_u64().map(seconds_until),
                    detail,
                });
            }
            ("assistant", _) => self.replied(event, wire),
            ("user", _) if event["isReplay"] == true => wire.heard(Some(&all_text(content))),
            ("user", _) => items(content)
                .filter(|block| block["type"] == "tool_result")
                .for_each(|block| wire.note(EntryKind::ToolResult, all_text(&block["content"]))),
            ("control_request", _) if request["subtype"] == "can_use_tool" => wire.ask(Request {
                tool: text(&request["tool_name"])
                    .splitn(3, "__")
                    .take(2)
                    .collect::<Vec<_>>()
                    .join("__"),
                detail: detail(&request["input"]),
                paths: request["input"]["file_path"]
                    .as_str()
                    .map(String::from)
                    .into_iter()
                    .collect(),
                insists: request.get("matched_ask_rule").is_some()
                    || matches!(text(&request["decision_reason_type"]), "rule" | "hook"),
                event: event.clone(),
            }),
            // Such as an MCP server's question. With no reply, its turn would hang.
            ("control_request", _) => {
                let refusal = json!({ "subtype": "error", "request_id": event["request_id"], "error": NOT_OFFERED });
                wire.send(json!({ "type": "control_response", "response": refusal }));
                return false;
            }
            ("control_response", _) => {}
            ("result", _) => self.turn_ended(event, wire),
            _ => return false,
        }
        true
    }

    fn price_request(&self) -> Option<Value> {
        let request = || json!({ "type": "control_request", "request_id": "stop", "request": { "subtype": "interrupt" } });
        (self.counted.tokens > 0).then(request)
    }

    fn answer(&mut self, Request { event, .. }: &Request, is_allowed: bool, wire: &mut Wire) {
        let response = match is_allowed {
            true => json!({ "behavior": "allow", "updatedInput": event["request"]["input"] }),
            false => json!({ "behavior": "deny", "message": "Permission was denied." }),
        };
        let response = json!({ "subtype": "success", "request_id": event["request_id"], "response": response });
        wire.send(json!({ "type": "control_response", "response": response }));
    }
}

fn total(by_model: &Value) -> Usage {
    let mut total = Usage::default();
    for model in by_model.as_object().into_iter().flat_map(Map::values) {
        let tokens = ["inputTokens", "cacheCreationInputTokens", "outputTokens"]
            .iter()
            .map(|&it| number(&model[it]))
            .sum();
        total += Usage {
            tokens,
            cached_tokens: number(&model["cacheReadInputTokens"]),
            usd: model["costUSD"].as_f64(),
            ..Usage::default()
        };
    }
    total
}

fn less(all: Usage, known: Usage) -> Usage {
    Usage {
        tokens: all.tokens.saturating_sub(known.tokens),
        cached_tokens: all.cached_tokens.saturating_sub(known.cached_tokens),
        usd: all.usd.map(|usd| (usd - known.usd.unwrap_or(0.0)).max(0.0)),
        ..Usage::default()
    }
}

#[cfg(test)]
mod tests {
    use baton_model::runtime::Runtime;

    use super::*;
    use crate::runtime::Update;

    #[test]
    fn usage_is_counted_once_and_made_whole_at_the_end_of_each_turn() {
        let (mut claude, mut wire) = (Claude::default(), Wire::of(Runtime::Claude));
        let mut feed = |event: &Value| {
            claude.read(event, &mut wire);
            Vec::from_iter(wire.updates.drain(..))
        };
        let reply = json!({ "type": "assistant", "message": {
            "id": "m1", "content": [], "usage": { "input_tokens": 100, "output_tokens": 1 } } });
        let result = |usd, output| json!({ "type": "result", "modelUsage": { "m": { "inputTokens": 100, "outputTokens": output, "costUSD": usd } } });
        let used = |tokens, usd| Update::Used(Usage { tokens, usd, ..Usage::default() });

        assert_eq!(feed(&reply), [used(101, None)]);
        assert_eq!(feed(&reply), []);
        assert_eq!(feed(&result(0.5, 30)), [used(29, Some(0.5)), Update::Idle]);
        assert_eq!(feed(&result(0.75, 40)), [used(10, Some(0.25)), Update::Idle]);
    }

    #[test]
    fn an_error_is_a_failure_whatever_the_subtype() {
        let mut wire = Wire::of(Runtime::Claude);
        Claude::default().read(
            &json!({ "type": "result", "subtype": "success", "is_error": true, "result": "500" }),
            &mut wire,
        );
        assert_eq!(wire.ending, Some(Ending::Failed("Claude Code reported: 500".into())));
    }
}
