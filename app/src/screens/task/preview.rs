//! The dev server of the commit in review.

use baton_model::review::Preview;
use icondata_lu::{LuAppWindow, LuSquare};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{Button, Copyable, Problem};
use crate::data::Submit;
use crate::screens::route;

pub fn preview(review: i64) -> AnyView {
    let (submit, shown) = (Submit::default(), RwSignal::new(None::<Preview>));
    let address = StoredValue::new(route(&format!("reviews/{review}/preview")));
    let start = move || submit.post(address.get_value(), &(), move |it| shown.set(Some(it)));
    let stop = move || {
        submit.post(address.get_value() + "/stop", &(), move |_: IgnoredAny| shown.set(None))
    };
    let content = move || {
        match shown.get() {
        // In a tab of its own, it could go to a port of its own on the dashboard's host, and be
        // sent the session. This frame can neither leave its host nor open a window.
        Some(Preview { url }) => view! {
            <div class="actions">
                <Copyable label="Address" text=url.clone() />
                <Button icon=LuSquare label="Stop" act=stop />
            </div>
            <iframe
                title="Preview"
                src=url
                sandbox="allow-scripts allow-forms allow-same-origin allow-modals"
            ></iframe>
            <p class="hint">
                "This code is not yet approved. To try it outside the frame, paste its address into a private window."
            </p>
        }
        .into_any(),
        None if submit.pending.get() => view! {
            <p class="muted" role="status">
                "Setting up and starting the dev server…"
            </p>
        }.into_any(),
        None => view! { <Button icon=LuAppWindow label="Preview" act=start /> }.into_any(),
    }
    };
    view! {
        <section class="stack preview" aria-label="Preview">
            {content}
            <Problem submit />
        </section>
    }
    .into_any()
}
