//! Whether each agent CLI would work.

use baton_model::runtime::{Checkup, Diagnosis, Health};
use baton_model::task::Status;
use leptos::prelude::*;

use crate::components::{Form, Markdown, StatusDot, section};
use crate::data::Submit;
use crate::screens::route;

pub fn doctor() -> AnyView {
    let (submit, address, found) =
        (Submit::default(), route("doctor"), RwSignal::new(Vec::<Diagnosis>::new()));
    let check =
        move || submit.post(address.clone(), &Checkup::default(), move |all| found.set(all));
    let row = |Diagnosis { subject, state, detail }| {
        let status = match state {
            Health::Good => Status::Done,
            Health::Notice => Status::Open,
            Health::Problem => Status::Failed,
        };
        view! {
            <li class="row">
                <StatusDot status />
                <div class="row-text">
                    <strong>{subject}</strong>
                    <div class="muted">
                        <Markdown text=detail />
                    </div>
                </div>
            </li>
        }
    };
    let form = view! {
        <Form class="stack" submit on_submit=check>
            <ul class="rows" hidden=move || found.read().is_empty()>
                {move || found.get().into_iter().map(row).collect_view()}
            </ul>
            <button class="button">
                {move || if submit.pending.get() { "Checking…" } else { "Check now" }}
            </button>
        </Form>
    };
    section(
        "Agent CLIs",
        "Starts each as a member would be started, to see that it is installed and signed in. It spends nothing.",
        form,
    )
}
