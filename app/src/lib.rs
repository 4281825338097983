//! The dashboard. It is a client of the HTTP API, both when the server renders it and in the
//! browser, so it can do nothing that the API would not allow.

#![recursion_limit = "256"]

mod components;
mod data;
#[cfg(not(target_arch = "wasm32"))]
mod document;
mod layout;
mod screens;

use leptos::prelude::*;
use leptos_router::components::{ParentRoute, Route, Router, Routes};
use leptos_router::path;

pub use crate::data::{Reader, Reply, Transport};
#[cfg(not(target_arch = "wasm32"))]
pub use crate::document::{Door, shell, sign_in_page};
use crate::layout::ProjectLayout;
use crate::screens::{
    Account, ApiDocs, Audit, Board, Compare, Context, Designer, Dialog, Feed, Fork, Home, Import,
    Insights, Machines, NewRun, NewTask, NotFound, Packet, Palette, Peers, People, Reviews, Roles,
    Run, Schedules, Settings, Start, Summary, Task, Teams,
};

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
                <Route path=path!("/docs") view=ApiDocs />
                <Route path=path!("/account") view=Account />
                <Route path=path!("/people") view=People />
                <Route path=path!("/machines") view=Machines />
                <Route path=path!("/audit") view=Audit />
                <ParentRoute path=path!("/p/:project") view=ProjectLayout>
                    <Route path=path!("") view=Board />
                    <Route path=path!("board") view=Board />
                    <Route path=path!("reviews") view=Reviews />
                    <Route path=path!("summary") view=Summary />
                    <Route path=path!("feed") view=Feed />
                    <Route path=path!("teams") view=Teams />
                    <Route path=path!("teams/edit") view=Designer />
                    <Route path=path!("teams/roles") view=Roles />
                    <Route path=path!("start") view=Start />
                    <Route path=path!("insights") view=Insights />
                    <Route path=path!("peers") view=Peers />
                    <Route path=path!("runs/new") view=NewRun />
                    <Route path=path!("schedules") view=Schedules />
                    <Route path=path!("settings") view=Settings />
                    <Route path=path!("import") view=Import />
                    <Route path=path!("tasks/new") view=NewTask />
                    <Route path=path!("tasks/:task") view=Task />
                    <Route path=path!("tasks/:task/run") view=Run />
                    <Route path=path!("tasks/:task/fork") view=Fork />
                    <Route path=path!("tasks/:task/compare") view=Compare />
                    <Route path=path!("tasks/:task/packet") view=Packet />
                    <Route path=path!("tasks/:task/context") view=Context />
                </ParentRoute>
            </Routes>
        </Router>
    }
}
