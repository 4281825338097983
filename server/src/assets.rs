//! The dashboard's files, embedded in the binary.

use axum::Router;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

/// The address changes with the content, so browsers may keep the files for good.
pub const FOLDER: &str = concat!("/assets/", env!("ASSET_VERSION"));

struct Asset {
    name: &'static str,
    kind: &'static str,
    plain: &'static [u8],
    brotli: Option<&'static [u8]>,
}

macro_rules! built {
    ($name:literal, $kind:literal) => {
        Asset {
            name: $name,
            kind: $kind,
            plain: include_bytes!(concat!(env!("OUT_DIR"), "/", $name)),
            brotli: Some(include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".br"))),
        }
    };
}

static ASSETS: [Asset; 4] = [
    built!("baton.css", "text/css"),
    built!("baton.js", "text/javascript"),
    built!("baton_bg.wasm", "application/wasm"),
    Asset {
        name: "icon.svg",
        kind: "image/svg+xml",
        plain: include_bytes!("../../style/icon.svg"),
        brotli: None,
    },
];

pub fn routes() -> Router {
    ASSETS.iter().fold(Router::new(), |routes, asset| {
        let send = move |headers: HeaderMap| async move { asset.response(&headers) };
        routes.route(&format!("{FOLDER}/{}", asset.name), get(send))
    })
}

impl Asset {
    fn response(&self, request: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.kind),
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (header::VARY, "accept-encoding"),
        ];
        let accepted = request.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
        let takes_brotli = accepted.is_some_and(|list| list.split(',').any(|it| it.trim() == "br"));
        match self.brotli.filter(|_| takes_brotli) {
            Some(bytes) => (headers, [(header::CONTENT_ENCODING, "br")], bytes).into_response(),
            None => (headers, self.plain).into_response(),
        }
    }
}
