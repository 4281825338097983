//! One agent's JSON-RPC methods.

use std::time::Duration;

use baton_model::a2a::{Message, Method, Part, Task, Update, VERSION_HEADER, Version};
use baton_model::call::Address;
use baton_model::{Error, Result};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use reqwest::{Certificate, RequestBuilder, Response, StatusCode, Url};
use serde_json::{Value, json};

use crate::card::{self, Interface};
use crate::reply::{self, not_understood};
use crate::{Reach, Trace, http};

/// For a call that sets no work going.
const PROMPTLY: Duration = Duration::from_secs(60);
/// An agent that answers with only a message says nothing until its work is done.
const SILENCE: Duration = Duration::from_secs(3600);

pub type Updates = BoxStream<'static, Result<Update>>;

pub struct Client {
    pub card: Value,
    http: reqwest::Client,
    interface: Interface,
    token: Option<String>,
    trace: Trace,
}

/// From the user. With a `task` it continues that, or else only its context.
pub fn message(parts: Vec<Part>, task: Option<&str>, context: Option<&str>) -> Message {
    let [task_id, context_id] =
        [task, context].map(|id| id.filter(|it| !it.is_empty()).map(String::from));
    Message {
        message_id: uuid::Uuid::now_v7().to_string(),
        parts,
        task_id,
        context_id,
        ..Message::default()
    }
}

fn http_client(url: &Url, address: &Address, reach: Option<Reach>) -> Result<reqwest::Client> {
    let mut builder = http::builder(url)
        .read_timeout(SILENCE)
        .tls_danger_accept_invalid_certs(address.trusts_anyone);
    if let Some(pem) = &address.ca {
        let found = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|it| !it.is_empty());
        builder = builder.tls_certs_only(
            found.ok_or_else(|| Error::invalid("the CA is not a PEM certificate"))?,
        );
    }
    builder = match reach {
        Some(reach) => reach.confine(builder),
        None if Reach::is_private(url) => builder.no_proxy(),
        None => builder,
    };
    builder.build().map_err(http::failed)
}

fn sign(request: RequestBuilder, token: Option<&String>) -> RequestBuilder {
    token.into_iter().fold(request, |request, token| request.bearer_auth(token.trim()))
}

impl Client {
    /// Fetches its card.
    pub async fn connect(address: &Address, trace: Trace) -> Result<Self> {
        let (given, token) =
            (http::parse(&address.url)?, address.token.clone().filter(|it| !it.trim().is_empty()));
        let mut http = http_client(&given, address, None)?;
        let mut found = None;
        for place in card::places(&given) {
            trace.note(true, "GET the agent card");
            let response = sign(http.get(place).timeout(PROMPTLY), token.as_ref())
                .send()
                .await
                .map_err(http::failed)?;
            if ![StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED].contains(&response.status())
            {
                found = Some(reply::read(response, &trace).await?);
                break;
            }
        }
        let card = found.ok_or_else(|| Error::invalid("there is no agent card at that address"))?;
        let interface = card::interface(&card, &given)?;
        let (is_elsewhere, is_weaker) = (
            interface.url.host() != given.host(),
            given.scheme() == "https" && interface.url.scheme() != "https",
        );
        if token.is_some() && (is_elsewhere || is_weaker) {
            let other = http::origin(interface.url.as_str())?;
            return Err(Error::invalid(format!(
                "its card sends calls to {other}, and the token is not for that address"
            )));
        }
        if is_elsewhere || interface.url.scheme() != given.scheme() {
            http = http_client(&interface.url, address, is_elsewhere.then(Reach::public))?;
        }
        Ok(Self { card, http, interface, token, trace })
    }

    pub fn version(&self) -> Version {
        self.interface.version
    }

    pub fn streams(&self) -> bool {
        self.card["capabilities"]["streaming"] == true
    }

    pub async fn get(&self, task: &str) -> Result<Task> {
        self.task_from(Method::Get, task).await
    }

    pub async fn cancel(&self, task: &str) -> Result<Task> {
        self.task_from(Method::Cancel, task).await
    }

    /// The latest, in whole pages until there are `most`.
    pub async fn list(&self, most: usize) -> Result<Vec<Task>> {
        let (mut tasks, mut params) = (Vec::new(), json!({ "pageSize": 100 }));
        loop {
            let mut page = self.call(Method::List, params.clone()).await?;
            let found: Option<Vec<Task>> =
                serde_json::from_value(page["tasks"].take()).map_err(not_understood)?;
            let is_empty = found.as_ref().is_none_or(Vec::is_empty);
            tasks.extend(found.into_iter().flatten());
            match page["nextPageToken"].as_str() {
                Some(token) if !token.is_empty() && !is_empty && tasks.len() < most => {
                    params["pageToken"] = token.into()
                }
                _ => return Ok(tasks),
            }
        }
    }

    /// Without waiting for the work.
    pub(crate) async fn send(&self, message: &Message, streams: bool) -> Result<Updates> {
        let mut params = json!({ "message": self.version().message(message) });
        if !streams {
            params["configuration"] = match self.version() {
                Version::Current => json!({ "returnImmediately": true }),
                Version::Legacy => json!({ "blocking": false }),
            };
        }
        self.updates(if streams { Method::Stream } else { Method::Send }, params).await
    }

    pub(crate) async fn subscribe(&self, task: &str) -> Result<Updates> {
        self.updates(Method::Subscribe, json!({ "id": task })).await
    }

    async fn task_from(&self, method: Method, task: &str) -> Result<Task> {
        serde_json::from_value(self.call(method, json!({ "id": task })).await?)
            .map_err(not_understood)
    }

    async fn call(&self, method: Method, params: Value) -> Result<Value> {
        reply::result(reply::read(self.post(method, params).await?, &self.trace).await?)
    }

    /// A streaming call may be answered with plain JSON, too.
    async fn updates(&self, method: Method, params: Value) -> Result<Updates> {
        let update = |body| Update::read(reply::result(body)?).map_err(not_understood);
        let response = self.post(method, params).await?;
        if !response
            .headers()
            .get("content-type")
            .is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"))
        {
            return Ok(stream::iter([update(reply::read(response, &self.trace).await?)]).boxed());
        }
        let (events, trace) =
            (sse_stream::SseByteStream::new(http::chunks(response)), self.trace.clone());
        let events =
            events.map_err(|error| Error::unavailable(format!("its stream broke: {error}")));
        let events = events.try_filter_map(move |event| {
            let data = event.data.filter(|it| !["", "[DONE]"].contains(&it.trim()));
            let read = |data: String| {
                trace.note(false, &data);
                update(reply::parse(&data)?)
            };
            std::future::ready(data.map(read).transpose())
        });
        Ok(events.boxed())
    }

    async fn post(&self, method: Method, mut params: Value) -> Result<Response> {
        let Interface { url, version, tenant } = &self.interface;
        tenant.iter().for_each(|tenant| params["tenant"] = tenant.as_str().into());
        let body =
            json!({ "jsonrpc": "2.0", "id": 1, "method": method.name(*version), "params": params })
                .to_string();
        self.trace.note(true, &body);
        let accepted = if matches!(method, Method::Stream | Method::Subscribe) {
            "text/event-stream"
        } else {
            "application/json"
        };
        let request = self
            .http
            .post(url.clone())
            .header("content-type", "application/json")
            .header("accept", accepted);
        let request = match method {
            Method::Send | Method::Stream | Method::Subscribe => request,
            _ => request.timeout(PROMPTLY),
        };
        sign(request.header(VERSION_HEADER, version.as_str()), self.token.as_ref())
            .body(body)
            .send()
            .await
            .map_err(http::failed)
    }
}
