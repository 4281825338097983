//! Backups, and the end of a project.

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use axum::extract::State;
use axum::http::header;
use axum::response::Response;
use baton_engine::Scope;
use baton_model::Error;
use baton_model::access::{Caller, Named};
use baton_model::project::Archive;
use tokio_util::io::ReaderStream;

use super::extract::Body;
use super::packets::as_file;
use super::{Done, Reply, about, done};
use crate::problem::Problem;
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new().api_route(
        "/backup",
        get_with(back_up, about("All that is stored, at one moment, for `baton restore`")),
    )
}

pub fn project_routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/backup", get_with(export, about("A backup of this project alone")))
        .api_route(
            "/archive",
            post_with(archive, about("Make the project read-only, or open it again")),
        )
        .api_route(
            "/delete",
            post_with(delete, about("Delete an archived project for good. Give its name")),
        )
}

fn download(name: &str, file: std::fs::File) -> Result<Response, Problem> {
    let size = file.metadata().map_err(Error::unavailable)?.len();
    let bytes = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 256 << 10);
    let mut response = as_file(name, axum::body::Body::from_stream(bytes));
    response.headers_mut().insert(header::CONTENT_LENGTH, size.into());
    Ok(response)
}

async fn back_up(server: State<Shared>, caller: Extension<Caller>) -> Result<Response, Problem> {
    download("baton-backup.db", server.engine.back_up(&caller).await?)
}

async fn export(scope: Extension<Scope>) -> Result<Response, Problem> {
    download("baton-project.db", scope.export_whole().await?)
}

async fn archive(scope: Extension<Scope>, body: Body<Archive>) -> Reply<Done> {
    done(scope.archive(body.0.archived).await)
}

async fn delete(scope: Extension<Scope>, body: Body<Named>) -> Reply<Done> {
    done(scope.delete(&body.0.name).await)
}
