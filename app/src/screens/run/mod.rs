//! What is the team doing, or what was it doing then?

mod compare;
mod fork;
mod graph;
mod member;
mod moment;
mod scrubber;
mod timeline;

use baton_model::attempt::AttemptStatus;
use baton_model::event::Change;
use baton_model::flow::Run as Flow;
use baton_model::replay::{History, Scene};
use baton_model::task::TaskDetail;
use baton_model::{Millis, Result};
use icondata_lu::LuWorkflow;
use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

pub use self::compare::Compare;
pub use self::fork::Fork;
use super::task::{header, named_task};
use super::{replacer, task_page};
use crate::components::{Empty, every};
use crate::data::{Api, CurrentProject, Screen, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page {
    detail: TaskDetail,
    /// The whole run, where the task is only a part of it.
    above: Option<Flow>,
    history: History,
}

impl Screen for Page {
    type Key = String;

    fn topic(_: &String) -> Option<Topic> {
        Some(Topic::AnyTask)
    }

    async fn load(api: &mut Api, id: String, shown: Option<Self>) -> Result<Self> {
        let detail = api.task(&id).await?;
        let number = |detail: &TaskDetail| detail.run.as_ref().map(|run| run.number);
        let shown = shown.filter(|it| number(&it.detail) == number(&detail));
        let mut history = shown.map(|it| it.history).unwrap_or_default();
        let Some(root) = detail.run.as_ref().map(|run| run.root) else {
            return Ok(Self { detail, above: None, history });
        };
        let above = match root == detail.task.id {
            true => None,
            false => api.get::<TaskDetail>(&format!("tasks/{root}")).await?.run,
        };
        history.more = true;
        while history.more {
            history.extend(api.get(&later(root, &history)).await?);
        }
        Ok(Self { detail, above, history })
    }
}

fn later(root: i64, history: &History) -> String {
    format!("tasks/{root}/history?after={}", history.cursor())
}

/// What all parts of the screen show.
#[derive(Clone, Copy)]
struct View {
    page: RwSignal<Page>,
    run: Memo<Flow>,
    /// The event that is being replayed. Absent while it is live.
    at: RwSignal<Option<i64>>,
    /// How many events that is.
    seen: Memo<usize>,
    scene: Memo<Scene>,
    /// The last event's time, or the present while the run goes on.
    end: Memo<Millis>,
    member: RwSignal<Option<String>>,
}

impl View {
    fn root(self) -> i64 {
        self.run.read_untracked().root
    }

    fn time(self) -> Millis {
        let replayed = self.at.get().and_then(|_| {
            Some(self.page.read().history.events.get(self.seen.get().checked_sub(1)?)?.at)
        });
        replayed.unwrap_or_else(|| self.end.get())
    }
}

#[component]
pub fn Run() -> impl IntoView {
    let task = named_task();
    screen(
        move || task.get(),
        |page: RwSignal<Page>| {
            let detail = Memo::new(move |_| page.read().detail.clone());
            let number = Memo::new(move |_| detail.read().run.as_ref().map(|run| run.number));
            let overview = task_page(detail.read_untracked().task.id);
            let content = move || match number.get() {
                Some(_) => untrack(|| run(page)),
                None => {
                    let overview = overview.clone();
                    view! {
                        <Empty icon=LuWorkflow title="No team is on this task">
                            <p>"Once one is, you can watch it here, and replay what it did."</p>
                            <a class="button" href=overview>
                                "Give it to a team"
                            </a>
                        </Empty>
                    }
                    .into_any()
                }
            };
            (header(detail), content).into_any()
        },
    )
}

fn run(page: RwSignal<Page>) -> AnyView {
    let run = Memo::new(move |last: Option<&Flow>| {
        page.with(|it| {
            it.above.as_ref().or(it.detail.run.as_ref()).or(last).cloned().unwrap_or_default()
        })
    });
    let address = use_query_map();
    let asked_at = Memo::new(move |_| address.read().get_str("at").and_then(|it| it.parse().ok()));
    let asked_for = Memo::new(move |_| address.read().get("member"));
    let (at, member) =
        (RwSignal::new(asked_at.get_untracked()), RwSignal::new(asked_for.get_untracked()));
    Effect::watch(move || asked_at.get(), move |new, _, _| at.set(*new), false);
    Effect::watch(move || asked_for.get(), move |new, _, _| member.set(new.clone()), false);
    let seen = Memo::new(move |_| {
        page.read().history.events.partition_point(|it| at.get().is_none_or(|seq| it.seq <= seq))
    });
    let root = run.read_untracked().root;
    let scene = Memo::new(move |_| {
        let seen = seen.get();
        Scene::after(root, &page.read_untracked().history.events[..seen])
    });
    let now = RwSignal::new(0);
    let tick = move || now.set(js_sys::Date::now() as Millis);
    Effect::new(tick);
    every(1000, tick);
    let end = Memo::new(move |_| {
        let last = page.read().history.events.last().map_or(0, |it| it.at);
        if run.read().has_ended() { last } else { last.max(now.get()) }
    });
    let view = View { page, run, at, seen, scene, end, member };
    keep_address(view);
    keep_tool_calls(page, root);
    view! {
        <div class="run stack wide-gaps">
            {moment::meters(view)} {graph::graph(view)} {member::panel(view)}
            <section class="stack" aria-label="Timeline">
                {scrubber::scrubber(view)}
                {timeline::timeline(view)}
            </section> <div class="side-by-side">{moment::board(view)} {moment::feed(view)}</div>
        </div>
    }
    .into_any()
}

/// Only once the slider rests, since browsers limit how often the address may change.
fn keep_address(View { page, at, member, .. }: View) {
    let (replace, own) = (replacer(), task_page(page.read_untracked().detail.task.id));
    let address = Memo::new(move |_| {
        let query = serde_urlencoded::to_string((("at", at.get()), ("member", member.get())))
            .unwrap_or_default();
        format!("{own}/run?{query}").trim_end_matches('?').to_owned()
    });
    Effect::new(move |before: Option<()>| {
        let address = address.get();
        if before.is_some() {
            let waiting = set_timeout_with_handle(
                move || replace(address),
                std::time::Duration::from_millis(300),
            );
            on_cleanup(move || waiting.into_iter().for_each(|it| it.clear()));
        }
    });
}

/// Transcripts stay out of the log, so no event tells of a tool call.
fn keep_tool_calls(page: RwSignal<Page>, root: i64) {
    let project = StoredValue::new(CurrentProject::name());
    every(2000, move || {
        let (address, is_working) = page.with_untracked(|Page { history, .. }| {
            let running = history.events.iter().filter_map(|it| match &it.change {
                Change::AttemptChanged { attempt } => {
                    Some((attempt.id, attempt.status == AttemptStatus::Running))
                }
                _ => None,
            });
            (
                later(root, history),
                std::collections::BTreeMap::from_iter(running).into_values().any(|it| it),
            )
        });
        let mut api = Api::new(project.get_value());
        if is_working {
            spawn_local(async move {
                if let Ok(History { tool_calls, .. }) = api.get(&address).await {
                    page.try_update(|it| {
                        it.history.extend(History { tool_calls, ..History::default() })
                    });
                }
            });
        }
    });
}
