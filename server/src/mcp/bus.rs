use baton_model::Result;
use baton_model::access::OWNER;
use baton_model::claim::{Claim, ClaimRequest};
use baton_model::message::{Acknowledgement, InboxQuery, Kind, Message, NewMessage};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::Agent;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Letter {
    to: String,
    body: String,
    /// The id of the message that this answers.
    reply_to: Option<i64>,
    /// Whether you need an answer.
    #[serde(default)]
    request: bool,
    /// The task that it is about.
    task: Option<i64>,
}

pub async fn send(
    agent: Agent,
    Letter { to, body, reply_to, request, task }: Letter,
) -> Result<Value> {
    let kind = request.then_some(Kind::Request);
    let sent = agent
        .scope
        .send(
            NewMessage {
                to,
                body,
                reply_to,
                kind,
                task,
                from: agent.member,
                ..NewMessage::default()
            },
            None,
        )
        .await?;
    Ok(json!({ "id": sent.message.id, "outcome": sent.outcome }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Collection {
    /// The ids of messages that you have dealt with.
    #[serde(default)]
    acknowledge: Vec<i64>,
    /// Seconds to wait for one. Many clients give up on a call after 60.
    #[serde(default)]
    wait: f64,
}

pub async fn receive(
    Agent { scope, member, .. }: Agent,
    Collection { acknowledge, wait }: Collection,
) -> Result<Value> {
    if !acknowledge.is_empty() {
        scope.acknowledge(Acknowledgement { ids: acknowledge, member: member.clone() }).await?;
    }
    let messages =
        scope.inbox(InboxQuery { wait, member, limit: Some(100), ..InboxQuery::default() }).await?;
    let brief = |it: &Message| json!({ "id": it.id, "from": it.sender, "type": it.kind, "body": it.body, "reply_to": it.reply_to, "task": it.task, "data": it.data });
    Ok(messages.iter().map(brief).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    question: String,
}

pub async fn ask(agent: Agent, Question { question }: Question) -> Result<String> {
    let then = if agent.attempt.is_some() {
        "End your turn, and the answer wakes you"
    } else {
        "`receive_messages` gets the answer"
    };
    let sent = send(
        agent,
        Letter { to: OWNER.to_owned(), body: question, reply_to: None, request: true, task: None },
    )
    .await?;
    Ok(format!("Asked, as message {}. {then}.", sent["id"]))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    capability: Option<String>,
}

pub async fn members(agent: Agent, Wanted { capability }: Wanted) -> Result<Value> {
    Ok(match capability {
        Some(wanted) => json!(agent.scope.find_members(&wanted).await?),
        None => agent
            .scope
            .members()
            .await?
            .iter()
            .map(|it| json!({ "member": it.id, "role": it.role, "status": it.status }))
            .collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lease {
    resource: String,
    /// 300 unless given.
    seconds: Option<f64>,
}

pub async fn claim(
    Agent { scope, member, .. }: Agent,
    Lease { resource, seconds }: Lease,
) -> Result<Claim> {
    scope.claim(ClaimRequest { resource, seconds, member }).await
}

pub async fn release(
    Agent { scope, member, .. }: Agent,
    Lease { resource, seconds }: Lease,
) -> Result<()> {
    scope.release(ClaimRequest { resource, seconds, member }).await
}
