use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use axum::extract::{DefaultBodyLimit, Request};
use axum::middleware::{self, Next};
use axum::response::Response;
use baton_engine::Scope;
use baton_model::github::{Batch, IssueImport};
use baton_model::import::{Import, Imported};

use super::extract::{Body, MAX_IMPORT_BODY_BYTES};
use super::packets::as_file;
use super::{Reply, about, reply};
use crate::problem::Problem;
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route(
            "/import",
            post_with(
                import,
                about("Bring in tasks, packets, roles, a shared context or an a2a database"),
            ),
        )
        .layer(middleware::from_fn(make_room))
        .api_route(
            "/import/github",
            post_with(
                import_issues,
                about("List the issues that a search finds, or queue a run for each"),
            ),
        )
        .api_route("/export", get_with(export, about("The board, as Beads' issues.jsonl")))
}

/// Anyone but an admin is going to be refused, so is not given the room.
async fn make_room(scope: Extension<Scope>, mut request: Request, next: Next) -> Response {
    if scope.may_import().is_ok() {
        DefaultBodyLimit::max(MAX_IMPORT_BODY_BYTES).apply(&mut request);
    }
    next.run(request).await
}

async fn import(scope: Extension<Scope>, body: Body<Import>) -> Reply<Imported> {
    reply(scope.import(body.0).await)
}

async fn import_issues(scope: Extension<Scope>, body: Body<IssueImport>) -> Reply<Batch> {
    reply(scope.import_issues(body.0).await)
}

async fn export(scope: Extension<Scope>) -> Result<Response, Problem> {
    Ok(as_file("issues.jsonl", scope.export().await?))
}
