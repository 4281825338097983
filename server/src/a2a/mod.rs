//! A2A over JSON-RPC. Both versions are translated here, to and from the same operations.

mod card;
mod methods;
mod rpc;
mod stream;

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, Path, Query, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use baton_engine::Endpoint;
use baton_model::a2a::{CARD_PATH, VERSION_HEADER, Version};
use baton_model::call::SHARE_PREFIX;
use baton_model::{Error, Result, paths};
use serde::Deserialize;

use self::card::Card;
use crate::api::{JsonBytes, MAX_BODY_BYTES};
use crate::auth::{self, Visit};
use crate::problem::Problem;
use crate::serve::{Server, Shared};

pub fn routes(server: Shared) -> Router {
    Router::new()
        .route("/a2a/{place}/{*rest}", get(show_card).post(call))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(server)
}

/// `place` is a project, or a share's secret.
#[derive(Deserialize)]
struct Address {
    place: String,
    rest: String,
}

impl Address {
    fn is_link(&self) -> bool {
        self.place.starts_with(SHARE_PREFIX)
    }

    fn agent(&self) -> &str {
        self.rest.trim_end_matches(CARD_PATH).trim_matches('/')
    }

    /// As the caller reaches it, perhaps through a tunnel.
    fn url(&self, server: &Server, headers: &HeaderMap, agent: &str) -> String {
        let host = || format!("http://{}", header_text(headers, header::HOST.as_str()));
        server.status.public_url.clone().unwrap_or_else(host) + &paths::a2a(&self.place, agent)
    }
}

fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default().trim()
}

/// Empty where the request names none.
fn asked_version(request: &Parts) -> String {
    let query = Query::<Vec<(String, String)>>::try_from_uri(&request.uri)
        .map(|it| it.0)
        .unwrap_or_default();
    let in_query = query.into_iter().find(|it| it.0.eq_ignore_ascii_case(VERSION_HEADER));
    in_query.map_or_else(|| header_text(&request.headers, VERSION_HEADER).to_owned(), |it| it.1)
}

async fn shared(server: &Server, secret: &str) -> Result<(String, Endpoint)> {
    let unknown = || Error::unauthenticated("this link is not valid, or has been revoked");
    server.engine.shared_endpoint(secret).await?.ok_or_else(unknown)
}

/// A link is checked again with each update, and has no visit.
async fn admit(
    server: &Shared,
    address: &Address,
    headers: &HeaderMap,
) -> Result<(Endpoint, Option<Visit>)> {
    if address.is_link() {
        return Ok((shared(server, &address.place).await?.1, None));
    }
    let needed = || Error::unauthenticated("send a bearer token, or use a link from `baton share`");
    let (token, Address { place, .. }, agent) =
        (auth::bearer(headers)?.ok_or_else(needed)?, address, address.agent());
    if token.starts_with(SHARE_PREFIX) {
        let (project, endpoint) = shared(server, token).await?;
        let is_its_own = project == *place && endpoint.agent == agent;
        return is_its_own
            .then_some((endpoint, None))
            .ok_or_else(|| Error::forbidden("this token is for another team or member"));
    }
    let visit = Visit::by_token(server, token).await?;
    Ok((
        server.engine.endpoint(&visit.caller(), visit.credential(), place, agent).await?,
        Some(visit),
    ))
}

async fn show_card(
    State(server): State<Shared>,
    Path(address): Path<Address>,
    request: Parts,
) -> Result<Response, Problem> {
    if !address.rest.ends_with(CARD_PATH) {
        let hint =
            Error::invalid(format!("post JSON-RPC here; the card is below, at /{CARD_PATH}"));
        return Ok(Problem(hint).with_status(StatusCode::METHOD_NOT_ALLOWED));
    }
    let card = match address.is_link() {
        true => {
            Card::extended(
                &server,
                &shared(&server, &address.place).await?.1,
                &address,
                &request.headers,
            )
            .await?
        }
        false => Card::public(&server, &address, &request.headers).await?,
    };
    Ok(card.respond(Version::of(&asked_version(&request)), &request.headers))
}

async fn call(
    State(server): State<Shared>,
    Path(address): Path<Address>,
    request: Parts,
    body: Body,
) -> Result<Response, Problem> {
    let (endpoint, visit) = admit(&server, &address, &request.headers).await?;
    let _in_use = server.activity.hold();
    // Only now, so that a stranger's body takes no memory.
    let JsonBytes(body) =
        JsonBytes::from_request(Request::from_parts(request.clone(), body), &()).await?;
    Ok(match rpc::Call::read(&request, &body, endpoint.version) {
        Ok(call) => {
            let answer = methods::perform(&server, &endpoint, &address, &request.headers, call);
            match visit {
                Some(visit) => visit.oversee(answer).await,
                None => answer.await,
            }
        }
        Err((asker, fault)) => asker.refuse(fault).into_response(),
    })
}
