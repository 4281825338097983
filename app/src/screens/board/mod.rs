//! Where does each task stand?

use baton_model::Result;
use baton_model::task::{Column, Status, Task};
use icondata_lu::LuSquareKanban;
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use super::{page, task_page};
use crate::components::{Ago, Empty, MemberName, PageHeader, StatusDot, status_label};
use crate::data::{Api, Screen, Topic, screen};

const FIRST_CARDS: usize = 30;
const MOST_CARDS: usize = 10_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Columns(Vec<Column>);

impl Screen for Columns {
    type Key = usize;

    fn topic(_: &usize) -> Option<Topic> {
        Some(Topic::Board)
    }

    async fn load(api: &mut Api, cards: usize, _: Option<Self>) -> Result<Self> {
        api.get(&format!("board?limit={cards}")).await
    }
}

#[component]
pub fn Board() -> impl IntoView {
    let query = use_query_map();
    let cards =
        move || query.read().get_str("cards").and_then(|it| it.parse().ok()).unwrap_or(FIRST_CARDS);
    view! {
        <PageHeader title="Board" />
        {screen(cards, board)}
    }
    .into_any()
}

fn board(columns: RwSignal<Columns>) -> AnyView {
    let has_tasks = move || columns.read().0.iter().any(|column| column.count > 0);
    let count = columns.read_untracked().0.len();
    view! {
        <Show when=has_tasks fallback=no_tasks>
            <div class="board">
                {(0..count)
                    .map(|at| column(Memo::new(move |_| columns.read().0[at].clone())))
                    .collect_view()}
            </div>
        </Show>
    }
    .into_any()
}

fn no_tasks() -> AnyView {
    view! {
        <Empty icon=LuSquareKanban title="No tasks yet">
            <p>"Give a team a goal, and watch it move across this board."</p>
            <a class="button primary" href=page("runs/new")>
                "Start the first run"
            </a>
        </Empty>
    }
    .into_any()
}

fn column(column: Memo<Column>) -> AnyView {
    let status = column.read_untracked().status;
    let is_rare = matches!(status, Status::Open | Status::Failed | Status::Canceled);
    let board = page("board");
    let more = move || {
        let (shown, count) = (column.read().tasks.len(), column.read().count as usize);
        let address = format!("{board}?cards={}", MOST_CARDS.min(shown * 5));
        (shown < count.min(MOST_CARDS)).then(|| {
            view! {
                <a class="button quiet" href=address data-noscroll>
                    "Show more"
                </a>
            }
        })
    };
    view! {
        <section
            class="column"
            aria-label=status_label(status)
            hidden=move || is_rare && column.read().count == 0
        >
            <h2>
                <StatusDot status />
                {status_label(status)}
                <span class="count">{move || column.read().count}</span>
            </h2>
            <For
                each=move || column.read().tasks.clone()
                key=|task| (task.id, task.updated_at, task.assignee.clone())
                children=card
            />
            {more}
        </section>
    }
    .into_any()
}

fn card(task: Task) -> AnyView {
    view! {
        <a class="card" href=task_page(task.id) data-status=task.status.as_str()>
            <span class="meta">
                <span class="truncate">
                    {format!(
                        "#{} {}",
                        task.id,
                        task.team.map(|team| format!("· {team}")).unwrap_or_default(),
                    )}
                </span>
                <Ago at=task.updated_at />
            </span>
            <strong>{task.title}</strong>
            {task.reason.map(|reason| view! { <span class="reason">{reason}</span> })}
            {task.result.map(|result| view! { <span class="muted">{result}</span> })}
            {task.assignee.map(|name| view! { <MemberName name /> })}
        </a>
    }
    .into_any()
}
