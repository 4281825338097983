//! The HTTP API. A handler only translates; the engine checks rights and applies the rules.

mod attention;
mod backups;
mod bus;
mod calls;
mod description;
mod events;
mod extract;
mod files;
mod fleet;
mod members;
mod packets;
mod people;
mod replay;
mod reviews;
mod schedules;
mod server;
mod settings;
mod takeover;
mod tasks;
mod teams;

use std::sync::Arc;

use aide::axum::ApiRouter;
use aide::openapi::OpenApi;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router, middleware};
use baton_model::{Error, paths};
use schemars::JsonSchema;
use serde::Serialize;

use self::description::about;
pub use self::extract::{JsonBytes, MAX_BODY_BYTES, Query};
use crate::problem::Problem;
use crate::serve::Shared;

type Reply<T> = Result<Json<T>, Problem>;

/// The reply of an operation that only succeeds or fails.
#[derive(Serialize, JsonSchema)]
struct Done {}

fn reply<T>(result: baton_model::Result<T>) -> Reply<T> {
    Ok(Json(result?))
}

fn done(result: baton_model::Result<()>) -> Reply<Done> {
    reply(result.map(|()| Done {}))
}

/// Each request must already carry its `Caller`.
pub fn routes(server: Shared) -> Router {
    let tagged = |routes: ApiRouter<Shared>, tag| routes.with_path_items(|item| item.tag(tag));
    let project = tagged(bus::routes(), "Messages and claims")
        .merge(tagged(members::routes(), "Members"))
        .merge(tagged(tasks::routes().merge(takeover::routes()), "Tasks"))
        .merge(tagged(packets::routes(), "Packets and shared context"))
        .merge(tagged(schedules::routes(), "Schedules"))
        .merge(tagged(files::routes(), "Import and export"))
        .merge(tagged(reviews::routes(), "Reviews"))
        .merge(tagged(replay::routes(), "Replay and insights"))
        .merge(tagged(teams::routes(), "Teams"))
        .merge(tagged(calls::routes(), "A2A"))
        .merge(tagged(settings::routes().merge(backups::project_routes()), "Settings"))
        .merge(tagged(events::routes(), "Events"))
        .with_path_items(description::in_project)
        .route_layer(middleware::from_fn_with_state(server.clone(), extract::enter_project));
    let all = ApiRouter::new()
        .nest("/projects/{project}", project)
        .merge(tagged(attention::routes(), "All projects"))
        .merge(tagged(people::routes(), "People"))
        .merge(tagged(server::routes().merge(fleet::routes()).merge(backups::routes()), "Server"));
    let mut openapi = OpenApi::default();
    let routes = ApiRouter::new()
        .nest(paths::API, all)
        .finish_api_with(&mut openapi, description::whole_api);
    let openapi = Arc::new(openapi);
    let wrong_method = async || {
        Problem(Error::invalid("this address does not take that method"))
            .with_status(StatusCode::METHOD_NOT_ALLOWED)
    };
    routes
        .route(&paths::api("openapi.json"), get(async move || Json(&*openapi).into_response()))
        .method_not_allowed_fallback(wrong_method)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(server)
}
