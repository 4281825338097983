//! Where do I want to go, and where was that said?

mod shortcuts;

use baton_model::attention::Hit;
use baton_model::paths;
use gloo_timers::future::TimeoutFuture;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_location;

use self::shortcuts::PAGES;
use super::navigator;
use crate::data::{Api, Pulse};

const TYPING_PAUSE_MILLIS: u32 = 80;

/// The dialog that is open over the page.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialog {
    Palette,
    Shortcuts,
}

#[derive(Clone, PartialEq)]
enum Act {
    Go(String),
    /// Blank for the system's.
    Theme(&'static str),
    Help,
}

#[derive(Clone, PartialEq)]
struct Item {
    kind: &'static str,
    title: String,
    about: String,
    act: Act,
}

#[component]
pub fn Palette(open: RwSignal<Option<Dialog>>) -> impl IntoView {
    let address = use_location().pathname;
    let project = Memo::new(move |_| {
        let segment = address.read().strip_prefix("/p/")?.split('/').next()?.to_owned();
        Some(leptos_router::location::Url::unescape(&segment))
    });
    let go = navigator();
    shortcuts::install(open, project, go);
    let dialog = NodeRef::<leptos::html::Dialog>::new();
    Effect::new(move || match (dialog.get(), open.get()) {
        (Some(dialog), Some(_)) => drop(dialog.show_modal()),
        (Some(dialog), None) => dialog.close(),
        (None, _) => {}
    });
    let on_backdrop = move |event: leptos::ev::MouseEvent| {
        if event.target() == event.current_target() {
            open.set(None);
        }
    };
    let content = move || {
        open.get().map(|which| match which {
            Dialog::Palette => palette(open, project, go),
            Dialog::Shortcuts => shortcuts::sheet(),
        })
    };
    view! {
        <dialog
            node_ref=dialog
            class="palette"
            aria-label=move || {
                if open.get() == Some(Dialog::Shortcuts) {
                    "Shortcuts"
                } else {
                    "Commands and search"
                }
            }
            on:cancel=move |_: leptos::ev::Event| open.set(None)
            on:click=on_backdrop
        >
            {content}
        </dialog>
    }
}

fn commands(project: Option<&str>, pulse: Pulse) -> Vec<Item> {
    let item = |kind, title: &str, about: &str, act| Item {
        kind,
        title: title.to_owned(),
        about: about.to_owned(),
        act,
    };
    let pages = PAGES.iter().filter_map(|page| {
        Some(item("Go to", page.title, page.keys, Act::Go(page.address(project)?)))
    });
    let projects =
        pulse.latest.get().into_iter().flat_map(|it| it.projects).map(|it| it.project.name);
    let projects = projects
        .map(|name| item("Project", &name, "", Act::Go(paths::project_page(&name, "board"))));
    let themes = [("Light theme", "light"), ("Dark theme", "dark"), ("The system's theme", "")];
    let themes = themes.map(|(title, theme)| item("Switch to", title, "", Act::Theme(theme)));
    pages
        .chain(projects)
        .chain(themes)
        .chain([item("Help", "Keyboard shortcuts", "?", Act::Help)])
        .collect()
}

fn palette(
    open: RwSignal<Option<Dialog>>,
    project: Memo<Option<String>>,
    go: impl Fn(String) + Copy + Send + Sync + 'static,
) -> AnyView {
    let (typed, chosen, pulse) =
        (RwSignal::new(String::new()), RwSignal::new(0), expect_context::<Pulse>());
    let found = search(typed, project);
    let items = Memo::new(move |_| {
        let (words, mut items) =
            (typed.read().to_lowercase(), commands(project.read().as_deref(), pulse));
        items.retain(|it| {
            words.split_whitespace().all(|word| it.title.to_lowercase().contains(word))
        });
        let hit = |Hit { project: its, kind, title, excerpt, page }| {
            let about = if project.read().as_ref() == Some(&its) {
                excerpt
            } else {
                format!("{its} · {excerpt}")
            };
            Item { kind: kind.as_str(), title, about, act: Act::Go(page) }
        };
        items.extend(found.get().into_iter().flatten().flatten().map(hit));
        items
    });
    let run = move |act: Act| {
        open.set((act == Act::Help).then_some(Dialog::Shortcuts));
        match act {
            Act::Go(page) => go(page),
            Act::Theme(theme) => set_theme(theme),
            Act::Help => {}
        }
    };
    // Enter may be pressed before the search has answered.
    let is_entered = RwSignal::new(false);
    Effect::new(move || {
        if let Some(item) =
            is_entered.get().then(|| items.get().into_iter().nth(chosen.get())).flatten()
        {
            run(item.act);
        }
    });
    let steer = move |event: KeyboardEvent| {
        let count = items.read().len().max(1);
        match event.key().as_str() {
            "ArrowDown" => chosen.update(|at| *at = (*at + 1) % count),
            "ArrowUp" => chosen.update(|at| *at = (*at + count - 1) % count),
            "Enter" => return is_entered.set(true),
            _ => return,
        }
        event.prevent_default();
        let nearest = web_sys::ScrollIntoViewOptions::new();
        nearest.set_block(web_sys::ScrollLogicalPosition::Nearest);
        document()
            .get_element_by_id(&option_id(chosen.get()))
            .inspect(|it| it.scroll_into_view_with_scroll_into_view_options(&nearest));
    };
    let option = move |(at, Item { kind, title, about, act })| {
        view! {
            <li
                id=option_id(at)
                role="option"
                aria-selected=move || (chosen.get() == at).to_string()
                on:click=move |_| run(act.clone())
            >
                <span class="muted sentence">{kind}</span>
                <span class="truncate">{title}</span>
                <span class="muted truncate">{about}</span>
            </li>
        }
    };
    let outcome = move || match found.get() {
        Some(Err(problem)) => Some(problem),
        Some(Ok(_)) if items.read().is_empty() => {
            Some("No task, packet or message has those words.".to_owned())
        }
        _ => None,
    };
    crate::components::focus(".palette input".to_owned());
    view! {
        <input
            role="combobox"
            aria-label="Command or search"
            aria-expanded="true"
            aria-controls="palette-items"
            aria-activedescendant=move || {
                (chosen.get() < items.read().len()).then(|| option_id(chosen.get()))
            }
            placeholder="Go somewhere, or search tasks, packets and messages"
            autocomplete="off"
            on:input:target=move |event| {
                typed.set(event.target().value());
                chosen.set(0);
                is_entered.set(false);
            }
            on:keydown=steer
        />
        <ul id="palette-items" role="listbox" aria-label="Results">
            {move || items.get().into_iter().enumerate().map(option).collect_view()}
        </ul>
        <p class="hint sentence" role="status">
            {outcome}
        </p>
    }
    .into_any()
}

fn option_id(at: usize) -> String {
    format!("palette-item-{at}")
}

/// Absent until the server has answered what is now typed.
fn search(
    typed: RwSignal<String>,
    project: Memo<Option<String>>,
) -> RwSignal<Option<Result<Vec<Hit>, String>>> {
    let found = RwSignal::new(None);
    Effect::new(move || {
        let (words, api) = (typed.get(), Api::new(String::new()));
        let address = format!(
            "search?q={}&first={}",
            paths::encode(&words),
            paths::encode(&project.get().unwrap_or_default())
        );
        let is_wanted =
            move || !words.trim().is_empty() && typed.try_get_untracked().as_ref() == Some(&words);
        found.set(None);
        spawn_local(async move {
            TimeoutFuture::new(TYPING_PAUSE_MILLIS).await;
            if is_wanted() {
                let hits = api.get_global(&address).await.map_err(|error| error.detail);
                is_wanted().then(|| found.set(Some(hits)));
            }
        });
    });
    found
}

/// The page's head sets it again at each load, before anything is drawn.
fn set_theme(theme: &str) {
    let _ = document().document_element().map(|root| root.set_attribute("data-theme", theme));
    let _ = window().local_storage().ok().flatten().map(|it| it.set_item("theme", theme));
}
