//! The HTTP API. A handler only translates; the engine checks rights and applies the rules.

mod bus;
mod events;
mod extract;
mod reviews;
mod server;
mod tasks;
mod teams;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::{Json, Router, middleware};
use baton_model::{Error, paths};
use serde::Serialize;

pub use self::extract::Query;
use crate::problem::Problem;
use crate::serve::Shared;

type Reply<T> = Result<Json<T>, Problem>;

/// The reply of an operation that only succeeds or fails.
#[derive(Serialize)]
struct Done {}

fn reply<T>(result: baton_model::Result<T>) -> Reply<T> {
    Ok(Json(result?))
}

fn done(result: baton_model::Result<()>) -> Reply<Done> {
    reply(result.map(|()| Done {}))
}

/// Each request must already carry its `Caller`.
pub fn routes(server: Shared) -> Router {
    let project = Router::new()
        .merge(bus::routes())
        .merge(events::routes())
        .merge(reviews::routes())
        .merge(tasks::routes())
        .merge(teams::routes())
        .route_layer(middleware::from_fn_with_state(server.clone(), extract::enter_project));
    let wrong_method = async || {
        Problem(Error::invalid("this address does not take that method"))
            .with_status(StatusCode::METHOD_NOT_ALLOWED)
    };
    Router::new()
        .nest(paths::API, server::routes().nest("/projects/{project}", project))
        .method_not_allowed_fallback(wrong_method)
        .layer(DefaultBodyLimit::max(extract::MAX_BODY_BYTES))
        .with_state(server)
}
