//! What every driver keeps track of: what goes to the program, and what is learnt from it.

use std::collections::VecDeque;

use baton_model::attempt::{Entry, EntryKind, Usage};
use baton_model::runtime::{Conversation, Runtime};
use serde_json::{Value, json};

use super::{Charge, Ending, Request, Update, trouble};

pub const NOT_OFFERED: &str = "Baton does not offer this";

struct Input {
    text: String,
    message: Option<i64>,
    is_sent: bool,
}

pub struct Wire {
    pub runtime: Runtime,
    pub outgoing: Vec<String>,
    pub updates: VecDeque<Update>,
    /// What it has yet to take in.
    inputs: Vec<Input>,
    /// How its last turn ended.
    pub ending: Option<Ending>,
    pub has_begun: bool,
    pub conversation: Option<Conversation>,
}

impl Wire {
    pub fn new(charge: &Charge) -> Self {
        Self { conversation: charge.conversation.clone(), ..Self::of(charge.runtime) }
    }

    pub fn of(runtime: Runtime) -> Self {
        let (outgoing, updates, inputs) = Default::default();
        Self {
            runtime,
            outgoing,
            updates,
            inputs,
            ending: None,
            has_begun: false,
            conversation: None,
        }
    }

    pub fn send(&mut self, value: Value) {
        self.outgoing.push(format!("{value}\n"));
    }

    /// A JSON-RPC request, whose id is its method: no driver has to tell two of a kind apart.
    pub fn call(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
    }

    pub fn reply(&mut self, id: &Value, result: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
    }

    /// A request that gets no reply would hang its turn.
    pub fn decline(&mut self, event: &Value) {
        if let Some(id) = event.get("id") {
            self.send(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": NOT_OFFERED } }));
        }
    }

    pub fn queue(&mut self, text: &str, message: Option<i64>) {
        self.inputs.push(Input { text: text.trim().to_owned(), message, is_sent: false });
        self.note(EntryKind::Prompt, text);
    }

    /// All that waits to be sent, as one text.
    pub fn take_queued(&mut self) -> Option<String> {
        let unsent = self.inputs.iter_mut().filter_map(|it| {
            (!std::mem::replace(&mut it.is_sent, true)).then_some(it.text.as_str())
        });
        Some(unsent.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
    }

    /// For what was sent, but came too late for its turn.
    pub fn requeue(&mut self) {
        self.inputs.iter_mut().for_each(|input| input.is_sent = false);
    }

    /// The program has repeated what it took in. With no `echo`, it took in all that was sent.
    pub fn heard(&mut self, echo: Option<&str>) {
        let heard = self
            .inputs
            .extract_if(.., |it| it.is_sent && echo.is_none_or(|echo| echo.contains(&it.text)));
        self.updates.extend(heard.filter_map(|input| input.message.map(Update::Heard)));
    }

    pub fn note(&mut self, kind: EntryKind, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() || kind == EntryKind::Output {
            self.updates.push_back(Update::Entry(Entry { kind, text }));
        }
    }

    pub fn note_call(&mut self, tool: &str, input: &Value) {
        self.note(EntryKind::ToolCall, format!("{tool}: {}", detail(input)));
    }

    pub fn note_edit(&mut self, path: &str, old: &str, new: &str) {
        let lines = old
            .lines()
            .map(|line| format!("\n-{line}"))
            .chain(new.lines().map(|line| format!("\n+{line}")));
        self.note(EntryKind::Edit, format!("{path}{}", lines.collect::<String>()));
    }

    pub fn loaded(&mut self, kind: &str, names: Vec<String>) {
        if !names.is_empty() {
            self.updates.push_back(Update::Loaded([(kind.to_owned(), names)].into()));
        }
    }

    pub fn used(&mut self, usage: Usage) {
        if usage != Usage::default() {
            self.updates.push_back(Update::Used(usage));
        }
    }

    pub fn ask(&mut self, request: Request) {
        self.updates.push_back(Update::Asks(request));
    }

    pub fn began(&mut self, id: &str) {
        self.has_begun = true;
        let known = self.conversation.take().filter(|it| it.id == id);
        self.conversation =
            known.or(Some(Conversation { id: id.to_owned(), ..Conversation::default() }));
        self.updates.extend(self.conversation.clone().map(Update::Conversation));
    }

    /// Whatever its last turn came to, it is at work again.
    pub fn working(&mut self) {
        self.ending.take_if(|ending| matches!(ending, Ending::Clean { .. }));
    }

    /// An input that it has yet to take starts another turn.
    pub fn turn_ended(&mut self) {
        self.ending.get_or_insert(Ending::Clean { summary: None });
        if self.inputs.is_empty() {
            self.updates.push_back(Update::Idle);
        }
    }

    /// The first trouble is the cause of those after it.
    pub fn fail(&mut self, ending: Ending) {
        self.working();
        self.ending.get_or_insert(ending);
        self.updates.push_back(Update::Hopeless);
    }

    pub fn fail_with(&mut self, error: &str) {
        let other = || Ending::Failed(format!("{} reported: {error}", self.runtime.title()));
        self.fail(trouble::recognize(self.runtime, error).unwrap_or_else(other));
    }

    /// For an error that it goes on retrying by itself, perhaps for minutes. The first is let pass,
    /// since that leaves room to refresh a token or to ride out a blip.
    pub fn retrying(&mut self, error: &str, attempt: u64) {
        match trouble::recognize(self.runtime, error) {
            Some(ending @ Ending::Limited { seconds: Some(trouble::LONG_WAIT..), .. }) => {
                self.fail(ending)
            }
            Some(ending) if attempt >= 2 => self.fail(ending),
            _ => {}
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Of a list of strings, or of things that have a name.
pub fn names(list: &Value) -> Vec<String> {
    items(list).map(|it| it.as_str().unwrap_or(text(&it["name"])).to_owned()).collect()
}

/// Content is either a string or a list of blocks.
pub fn all_text(content: &Value) -> String {
    let parts = items(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

/// A tool's input, as a person would read it.
pub fn detail(input: &Value) -> String {
    input["command"].as_str().or(input.as_str()).map_or_else(|| input.to_string(), Into::into)
}
