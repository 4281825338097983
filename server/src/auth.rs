//! Finds out who is calling, and ends what they have open once their token or session has.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use baton_engine::{Credential, Pass};
use baton_model::access::Caller;
use baton_model::error::Code;
use baton_model::{Error, Result, paths};
use futures::StreamExt;
use subtle::ConstantTimeEq;
use tower_sessions::Session;

use crate::problem::Problem;
use crate::serve::Shared;
use crate::sign_in;

/// A request may end its own token, as signing out does, and is through well within this.
const BRIEF: Duration = Duration::from_millis(500);

/// A caller who has been let in.
#[derive(Clone)]
pub struct Visit {
    server: Shared,
    /// Absent for the local owner.
    pass: Option<Arc<Pass>>,
}

impl Visit {
    pub async fn by_token(server: &Shared, token: &str) -> Result<Self> {
        match bool::from(token.as_bytes().ct_eq(server.owner_token.as_bytes())) {
            true => Ok(Self { server: server.clone(), pass: None }),
            false => Self::by(server, &Credential::of(token)).await,
        }
    }

    async fn by(server: &Shared, credential: &Credential) -> Result<Self> {
        Ok(Self {
            server: server.clone(),
            pass: Some(server.engine.authenticate(credential).await?),
        })
    }

    pub fn credential(&self) -> Option<&Credential> {
        self.pass.as_ref().map(|it| &it.credential)
    }

    pub fn caller(&self) -> Caller {
        let mut caller = self.pass.as_ref().map_or(Caller::OWNER, |it| it.caller.clone());
        if let (Caller::Person(person), Some(_)) = (&mut caller, &self.pass) {
            person.is_remote = self.server.is_public;
        }
        caller
    }

    async fn lapse(&self) -> Error {
        match &self.pass {
            Some(pass) => Box::pin(self.server.engine.lapse(pass)).await,
            None => std::future::pending().await,
        }
    }

    /// For a stream: returns when it has to end.
    pub async fn end(self) {
        let _in_use = self.server.activity.hold();
        self.server.stopping.run_until_cancelled(self.lapse()).await;
    }

    /// Cuts a long wait short, and server-sent events off, when the caller's rights end.
    pub async fn oversee(self, answer: impl Future<Output = Response>) -> Response {
        let lapse = async {
            tokio::time::sleep(BRIEF).await;
            self.lapse().await
        };
        let response = tokio::select! {
            biased;
            response = answer => response,
            error = lapse => return Problem(error).into_response(),
        };
        match response
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|it| it == "text/event-stream")
        {
            true => response
                .map(|body| Body::from_stream(body.into_data_stream().take_until(self.end()))),
            false => response,
        }
    }
}

/// Lets through only a request with a caller, and attaches that caller to it.
pub async fn identify(
    State(server): State<Shared>,
    session: Session,
    mut request: Request,
    next: Next,
) -> Response {
    let asked = (request.method(), request.uri().path());
    let visit = match visit(&server, &session, asked, request.headers()).await {
        Ok(visit) => visit,
        Err(error) if error.code == Code::Unauthenticated && is_page(request.uri().path()) => {
            let page = request.uri().path_and_query().map_or("", |it| it.as_str()).to_owned();
            return Box::pin(sign_in::door(&server, &page, None)).await;
        }
        Err(error) => return Problem(error).into_response(),
    };
    let caller = visit.caller();
    if matches!(caller, Caller::Runner { .. }) && request.uri().path() != paths::RUNNER {
        return Problem(Error::forbidden("a runner's token is only for `baton runner`"))
            .into_response();
    }
    let _in_use = server.activity.hold();
    let may_wait = request.uri().query().is_some_and(|it| it.contains("wait="))
        || request.uri().path().ends_with("/await");
    let _owed = (!may_wait).then(|| server.activity.replies.token());
    request.extensions_mut().insert(caller);
    request.extensions_mut().insert(visit.clone());
    visit.oversee(next.run(request)).await
}

pub fn is_page(path: &str) -> bool {
    ["/", "/docs", "/account", "/people", "/machines", "/audit"].contains(&path)
        || path.starts_with("/p/")
}

pub fn bearer(headers: &HeaderMap) -> Result<Option<&str>> {
    let Some(authorization) = headers.get(header::AUTHORIZATION) else { return Ok(None) };
    let words = authorization.to_str().ok().and_then(|value| value.split_once(' '));
    match words.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        Some((_, token)) => Ok(Some(token.trim())),
        None => Err(Error::unauthenticated("the Authorization header takes `Bearer TOKEN`")),
    }
}

async fn visit(
    server: &Shared,
    session: &Session,
    (method, path): (&Method, &str),
    headers: &HeaderMap,
) -> Result<Visit> {
    if let Some(token) = bearer(headers)? {
        return Visit::by_token(server, token).await;
    }
    let credential = Box::pin(sign_in::credential(session)).await?;
    let credential =
        credential.ok_or_else(|| Error::unauthenticated("sign in, or send a bearer token"))?;
    // A browser adds the cookie to requests that other pages make. It names the page's origin on
    // each of these kinds, and the guard has already refused every origin but ours.
    let acts = !method.is_safe() || headers.contains_key(header::UPGRADE);
    if acts && !headers.contains_key(header::ORIGIN) {
        return Err(Error::forbidden("a session can act only from Baton's own pages"));
    }
    let key = headers.get(paths::KEY_HEADER).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let needs_key = !method.is_safe() && path != paths::api("sign-out");
    if needs_key && !Box::pin(sign_in::has_key(session, key)).await? {
        return Err(Error::forbidden(
            "this browser has lost its session's key. Sign out, and sign in again",
        ));
    }
    Visit::by(server, &credential).await
}
