//! The frame around a project's screens.

use baton_model::project::ProjectSummary;
use baton_model::{Error, Result, paths};
use icondata_lu::{
    LuCalendarClock, LuChevronsUpDown, LuFlaskConical, LuInbox, LuMessageSquare, LuPlay,
    LuSquareKanban, LuUsers,
};
use leptos::prelude::*;
use leptos_router::components::{A, Outlet};
use leptos_router::hooks::use_params_map;
use serde::{Deserialize, Serialize};

use crate::components::Icon;
use crate::data::{Api, Connection, CurrentProject, Live, Screen, Snapshot, Topic, load};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Overview(pub ProjectSummary);

impl Screen for Overview {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Board)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        api.get("summary").await
    }
}

#[component]
pub fn ProjectLayout() -> impl IntoView {
    let params = use_params_map();
    // While a page is being left, the new address has no project.
    let project = Memo::new(move |last: Option<&String>| {
        params.read().get("project").or_else(|| last.cloned()).unwrap_or_default()
    });
    provide_context(CurrentProject(project));
    provide_context(Live::default());
    let no_project = |_: Error| ().into_any();
    view! {
        <div class="frame">
            <aside class="sidebar">
                <a class="switcher" href="/" title="All projects">
                    <span class="logo"></span>
                    <span class="truncate">{project}</span>
                    <Icon icon=LuChevronsUpDown />
                </a>
                {load(|| (), navigation, no_project)}
            </aside>
            <main class="page">
                <Outlet />
            </main>
        </div>
    }
    .into_any()
}

fn navigation(Snapshot { data, seq }: Snapshot<Overview>) -> AnyView {
    let (live, project) = (expect_context::<Live>(), data.read_untracked().0.project.clone());
    live.start(project.name.clone(), seq);
    let page = |rest| paths::project_page(&project.name, rest);
    let waiting =
        move || Some(data.read().0.in_review + data.read().0.blocked).filter(|&count| count > 0);
    let connection = move || match live.connection.get() {
        Connection::Opening => ("opening", "Connecting"),
        Connection::Open => ("open", "Live"),
        Connection::Lost => ("lost", "Reconnecting"),
    };
    let [board, reviews, feed, teams, schedules] =
        ["board", "reviews", "feed", "teams", "schedules"].map(page);
    view! {
        <a class="button primary new-run" href=page("runs/new")>
            <Icon icon=LuPlay />
            "New run"
        </a>
        <nav aria-label="Project">
            <A href=board>
                <Icon icon=LuSquareKanban />
                "Board"
            </A>
            <A href=reviews>
                <Icon icon=LuInbox />
                "Reviews"
                {move || {
                    waiting().map(|count| view! { <span class="count attention">{count}</span> })
                }}
            </A>
            <A href=feed>
                <Icon icon=LuMessageSquare />
                "Feed"
            </A>
            <A href=teams>
                <Icon icon=LuUsers />
                "Teams"
            </A>
            <A href=schedules>
                <Icon icon=LuCalendarClock />
                "Schedules"
            </A>
        </nav>
        {project
            .demo
            .then(|| {
                view! {
                    <p class="demo-note">
                        <Icon icon=LuFlaskConical />
                        <span>
                            <strong>"Scripted demo. "</strong>
                            "The members are shell scripts, not AI. The checks and the merge are real."
                        </span>
                    </p>
                }
            })}
        <p class="connection" role="status" data-state=move || connection().0>
            <span class="dot"></span>
            <span>{move || connection().1}</span>
        </p>
    }
    .into_any()
}
