//! Calls to the HTTP API.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use baton_model::event::Event;
use baton_model::paths::SEQ_HEADER;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::Response;
use ureq::{Agent, Body};

use crate::home::{Home, ServerRecord};
use crate::local_server;

pub struct Client {
    agent: Agent,
    pub url: String,
    authorization: String,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Client {
    /// The server named by `BATON_URL`, or else the local one if it runs.
    pub fn running() -> Result<Option<Self>> {
        match variable("BATON_URL") {
            Some(url) => {
                let token =
                    variable("BATON_TOKEN").context("BATON_URL is set, but BATON_TOKEN is not")?;
                Ok(Some(Self::new(&url, &token)))
            }
            None => Ok(Home::find()?.running_server()?.map(Self::local)),
        }
    }

    /// Starts the local server if need be.
    pub fn connect() -> Result<Self> {
        match Self::running()? {
            Some(client) => Ok(client),
            None => local_server::start(&Home::find()?).map(Self::local),
        }
    }

    /// A token that was given is never traded up for the owner's.
    fn local(record: ServerRecord) -> Self {
        Self::new(&record.status.url, &variable("BATON_TOKEN").unwrap_or(record.owner_token))
    }

    fn new(url: &str, token: &str) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(10)))
            // The token must not travel through a proxy or a redirect.
            .proxy(None)
            .max_redirects(0);
        Self {
            agent: config.build().into(),
            url: url.trim_end_matches('/').to_owned(),
            authorization: format!("Bearer {token}"),
        }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        read(self.open(path)?)
    }

    /// Also returns the event to follow from, to see all that happens after this reply.
    pub fn snapshot<T: DeserializeOwned>(&self, path: &str) -> Result<(T, i64)> {
        let response = self.open(path)?;
        let seq = response.headers().get(SEQ_HEADER).context("the reply names no event")?;
        let seq = seq.to_str()?.parse()?;
        Ok((read(response)?, seq))
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let request = self.agent.post(format!("{}{path}", self.url));
        let request =
            request.header("authorization", &self.authorization).content_type("application/json");
        read(self.accept(request.send(serde_json::to_vec(body)?))?)
    }

    /// For a call that only succeeds or fails.
    pub fn tell(&self, path: &str, body: &impl Serialize) -> Result<()> {
        self.post::<serde::de::IgnoredAny>(path, body).map(drop)
    }

    /// Ends when the connection does.
    pub fn events(&self, path: &str) -> Result<impl Iterator<Item = Event> + use<>> {
        let lines = BufReader::new(self.open(path)?.into_body().into_reader()).lines();
        let lines = lines.map_while(Result::ok);
        Ok(lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok()))
    }

    fn open(&self, path: &str) -> Result<Response<Body>> {
        let request = self.agent.get(format!("{}{path}", self.url));
        self.accept(request.header("authorization", &self.authorization).call())
    }

    fn accept(&self, response: Result<Response<Body>, ureq::Error>) -> Result<Response<Body>> {
        let response = response.map_err(|error| anyhow!("cannot reach {}: {error}", self.url))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match read::<baton_model::Error>(response) {
            Ok(problem) => problem.into(),
            Err(_) => anyhow!("{} answered {status}", self.url),
        })
    }
}

fn read<T: DeserializeOwned>(response: Response<Body>) -> Result<T> {
    let bytes = response.into_body().into_with_config().limit(u64::MAX).read_to_vec()?;
    serde_json::from_slice(&bytes).context("the server's reply was not understood")
}
