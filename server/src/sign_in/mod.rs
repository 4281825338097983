//! The pages that begin a browser's session.

mod provider;
pub mod sessions;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use baton_app::Door;
use baton_engine::{Credential, Welcome, new_secret};
use baton_model::{Error, Result, paths};
use serde::Deserialize;
use tower_sessions::{Expiry, Session};

pub use self::provider::Provider;
use crate::api::Query;
use crate::assets;
use crate::serve::{Server, Shared};

const CREDENTIAL: &str = "credential";
const KEY: &str = "key";

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/sign-in", get(open_link).post(submit))
        .merge(provider::routes())
        .layer(DefaultBodyLimit::max(32 << 10))
}

pub async fn credential(session: &Session) -> Result<Option<Credential>> {
    session.get(CREDENTIAL).await.map_err(Error::unavailable)
}

/// A browser sends the cookie to every port of our host, where a member's server may listen. The
/// key is in the page's storage, which no other port shares.
pub async fn has_key(session: &Session, key: &str) -> Result<bool> {
    Ok(session.get(KEY).await.map_err(Error::unavailable)? == Some(Credential::of(key)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    code: String,
    next: String,
    name: String,
    password: String,
}

/// The form, which leads on to `next`.
pub async fn door(server: &Server, next: &str, problem: Option<Error>) -> Response {
    show(server, Door { next: next.to_owned(), ..Door::default() }, problem).await
}

async fn show(server: &Server, mut door: Door, problem: Option<Error>) -> Response {
    let status = problem
        .as_ref()
        .map_or(if door.invitation.is_some() { 200 } else { 401 }, |it| it.code.http_status());
    door.has_provider = server.provider.is_some();
    door.has_passwords = server.engine.has_passwords().await.unwrap_or(true);
    door.problem = problem.map(|it| it.detail);
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::UNAUTHORIZED);
    (status, Html(baton_app::sign_in_page(assets::FOLDER, door))).into_response()
}

/// Only to a page of ours.
fn lead_on(next: &str, fragment: &str) -> Response {
    let is_ours = crate::auth::is_page(next.split('?').next().unwrap_or_default())
        && next.bytes().all(|byte| byte.is_ascii_graphic());
    Redirect::to(&[if is_ours { next } else { "/" }, fragment].concat()).into_response()
}

async fn enter(session: &Session, credential: Credential, next: &str) -> Result<Response> {
    session.cycle_id().await.map_err(Error::unavailable)?;
    session.set_expiry(Some(Expiry::OnInactivity(sessions::LIFE)));
    session.insert(CREDENTIAL, credential).await.map_err(Error::unavailable)?;
    let key = new_secret()?;
    session.insert(KEY, Credential::of(&key)).await.map_err(Error::unavailable)?;
    Ok(lead_on(next, &[paths::KEY_FRAGMENT, &key].concat()))
}

async fn open_link(
    State(server): State<Shared>,
    session: Session,
    Query(fields): Query<Fields>,
) -> Response {
    let Fields { code, next, .. } = fields;
    let answer = async {
        match server.engine.open_link(&code).await? {
            Welcome::SignedIn(credential) => enter(&session, credential, &next).await,
            Welcome::Invited(name) => {
                Ok(show(&server, Door { name, invitation: Some(code), ..Door::default() }, None)
                    .await)
            }
            Welcome::Nobody => match credential(&session).await? {
                Some(own) if server.engine.authenticate(&own).await.is_ok() => {
                    Ok(lead_on(&next, ""))
                }
                _ => Ok(show(
                    &server,
                    Door { link_was_used: !code.is_empty(), next: next.clone(), ..Door::default() },
                    None,
                )
                .await),
            },
        }
    };
    match answer.await {
        Ok(response) => response,
        Err(error) => door(&server, &next, Some(error)).await,
    }
}

async fn submit(State(server): State<Shared>, session: Session, form: Bytes) -> Response {
    let Fields { code, next, name, password } =
        serde_urlencoded::from_bytes(&form).unwrap_or_default();
    let invitation = Some(code).filter(|it| !it.is_empty());
    let answer = async {
        let credential = match &invitation {
            Some(code) => server.engine.accept_invitation(code, password).await?,
            None => server.engine.sign_in(&name, password).await?,
        };
        enter(&session, credential, &next).await
    };
    match answer.await {
        Ok(response) => response,
        Err(error) => {
            show(&server, Door { name, next, invitation, ..Door::default() }, Some(error)).await
        }
    }
}
