//! The tasks as rows, to change many at once.

use std::collections::BTreeSet;

use baton_model::Result;
use baton_model::board::{Column, TaskEdit};
use baton_model::task::{Status, Task};
use baton_model::text::{count, headline};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::filters::Address;
use super::{address, no_tasks};
use crate::components::{
    Field, Form, Labels, Menu, PriorityMark, Since, StatusBadge, TextInput, holder,
    priority_options, standing, status_options,
};
use crate::data::{Api, Screen, Submit, Topic};
use crate::screens::crews::{self, Crews};
use crate::screens::{confirm, confirm_cancel, route, task_page};

const PAGE: usize = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    tasks: Vec<Task>,
    total: usize,
    crews: Crews,
}

impl Screen for Rows {
    type Key = Address;

    fn topic(_: &Address) -> Option<Topic> {
        Some(Topic::Board)
    }

    async fn load(api: &mut Api, address: Address, shown: Option<Self>) -> Result<Self> {
        let (query, offset) =
            (address.query(), address.page.unwrap_or(1).saturating_sub(1).saturating_mul(PAGE));
        let tasks =
            api.get(&format!("tasks?order=urgent&limit={PAGE}&offset={offset}&{query}")).await?;
        let columns: Vec<Column> = api.get(&format!("board?limit=1&{query}")).await?;
        let crews = match shown {
            Some(shown) => shown.crews,
            None => Crews::load(api).await?,
        };
        Ok(Self { tasks, total: columns.iter().map(|it| it.count as usize).sum(), crews })
    }
}

/// It outlasts a change of filters, which draws the list anew.
#[derive(Clone, Copy, Default)]
pub struct Ticked(RwSignal<BTreeSet<i64>>);

pub fn list(rows: RwSignal<Rows>) -> AnyView {
    let Ticked(ticked) = expect_context();
    let ids = Memo::new(move |_| rows.read().tasks.iter().map(|task| task.id).collect::<Vec<_>>());
    // Only what is on screen is acted on.
    let chosen = Memo::new(move |_| {
        ids.get().into_iter().filter(|id| ticked.read().contains(id)).collect::<Vec<_>>()
    });
    let is_all = move || chosen.read().len() == ids.read().len();
    let tick_all = move |_| {
        ticked.set(if is_all() { BTreeSet::new() } else { ids.get().into_iter().collect() })
    };
    let row_of = move |id: i64| {
        let task = move |last: Option<&Task>| {
            rows.read().tasks.iter().find(|it| it.id == id).or(last).cloned().unwrap_or_default()
        };
        row(Memo::new(task), ticked)
    };
    view! {
        <Show when=move || rows.read().total != 0 fallback=no_tasks>
            <div class="task-list">
                {actions(rows, chosen)} <table>
                    <thead>
                        <tr>
                            <th>
                                <input
                                    type="checkbox"
                                    aria-label="Select all"
                                    prop:checked=is_all
                                    on:change=tick_all
                                />
                            </th>
                            <th>"Task"</th>
                            <th>"Status"</th>
                            <th>"With"</th>
                            <th>"For"</th>
                            <th>"Cost"</th>
                        </tr>
                    </thead>
                    <tbody>
                        <For each=move || ids.get() key=|&id| id children=row_of />
                    </tbody>
                </table> {pages(Memo::new(move |_| rows.read().total))}
            </div>
        </Show>
    }
    .into_any()
}

fn row(task: Memo<Task>, ticked: RwSignal<BTreeSet<i64>>) -> AnyView {
    let id = task.read_untracked().id;
    let toggle = move |_| {
        ticked.update(|all| {
            if !all.remove(&id) {
                all.insert(id);
            }
        })
    };
    let title = move || {
        let Task { title, priority, labels, reason, .. } = task.get();
        view! {
            <a href=task_page(id)>
                <PriorityMark priority />
                <span class="muted">{format!(" #{id} ")}</span>
                {title}
            </a>
            <Labels labels />
            {reason.map(|reason| view! { <span class="muted">{headline(&reason, 120)}</span> })}
        }
    };
    view! {
        <tr>
            <td>
                <input
                    type="checkbox"
                    aria-label=format!("Select task {id}")
                    prop:checked=move || ticked.read().contains(&id)
                    on:change=toggle
                />
            </td>
            <td>
                <div class="tags">{title}</div>
            </td>
            <td>{move || view! { <StatusBadge standing=standing(&task.read()) /> }}</td>
            <td>
                <div class="holder">{move || holder(&task.read())}</div>
            </td>
            <td>{move || view! { <Since at=task.read().since /> }}</td>
            <td class="cost">{move || task.read().cost.map(|cost| cost.to_string())}</td>
        </tr>
    }
    .into_any()
}

fn actions(rows: RwSignal<Rows>, chosen: Memo<Vec<i64>>) -> AnyView {
    let (submit, address, label) =
        (Submit::default(), StoredValue::new(route("tasks/edit")), RwSignal::new(String::new()));
    let send = move |edit: TaskEdit| {
        let tasks = chosen.get_untracked().into_iter().map(Into::into).collect();
        submit.post(address.get_value(), &TaskEdit { tasks, ..edit }, move |_: IgnoredAny| {
            label.set(String::new())
        });
    };
    let nothing = TaskEdit::default;
    let set_status = move |word: String| {
        if let Some(status) =
            word.parse().ok().filter(|&it| it != Status::Canceled || confirm_cancel())
        {
            send(TaskEdit { status: Some(status), ..nothing() });
        }
    };
    let hand_to = move |choice: String| {
        let (edit, tasks) = (crews::hand_to(&choice), count(chosen.read_untracked().len(), "task"));
        if edit.give.is_none()
            || confirm(&format!("Have {choice} start on {tasks}, each as soon as it is ready?"))
        {
            send(edit);
        }
    };
    view! {
        <Form
            class="bulk"
            submit
            on_submit=move || send(TaskEdit {
                add_labels: vec![label.get_untracked()],
                ..nothing()
            })
        >
            <span role="status">
                {move || match chosen.read().len() {
                    0 => {
                        format!(
                            "{}. Select some to change them together.",
                            count(rows.read().total, "task"),
                        )
                    }
                    selected => format!("{selected} selected"),
                }}
            </span>
            <div class="bulk-actions" hidden=move || chosen.read().is_empty()>
                <Menu label="Move to" options=status_options("Move to…") choose=set_status />
                <Menu
                    label="Set priority"
                    options=priority_options(Some("Set priority…"))
                    choose=move |level: String| send(TaskEdit {
                        priority: level.parse().ok(),
                        ..nothing()
                    })
                />
                <Menu
                    label="Give to"
                    options=rows.read_untracked().crews.options("Give to…", true)
                    choose=hand_to
                />
                <Field label="Label to add or remove">
                    <TextInput placeholder="Label" value=label set=move |text| label.set(text) />
                </Field>
                <button class="button" disabled=move || label.read().trim().is_empty()>
                    "Add label"
                </button>
                <button
                    type="button"
                    class="button"
                    disabled=move || label.read().trim().is_empty()
                    on:click=move |_| send(TaskEdit {
                        remove_labels: vec![label.get_untracked()],
                        ..nothing()
                    })
                >
                    "Remove"
                </button>
            </div>
        </Form>
    }
    .into_any()
}

fn pages(total: Memo<usize>) -> AnyView {
    let address = address();
    let current = address.page.unwrap_or(1).max(1);
    let link = |page| Address { page: Some(page), ..address.clone() }.link();
    let last = move || total.get().div_ceil(PAGE);
    view! {
        <nav class="pages" aria-label="Pages" hidden=move || last() == 1 && current == 1>
            <a class="button" href=link(current - 1) hidden=current == 1>
                "Previous"
            </a>
            <span class="muted">{move || format!("Page {current} of {}", last())}</span>
            <a class="button" href=link(current.saturating_add(1)) hidden=move || last() <= current>
                "Next"
            </a>
        </nav>
    }
    .into_any()
}
