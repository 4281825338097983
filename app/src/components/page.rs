use baton_model::Error;
use baton_model::error::Code;
use icondata_lu::LuTriangleAlert;
use leptos::prelude::*;

use super::Icon;
use crate::data::Pulse;

/// Names the tab, after the count of what needs the person. Set in the browser, since
/// `leptos_meta` writes a title into HTML unescaped.
#[component]
pub fn Title(#[prop(into)] text: String) -> impl IntoView {
    let pulse = expect_context::<Pulse>();
    Effect::new(move || {
        let count = pulse.count().map(|count| format!("({count}) ")).unwrap_or_default();
        document().set_title(&format!("{count}{text} · Baton"));
    });
}

/// The children are the page's actions.
#[component]
pub fn PageHeader(
    #[prop(into)] title: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <Title text=title.clone() />
        <header class="page-header">
            <h1>{title}</h1>
            <div class="actions">{children.map(|actions| actions())}</div>
        </header>
    }
    .into_any()
}

/// Says why there is nothing here. The children say what to do next.
#[component]
pub fn Empty(icon: icondata_core::Icon, title: &'static str, children: Children) -> impl IntoView {
    view! {
        <div class="empty">
            <Icon icon />
            <h2>{title}</h2>
            {children()}
        </div>
    }
    .into_any()
}

#[component]
pub fn LoadFailure(error: Error) -> impl IntoView {
    let (title, way_out, address) = match error.code {
        Code::NotFound | Code::Invalid => ("Nothing is here", "See all projects", "/"),
        _ => ("This could not be loaded", "Try again", ""),
    };
    view! {
        <Title text=title />
        <Empty icon=LuTriangleAlert title>
            <p class=super::form::sentence(&error.detail) role="alert">
                {error.detail.clone()}
            </p>
            <a class="button" href=address rel="external">
                {way_out}
            </a>
        </Empty>
    }
}
