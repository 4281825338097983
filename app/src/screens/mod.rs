//! One folder a screen.

mod api_docs;
mod board;
mod context;
mod crews;
mod designer;
mod diff;
mod feed;
mod home;
mod import;
mod insights;
mod new_run;
mod new_task;
mod organisation;
mod packet;
mod palette;
mod peers;
mod proposal;
mod reviews;
mod run;
mod schedules;
mod settings;
mod spawn;
mod start;
mod summary;
mod task;
mod teams;

use baton_model::{Error, paths};
use leptos::prelude::*;

pub use self::api_docs::ApiDocs;
pub use self::board::Board;
pub use self::context::Context;
pub use self::designer::Designer;
pub use self::feed::Feed;
pub use self::home::Home;
pub use self::import::Import;
pub use self::insights::Insights;
pub use self::new_run::NewRun;
pub use self::new_task::NewTask;
pub use self::organisation::{Account, Audit, Machines, People};
pub use self::packet::Packet;
pub use self::palette::{Dialog, Palette};
pub use self::peers::Peers;
pub use self::reviews::Reviews;
pub use self::run::{Compare, Fork, Run};
pub use self::schedules::Schedules;
pub use self::settings::Settings;
pub use self::spawn::Spawn;
pub use self::start::Start;
pub use self::summary::Summary;
pub use self::task::Task;
pub use self::teams::{Roles, Teams};
use crate::components::{LoadFailure, confirm};
use crate::data::CurrentProject;

#[component]
pub fn NotFound() -> impl IntoView {
    view! {
        <main class="home">
            <LoadFailure error=Error::not_found("No page has this address.") />
        </main>
    }
}

/// A page of the project that is on screen.
fn page(rest: &str) -> String {
    paths::project_page(&CurrentProject::name(), rest)
}

fn task_page(task: i64) -> String {
    paths::task_page(&CurrentProject::name(), task)
}

/// An API route of the project that is on screen.
fn route(rest: &str) -> String {
    paths::project_api(&CurrentProject::name(), rest)
}

/// Goes to another page. Unlike the router's own function, it can be copied into handlers.
fn navigator() -> impl Fn(String) + Copy + Send + Sync {
    go(false)
}

/// The same, but the Back button passes over the page that is left.
fn replacer() -> impl Fn(String) + Copy + Send + Sync {
    go(true)
}

fn confirm_cancel() -> bool {
    confirm("Cancel? A run under way stops, and cannot be resumed.")
}

fn go(replace: bool) -> impl Fn(String) + Copy + Send + Sync {
    let navigate = leptos_router::hooks::use_navigate();
    let destination = RwSignal::new(None::<String>);
    Effect::new(move |_| {
        if let Some(page) = destination.get() {
            navigate(&page, leptos_router::NavigateOptions { replace, ..Default::default() });
        }
    });
    move |page| destination.set(Some(page))
}
