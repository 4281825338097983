use leptos::prelude::*;

use crate::data::Connection;

#[component]
pub fn ConnectionState(connection: RwSignal<Connection>) -> impl IntoView {
    let state = move || match connection.get() {
        Connection::Opening => ("opening", "Connecting"),
        Connection::Open => ("open", "Live"),
        Connection::Lost => ("lost", "Reconnecting"),
    };
    view! {
        <p class="connection" role="status" data-state=move || state().0>
            <span class="dot"></span>
            <span>{move || state().1}</span>
        </p>
    }
}
