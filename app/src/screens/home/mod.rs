//! What needs me, in all my projects?

mod activity;
mod needs;
mod projects;

use baton_model::paths;
use icondata_lu::LuSearch;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::Dialog;
use super::start::steps;
use crate::components::{Button, ConnectionState, Form, Title};
use crate::data::{Everything, Pulse, Submit, screen};

#[component]
pub fn Home() -> impl IntoView {
    let (submit, dialog) = (Submit::default(), expect_context::<RwSignal<Option<Dialog>>>());
    let connection = expect_context::<Pulse>().connection;
    let sign_out = move || {
        submit.post(paths::api("sign-out"), &(), |_: IgnoredAny| drop(window().location().reload()))
    };
    view! {
        <Title text="Needs you" />
        <main class="home">
            <header>
                <span class="brand">
                    <span class="logo"></span>
                    "Baton"
                </span>
                <ConnectionState connection />
                <Button
                    class="quiet square"
                    icon=LuSearch
                    label="Search"
                    act=move || dialog.set(Some(Dialog::Palette))
                />
                <a class="button quiet" href="/docs">
                    "API"
                </a>
                <Form submit on_submit=sign_out>
                    <button class="button quiet">"Sign out"</button>
                </Form>
            </header>
            {screen(|| (), home)}
        </main>
    }
    .into_any()
}

fn home(all: RwSignal<Everything>) -> AnyView {
    let pulse = expect_context::<Pulse>();
    Effect::new(move || pulse.latest.get().into_iter().for_each(|latest| all.set(latest)));
    let is_first_run = Memo::new(move |_| all.read().projects.is_empty());
    let top = move || {
        match is_first_run.get() {
        true => view! {
            <h1>"Put a team of agents to work"</h1>
            <p class="lead">
                "Each member works in its own checkout. Baton runs your checks on every handoff, and merges only what you approve."
            </p>
            {steps(0)}
        }
        .into_any(),
        false => (needs::needs(all), activity::running(all), activity::lately(all), projects::projects(all)).into_any(),
    }
    };
    (top, projects::starters()).into_any()
}
