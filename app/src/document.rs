//! The HTML around the app, which only the server renders.

use leptos::nonce::use_nonce;
use leptos::prelude::*;

use crate::App;

pub fn shell(assets: &'static str) -> impl IntoView {
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                {head(assets)} <title>"Baton"</title>
                <script nonce=use_nonce()>
                    "try { document.documentElement.dataset.theme = localStorage.theme ?? '' } catch {}"
                </script> <link rel="modulepreload" href=format!("{assets}/baton.js") />
                <link
                    rel="preload"
                    href=format!("{assets}/baton_bg.wasm")
                    r#as="fetch"
                    crossorigin=""
                /> <script type="module" nonce=use_nonce()>
                    {format!(
                        "import start from '{assets}/baton.js'; start({{ module_or_path: '{assets}/baton_bg.wasm' }});",
                    )}
                </script>
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}

pub fn signed_out_page(assets: &'static str, link_was_used: bool) -> String {
    let title = if link_was_used { "That link no longer works" } else { "Sign in to Baton" };
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>{head(assets)} <title>{title}</title></head>
            <body>
                <main class="notice-page">
                    <img src=format!("{assets}/icon.svg") alt="" width="40" height="40" />
                    <h1>{title}</h1>
                    <p>
                        "A sign-in link works once, within an hour. For a new one, run this where Baton runs:"
                    </p>
                    <code>"baton open"</code>
                </main>
            </body>
        </html>
    }
    .to_html()
}

fn head(assets: &str) -> impl IntoView + use<> {
    view! {
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <link rel="icon" href=format!("{assets}/icon.svg") />
        <link rel="stylesheet" href=format!("{assets}/baton.css") />
    }
}
