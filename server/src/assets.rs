//! The dashboard's files, embedded in the binary.

use axum::Router;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

/// The address changes with the content, so browsers may keep the files for good.
pub const FOLDER: &str = concat!("/assets/", env!("ASSET_VERSION"));

struct Asset {
    name: &'static str,
    plain: &'static [u8],
    brotli: &'static [u8],
}

static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn routes() -> Router {
    ASSETS.iter().fold(Router::new(), |routes, asset| {
        let send = move |headers: HeaderMap| async move { asset.response(&headers) };
        routes.route(&format!("{FOLDER}/{}", asset.name), get(send))
    })
}

impl Asset {
    fn response(&self, request: &HeaderMap) -> Response {
        let kind = match self.name.rsplit('.').next() {
            Some("css") => "text/css",
            Some("js") => "text/javascript",
            Some("svg") => "image/svg+xml",
            _ => "application/wasm",
        };
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (header::VARY, "accept-encoding"),
        ];
        let accepted = request.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
        let takes_brotli = accepted.is_some_and(|list| list.split(',').any(|it| it.trim() == "br"));
        match takes_brotli {
            true => (headers, [(header::CONTENT_ENCODING, "br")], self.brotli).into_response(),
            false => (headers, self.plain).into_response(),
        }
    }
}
