//! Text that is shown exactly as it is.

use baton_model::text::printable;
use icondata_lu::{LuCheck, LuCopy};
use leptos::prelude::*;

use super::Icon;

pub fn fold(title: impl Into<String>, text: String) -> AnyView {
    view! {
        <details class="fold">
            <summary>{title.into()}</summary>
            <div class="output" tabindex="0">
                {printable(&text)}
            </div>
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
