//! The frame around a project's screens.

use baton_model::project::{ProjectSummary, StopAll};
use baton_model::{Error, Result, paths};
use icondata_lu::{
    LuArchive, LuCalendarClock, LuChartColumn, LuChevronsUpDown, LuFlaskConical, LuGitMerge,
    LuGlobe, LuInbox, LuMessageSquare, LuOctagonX, LuPlay, LuSearch, LuSettings, LuSquareKanban,
    LuSunrise, LuUsers,
};
use leptos::prelude::*;
use leptos_router::components::{A, Outlet};
use leptos_router::hooks::use_params_map;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::components::{Button, ConnectionState, Form, Icon};
use crate::data::{Api, CurrentProject, Live, Pulse, Screen, Snapshot, Submit, Topic, load};
use crate::screens::Dialog;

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
    let waiting = move || Some(data.read().0.waiting()).filter(|&count| count > 0);
    let (pulse, dialog) = (expect_context::<Pulse>(), expect_context::<RwSignal<Option<Dialog>>>());
    let link = |(icon, title, rest): (_, &'static str, &'static str)| {
        view! {
            <A href=page(rest)>
                <Icon icon />
                {title}
                {(rest == "reviews").then_some(move || waiting().map(attention))}
            </A>
        }
    };
    let links = [
        (LuSquareKanban, "Board", "board"),
        (LuGitMerge, "Reviews", "reviews"),
        (LuSunrise, "Summary", "summary"),
        (LuMessageSquare, "Feed", "feed"),
        (LuUsers, "Teams", "teams"),
        (LuChartColumn, "Insights", "insights"),
        (LuGlobe, "Peers", "peers"),
        (LuCalendarClock, "Schedules", "schedules"),
        (LuSettings, "Settings", "settings"),
    ];
    let demo = "The members are shell scripts, not AI. The checks and the merge are real.";
    let demo = project.demo.then(|| notice(LuFlaskConical, "Scripted demo. ", demo));
    let archived = "Nothing here changes until an admin opens it again in Settings.";
    let archived = project.archived.then(|| notice(LuArchive, "Archived. ", archived));
    view! {
        <div class="sidebar-actions">
            <a class="button primary" href=page("runs/new")>
                <Icon icon=LuPlay />
                "New run"
            </a>
            <Button
                class="square"
                icon=LuSearch
                label="Search"
                act=move || dialog.set(Some(Dialog::Palette))
            />
        </div>
        <nav aria-label="Project">
            <a href="/">
                <Icon icon=LuInbox />
                "Needs you"
                {move || pulse.count().map(attention)}
            </a>
            {links.map(link)}
        </nav>
        {demo}
        {archived}
        {(!project.archived).then(|| brake(data, page("settings")))}
        <ConnectionState connection=live.connection />
    }
    .into_any()
}

fn notice(icon: icondata_core::Icon, title: &'static str, words: &'static str) -> impl IntoView {
    view! {
        <p class="demo-note">
            <Icon icon />
            <span>
                <strong>{title}</strong>
                {words}
            </span>
        </p>
    }
}

fn attention(count: i64) -> impl IntoView {
    view! { <span class="count attention">{count}</span> }
}

/// Today's spending, and the button that stops everything.
fn brake(data: RwSignal<Overview>, settings: String) -> AnyView {
    let (submit, is_stopped) =
        (Submit::default(), Memo::new(move |_| data.read().0.project.settings.stopped));
    let toggle = move || {
        submit.post(
            paths::api("stop-all"),
            &StopAll { stopped: !is_stopped.get_untracked() },
            |_: IgnoredAny| (),
        )
    };
    let today = move || {
        let Overview(ProjectSummary { project, spent_today, obstacle, .. }) = &*data.read();
        let cap = project.settings.daily_usd;
        match (obstacle, spent_today.usd) {
            (Some(_), _) if is_stopped.get() => "Everything is stopped".to_owned(),
            (Some(_), _) => "The daily cap is reached".to_owned(),
            (None, None) if spent_today.tokens > 0 => "Today: cost unknown".to_owned(),
            (None, Some(usd)) if spent_today.unpriced => format!("Today: ${usd:.2}+ of ${cap}"),
            (None, usd) => format!("Today: ${:.2} of ${cap}", usd.unwrap_or(0.0)),
        }
    };
    view! {
        <Form class="brake" submit on_submit=toggle>
            <a class="today" href=settings class:caution=move || data.read().0.obstacle.is_some()>
                {today}
            </a>
            <button class="button" title="Every run and spawned peer, in every project">
                {move || view! { <Icon icon=if is_stopped.get() { LuPlay } else { LuOctagonX } /> }}
                {move || if is_stopped.get() { "Go on" } else { "Stop everything" }}
            </button>
        </Form>
    }
    .into_any()
}
