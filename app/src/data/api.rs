//! Calls to the HTTP API.

use std::sync::Arc;

use baton_model::task::TaskDetail;
use baton_model::{Error, Result, paths};
use futures::future::{BoxFuture, LocalBoxFuture};
use gloo_net::http::Request;
use leptos::prelude::{use_context, window};
use send_wrapper::SendWrapper;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Reply {
    pub ok: bool,
    pub seq: Option<String>,
    pub body: String,
}

/// Performs a GET. The server gives one that calls its own router; the browser uses `fetch`.
#[derive(Clone)]
pub struct Transport(pub Arc<dyn Fn(String) -> BoxFuture<'static, Result<Reply>> + Send + Sync>);

#[derive(Clone)]
pub struct Api {
    transport: Transport,
    pub project: String,
    /// Everything read through this value is at least as new as this event.
    pub seq: Option<i64>,
}

impl Api {
    pub fn new(project: String) -> Self {
        let fetch = || Transport(Arc::new(|path| Box::pin(SendWrapper::new(send(path, None)))));
        Self { transport: use_context().unwrap_or_else(fetch), project, seq: None }
    }

    /// Something in the project.
    pub async fn get<T: DeserializeOwned>(&mut self, rest: &str) -> Result<T> {
        let reply = (self.transport.0)(paths::project_api(&self.project, rest)).await?;
        self.seq = self.seq.or(reply.seq.as_ref().and_then(|seq| seq.parse().ok()));
        reply.read()
    }

    /// By the id in a page's address, which may be an old one.
    pub async fn task(&mut self, name: &str) -> Result<TaskDetail> {
        self.get(&format!("tasks/{}", paths::encode(name))).await
    }

    pub async fn get_global<T: DeserializeOwned>(&self, rest: &str) -> Result<T> {
        (self.transport.0)(paths::api(rest)).await?.read()
    }
}

impl Reply {
    fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let garbled = |_| Error::unavailable("Baton's reply was not understood. Reload the page.");
        match self.ok {
            true => serde_json::from_str(&self.body).map_err(garbled),
            false => Err(serde_json::from_str(&self.body).unwrap_or_else(garbled)),
        }
    }
}

pub fn post<T: DeserializeOwned + 'static>(
    path: String,
    body: &impl Serialize,
) -> LocalBoxFuture<'static, Result<T>> {
    let body = serde_json::to_string(body).map_err(Error::invalid);
    Box::pin(async { send(path, Some(body?)).await?.read() })
}

fn session_key() -> Option<String> {
    window().local_storage().ok()??.get_item(paths::KEY_HEADER).ok()?
}

/// A POST if there is a body.
async fn send(path: String, body: Option<String>) -> Result<Reply> {
    let exchange = async {
        let response = match body {
            Some(body) => {
                let key = session_key().unwrap_or_default();
                Request::post(&path).header(paths::KEY_HEADER, &key).body(body)?.send().await?
            }
            None => Request::get(&path).send().await?,
        };
        let seq = response.headers().get(paths::SEQ_HEADER);
        Ok(Reply { ok: response.ok(), seq, body: response.text().await? })
    };
    exchange.await.map_err(|_: gloo_net::Error| {
        Error::unavailable("Baton cannot be reached. Check that it is running, then try again.")
    })
}
