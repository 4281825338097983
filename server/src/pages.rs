//! Renders the dashboard. Its pages read through the HTTP API, here without leaving the process.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use baton_app::{Reader, Reply, Transport};
use baton_model::access::Caller;
use baton_model::{Error, Result, paths};
use leptos::prelude::{provide_context, use_context};
use leptos_axum::ResponseOptions;
use tower::ServiceExt;

use crate::assets;
use crate::problem::Problem;

pub fn routes(api: Router) -> Router {
    // Listing the app's routes is also what gives Leptos its executor.
    let pages = leptos_axum::generate_route_list(baton_app::App);
    let routes =
        pages.iter().fold(Router::new(), |routes, page| routes.route(page.path(), get(render)));
    routes.fallback(not_found).with_state(api)
}

async fn not_found(api: State<Router>, caller: Extension<Caller>, request: Request) -> Response {
    let accepted = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    match accepted.is_some_and(|kinds| kinds.contains("text/html")) {
        true => (StatusCode::NOT_FOUND, render(api, caller, request).await).into_response(),
        false => Problem(Error::not_found(format!("nothing is at {}", request.uri().path())))
            .into_response(),
    }
}

async fn render(
    State(api): State<Router>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<Response, Problem> {
    caller.require_person("use the dashboard")?;
    let reader = Reader(caller.author().to_owned());
    let transport =
        Transport(Arc::new(move |path| Box::pin(call(api.clone(), caller.clone(), path))));
    let prepare = move || {
        provide_context(transport.clone());
        provide_context(reader.clone());
        set_content_security_policy();
    };
    let render =
        leptos_axum::render_app_async_with_context(prepare, || baton_app::shell(assets::FOLDER));
    Ok(render(request).await)
}

async fn call(api: Router, caller: Caller, path: String) -> Result<Reply> {
    let request =
        Request::get(path).extension(caller).body(Body::empty()).map_err(Error::invalid)?;
    let Ok(response) = api.oneshot(request).await;
    let seq = response
        .headers()
        .get(paths::SEQ_HEADER)
        .and_then(|seq| seq.to_str().ok().map(String::from));
    let ok = response.status().is_success();
    let body = to_bytes(response.into_body(), usize::MAX).await.map_err(Error::unavailable)?;
    Ok(Reply { ok, seq, body: String::from_utf8_lossy(&body).into_owned() })
}

fn set_content_security_policy() {
    let (Some(nonce), Some(response)) =
        (leptos::nonce::use_nonce(), use_context::<ResponseOptions>())
    else {
        return;
    };
    let policy = format!(
        "default-src 'none'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; \
         style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; \
         frame-src http://*.localhost:*; base-uri 'none'; frame-ancestors 'none'"
    );
    if let Ok(policy) = HeaderValue::try_from(policy) {
        response.insert_header(header::CONTENT_SECURITY_POLICY, policy);
    }
}
