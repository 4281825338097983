//! The dashboard. It is a client of the HTTP API, both when the server renders it and in the
//! browser, so it can do nothing that the API would not allow.

#![recursion_limit = "256"]

mod components;
mod data;
#[cfg(not(target_arch = "wasm32"))]
mod document;
mod layout;
mod parts;
mod screens;

use leptos::prelude::*;
use leptos_router::components::{ParentRoute, Route, Router, Routes};
use leptos_router::path;

pub use crate::data::{Reader, Reply, Transport};
#[cfg(not(target_arch = "wasm32"))]
pub use crate::document::{Door, shell, sign_in_page};
use crate::layout::ProjectLayout;
pub use crate::parts::fetch_shown;
use crate::parts::{Design, Talk, Upkeep, Work};
use crate::screens::{Board, Dialog, Home, NotFound, Palette};

#[component]
pub fn App() -> impl IntoView {
    data::provide_browser();
    data::Pulse::provide();
    let dialog = RwSignal::new(None::<Dialog>);
    provide_context(dialog);
    view! {
        <Router>
            <Palette open=dialog />
            <Routes fallback=NotFound>
                <Route path=path!("/") view=Home />
                <Route path=path!("/docs") view=Upkeep::ApiDocs />
                <Route path=path!("/account") view=Upkeep::Account />
                <Route path=path!("/people") view=Upkeep::People />
                <Route path=path!("/machines") view=Upkeep::Machines />
                <Route path=path!("/audit") view=Upkeep::Audit />
                <ParentRoute path=path!("/p/:project") view=ProjectLayout>
                    <Route path=path!("") view=Board />
                    <Route path=path!("board") view=Board />
                    <Route path=path!("reviews") view=Work::Reviews />
                    <Route path=path!("summary") view=Work::Summary />
                    <Route path=path!("feed") view=Talk::Feed />
                    <Route path=path!("feed/spawn") view=Talk::Spawn />
                    <Route path=path!("teams") view=Design::Teams />
                    <Route path=path!("teams/edit") view=Design::Designer />
                    <Route path=path!("teams/roles") view=Design::Roles />
                    <Route path=path!("start") view=Design::Start />
                    <Route path=path!("insights") view=Talk::Insights />
                    <Route path=path!("peers") view=Talk::Peers />
                    <Route path=path!("runs/new") view=Design::NewRun />
                    <Route path=path!("schedules") view=Design::Schedules />
                    <Route path=path!("settings") view=Upkeep::Settings />
                    <Route path=path!("import") view=Upkeep::Import />
                    <Route path=path!("tasks/new") view=Design::NewTask />
                    <Route path=path!("tasks/:task") view=Work::Task />
                    <Route path=path!("tasks/:task/run") view=Work::Run />
                    <Route path=path!("tasks/:task/fork") view=Work::Fork />
                    <Route path=path!("tasks/:task/compare") view=Work::Compare />
                    <Route path=path!("tasks/:task/packet") view=Work::Packet />
                    <Route path=path!("tasks/:task/context") view=Work::Context />
                </ParentRoute>
            </Routes>
        </Router>
    }
}
