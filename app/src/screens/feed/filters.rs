//! The filters live in the address, so a view can be shared and survives a reload.

use baton_model::access::OWNER;
use baton_model::feed::{ACTIVITY, Filter, types};
use leptos::prelude::*;

use super::{Shared, address};
use crate::components::{Field, Form, Select, TextInput, display_name, filled};
use crate::data::Submit;
use crate::screens::{navigator, page};

#[component]
pub fn Filters() -> impl IntoView {
    let (Shared { filter, names, .. }, go, feed) =
        (expect_context(), navigator(), StoredValue::new(page("feed")));
    let (search, task) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    Effect::new(move || {
        search.set(filter.get().q.unwrap_or_default());
        task.set(filter.read().task.map(|task| task.to_string()).unwrap_or_default());
    });
    let apply = move |filter: Filter| {
        let task = task.get_untracked().trim().trim_start_matches('#').parse().ok();
        go(address(
            &feed.get_value(),
            &Filter { q: filled(search.get_untracked()), task, ..filter },
        ));
    };

    let members = Signal::derive(move || {
        let mut names = [vec![OWNER.to_owned()], names.get()].concat();
        names.extend(filter.get().member.filter(|chosen| !names.contains(chosen)));
        let named = names.into_iter().map(|name| (name.clone(), display_name(&name).to_owned()));
        [(String::new(), "Anyone".to_owned())].into_iter().chain(named).collect::<Vec<_>>()
    });
    let label = |kind| match kind {
        "" => "Everything".to_owned(),
        "message" => "All messages".to_owned(),
        ACTIVITY => "Task activity".to_owned(),
        kind => format!("Type: {kind}"),
    };
    let kinds: Vec<_> =
        [""].into_iter().chain(types()).map(|kind| (kind.to_owned(), label(kind))).collect();
    let summary = move || {
        let filter = filter.get();
        (filter != Filter::default()).then(|| {
            let what =
                filter.thread.map_or("Filtered".to_owned(), |thread| format!("Thread {thread}"));
            view! {
                <p class="hint">
                    <span class="truncate">{what}</span>
                    <a href=feed.get_value()>"Show everything"</a>
                </p>
            }
        })
    };
    view! {
        <Form
            class="feed-filters"
            submit=Submit::default()
            on_submit=move || apply(filter.get_untracked())
        >
            <Field label="Search">
                <TextInput placeholder="Search" value=search set=move |text| search.set(text) />
            </Field>
            <Field label="Member">
                <Select
                    options=members
                    value=Signal::derive(move || filter.get().member.unwrap_or_default())
                    set=move |name| apply(Filter {
                        member: filled(name),
                        ..filter.get_untracked()
                    })
                />
            </Field>
            <Field label="Type">
                <Select
                    options=kinds
                    value=Signal::derive(move || filter.get().kind.unwrap_or_default())
                    set=move |kind| apply(Filter {
                        kind: filled(kind),
                        ..filter.get_untracked()
                    })
                />
            </Field>
            <Field label="Task">
                <TextInput placeholder="Task #" value=task set=move |text| task.set(text) />
            </Field>
            // Enter submits a form of several fields only if it has a button.
            <button hidden>"Apply"</button>
            {summary}
        </Form>
    }
    .into_any()
}
