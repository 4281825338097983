//! Keeps other sites out, before anything else looks at a request.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use baton_model::{Error, Result};

use crate::problem::Problem;
use crate::serve::Shared;

/// A page replaces the policy with its own, and an asset the caching.
const DEFAULT_HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; img-src 'self'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub async fn guard(
    State(server): State<Shared>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let public = server.status.public_url.as_deref();
    check_origin(request.headers(), public)?;
    let mut response = server.metrics.measure(request, next).await;
    if public.is_some_and(|it| it.starts_with("https://")) {
        response.headers_mut().insert(
            header::STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=15552000"),
        );
    }
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    Ok(response)
}

fn check_origin(headers: &HeaderMap, public: Option<&str>) -> Result<()> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let is_local = is_loopback(host);
    // A site can point its own name at our address, and its pages would then count as ours.
    if !is_local && !public.is_some_and(|it| is_public(host, it)) {
        let ours = public.unwrap_or("localhost and loopback addresses");
        return Err(Error::forbidden(format!(
            "Baton answers only to {ours}, and the request's Host is {host:.100}"
        )));
    }
    let is_ours = |origin: &[u8]| {
        is_local && origin.strip_prefix(b"http://") == Some(host.as_bytes())
            || public.is_some_and(|it| it.as_bytes() == origin)
    };
    match headers.get(header::ORIGIN).is_none_or(|origin| is_ours(origin.as_bytes())) {
        true => Ok(()),
        false => Err(Error::forbidden("requests from other sites are refused")),
    }
}

fn name_of(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().trim_matches(['[', ']']).to_ascii_lowercase())
}

/// Any port will do, so that a tunnel can use another.
pub fn is_loopback(host: &str) -> bool {
    name_of(host).is_some_and(|name| {
        name == "localhost" || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    })
}

/// A bare address, by which a proxy or Prometheus may call, is no other site's name.
fn is_public(host: &str, url: &str) -> bool {
    let own = url.split_once("://").and_then(|it| name_of(it.1));
    name_of(host).is_some_and(|name| name.parse::<IpAddr>().is_ok() || Some(name) == own)
}
