//! The table of tools. None of them approves, permits, or takes a person's turn.

use std::sync::{Arc, LazyLock};

use baton_engine::Scope;
use baton_model::access::AttemptKey;
use baton_model::environment::Environment;
use baton_model::{Error, Result};
use futures::FutureExt;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{bus, packets, tasks};

/// Who is calling.
pub struct Agent {
    pub scope: Scope,
    pub attempt: Option<AttemptKey>,
    pub member: Option<String>,
    /// Its PATH and sign-in variables, for the runs that it starts.
    pub environment: Environment,
}

impl Agent {
    /// The one that it names, or else its own.
    pub fn task(&self, named: Option<i64>) -> Result<i64> {
        named.or(self.attempt.map(|it| it.task)).ok_or_else(|| Error::invalid("say which `task`"))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    All,
    /// Members that Baton has started on a task.
    AtWork,
    Others,
}

impl Audience {
    pub fn includes(self, is_at_work: bool) -> bool {
        self == Self::All || (self == Self::AtWork) == is_at_work
    }
}

pub struct Tool {
    pub description: rmcp::model::Tool,
    pub audience: Audience,
    pub call: Box<dyn Fn(Agent, Value) -> BoxFuture<'static, Result<String>> + Send + Sync>,
}

fn tool<I, O, F>(
    name: &'static str,
    audience: Audience,
    about: &'static str,
    run: fn(Agent, I) -> F,
) -> Tool
where
    I: DeserializeOwned + JsonSchema + Send + 'static,
    O: Serialize,
    F: Future<Output = Result<O>> + Send + 'static,
{
    // Not every model's API takes references in a schema.
    let settings = SchemaSettings::draft2020_12()
        .with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    let mut schema =
        std::mem::take(settings.into_generator().into_root_schema_for::<I>().ensure_object());
    schema.remove("title");
    schema.entry("properties").or_insert_with(|| serde_json::json!({}));
    let call = move |agent, input| {
        let output = async move {
            let input = serde_json::from_value(input)
                .map_err(|error| Error::invalid(format!("the arguments are not valid: {error}")))?;
            Ok(
                match serde_json::to_value(run(agent, input).await?).map_err(Error::unavailable)? {
                    Value::Null => "Done.".to_owned(),
                    Value::String(text) => text,
                    other => other.to_string(),
                },
            )
        };
        output.boxed()
    };
    Tool {
        description: rmcp::model::Tool::new(name, about, Arc::new(schema)),
        audience,
        call: Box::new(call),
    }
}

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    use Audience::{All, AtWork, Others};
    vec![
        tool(
            "task_complete",
            All,
            "Hand on the task that you work on, or finish one that you claimed. Then end your turn.",
            tasks::complete,
        ),
        tool(
            "reject_handoff",
            AtWork,
            "Send your task back to its author, or refuse it. Then end your turn.",
            tasks::reject,
        ),
        tool(
            "accept_handoff",
            AtWork,
            "Say how you understand the work that you were handed.",
            tasks::accept,
        ),
        tool(
            "delegate_task",
            All,
            "Have another member, role or team do a task in the background.",
            tasks::delegate,
        ),
        tool(
            "get_task",
            All,
            "A task, with its result and history. It can wait until the task ends or needs a person.",
            tasks::get,
        ),
        tool("list_tasks", All, "The tasks on the board, the most urgent first.", tasks::list),
        tool("create_task", All, "Put a task on the board. Nothing starts on it.", tasks::create),
        tool("cancel_task", Others, "Stop a task and its processes.", tasks::cancel),
        tool("list_teams", Others, "The teams and roles that can be given a task.", tasks::teams),
        tool(
            "send_message",
            All,
            "Write to a member, to `owner` (the person in charge) or to `all`.",
            bus::send,
        ),
        tool(
            "receive_messages",
            All,
            "Your messages. They come again until you acknowledge them.",
            bus::receive,
        ),
        tool(
            "ask_person",
            All,
            "Ask the person in charge what you cannot go on without. The answer comes as a message.",
            bus::ask,
        ),
        tool(
            "list_members",
            All,
            "Who is on the bus, or who has a role or capability.",
            bus::members,
        ),
        tool(
            "claim",
            All,
            "Take a lease on a task (`task 7`) or any named thing, or renew yours. Only one member gets it.",
            bus::claim,
        ),
        tool("release", All, "Give up a lease.", bus::release),
        tool(
            "read_packet",
            All,
            "A task's contract, plan, work log, review and acceptance, with their revisions.",
            packets::read,
        ),
        tool(
            "write_packet",
            All,
            "Replace a task's plan, review or acceptance, or add to its work log.",
            packets::write,
        ),
        tool("read_context", All, "What a run's members have shared.", packets::context),
        tool(
            "add_context",
            All,
            "Share something with the run's other members. Never a secret.",
            packets::share,
        ),
    ]
});
