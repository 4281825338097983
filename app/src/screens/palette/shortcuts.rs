//! The keys that work on every page, and the sheet that lists all keys.

use baton_model::paths;
use baton_model::task::Task;
use leptos::ev::{self, KeyboardEvent};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Dialog;
use crate::components::{listen, move_focus, typing_in};
use crate::data::Api;

pub struct Page {
    pub title: &'static str,
    pub keys: &'static str,
    /// Within a project, unless it starts with a slash.
    path: &'static str,
}

impl Page {
    const fn new(title: &'static str, keys: &'static str, path: &'static str) -> Self {
        Self { title, keys, path }
    }

    pub fn address(&self, project: Option<&str>) -> Option<String> {
        match self.path.starts_with('/') {
            true => Some(self.path.to_owned()),
            false => project.map(|name| paths::project_page(name, self.path)),
        }
    }
}

pub const PAGES: [Page; 16] = [
    Page::new("Needs you", "g h", "/"),
    Page::new("New run", "n", "runs/new"),
    Page::new("New task", "c", "tasks/new"),
    Page::new("Board", "g b", "board"),
    Page::new("Reviews", "g r", "reviews"),
    Page::new("Summary", "g m", "summary"),
    Page::new("Feed", "g f", "feed"),
    Page::new("Teams", "g t", "teams"),
    Page::new("Insights", "g i", "insights"),
    Page::new("Settings", "g s", "settings"),
    Page::new("New team", "", "teams/edit"),
    Page::new("Roles", "", "teams/roles"),
    Page::new("Peers", "", "peers"),
    Page::new("Schedules", "", "schedules"),
    Page::new("Import and export", "", "import"),
    Page::new("HTTP API", "", "/docs"),
];

pub fn install(
    open: RwSignal<Option<Dialog>>,
    project: Memo<Option<String>>,
    go: impl Fn(String) + Copy + 'static,
) {
    let follows_g = StoredValue::new(false);
    let press = move |event: KeyboardEvent| {
        let (key, is_held) = (event.key(), event.ctrl_key() || event.meta_key());
        let keys = if follows_g.get_value() { format!("g {key}") } else { key.clone() };
        let is_free =
            !is_held && !event.alt_key() && typing_in().is_none() && open.get_untracked().is_none();
        follows_g.set_value(is_free && keys == "g");
        let page = PAGES
            .iter()
            .find(|it| it.keys == keys)
            .and_then(|it| it.address(project.get_untracked().as_deref()));
        match (keys.as_str(), page) {
            _ if is_held && key == "k" => open.set(Some(Dialog::Palette)),
            _ if !is_free => return,
            ("/", _) => open.set(Some(Dialog::Palette)),
            ("?", _) => open.set(Some(Dialog::Shortcuts)),
            ("j" | "k", _) => {
                const ROWS: &str = "main :is(a.row, summary.row, .card, .file-toggle)";
                document().body().and_then(|body| move_focus(&body, ROWS, key == "j"));
            }
            ("]" | "[", _) if let Some(project) = project.get_untracked() => {
                spawn_local(async move {
                    next_review(project, key == "]").await.into_iter().for_each(go)
                });
            }
            (_, Some(page)) => go(page),
            _ => return,
        }
        event.prevent_default();
    };
    listen(ev::keydown, press);
}

/// By the order of their tasks, from the one on screen, and round again.
async fn next_review(project: String, is_forward: bool) -> Option<String> {
    let here = window().location().pathname().ok()?;
    let here =
        here.split('/').skip_while(|it| *it != "tasks").nth(1).and_then(|it| it.parse().ok());
    let tasks: Vec<Task> =
        Api::new(project.clone()).get("tasks?status=in_review&limit=10000").await.ok()?;
    let way = if is_forward { 1 } else { -1 };
    let next = tasks
        .iter()
        .map(|it| it.id)
        .min_by_key(|id| (here.is_some_and(|it: i64| (id - it) * way <= 0), id * way));
    Some(next.map_or(paths::project_page(&project, "reviews"), |id| paths::task_page(&project, id)))
}

pub fn sheet() -> AnyView {
    let pages = PAGES.iter().filter(|it| !it.keys.is_empty()).map(|it| (it.keys, it.title));
    let anywhere = [
        ("Ctrl+K", "Commands and search, also on /"),
        ("j k", "Next and previous row, card or file"),
        ("] [", "Next and previous review"),
        ("Ctrl+Enter", "Send what you typed"),
        ("?", "This sheet"),
    ];
    let places = [
        ("Shift+← Shift+→", "Board: move a card"),
        ("↑ ↓", "Diff: choose a line; Enter comments on it"),
        ("Alt+↑ Alt+↓", "Designer: move a member"),
        ("Ctrl+D", "Designer: duplicate a member"),
        ("Delete", "Designer: remove a member"),
        ("Ctrl+Z", "Designer: undo; with Shift, redo"),
    ];
    let list = |title: &'static str, keys: Vec<(&'static str, &'static str)>| {
        let row = |(keys, what): (&'static str, &'static str)| {
            view! {
                <dt>{keys.split(' ').map(|key| view! { <kbd>{key}</kbd> }).collect_view()}</dt>
                <dd>{what}</dd>
            }
        };
        view! {
            <section class="stack">
                <h2>{title}</h2>
                <dl class="facts">{keys.into_iter().map(row).collect_view()}</dl>
            </section>
        }
    };
    view! {
        <div class="shortcuts stack wide-gaps" tabindex="0">
            {list("Anywhere", anywhere.into())}
            {list("Go to", pages.collect())}
            {list("On some screens", places.into())}
        </div>
    }
    .into_any()
}
