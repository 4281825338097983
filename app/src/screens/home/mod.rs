//! What needs me, in all my projects?

mod activity;
mod needs;
mod projects;

use baton_model::access::Access;
use leptos::prelude::*;

use super::organisation::{Me, header};
use super::start::steps;
use crate::components::Title;
use crate::data::{Everything, Pulse, screen};

#[component]
pub fn Home() -> impl IntoView {
    view! {
        <Title text="Needs you" />
        <main class="home">{header()} {screen(|| (), home)} {screen(|| (), starters)}</main>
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
    top.into_any()
}

fn starters(me: RwSignal<Me>) -> AnyView {
    let rights = me.get_untracked().0.rights;
    match rights.access {
        Some(Access::Admin) => projects::starters(),
        None if rights.projects.is_empty() => view! { <p class="panel">"You have no access to any project yet. Ask an admin for that."</p> }.into_any(),
        _ => ().into_any(),
    }
}
