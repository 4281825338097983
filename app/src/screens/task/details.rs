//! A task's priority, labels and links, each changed in place.

use baton_model::board::TaskEdit;
use baton_model::task::{Task, TaskDetail, TaskName};
use icondata_lu::LuX;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{
    Field, Form, Icon, Problem, Select, StatusDot, TextInput, priority_options, status_label,
};
use crate::data::Submit;
use crate::screens::{page, route, task_page};

const LISTED: usize = 30;

#[derive(Clone, Copy)]
pub struct Edits {
    pub submit: Submit,
    task: i64,
    address: StoredValue<String>,
}

impl Edits {
    pub fn new(task: i64) -> Self {
        Self { submit: Submit::default(), task, address: StoredValue::new(route("tasks/edit")) }
    }

    pub fn send(self, edit: TaskEdit) {
        self.send_then(edit, || ());
    }

    pub fn send_then(self, edit: TaskEdit, then: impl FnOnce() + 'static) {
        self.submit.post(
            self.address.get_value(),
            &TaskEdit { tasks: vec![self.task.into()], ..edit },
            |_: IgnoredAny| then(),
        );
    }
}

fn nothing() -> TaskEdit {
    TaskEdit::default()
}

pub fn details(detail: Memo<TaskDetail>) -> AnyView {
    let id = detail.read_untracked().task.id;
    let (edits, labels) = (Edits::new(id), Memo::new(move |_| detail.read().task.labels.clone()));
    let label = move |label: String| {
        let removal = TaskEdit { remove_labels: vec![label.clone()], ..nothing() };
        view! {
            <span class="tag">
                {label.clone()} {remover(format!("Remove label {label}"), edits, removal)}
            </span>
        }
    };
    let linked = move |title,
                       is_meant: fn(&Task, &Task) -> bool,
                       unlink: Option<fn(i64) -> TaskEdit>| {
        let tasks = Memo::new(move |_| {
            let detail = detail.read();
            detail.related.iter().filter(|other| is_meant(&detail.task, other)).cloned().collect()
        });
        links(title, tasks, edits, unlink)
    };
    let names = |text: String| {
        text.split([',', ' ']).filter(|it| !it.is_empty()).map(TaskName::from).collect()
    };
    view! {
        <section class="stack details" aria-label="Details">
            <Problem submit=edits.submit />
            <Field label="Priority">
                <Select
                    options=priority_options(None)
                    value=Signal::derive(move || detail.read().task.priority.to_string())
                    set=move |level: String| {
                        edits
                            .send(TaskEdit {
                                priority: level.parse().ok(),
                                ..nothing()
                            })
                    }
                />
            </Field>
            <div class="tags" hidden=move || labels.read().is_empty()>
                <For each=move || labels.get() key=Clone::clone children=label />
            </div>
            {linked(
                "Part of",
                |task, other| task.parent == Some(other.id),
                Some(|_| TaskEdit {
                    parent: Some("".into()),
                    ..nothing()
                }),
            )}
            {linked(
                "Depends on",
                |task, other| task.depends_on.contains(&other.id),
                Some(|id| TaskEdit {
                    remove_dependencies: vec![id.into()],
                    ..nothing()
                }),
            )}
            {linked("Subtasks", |task, other| other.parent == Some(task.id), None)}
            {linked("Blocks", |task, other| other.depends_on.contains(&task.id), None)}
            {adder(
                id,
                "Add a label",
                |text| TaskEdit {
                    add_labels: text.split(',').map(String::from).collect(),
                    ..nothing()
                },
            )}
            {adder(
                id,
                "Add a prerequisite, by id",
                move |text| TaskEdit {
                    add_dependencies: names(text),
                    ..nothing()
                },
            )}
            <p class="actions">
                <a href=page(&format!("tasks/new?parent={id}"))>"Add a subtask"</a>
                <a
                    href=page(&format!("board?view=list&parent={id}"))
                    hidden=move || detail.read().related.iter().all(|it| it.parent != Some(id))
                >
                    "List its subtasks"
                </a>
            </p>
        </section>
    }
    .into_any()
}

fn remover(label: String, edits: Edits, edit: TaskEdit) -> AnyView {
    view! {
        <button class="remove" aria-label=label on:click=move |_| edits.send(edit.clone())>
            <Icon icon=LuX />
        </button>
    }
    .into_any()
}

fn links(
    title: &'static str,
    tasks: Memo<Vec<Task>>,
    edits: Edits,
    unlink: Option<fn(i64) -> TaskEdit>,
) -> AnyView {
    let link = move |task: &Task| {
        view! {
            <li title=status_label(task.status)>
                <StatusDot status=task.status />
                <a class="truncate" href=task_page(task.id)>
                    {format!("#{} {}", task.id, task.title)}
                </a>
                {unlink
                    .map(|edit| remover(
                        format!("Remove the link to task {}", task.id),
                        edits,
                        edit(task.id),
                    ))}
            </li>
        }
    };
    let more = move || {
        tasks
            .read()
            .len()
            .checked_sub(LISTED + 1)
            .map(|more| view! { <li class="muted">{format!("and {} more", more + 1)}</li> })
    };
    view! {
        <section class="links" aria-label=title hidden=move || tasks.read().is_empty()>
            <h2>{title}</h2>
            <ul>{move || tasks.read().iter().take(LISTED).map(link).collect_view()} {more}</ul>
        </section>
    }
    .into_any()
}

/// One line that Enter submits.
fn adder(
    task: i64,
    label: &'static str,
    edit: impl Fn(String) -> TaskEdit + Send + Sync + 'static,
) -> AnyView {
    let (edits, text) = (Edits::new(task), RwSignal::new(String::new()));
    let add = move || edits.send_then(edit(text.get_untracked()), move || text.set(String::new()));
    view! {
        <Form class="adder" submit=edits.submit on_submit=add>
            <Field label>
                <TextInput
                    required=true
                    placeholder=label
                    value=text
                    set=move |typed| text.set(typed)
                />
            </Field>
        </Form>
    }
    .into_any()
}
