//! One column for each status. Cards move by dragging, or with Shift and the arrow keys.

use baton_model::Result;
use baton_model::board::{Column, TaskEdit};
use baton_model::links::Hold;
use baton_model::task::{Status, Task};
use leptos::ev::{DragEvent, KeyboardEvent};
use leptos::prelude::*;
use leptos::wasm_bindgen::JsCast;
use serde::{Deserialize, Serialize};

use super::filters::Address;
use super::{address, no_tasks};
use crate::components::{Labels, PriorityMark, Problem, Since, StatusDot, holder, status_label};
use crate::data::{Api, Screen, Submit, Topic};
use crate::screens::{confirm_cancel, route, task_page};

const FIRST_CARDS: usize = 30;
/// Past this, the list is the better view.
const MOST_CARDS: usize = 300;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Columns(Vec<Column>);

impl Screen for Columns {
    type Key = Address;

    fn topic(_: &Address) -> Option<Topic> {
        Some(Topic::Board)
    }

    async fn load(api: &mut Api, address: Address, _: Option<Self>) -> Result<Self> {
        let limit = address.cards.unwrap_or(FIRST_CARDS).clamp(1, MOST_CARDS);
        api.get(&format!("board?limit={limit}&{}", address.query())).await
    }
}

impl Columns {
    /// Shows a move before the board is read again.
    fn place(&mut self, task: Task) {
        for column in &mut self.0 {
            let at = column.tasks.iter().position(|it| it.id == task.id);
            column.count -= at.map(|at| column.tasks.remove(at)).map_or(0, |_| 1);
            if column.status == task.status {
                column.tasks.insert(at.unwrap_or(0), task.clone());
                column.count += 1;
            }
        }
    }

    fn visible(&self) -> Vec<&Column> {
        self.0
            .iter()
            .filter(|it| it.count > 0 || !matches!(it.status, Status::Failed | Status::Canceled))
            .collect()
    }
}

#[derive(Clone, Copy)]
struct Moves {
    stored: RwSignal<Columns>,
    shown: Memo<Columns>,
    /// As it will be if the request under way succeeds.
    hoped: RwSignal<Option<Task>>,
    dragged: RwSignal<Option<Task>>,
    /// The card that the keyboard is on, which keeps the focus as it changes column.
    followed: StoredValue<Option<i64>>,
    announcement: RwSignal<String>,
    submit: Submit,
    address: StoredValue<String>,
}

impl Moves {
    fn send(self, task: Task, to: Status) {
        if task.status == to
            || self.submit.pending.get_untracked()
            || to == Status::Canceled && !confirm_cancel()
        {
            return;
        }
        let edit =
            TaskEdit { tasks: vec![task.id.into()], status: Some(to), ..TaskEdit::default() };
        self.hoped.set(Some(Task { status: to, ..task }));
        self.submit.post(self.address.get_value(), &edit, move |tasks: Vec<Task>| {
            for task in tasks {
                self.announcement.set(format!(
                    "Task {} is now in {}.",
                    task.id,
                    status_label(task.status)
                ));
                self.stored.write().place(task);
            }
        });
    }

    fn press(self, task: Task, event: &KeyboardEvent) -> Option<()> {
        let (across, down) = match event.key().as_str() {
            _ if event.alt_key() || event.meta_key() || event.ctrl_key() => return None,
            "ArrowLeft" => (-1, 0),
            "ArrowRight" => (1, 0),
            "ArrowUp" => (0, -1),
            "ArrowDown" => (0, 1),
            _ => return None,
        };
        event.prevent_default();
        let shown = self.shown.get_untracked();
        let mut columns = shown.visible();
        columns.retain(|it| event.shift_key() || !it.tasks.is_empty());
        let at = columns.iter().position(|it| it.status == task.status)?;
        let row = columns[at].tasks.iter().position(|it| it.id == task.id)?;
        let next = columns.get(at.checked_add_signed(across)?)?;
        if event.shift_key() {
            self.followed.set_value(Some(task.id));
            self.send(task, next.status);
            return Some(());
        }
        focus(next.tasks.get(row.checked_add_signed(down)?).or(next.tasks.last())?.id)
    }
}

fn focus(task: i64) -> Option<()> {
    document()
        .get_element_by_id(&format!("card-{task}"))?
        .dyn_into::<web_sys::HtmlElement>()
        .ok()?
        .focus()
        .ok()
}

pub fn columns(stored: RwSignal<Columns>) -> AnyView {
    let (submit, hoped) = (Submit::default(), RwSignal::new(None));
    let shown = Memo::new(move |_| {
        let mut columns = stored.get();
        hoped
            .get()
            .filter(|_| submit.pending.get())
            .into_iter()
            .for_each(|task| columns.place(task));
        columns
    });
    let (dragged, followed, announcement) = Default::default();
    let address = StoredValue::new(route("tasks/edit"));
    let moves = Moves { stored, shown, hoped, dragged, followed, announcement, submit, address };
    Effect::new(move || {
        shown.track();
        let followed = moves.followed.get_value();
        request_animation_frame(move || {
            if document().active_element().is_none_or(|it| it.tag_name() == "BODY") {
                followed.and_then(focus);
            }
        });
    });
    let has_tasks = move || shown.read().0.iter().any(|column| column.count > 0);
    let count = stored.read_untracked().0.len();
    view! {
        <Show when=has_tasks fallback=no_tasks>
            <div class="board" on:pointerdown=move |_| moves.followed.set_value(None)>
                {(0..count)
                    .map(|at| column(Memo::new(move |_| shown.read().0[at].clone()), moves))
                    .collect_view()}
            </div>
            <p class="hint board-help" id="board-help">
                "Drag a card to move it. Arrow keys go from card to card; with Shift they move it."
            </p>
        </Show>
        <p class="unseen" aria-live="polite">
            {moves.announcement}
        </p>
        <Problem class="toast" submit />
    }
    .into_any()
}

fn column(column: Memo<Column>, moves: Moves) -> AnyView {
    let (status, is_target, address) =
        (column.read_untracked().status, RwSignal::new(false), address());
    let more = move || {
        let (shown, count) = (column.read().tasks.len(), column.read().count as usize);
        let (wider, words) = match shown < MOST_CARDS {
            true => {
                (Address { cards: Some(MOST_CARDS.min(shown * 4)), ..address.clone() }, "Show more")
            }
            false => (
                Address {
                    view: Some("list".into()),
                    status: Some(status),
                    cards: None,
                    ..address.clone()
                },
                "See all in the list",
            ),
        };
        (shown < count).then(|| {
            view! {
                <a class="button quiet" href=wider.link() data-noscroll>
                    {words}
                </a>
            }
        })
    };
    let hover = move |event: DragEvent| {
        if moves.dragged.read_untracked().as_ref().is_some_and(|task| task.status != status) {
            event.prevent_default();
            is_target.set(true);
        }
    };
    let land = move |event: DragEvent| {
        event.prevent_default();
        is_target.set(false);
        let dragged = moves.dragged.write().take();
        dragged.into_iter().for_each(|task| moves.send(task, status));
    };
    let ids = move || column.read().tasks.iter().map(|task| task.id).collect::<Vec<_>>();
    let card_of = move |id: i64| {
        // A card that is leaving keeps its last state.
        let task = move |last: Option<&Task>| {
            column.read().tasks.iter().find(|it| it.id == id).or(last).cloned().unwrap_or_default()
        };
        card(Memo::new(task), moves)
    };
    view! {
        <section
            class="column"
            class:target=is_target
            aria-label=status_label(status)
            hidden=move || moves.shown.read().visible().iter().all(|it| it.status != status)
            on:dragenter=hover
            on:dragover=hover
            on:dragleave=move |_| is_target.set(false)
            on:drop=land
        >
            <h2>
                <StatusDot status />
                {status_label(status)}
                <span class="count">{move || column.read().count}</span>
            </h2>
            <For each=ids key=|&id| id children=card_of />
            {more}
        </section>
    }
    .into_any()
}

fn card(task: Memo<Task>, moves: Moves) -> AnyView {
    let id = task.read_untracked().id;
    view! {
        <a
            class="card"
            id=format!("card-{id}")
            href=task_page(id)
            draggable="true"
            aria-describedby="board-help"
            on:dragstart=move |_| moves.dragged.set(Some(task.get_untracked()))
            on:dragend=move |_| moves.dragged.set(None)
            on:keydown=move |event| {
                moves.press(task.get_untracked(), &event);
            }
        >
            {move || face(task.get())}
        </a>
    }
    .into_any()
}

fn face(task: Task) -> AnyView {
    let names = [
        task.old_id.clone().filter(|it| *it != task.id.to_string()),
        task.parent.map(|id| format!("in #{id}")),
    ];
    let names: String = names.into_iter().flatten().map(|name| format!(" · {name}")).collect();
    let (holder, cost) = (
        holder(&task),
        task.cost.map(|cost| {
            view! {
                <span class="cost" title=format!("{} tokens", cost.tokens)>
                    {cost.to_string()}
                </span>
            }
        }),
    );
    let class = if task.hold == Some(Hold::Waiting) || task.status.is_final() {
        "reason muted"
    } else {
        "reason"
    };
    view! {
        <span class="meta">
            <PriorityMark priority=task.priority />
            <span class="truncate">{format!("#{}{names}", task.id)}</span>
            <Since at=task.since />
        </span>
        <strong>{task.title}</strong>
        {task
            .outcome
            .map(|it| {
                view! {
                    <span class="tags">
                        <span class="tag">{it.title()}</span>
                    </span>
                }
            })}
        {task
            .reason
            .or(task.result.filter(|_| task.outcome.is_none()))
            .map(|words| {
                view! { <span class=class>{baton_model::text::headline(&words, 300)}</span> }
            })}
        {(!task.labels.is_empty())
            .then(|| {
                view! {
                    <span class="tags">
                        <Labels labels=task.labels />
                    </span>
                }
            })}
        {(holder.is_some() || cost.is_some())
            .then(|| view! { <span class="meta holder">{holder} {cost}</span> })}
    }
    .into_any()
}
