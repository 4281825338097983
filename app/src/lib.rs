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

pub use crate::data::{Reply, Transport};
#[cfg(not(target_arch = "wasm32"))]
pub use crate::document::{shell, signed_out_page};
use crate::layout::ProjectLayout;
use crate::screens::{
    ApiDocs, Board, Context, EditTeam, Feed, Home, Import, NewRun, NewTask, NotFound, Packet,
    Peers, Reviews, Schedules, Settings, Task, Teams,
};

#[component]
pub fn App() -> impl IntoView {
    data::provide_browser();
    view! {
        <Router>
            <Routes fallback=NotFound>
                <Route path=path!("/") view=Home />
                <Route path=path!("/docs") view=ApiDocs />
                <ParentRoute path=path!("/p/:project") view=ProjectLayout>
                    <Route path=path!("") view=Board />
                    <Route path=path!("board") view=Board />
                    <Route path=path!("reviews") view=Reviews />
                    <Route path=path!("feed") view=Feed />
                    <Route path=path!("teams") view=Teams />
                    <Route path=path!("teams/edit") view=EditTeam />
                    <Route path=path!("peers") view=Peers />
                    <Route path=path!("runs/new") view=NewRun />
                    <Route path=path!("schedules") view=Schedules />
                    <Route path=path!("settings") view=Settings />
                    <Route path=path!("import") view=Import />
                    <Route path=path!("tasks/new") view=NewTask />
                    <Route path=path!("tasks/:task") view=Task />
                    <Route path=path!("tasks/:task/packet") view=Packet />
                    <Route path=path!("tasks/:task/context") view=Context />
                </ParentRoute>
            </Routes>
        </Router>
    }
}
