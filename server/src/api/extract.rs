//! Reads requests, and refuses bad ones with problem details like any other error.

use axum::Extension;
use axum::body::Bytes;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use baton_engine::Scope;
use baton_model::access::Caller;
use baton_model::error::Code;
use baton_model::task::TaskName;
use baton_model::{Error, paths};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::problem::Problem;
use crate::serve::Shared;

pub const MAX_BODY_BYTES: usize = 8 << 20;
/// Room for the files of an import, in base64.
pub const MAX_IMPORT_BODY_BYTES: usize = 65 << 20;

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Query), rejection(Problem))]
pub struct Query<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Path), rejection(Problem))]
pub struct Path<T>(pub T);

/// The `{id}` in a route.
#[derive(Deserialize, JsonSchema)]
pub struct Id<T = i64> {
    pub id: T,
}

/// The `{id}` of a task: its number, or the id that it was imported with.
pub struct TaskId(pub i64);

impl<S: Send + Sync> FromRequestParts<S> for TaskId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path(Id::<String> { id }) = Path::from_request_parts(parts, state).await?;
        let scope = parts
            .extensions
            .get::<Scope>()
            .ok_or_else(|| Error::invalid("no project was named"))?;
        Ok(Self(scope.task_id(&TaskName::Text(id)).await?))
    }
}

/// A body that is small enough to be parsed as JSON.
pub struct JsonBytes(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for JsonBytes {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let bytes = Bytes::from_request(request, state).await.map_err(|refusal| {
            match refusal.status() {
                StatusCode::PAYLOAD_TOO_LARGE => Error::new(
                    Code::TooLarge,
                    format!(
                        "a request's body is at most {} MiB, and an import's {}",
                        MAX_BODY_BYTES >> 20,
                        MAX_IMPORT_BODY_BYTES >> 20
                    ),
                ),
                _ => Error::invalid(refusal.body_text()),
            }
        })?;
        baton_model::json::check_size(&bytes)?;
        Ok(Self(bytes))
    }
}

/// A JSON body, whatever its Content-Type says; `curl -d` says it is a form.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let JsonBytes(bytes) = JsonBytes::from_request(request, state).await?;
        let parsed = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes });
        Ok(Self(parsed.map_err(|error| {
            Error::invalid(format!("the request's JSON is not valid: {error}"))
        })?))
    }
}

impl From<QueryRejection> for Problem {
    fn from(refusal: QueryRejection) -> Self {
        Error::invalid(refusal.body_text()).into()
    }
}

impl From<PathRejection> for Problem {
    fn from(refusal: PathRejection) -> Self {
        Error::invalid(refusal.body_text()).into()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct InProject {
    project: String,
}

/// Gives the handler its `Scope`, and tells the client which event to follow on from.
pub async fn enter_project(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(InProject { project }): Path<InProject>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let scope = server.engine.scope(&caller, &project).await?;
    let seq = scope.last_seq();
    request.extensions_mut().insert(scope);
    let mut response = next.run(request).await;
    response.headers_mut().insert(paths::SEQ_HEADER, seq.into());
    Ok(response)
}
