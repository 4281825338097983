//! pi, over rpc. An extension gives it Baton's tools, and has it ask before it uses its own.

use baton_model::Result;
use baton_model::attempt::{EntryKind, Usage};
use serde_json::{Value, json};

use super::wire::{all_text, detail, items, names, number, text};
use super::{Driver, Launch, Request, Wire};

const EXTENSION: &str = include_str!("../../../../templates/pi-extension.ts");

#[derive(Default)]
pub struct Pi {
    /// That of its last reply.
    error: Option<String>,
    is_retrying: bool,
    /// It drops a prompt that comes before it has answered the last.
    is_prompting: bool,
}

impl Pi {
    pub fn new(launch: &mut Launch, wire: &mut Wire) -> Result<Self> {
        let charge = launch.charge;
        let files =
            [launch.file("role.md", &charge.brief.role)?, launch.file("baton.ts", EXTENSION)?];
        launch.add([
            "--mode",
            "rpc",
            "--append-system-prompt",
            &files[0],
            "--extension",
            &files[1],
        ]);
        launch.add(charge.model.as_deref().into_iter().flat_map(|model| ["--model", model]));
        launch.add(charge.conversation.iter().flat_map(|it| ["--session", &it.id]));
        wire.send(json!({ "id": "opening", "type": "get_state" }));
        wire.send(json!({ "type": "get_commands" }));
        Ok(Self::default())
    }

    fn replied(&mut self, message: &Value, wire: &mut Wire) {
        self.error = message["errorMessage"].as_str().map(String::from);
        wire.note(EntryKind::Text, all_text(&message["content"]));
        wire.note(EntryKind::Error, text(&message["errorMessage"]));
        let usage = &message["usage"];
        let tokens = ["input", "output", "cacheWrite"].iter().map(|&it| number(&usage[it])).sum();
        // A model with no price in its settings costs 0, which is not free.
        let usd = usage["cost"]["total"].as_f64().filter(|&usd| usd > 0.0);
        wire.used(Usage {
            tokens,
            cached_tokens: number(&usage["cacheRead"]),
            usd,
            ..Usage::default()
        });
    }

    fn answered(&mut self, event: &Value, wire: &mut Wire) {
        let data = &event["data"];
        match (text(&event["command"]), text(&event["id"])) {
            _ if event["success"] != true => wire.fail_with(text(&event["error"])),
            ("prompt", _) => self.is_prompting = false,
            ("get_commands", _) => wire.loaded("Commands and skills", names(&data["commands"])),
            ("get_state", "opening") => {
                wire.began(text(&data["sessionFile"]));
                wire.loaded("Model", vec![text(&data["model"]["id"]).to_owned()]);
            }
            ("get_state", _) if self.is_retrying || data["isStreaming"] == true => {}
            ("get_state", _) if data["isCompacting"] == true => {}
            ("get_state", _) => match self.error.take() {
                Some(error) => wire.fail_with(&error),
                None => wire.turn_ended(),
            },
            _ => {}
        }
    }
}

impl Driver for Pi {
    fn deliver(&mut self, wire: &mut Wire) {
        if !self.is_prompting
            && let Some(message) = wire.take_queued()
        {
            self.is_prompting = true;
            wire.send(
                json!({ "type": "prompt", "message": message, "streamingBehavior": "steer" }),
            );
        }
    }

    fn read(&mut self, event: &Value, wire: &mut Wire) -> bool {
        let (message, input) = (&event["message"], &event["args"]);
        match (text(&event["type"]), text(&message["role"])) {
            ("response", _) => self.answered(event, wire),
            ("agent_start", _) => {
                self.is_retrying = false;
                wire.working();
            }
            ("compaction_end", _) if event["willRetry"] == true => self.is_retrying = true,
            // A retry or a compaction may follow, which only asking again rules out.
            ("agent_end" | "compaction_end", _) => wire.send(json!({ "type": "get_state" })),
            ("auto_retry_start", _) => {
                self.is_retrying = true;
                wire.retrying(text(&event["errorMessage"]), number(&event["attempt"]));
            }
            ("message_end", "user") => wire.heard(Some(&all_text(&message["content"]))),
            ("message_end", "assistant") => self.replied(message, wire),
            ("tool_execution_start", _) => match text(&event["toolName"]) {
                "write" => wire.note_edit(text(&input["path"]), "", text(&input["content"])),
                "edit" => items(&input["edits"]).for_each(|it| {
                    wire.note_edit(text(&input["path"]), text(&it["oldText"]), text(&it["newText"]))
                }),
                name => wire.note_call(tool(name), input),
            },
            ("tool_execution_end", _) => {
                wire.note(EntryKind::ToolResult, all_text(&event["result"]["content"]))
            }
            ("extension_ui_request", _) if event["method"] == "confirm" => {
                // Another extension's question is not JSON, and is for a person.
                let input = serde_json::from_str::<Value>(text(message));
                let (insists, input) = (input.is_err(), input.unwrap_or_else(|_| message.clone()));
                let paths = vec![input["path"].as_str().unwrap_or(".").to_owned()];
                wire.ask(Request {
                    tool: tool(text(&event["title"])).to_owned(),
                    detail: detail(&input),
                    paths,
                    insists,
                    event: event["id"].clone(),
                });
            }
            ("extension_ui_request", _) => {
                wire.send(json!({ "type": "extension_ui_response", "id": event["id"], "cancelled": true }));
                return false;
            }
            (
                "turn_start"
                | "turn_end"
                | "message_start"
                | "message_update"
                | "message_end"
                | "tool_execution_update"
                | "queue_update",
                _,
            ) => {}
            _ => return false,
        }
        true
    }

    fn answer(&mut self, request: &Request, is_allowed: bool, wire: &mut Wire) {
        wire.send(json!({ "type": "extension_ui_response", "id": request.event, "confirmed": is_allowed }));
    }
}

/// As roles name it.
fn tool(name: &str) -> &str {
    match name {
        "bash" => "Bash",
        "edit" | "write" => "Edit",
        "read" | "grep" | "find" | "ls" => "Read",
        other => other,
    }
}
