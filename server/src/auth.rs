//! Finds out who is calling: from a bearer token, or from a browser's session.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use baton_model::access::Caller;
use baton_model::error::Code;
use baton_model::{Error, Result};
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tower_sessions::Session;

use crate::api::Query;
use crate::pages;
use crate::problem::Problem;
use crate::serve::{Server, Shared};

const CALLER: &str = "caller";

pub fn routes() -> Router<Shared> {
    Router::new().route("/sign-in", get(sign_in))
}

/// Lets through only a request with a caller, and attaches that caller to it.
pub async fn identify(
    State(server): State<Shared>,
    session: Session,
    mut request: Request,
    next: Next,
) -> Response {
    match caller(&server, &session, request.method(), request.headers()).await {
        Ok(caller) => {
            let _in_use = server.activity.hold();
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(error) if error.code == Code::Unauthenticated && is_page(&request) => {
            pages::signed_out(false)
        }
        Err(error) => Problem(error).into_response(),
    }
}

fn is_page(request: &Request) -> bool {
    let path = request.uri().path();
    ["/", "/docs"].contains(&path) || path.starts_with("/p/")
}

pub fn bearer(headers: &HeaderMap) -> Result<Option<&str>> {
    let Some(authorization) = headers.get(header::AUTHORIZATION) else { return Ok(None) };
    let words = authorization.to_str().ok().and_then(|value| value.split_once(' '));
    match words.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        Some((_, token)) => Ok(Some(token.trim())),
        None => {
            Err(Error::new(Code::Unauthenticated, "the Authorization header takes `Bearer TOKEN`"))
        }
    }
}

pub fn is_owners(server: &Server, token: &str) -> bool {
    token.as_bytes().ct_eq(server.owner_token.as_bytes()).into()
}

async fn caller(
    server: &Server,
    session: &Session,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Caller> {
    let unknown = |detail| Error::new(Code::Unauthenticated, detail);
    if let Some(token) = bearer(headers)? {
        return match is_owners(server, token) {
            true => Ok(Caller::OWNER),
            false => server.engine.authenticate(token).await,
        };
    }

    let caller = session.get(CALLER).await.map_err(Error::unavailable)?;
    let caller =
        caller.ok_or_else(|| unknown("sign in with `baton open`, or send a bearer token"))?;
    // A browser adds the cookie to requests that other pages make. It names the page's origin on
    // each of these kinds, and the guard has already refused every origin but ours.
    let acts = !method.is_safe() || headers.contains_key(header::UPGRADE);
    if acts && !headers.contains_key(header::ORIGIN) {
        return Err(Error::forbidden("a session can act only from Baton's own pages"));
    }
    Ok(caller)
}

#[derive(Deserialize)]
struct SignIn {
    #[serde(default)]
    code: String,
    next: Option<String>,
}

async fn sign_in(
    State(server): State<Shared>,
    session: Session,
    Query(SignIn { code, next }): Query<SignIn>,
) -> Result<Response, Problem> {
    if let Some(caller) = server.engine.redeem_sign_in_code(&code).await? {
        session.cycle_id().await.map_err(Error::unavailable)?;
        session.insert(CALLER, caller).await.map_err(Error::unavailable)?;
    } else if session.get::<Caller>(CALLER).await.map_err(Error::unavailable)?.is_none() {
        return Ok(pages::signed_out(true));
    }
    let is_ours =
        |page: &String| page.starts_with("/p/") && page.bytes().all(|byte| byte.is_ascii_graphic());
    Ok(Redirect::to(next.filter(is_ours).as_deref().unwrap_or("/")).into_response())
}
