//! The board's view and filters. They live in the address, so they can be shared and reloaded.

use std::time::Duration;

use baton_model::task::Status;
use icondata_lu::{LuColumns3, LuList, LuWorkflow};
use leptos::prelude::*;
use leptos_router::params::ParamsMap;
use serde::Serialize;

use crate::components::{
    Field, Form, Icon, Select, TextInput, filled, priority_options, status_options,
};
use crate::data::Submit;
use crate::screens::{page, replacer};

const TYPING_PAUSE: Duration = Duration::from_millis(150);

/// The API takes the same names, and passes over those that are not its own.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Address {
    pub view: Option<String>,
    pub q: Option<String>,
    pub label: Option<String>,
    pub assignee: Option<String>,
    pub priority: Option<String>,
    pub status: Option<Status>,
    pub parent: Option<i64>,
    /// How many a column shows.
    pub cards: Option<usize>,
    pub page: Option<usize>,
}

impl Address {
    pub fn read(query: &ParamsMap) -> Self {
        let text = |name| query.get(name).and_then(filled);
        Self {
            view: text("view"),
            q: text("q"),
            label: text("label"),
            assignee: text("assignee"),
            priority: text("priority"),
            status: text("status").and_then(|it| it.parse().ok()),
            parent: text("parent").and_then(|it| it.parse().ok()),
            cards: text("cards").and_then(|it| it.parse().ok()),
            page: text("page").and_then(|it| it.parse().ok()),
        }
    }

    pub fn query(&self) -> String {
        serde_urlencoded::to_string(self).unwrap_or_default()
    }

    pub fn link(&self) -> String {
        page(format!("board?{}", self.query()).trim_end_matches('?'))
    }

    pub fn unfiltered(&self) -> Self {
        Self { view: self.view.clone(), ..Self::default() }
    }

    pub fn is_filtered(&self) -> bool {
        Self { cards: None, page: None, ..self.clone() } != self.unfiltered()
    }
}

#[component]
pub fn Filters() -> impl IntoView {
    let (address, go, owner) =
        (expect_context::<Memo<Address>>(), replacer(), StoredValue::new(Owner::current()));
    // What the fields say, which is ahead of the address while someone types.
    let (typed, sent) =
        (RwSignal::new(address.get_untracked()), StoredValue::new(address.get_untracked()));
    Effect::new(move || {
        if address.get() != sent.get_value() {
            sent.set_value(address.get());
            typed.set(address.get());
        }
    });
    let apply = move || {
        if let (Some(wanted), Some(Some(owner))) =
            (typed.try_get_untracked(), owner.try_get_value())
        {
            let wanted = Address { page: None, cards: None, ..wanted };
            go(owner.with(|| wanted.link()));
            sent.set_value(wanted);
        }
    };
    let timer = StoredValue::new(None::<TimeoutHandle>);
    let change = move |edit: &dyn Fn(&mut Address)| {
        typed.update(|it| edit(it));
        timer.get_value().iter().for_each(TimeoutHandle::clear);
        timer.set_value(set_timeout_with_handle(apply, TYPING_PAUSE).ok());
    };
    let field = move |label, get: fn(&mut Address) -> &mut Option<String>| {
        let value = Signal::derive(move || get(&mut typed.get()).take().unwrap_or_default());
        let set = move |text: String| {
            change(&|it| *get(it) = Some(text.clone()).filter(|text| !text.is_empty()))
        };
        view! {
            <Field label>
                <TextInput placeholder=label value set />
            </Field>
        }
    };
    let view = move |name: Option<&'static str>, label, icon| {
        let link = move || {
            Address { view: name.map(String::from), page: None, cards: None, ..address.get() }
                .link()
        };
        view! {
            <a
                href=link
                aria-current=move || (address.read().view.as_deref() == name).then_some("page")
            >
                <Icon icon />
                {label}
            </a>
        }
    };
    let clear = move || {
        let address = address.get();
        let words =
            address.parent.map_or("Clear".to_owned(), |id| format!("Subtasks of #{id} · Clear"));
        address.is_filtered().then(|| {
            view! {
                <a class="button quiet" href=address.unfiltered().link()>
                    {words}
                </a>
            }
        })
    };
    view! {
        <Form class="board-filters" submit=Submit::default() on_submit=apply>
            <nav class="segments" aria-label="View">
                {view(None, "Columns", LuColumns3)}
                {view(Some("list"), "List", LuList)}
                {view(Some("graph"), "Graph", LuWorkflow)}
            </nav>
            {field("Search", |it| &mut it.q)}
            {field("Label", |it| &mut it.label)}
            {field("Assignee", |it| &mut it.assignee)}
            <Field label="Priority">
                <Select
                    options=priority_options(Some("Any priority"))
                    value=Signal::derive(move || typed.get().priority.unwrap_or_default())
                    set=move |level: String| change(&|it| it.priority = filled(level.clone()))
                />
            </Field>
            <Field label="Status">
                <Select
                    options=status_options("Any status")
                    value=Signal::derive(move || {
                        typed.get().status.map(|it| it.to_string()).unwrap_or_default()
                    })
                    set=move |word: String| change(&|it| it.status = word.parse().ok())
                />
            </Field>
            {clear}
        </Form>
    }
    .into_any()
}
