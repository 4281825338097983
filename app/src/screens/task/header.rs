//! The top of each of a task's pages.

use baton_model::board::TaskEdit;
use baton_model::task::TaskDetail;
use icondata_lu::LuPencil;
use leptos::prelude::*;
use leptos_router::components::A;
use leptos_router::hooks::use_params_map;

use super::details::Edits;
use crate::components::{Field, Form, Icon, StatusBadge, TextInput, Title, standing};
use crate::screens::task_page;

/// The task in the address. While a page is being left, the new address has none.
pub fn named_task() -> Memo<String> {
    let params = use_params_map();
    Memo::new(move |last: Option<&String>| {
        params.read().get("task").or_else(|| last.cloned()).unwrap_or_default()
    })
}

pub fn header(detail: Memo<TaskDetail>) -> AnyView {
    let id = detail.read_untracked().task.id;
    let (title, status) = (
        Memo::new(move |_| detail.read().task.title.clone()),
        Memo::new(move |_| standing(&detail.read().task)),
    );
    // While it is being edited: the title as it then was.
    let (was, typed) = (RwSignal::new(None::<String>), RwSignal::new(String::new()));
    let edits = Edits::new(id);
    let begin = move |_| {
        typed.set(title.get());
        was.set(Some(title.get()));
    };
    let save = move || {
        let edit = TaskEdit {
            title: Some(typed.get_untracked()),
            title_was: was.get_untracked(),
            ..Default::default()
        };
        // A conflict shows both titles, and saving again then means it.
        was.set(Some(title.get_untracked()));
        edits.send_then(edit, move || was.set(None));
    };
    let heading = move || {
        view! {
            <h1>{title} <span class="muted">{format!(" #{id}")}</span></h1>
            <button class="button quiet square" aria-label="Rename" on:click=begin>
                <Icon icon=LuPencil />
            </button>
        }
    };
    let page = task_page(id);
    let [run, packet, context, compare] =
        ["run", "packet", "context", "compare"].map(|tab| format!("{page}/{tab}"));
    let is_fork = detail.read_untracked().run.as_ref().is_some_and(|run| run.forked_from.is_some());
    view! {
        {move || view! { <Title text=title.get() /> }}
        <header class="page-header task-header">
            <Show when=move || was.read().is_some() fallback=heading>
                <Form class="rename" submit=edits.submit on_submit=save>
                    <Field label="Title">
                        <TextInput required=true value=typed set=move |text| typed.set(text) />
                    </Field>
                    <button class="button primary">"Save"</button>
                    <button type="button" class="button" on:click=move |_| was.set(None)>
                        "Cancel"
                    </button>
                </Form>
            </Show>
            <span role="status" aria-label="Task status">
                {move || view! { <StatusBadge standing=status.get() /> }}
            </span>
        </header>
        <nav class="tabs" aria-label="Task">
            <A href=page exact=true>
                "Overview"
            </A>
            <A href=run>"Run"</A>
            <A href=packet>"Packet"</A>
            <A href=context>"Shared context"</A>
            {is_fork.then(|| view! { <A href=compare>"Compare"</A> })}
        </nav>
    }
    .into_any()
}
