use axum::Json;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use baton_engine::Endpoint;
use baton_model::Error;
use baton_model::a2a::{Method, PushConfig, Sending, Update, Version};
use baton_model::error::Code;
use serde::Deserialize;
use serde_json::{Value, json};

use super::card::Card;
use super::rpc::{
    Asker, Call, Fault, NO_EXTENDED_CARD, NO_PUSH, NOT_CANCELABLE, UNSUPPORTED, params,
};
use super::{Address, header_text, stream};
use crate::serve::Shared;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named {
    id: String,
    #[serde(alias = "history_length")]
    history_length: Option<u32>,
}

/// A task, and perhaps one of its push configurations.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PushName {
    #[serde(alias = "task_id")]
    task_id: Option<String>,
    id: Option<String>,
    push_notification_config_id: Option<String>,
}

impl PushName {
    fn read(given: &Value) -> Result<(String, Option<String>), Error> {
        match params(given)? {
            Self { task_id: Some(task), id, push_notification_config_id } => {
                Ok((task, push_notification_config_id.or(id)))
            }
            Self { id: Some(task), push_notification_config_id, .. } => {
                Ok((task, push_notification_config_id))
            }
            _ => Err(Error::invalid("the params name no task")),
        }
    }
}

pub async fn perform(
    server: &Shared,
    endpoint: &Endpoint,
    address: &Address,
    headers: &HeaderMap,
    call: Call,
) -> Response {
    let (asker, method) = (&call.asker, call.method);
    let outcome = match method {
        Method::SetPush | Method::GetPush | Method::ListPushes | Method::DeletePush
            if endpoint.no_push =>
        {
            Err(no_push())
        }
        Method::Send | Method::Stream => send(server, endpoint, &call).await,
        Method::Subscribe | Method::OldSubscribe => {
            subscribe(server, endpoint, headers, &call).await
        }
        Method::ExtendedCard => extended_card(server, endpoint, address, headers, asker).await,
        _ => answer(endpoint, &call).await.map(|result| Json(asker.answer(result)).into_response()),
    };
    outcome.unwrap_or_else(|fault| match (method, asker.version) {
        // Clients of 0.3 lose the code of an error that is not in a stream.
        (Method::Stream | Method::Subscribe | Method::OldSubscribe, Version::Legacy) => {
            stream::refusal(asker, fault)
        }
        _ => asker.refuse(fault).into_response(),
    })
}

fn no_push() -> Fault {
    Fault {
        kind: NO_PUSH,
        error: Error::invalid("push notifications are not supported at this link"),
    }
}

async fn send(
    server: &Shared,
    endpoint: &Endpoint,
    call @ Call { asker, method, .. }: &Call,
) -> Result<Response, Fault> {
    let (Sending { message, configuration }, version) = (params(&call.params)?, asker.version);
    let wishes = configuration.unwrap_or_default();
    if endpoint.no_push && wishes.task_push_notification_config.is_some() {
        return Err(no_push());
    }
    let mut subscription = endpoint
        .send(message, wishes.task_push_notification_config.map(|it| (it, version)))
        .await?;
    let waits = wishes
        .return_immediately
        .map(|it| !it)
        .or(wishes.blocking)
        .unwrap_or(version == Version::Current);
    let outcome = match method {
        Method::Stream => {
            subscription.task = subscription.task.with_history_of(wishes.history_length);
            return Ok(stream::follow(server, call, subscription));
        }
        _ if waits => subscription.outcome(wishes.history_length).await?,
        _ => Update::Task(subscription.task.with_history_of(wishes.history_length)),
    };
    Ok(match version {
        // The busiest reply is written without a copy.
        Version::Current => Json(asker.answer(outcome)).into_response(),
        Version::Legacy => Json(asker.answer(version.update(&outcome))).into_response(),
    })
}

async fn subscribe(
    server: &Shared,
    endpoint: &Endpoint,
    headers: &HeaderMap,
    call: &Call,
) -> Result<Response, Fault> {
    let subscription = match (call.method, call.params.get("message")) {
        (Method::OldSubscribe, Some(message)) => endpoint.send(params(message)?, None).await?,
        _ => {
            endpoint
                .subscribe(
                    &params::<Named>(&call.params)?.id,
                    header_text(headers, "last-event-id").parse().ok(),
                )
                .await?
        }
    };
    if subscription.task.status.state.is_final() && call.method == Method::Subscribe {
        return Err(Error::conflict(format!("task {} has ended", subscription.task.id)).into());
    }
    Ok(stream::follow(server, call, subscription))
}

async fn extended_card(
    server: &Shared,
    endpoint: &Endpoint,
    address: &Address,
    headers: &HeaderMap,
    asker: &Asker,
) -> Result<Response, Fault> {
    if address.is_link() {
        let kind = if asker.version == Version::Current { UNSUPPORTED } else { NO_EXTENDED_CARD };
        return Err(Fault { kind, error: Error::invalid("a link's own card is the extended one") });
    }
    let card =
        Card::extended(server, endpoint, address, headers).await.map_err(Error::into_invalid)?;
    Ok(Json(asker.answer(card.write(Some(asker.version)))).into_response())
}

async fn answer(
    endpoint: &Endpoint,
    Call { asker, method, params: given }: &Call,
) -> Result<Value, Fault> {
    let (version, is_current) = (asker.version, asker.version == Version::Current);
    Ok(match method {
        Method::Get => {
            let Named { id, history_length } = params(given)?;
            version.task(&endpoint.task(&id).await?.with_history_of(history_length))
        }
        Method::Cancel => match endpoint.cancel(&params::<Named>(given)?.id).await {
            Err(error) if error.code == Code::Conflict => {
                return Err(Fault { kind: NOT_CANCELABLE, error });
            }
            task => version.task(&task?),
        },
        Method::List => {
            let page = endpoint.tasks(params(given)?).await?;
            let tasks: Value = page.tasks.iter().map(|task| version.task(task)).collect();
            json!({ "tasks": tasks, "nextPageToken": page.next.unwrap_or_default(), "pageSize": page.size, "totalSize": page.total })
        }
        Method::SetPush => {
            let config: PushConfig = params(given.get("pushNotificationConfig").unwrap_or(given))?;
            let (task, config) =
                endpoint.set_push(&PushName::read(given)?.0, config, version).await?;
            version.push_config(task, &config)
        }
        Method::GetPush => {
            let (task, wanted) = PushName::read(given)?;
            let (task, all) = endpoint.pushes(&task).await?;
            let config = all.iter().find(|it| wanted.is_none() || it.id == wanted);
            version.push_config(
                task,
                config
                    .ok_or_else(|| Error::not_found("the task has no such push configuration"))?,
            )
        }
        Method::ListPushes => {
            let (task, all) = endpoint.pushes(&PushName::read(given)?.0).await?;
            let configs: Value =
                all.iter().map(|config| version.push_config(task, config)).collect();
            if is_current { json!({ "configs": configs, "nextPageToken": "" }) } else { configs }
        }
        _ => {
            let (task, id) = PushName::read(given)?;
            endpoint
                .delete_push(
                    &task,
                    &id.ok_or_else(|| Error::invalid("the params name no push configuration"))?,
                )
                .await?;
            if is_current { json!({}) } else { Value::Null }
        }
    })
}
