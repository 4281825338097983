//! The WASM entry point: takes over the page that the server rendered.

#![cfg(target_arch = "wasm32")]

#[wasm_bindgen::prelude::wasm_bindgen(start)]
pub async fn hydrate() {
    console_error_panic_hook::set_once();
    if baton_app::fetch_shown().await.is_ok() {
        leptos::mount::hydrate_body(baton_app::App);
    }
}
