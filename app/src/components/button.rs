use leptos::prelude::*;

use super::Icon;
use crate::data::Browser;

/// One that submits no form. It is disabled until the page can respond.
#[component]
pub fn Button(
    #[prop(into)] label: String,
    #[prop(optional)] icon: Option<icondata_core::Icon>,
    /// With `square`, the label is only a tooltip.
    #[prop(optional)]
    class: &'static str,
    #[prop(optional, into)] disabled: Signal<bool>,
    #[prop(optional, into)] pressed: Option<Signal<bool>>,
    #[prop(into)] act: Callback<()>,
) -> impl IntoView {
    let ready = expect_context::<Browser>().ready;
    let (tooltip, text) =
        if class.contains("square") { (Some(label), None) } else { (None, Some(label)) };
    view! {
        <button
            type="button"
            class=format!("button {class}")
            title=tooltip.clone()
            aria-label=tooltip
            aria-pressed=move || pressed.map(|it| it.get().to_string())
            disabled=move || !ready.get() || disabled.get()
            on:click=move |_| act.run(())
        >
            {icon.map(|icon| view! { <Icon icon /> })}
            {text}
        </button>
    }
    .into_any()
}
