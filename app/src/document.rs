//! The HTML around the app, which only the server renders.

use baton_model::account::SHORTEST_PASSWORD;
use baton_model::paths::{self, KEY_FRAGMENT, KEY_HEADER};
use leptos::nonce::use_nonce;
use leptos::prelude::*;

use crate::App;
use crate::components::Field;

pub fn shell(assets: &'static str) -> AnyView {
    view! {
        <!DOCTYPE html>
        <html lang="en" data-reader=crate::Reader::name()>
            <head>
                {head(assets)} <title>"Baton"</title>
                <script nonce=use_nonce()>
                    {format!(
                        "try {{ document.documentElement.dataset.theme = localStorage.theme ?? ''; \
                         const [page, key] = location.href.split('{KEY_FRAGMENT}'); \
                         if (key) {{ history.replaceState(null, '', page); localStorage['{KEY_HEADER}'] = key }} }} catch {{}}",
                    )}
                </script> <link rel="modulepreload" href=format!("{assets}/baton.js") />
                <link rel="modulepreload" href=format!("{assets}/parts.js") />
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
    .into_any()
}

/// What the sign-in page offers.
#[derive(Default)]
pub struct Door {
    pub has_passwords: bool,
    pub has_provider: bool,
    /// Its code, where a password is to be chosen.
    pub invitation: Option<String>,
    pub link_was_used: bool,
    pub name: String,
    pub next: String,
    pub problem: Option<String>,
}

pub fn sign_in_page(assets: &'static str, door: Door) -> String {
    let Door { has_passwords, has_provider, invitation, link_was_used, name, next, problem } = door;
    let is_invited = invitation.is_some();
    let title = match (is_invited, link_was_used) {
        (true, _) => "Choose a password",
        (_, true) => "That link no longer works",
        _ => "Sign in to Baton",
    };
    let provider = has_provider.then(|| {
        let class = if has_passwords || is_invited { "button" } else { "button primary" };
        view! {
            <a class=class href=format!("/sign-in/provider?next={}", paths::encode(&next))>
                "Use single sign-on"
            </a>
        }
    });
    let form = (has_passwords || is_invited).then(|| {
        view! {
            <form class="stack" method="post" action="/sign-in">
                <input type="hidden" name="code" value=invitation />
                <input type="hidden" name="next" value=next />
                <Field label="Name">
                    <input
                        name="name"
                        autocomplete="username"
                        autocapitalize="none"
                        required
                        readonly=is_invited
                        value=name
                    />
                </Field>
                <Field label="Password">
                    <input
                        type="password"
                        name="password"
                        required
                        minlength=is_invited.then_some(SHORTEST_PASSWORD)
                        placeholder=is_invited
                            .then(|| format!("At least {SHORTEST_PASSWORD} characters"))
                        autocomplete=if is_invited { "new-password" } else { "current-password" }
                    />
                </Field>
                <button class="button primary">"Sign in"</button>
            </form>
        }
    });
    let advice = match (is_invited, has_passwords || has_provider) {
        (true, _) => None,
        (_, true) => Some(view! {
            <p class="hint">
                "An admin can give you an account, or a link to choose a new password."
            </p>
        }.into_any()),
        _ => Some(view! {
            <p>
                "A sign-in link works once, within an hour. For a new one, run this where Baton runs:"
            </p>
            <code>"baton open"</code>
        }.into_any()),
    };
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>{head(assets)} <title>{title}</title></head>
            <body>
                <main class="notice-page">
                    <img src=format!("{assets}/icon.svg") alt="" width="40" height="40" />
                    <h1>{title}</h1>
                    {problem
                        .map(|it| {
                            view! {
                                <p class="form-error sentence" role="alert">
                                    {it}
                                </p>
                            }
                        })}
                    {form}
                    {provider}
                    {advice}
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
