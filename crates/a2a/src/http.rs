//! What all of Baton's requests to other servers have in common.

use std::time::Duration;

use baton_model::{Error, Result, text};
use futures::{Stream, StreamExt};
use reqwest::{ClientBuilder, Response, StatusCode, Url};

const CONNECTING: Duration = Duration::from_secs(10);
/// For one reply, or one whole stream.
const MAX_REPLY: usize = 64 << 20;

pub fn parse(url: &str) -> Result<Url> {
    text::check("the URL", url, 2000)?;
    let parsed = Url::parse(url.trim()).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
    parsed.ok_or_else(|| Error::invalid(format!("'{url}' is not an http or https URL")))
}

/// The part of a URL that is safe to show.
pub fn origin(url: &str) -> Result<String> {
    Ok(parse(url)?.origin().ascii_serialization())
}

/// For every library in this process that speaks TLS.
pub fn prepare_tls() {
    #[cfg(feature = "ring")]
    #[expect(
        deprecated,
        reason = "the Postgres driver brings this provider, and a second would double the C to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// It follows no redirect, which would take a token or a checked request elsewhere.
pub fn builder(url: &Url) -> ClientBuilder {
    prepare_tls();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("baton/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECTING);
    // Loading the system's certificates takes longer than a whole call.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

pub fn failed(error: reqwest::Error) -> Error {
    let place = error.url().map_or("it".to_owned(), |it| it.origin().ascii_serialization());
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    match causes.last() {
        Some(cause) if let Some(refusal) = cause.downcast_ref::<Error>() => refusal.clone(),
        cause => Error::unavailable(format!("cannot reach {place}: {}", cause.unwrap_or(&error))),
    }
}

/// For a status that is no success. It is `Unavailable` where another try may do better.
pub fn refused(status: StatusCode, body: &str) -> Error {
    let detail = format!("it answered {status} {}", text::headline(body, 200));
    match status.as_u16() {
        408 | 429 | 500.. => Error::unavailable(detail.trim_end()),
        _ => Error::invalid(detail.trim_end()),
    }
}

pub fn chunks(response: Response) -> impl Stream<Item = Result<bytes::Bytes>> {
    let mut size = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(failed)?;
        size += chunk.len();
        match size > MAX_REPLY {
            true => Err(Error::invalid(format!("its reply is over {} MiB", MAX_REPLY >> 20))),
            false => Ok(chunk),
        }
    })
}

pub async fn body(response: Response) -> Result<String> {
    let (mut chunks, mut bytes) = (std::pin::pin!(chunks(response)), Vec::new());
    while let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(&chunk?);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
