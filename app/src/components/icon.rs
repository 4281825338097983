use leptos::prelude::*;

/// A Lucide icon. It is decoration: the text beside it carries the meaning.
#[component]
pub fn Icon(icon: icondata_core::Icon) -> impl IntoView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true" inner_html=icon.data></svg> }
}
