//! One HTTP connection, and load from many.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{Method, Request, Uri};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;

use crate::report::{Figure, median};

const LOAD_TIME: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Caller {
    pub url: String,
    pub token: Option<String>,
}

pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    host: String,
    authorization: Option<String>,
}

impl Caller {
    pub async fn connect(&self) -> Result<Connection> {
        let host = self.url.parse::<Uri>()?.authority().context("the URL has no host")?.to_string();
        let stream =
            TcpStream::connect(&host).await.with_context(|| format!("cannot reach {host}"))?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Connection {
            sender,
            host,
            authorization: self.token.as_ref().map(|it| format!("Bearer {it}")),
        })
    }

    pub async fn median_of(&self, path: &str, expected: &str) -> Result<Figure> {
        let (mut connection, mut times) = (self.connect().await?, Vec::new());
        for _ in 0..31 {
            let began = Instant::now();
            connection.expect(path, None, expected).await?;
            times.push(began.elapsed());
        }
        Ok(median(times))
    }
}

impl Connection {
    /// A POST if there is a body.
    pub async fn call(&mut self, path: &str, body: Option<String>) -> Result<Bytes> {
        self.request(
            if body.is_some() { Method::POST } else { Method::GET },
            path,
            body.unwrap_or_default(),
        )
        .await
    }

    pub async fn json(&mut self, path: &str, body: Option<String>) -> Result<Value> {
        Ok(serde_json::from_slice(&self.call(path, body).await?)?)
    }

    pub async fn request(&mut self, method: Method, path: &str, body: String) -> Result<Bytes> {
        let request = Request::builder().method(method).uri(path);
        let request = self
            .authorization
            .iter()
            .fold(request, |request, it| request.header("authorization", it));
        let headers = [
            ("host", self.host.as_str()),
            ("content-type", "application/json"),
            ("a2a-version", "1.0"),
            ("accept", "application/json, text/event-stream"),
        ];
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        self.sender.ready().await?;
        let (head, reply) =
            self.sender.send_request(request.body(body.into())?).await?.into_parts();
        let reply = reply.collect().await?.to_bytes();
        ensure!(
            head.status.is_success(),
            "{path} answered {}: {}",
            head.status,
            String::from_utf8_lossy(&reply)
        );
        Ok(reply)
    }

    pub async fn expect(&mut self, path: &str, body: Option<String>, expected: &str) -> Result<()> {
        let reply = self.call(path, body).await?;
        let reply = std::str::from_utf8(&reply)?;
        ensure!(reply.contains(expected), "{path} answered without {expected}: {reply}");
        Ok(())
    }
}

pub enum Amount {
    AWhile,
    Exactly(usize),
}

/// The connections are dealt out among `targets`, each a caller and a path. `body` gets a number
/// that no other request has. Returns the rate and the count.
pub async fn load(
    targets: &[(Caller, String)],
    connections: usize,
    amount: Amount,
    body: impl Fn(usize) -> Option<String>,
    expected: &str,
) -> Result<(Figure, usize)> {
    let (began, count) = (Instant::now(), std::cell::Cell::new(0));
    let is_over = || match amount {
        Amount::AWhile => began.elapsed() > LOAD_TIME,
        Amount::Exactly(wanted) => count.get() >= wanted,
    };
    let work = async |(caller, path): &(Caller, String)| {
        let mut connection = caller.connect().await?;
        while !is_over() {
            connection.expect(path, body(count.replace(count.get() + 1)), expected).await?;
        }
        anyhow::Ok(())
    };
    let mut all = futures::stream::FuturesUnordered::from_iter(
        targets.iter().cycle().take(connections).map(work),
    );
    while futures::TryStreamExt::try_next(&mut all).await?.is_some() {}
    Ok((Figure::PerSecond(count.get() as f64 / began.elapsed().as_secs_f64()), count.get()))
}
