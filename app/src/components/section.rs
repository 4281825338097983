//! A titled part of a page, and the rows of a list within one.

use leptos::prelude::*;

pub fn section(
    title: &'static str,
    hint: &'static str,
    content: impl IntoView + 'static,
) -> AnyView {
    view! {
        <section class="stack" aria-label=title>
            <div>
                <h2>{title}</h2>
                <p class="hint">{hint}</p>
            </div>
            {content}
        </section>
    }
    .into_any()
}

pub fn row(name: String, about: impl IntoView + 'static, end: impl IntoView + 'static) -> AnyView {
    view! {
        <li class="row">
            <span class="row-text">
                <strong>{name}</strong>
                <span class="muted">{about}</span>
            </span>
            <span class="row-end">{end}</span>
        </li>
    }
    .into_any()
}

/// A row's button, which asks first. Its label is `verb` and `subject`.
pub fn row_action(
    verb: &'static str,
    subject: &str,
    consequence: &str,
    act: impl Fn() + Send + 'static,
) -> AnyView {
    let label = format!("{verb} {subject}");
    let question = format!("{label}? {consequence}");
    let ready = expect_context::<crate::data::Browser>().ready;
    let ask = move |_| {
        if super::confirm(question.trim_end()) {
            act();
        }
    };
    view! {
        <button
            type="button"
            class="button quiet"
            aria-label=label
            disabled=move || !ready.get()
            on:click=ask
        >
            {verb}
        </button>
    }
    .into_any()
}
