//! What may this project's members spend and reach, and what do they work with?

mod access;
mod doctor;
mod ending;
mod form;
mod hooks;
mod secrets;

use baton_model::paths;
use baton_model::project::{self, NewProject};
use leptos::prelude::*;
use serde::Serialize;
use serde::de::IgnoredAny;

use super::proposal::proposal;
use super::route;
use crate::components::{Field, Form, PageHeader, TextInput, row, row_action, section};
use crate::data::{Submit, screen};
use crate::layout::Overview;

#[component]
pub fn Settings() -> impl IntoView {
    view! {
        <PageHeader title="Settings" />
        {screen(|| (), settings)}
        <div class="content stack wide-gaps continued">
            {screen(|| (), hooks::hooks)} {screen(|| (), access::access)}
            {screen(|| (), ending::ending)}
        </div>
    }
    .into_any()
}

fn settings(data: RwSignal<Overview>) -> AnyView {
    let saved = Memo::new(move |_| data.read().0.project.settings.clone());
    view! {
        <div class="content stack wide-gaps">
            {form::form(data, saved)}
            {target(data)}
            {secrets::grants(saved)}
            {secrets::secrets(saved)}
            {doctor::doctor()}
        </div>
    }
    .into_any()
}

fn target(data: RwSignal<Overview>) -> Option<AnyView> {
    let project::Project { name, path, url, target, .. } = data.get_untracked().0.project;
    let (submit, typed, saved) =
        (Submit::default(), RwSignal::new(target.clone()?), RwSignal::new(target));
    let save = move || {
        let request = NewProject {
            name: Some(name.clone()),
            path: path.clone().or(url.clone()),
            target: Some(typed.get_untracked().trim().to_owned()),
            attach: false,
        };
        submit.post(paths::api("projects"), &request, move |project: project::Project| {
            saved.set(project.target)
        });
    };
    let form = view! {
        <Form class="stack" submit on_submit=save>
            <div class="inline-fields">
                <Field label="Branch">
                    <TextInput
                        class="mono"
                        required=true
                        value=typed
                        set=move |text| typed.set(text)
                    />
                </Field>
                <button class="button" disabled=move || saved.get() == Some(typed.get())>
                    "Change"
                </button>
            </div>
        </Form>
    };
    let pushes = Signal::derive(move || data.read().0.project.settings.pull_requests.is_some());
    Some(section(
        "Target",
        "New runs start from this branch, and merge into it.",
        (form, proposal(pushes)),
    ))
}

fn removable(
    name: String,
    about: String,
    submit: Submit,
    address: &str,
    request: impl Serialize + Send + 'static,
) -> AnyView {
    let address = route(address);
    let remove = move || submit.post(address.clone(), &request, |_: IgnoredAny| ());
    row(name.clone(), about, row_action("Remove", &name, "", remove))
}
