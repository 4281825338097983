//! Calls to the HTTP API.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use baton_model::event::Event;
use baton_model::paths::{self, SEQ_HEADER};
use baton_model::project::Stop;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::home::{Home, ServerRecord};
use crate::local_server;

pub struct Client {
    agent: Agent,
    pub url: String,
    authorization: String,
    /// An older version, which a command started and so a command may replace.
    is_outdated: bool,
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
            Some(client) if !client.is_outdated || !client.stop_if_idle() => Ok(client),
            _ => local_server::start(&Home::find()?).map(Self::local),
        }
    }

    fn stop_if_idle(&self) -> bool {
        let stopped = self.tell(&paths::api("server/stop"), &Stop { if_idle: true });
        stopped.and_then(|()| Home::find()?.wait_for_exit()).is_ok()
    }

    /// A token that was given is never traded up for the owner's.
    fn local(record: ServerRecord) -> Self {
        let version = |text: &str| semver::Version::parse(text).ok();
        let is_outdated = record.background
            && version(&record.status.version) < version(env!("CARGO_PKG_VERSION"));
        Self {
            is_outdated,
            ..Self::new(&record.status.url, &variable("BATON_TOKEN").unwrap_or(record.owner_token))
        }
    }

    fn new(url: &str, token: &str) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(10)))
            // The token must not travel through a proxy or a redirect.
            .proxy(None)
            .max_redirects(0)
            // Fresh memory costs a short-lived process more than a few extra reads do.
            .input_buffer_size(16 << 10)
            .max_response_header_size(8 << 10)
            .output_buffer_size(16 << 10)
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        if url.starts_with("https://") {
            baton_a2a::prepare_tls();
        }
        Self {
            agent: config.build().into(),
            url: url.trim_end_matches('/').to_owned(),
            authorization: format!("Bearer {token}"),
            is_outdated: false,
        }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        read(self.open(path)?)
    }

    pub fn download(&self, path: &str) -> Result<Vec<u8>> {
        bytes(self.open(path)?)
    }

    /// Readable by the user alone. It has its name only once it is whole and on disk.
    pub fn save(&self, path: &str, file: &std::path::Path) -> Result<u64> {
        let (file, unwritable) =
            (std::path::absolute(file)?, || format!("cannot write {}", file.display()));
        let folder = file.parent().unwrap_or(&file);
        let mut partial = tempfile::NamedTempFile::new_in(folder).with_context(unwritable)?;
        let size = std::io::copy(&mut self.open(path)?.into_body().into_reader(), &mut partial)
            .with_context(unwritable)?;
        partial.as_file().sync_all().with_context(unwritable)?;
        partial.persist(&file).with_context(unwritable)?;
        std::fs::File::open(folder)
            .and_then(|it| it.sync_all())
            .with_context(unwritable)
            .map(|()| size)
    }

    /// Also returns the event to follow from, to see all that happens after this reply.
    pub fn snapshot<T: DeserializeOwned>(&self, path: &str) -> Result<(T, i64)> {
        let response = self.open(path)?;
        let seq = response.headers().get(SEQ_HEADER).context("the reply names no event")?;
        let seq = seq.to_str()?.parse()?;
        Ok((read(response)?, seq))
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.post_once(path, body, None)
    }

    /// The server acts only once for each `key`.
    pub fn post_once<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
        key: Option<&str>,
    ) -> Result<T> {
        read(self.accept(self.send(
            path,
            key.map(|key| ("idempotency-key", key)).as_slice(),
            serde_json::to_vec(body)?,
        ))?)
    }

    /// Returns the reply whatever its status, and as a string if it is not JSON.
    pub fn exchange(&self, path: &str, headers: &[(&str, &str)], body: &Value) -> Result<Value> {
        let response = self.send(path, headers, serde_json::to_vec(body)?);
        let reply = bytes(response.with_context(|| format!("cannot reach {}", self.url))?)?;
        Ok(serde_json::from_slice(&reply)
            .unwrap_or_else(|_| String::from_utf8_lossy(&reply).into()))
    }

    fn send(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: Vec<u8>,
    ) -> Result<Response<Body>, ureq::Error> {
        let request = self.agent.post(format!("{}{path}", self.url));
        let request =
            request.header("authorization", &self.authorization).content_type("application/json");
        headers
            .iter()
            .fold(request, |request, &(name, value)| request.header(name, value))
            .send(body)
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
    let bytes = bytes(response)?;
    let json = if bytes.is_empty() { b"null" } else { bytes.as_slice() };
    serde_json::from_slice(json).context("the server's reply was not understood")
}

fn bytes(response: Response<Body>) -> Result<Vec<u8>> {
    Ok(response.into_body().into_with_config().limit(u64::MAX).read_to_vec()?)
}
