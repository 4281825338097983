//! Claude Code, over two-way stream-json.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;

use baton_model::attempt::{EntryKind, Usage};
use baton_model::brief::Brief;
use serde_json::{Value, json};

use super::{Assignment, Driver, Ending, Update, entry, exit_report};
use crate::process::keeper::CANNOT_START;

const NOT_INSTALLED: &str = "Claude Code is not installed, or `claude` is not on the PATH. \
                             Install it with `npm install -g @anthropic-ai/claude-code`.";
const NOT_SIGNED_IN: &str = "Claude Code is not signed in, or its key was refused. \
                             Run `claude` and sign in, or set ANTHROPIC_API_KEY.";

pub fn command(assignment: &Assignment, role_file: PathBuf) -> Vec<OsString> {
    let rules = &assignment.role.tools;
    // A rule such as `Bash(git *)` narrows a tool. Every role needs the shell to give its verdict.
    let names = rules.iter().map(|rule| rule.split('(').next().unwrap_or(rule)).chain(["Bash"]);
    let tools = names.collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(",");
    let fixed = [
        "claude",
        "--print",
        "--verbose",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--replay-user-messages",
        "--strict-mcp-config",
        // Nobody is there to ask: the role's tools are allowed, and the rest is refused.
        "--permission-mode=dontAsk",
    ];
    let chosen = [
        format!("--tools={tools}"),
        format!("--allowedTools={},Bash(baton *)", rules.join(",")),
        format!("--max-budget-usd={}", assignment.usd_left),
    ];
    let model = assignment
        .member
        .model
        .as_ref()
        .or(assignment.role.model.as_ref())
        .map(|model| format!("--model={model}"));
    let words = fixed.map(String::from).into_iter().chain(chosen).chain(model);
    words.map(Into::into).chain(["--append-system-prompt-file".into(), role_file.into()]).collect()
}

#[derive(Default)]
pub struct Claude {
    started: bool,
    signed_out: bool,
    /// How the last turn ended.
    outcome: Option<Result<(), String>>,
    /// Inputs that it has not echoed yet, each with its bus message.
    unheard: Vec<(String, Option<i64>)>,
    counted_replies: HashSet<String>,
    reported: Usage,
}

impl Driver for Claude {
    fn opening(&mut self, brief: &Brief) -> (String, String) {
        (user_message(&brief.assignment), brief.assignment.clone())
    }

    fn converses(&self) -> bool {
        true
    }

    fn encode(&mut self, text: &str, message: Option<i64>) -> String {
        self.unheard.push((text.trim().to_owned(), message));
        user_message(text)
    }

    fn read(&mut self, line: String) -> Vec<Update> {
        let event: Value = serde_json::from_str(&line).unwrap_or_default();
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                self.started = true;
                vec![]
            }
            ("system", "api_retry") => self.retrying(&event),
            ("assistant", _) => self.replied(&event),
            ("user", _) if event["isReplay"] == true => self.echoed(&event["message"]["content"]),
            ("user", _) => blocks(&event["message"]["content"])
                .filter(|block| block["type"] == "tool_result")
                .map(|block| entry(EntryKind::ToolResult, all_text(&block["content"])))
                .collect(),
            ("result", _) => self.turn_ended(&event),
            _ => vec![entry(EntryKind::Other, line)],
        }
    }

    fn ending(&mut self, exit_code: i32, stderr: String) -> Ending {
        match self.outcome.take() {
            _ if self.signed_out => Ending::Unusable(NOT_SIGNED_IN.into()),
            Some(Ok(())) => Ending::Clean { summary: None },
            Some(Err(reason)) => Ending::Failed(reason),
            None if exit_code == CANNOT_START && !self.started => {
                Ending::Unusable(format!("{NOT_INSTALLED} ({stderr})"))
            }
            None => Ending::Failed(exit_report(exit_code, &stderr)),
        }
    }
}

impl Claude {
    fn retrying(&mut self, event: &Value) -> Vec<Update> {
        let (error, attempt) = (text(&event["error"]), number(&event["attempt"]));
        let mut updates = vec![entry(EntryKind::Error, format!("{error}; retry {attempt}"))];
        // It would retry a refused key for minutes. One retry leaves room to refresh a token.
        if error == "authentication_failed" && attempt >= 2 {
            self.signed_out = true;
            updates.push(Update::Hopeless);
        }
        updates
    }

    fn replied(&mut self, event: &Value) -> Vec<Update> {
        self.outcome = None;
        self.signed_out |= event["error"] == "authentication_failed";
        let message = &event["message"];
        let mut updates: Vec<Update> = blocks(&message["content"])
            .filter_map(|block| match text(&block["type"]) {
                "text" => Some(entry(EntryKind::Text, text(&block["text"]))),
                "tool_use" => {
                    let input = &block["input"];
                    let input = input["command"].as_str().map_or(input.to_string(), Into::into);
                    Some(entry(EntryKind::ToolCall, format!("{}: {input}", text(&block["name"]))))
                }
                _ => None,
            })
            .collect();
        // A reply comes as one event a block, each repeating its usage.
        if self.counted_replies.insert(text(&message["id"]).to_owned()) {
            let count = |name: &str| number(&message["usage"][name]);
            updates.push(self.report(Usage {
                tokens: count("input_tokens")
                    + count("cache_creation_input_tokens")
                    + count("output_tokens"),
                cached_tokens: count("cache_read_input_tokens"),
                ..Usage::default()
            }));
        }
        updates
    }

    fn echoed(&mut self, content: &Value) -> Vec<Update> {
        let echo = all_text(content);
        let heard = self.unheard.extract_if(.., |(input, _)| echo.contains(input.as_str()));
        heard.filter_map(|(_, message)| message.map(Update::Heard)).collect()
    }

    /// Replies undercount output and carry no price, so the running totals here make up the rest.
    fn turn_ended(&mut self, event: &Value) -> Vec<Update> {
        let total = |names: &[&str]| -> u64 {
            let models = event["modelUsage"].as_object().into_iter().flat_map(|all| all.values());
            models.flat_map(|model| names.iter().map(|&name| number(&model[name]))).sum()
        };
        let tokens = total(&["inputTokens", "cacheCreationInputTokens", "outputTokens"]);
        let known = self.reported;
        let used = self.report(Usage {
            tokens: tokens.saturating_sub(known.tokens),
            cached_tokens: total(&["cacheReadInputTokens"]).saturating_sub(known.cached_tokens),
            usd: event["total_cost_usd"]
                .as_f64()
                .map(|usd| (usd - known.usd.unwrap_or(0.0)).max(0.0)),
            ..Usage::default()
        });

        // `subtype` says "success" even where the model could not be reached.
        if event["is_error"] == true {
            let reason = event["result"].as_str().unwrap_or(text(&event["subtype"]));
            self.outcome = Some(Err(format!("Claude Code reported: {reason}")));
            return vec![used, Update::Hopeless];
        }
        self.outcome = Some(Ok(()));
        // An input that it has yet to take starts another turn by itself.
        if self.unheard.is_empty() { vec![used, Update::Idle] } else { vec![used] }
    }

    fn report(&mut self, usage: Usage) -> Update {
        self.reported += usage;
        Update::Used(usage)
    }
}

fn user_message(content: &str) -> String {
    format!("{}\n", json!({ "type": "user", "message": { "role": "user", "content": content } }))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn blocks(content: &Value) -> impl Iterator<Item = &Value> {
    content.as_array().into_iter().flatten()
}

/// Content is either a string or a list of blocks.
fn all_text(content: &Value) -> String {
    let parts = blocks(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feed(claude: &mut Claude, event: Value) -> Vec<Update> {
        claude.read(event.to_string())
    }

    #[test]
    fn usage_is_counted_once_and_made_whole_at_the_end_of_each_turn() {
        let mut claude = Claude::default();
        let reply = json!({ "type": "assistant", "message": {
            "id": "m1", "content": [], "usage": { "input_tokens": 100, "output_tokens": 1 } } });
        let result = |usd, output| {
            json!({ "type": "result", "total_cost_usd": usd,
                "modelUsage": { "m": { "inputTokens": 100, "outputTokens": output } } })
        };
        let used = |tokens, usd| Update::Used(Usage { tokens, usd, ..Usage::default() });

        assert_eq!(feed(&mut claude, reply.clone()), [used(101, None)]);
        assert_eq!(feed(&mut claude, reply), []);
        assert_eq!(feed(&mut claude, result(0.5, 30)), [used(29, Some(0.5)), Update::Idle]);
        assert_eq!(feed(&mut claude, result(0.75, 40)), [used(10, Some(0.25)), Update::Idle]);
    }

    #[test]
    fn an_error_is_a_failure_whatever_the_subtype_and_exit_code() {
        let mut claude = Claude::default();
        let result =
            json!({ "type": "result", "subtype": "success", "is_error": true, "result": "429" });
        feed(&mut claude, result);
        let failed = Ending::Failed("Claude Code reported: 429".into());
        assert_eq!(claude.ending(0, String::new()), failed);
    }

    #[test]
    fn unknown_output_is_kept() {
        for line in ["not json", r#"{"type":"novelty"}"#] {
            assert_eq!(Claude::default().read(line.into()), [entry(EntryKind::Other, line)]);
        }
    }
}
