//! Text that is shown exactly as it is.

use baton_model::text::printable;
use icondata_lu::{LuCheck, LuCopy};
use leptos::prelude::*;

use super::Icon;

/// It can take the focus, so that the keyboard can scroll it.
pub fn output(text: &str) -> AnyView {
    view! {
        <div class="output" tabindex="0">
            {printable(text)}
        </div>
    }
    .into_any()
}

/// Stands in its place, and says why there is none.
pub fn no_output(why: &'static str) -> AnyView {
    view! { <p class="output">{why}</p> }.into_any()
}

pub fn fold(title: impl Into<String>, text: String) -> AnyView {
    view! {
        <details class="fold">
            <summary>{title.into()}</summary>
            {output(&text)}
        </details>
    }
    .into_any()
}

#[component]
pub fn Copyable(label: &'static str, #[prop(into)] text: Signal<String>) -> impl IntoView {
    let is_copied = RwSignal::new(false);
    let copy = move |_| {
        let _ = window().navigator().clipboard().write_text(&text.read_untracked());
        is_copied.set(true);
    };
    view! {
        <div class="copyable" role="group" aria-label=label>
            <code>{text}</code>
            <button
                type="button"
                class="button quiet square"
                aria-label="Copy"
                on:click=copy
                on:blur=move |_| is_copied.set(false)
            >
                {move || view! { <Icon icon=if is_copied.get() { LuCheck } else { LuCopy } /> }}
            </button>
        </div>
    }
    .into_any()
}
