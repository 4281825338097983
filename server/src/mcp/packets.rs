use baton_model::context::{Addition, ContextUpdate};
use baton_model::packet::{Document, Packet, Part, Save};
use baton_model::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tasks::Named;
use super::tools::Agent;

pub async fn read(agent: Agent, Named { task }: Named) -> Result<Packet> {
    Ok(agent.scope.task(agent.task(task)?).await?.packet)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Writing {
    document: Document,
    text: String,
    /// The revision that you read, if there was one. Nothing newer is overwritten.
    #[serde(default)]
    base: i64,
    task: Option<i64>,
}

pub async fn write(agent: Agent, Writing { document, text, base, task }: Writing) -> Result<Value> {
    let task = agent.task(task)?;
    match document {
        Document::Contract => Err(Error::forbidden("only a person can change a contract")),
        Document::WorkLog => agent.scope.append_work_log(task, &text).await.map(|()| Value::Null),
        other => {
            let saved = agent
                .scope
                .save_part(
                    task,
                    Part::Document(other),
                    Save { text: Some(text), base64: None, base },
                )
                .await?;
            Ok(json!({ "revision": saved.revision }))
        }
    }
}

pub async fn context(agent: Agent, Named { task }: Named) -> Result<String> {
    let shared = agent.scope.context(agent.task(task)?).await?.to_markdown();
    Ok(if shared.is_empty() { "Nothing has been shared.".to_owned() } else { shared })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// findings, notes, artifacts, decisions, open_questions, next_steps or summary.
    field: String,
    text: String,
    task: Option<i64>,
}

pub async fn share(agent: Agent, Entry { field, text, task }: Entry) -> Result<()> {
    let (task, add) =
        (agent.task(task)?, vec![Addition { field, value: text.into(), replace: false }]);
    agent
        .scope
        .update_context(task, ContextUpdate { add, archive: Vec::new(), member: agent.member })
        .await
        .map(drop)
}
