//! Where does each task stand?

mod columns;
mod filters;
mod graph;
mod list;

use icondata_lu::{LuImport, LuPlus, LuSearchX, LuSquareKanban};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use self::filters::{Address, Filters};
use super::page;
use crate::components::{Empty, Icon, PageHeader};
use crate::data::screen;

#[component]
pub fn Board() -> impl IntoView {
    let query = use_query_map();
    let address = Memo::new(move |_| Address::read(&query.read()));
    provide_context(address);
    provide_context(list::Ticked::default());
    let view = Memo::new(move |_| address.get().view);
    let content = move || match view.get().as_deref() {
        Some("list") => screen(move || address.get(), list::list),
        Some("graph") => screen(move || address.get(), graph::graph),
        _ => screen(move || address.get(), columns::columns),
    };
    view! {
        <PageHeader title="Board">
            <a class="button quiet" href=page("import")>
                <Icon icon=LuImport />
                "Import"
            </a>
            <a class="button" href=page("tasks/new")>
                <Icon icon=LuPlus />
                "New task"
            </a>
        </PageHeader>
        <Filters />
        {content}
    }
    .into_any()
}

fn address() -> Address {
    expect_context::<Memo<Address>>().get_untracked()
}

fn no_tasks() -> AnyView {
    let address = address();
    if address.is_filtered() {
        return view! {
            <Empty icon=LuSearchX title="No task matches">
                <a class="button" href=address.unfiltered().link()>
                    "Clear the filters"
                </a>
            </Empty>
        }
        .into_any();
    }
    view! {
        <Empty icon=LuSquareKanban title="No tasks yet">
            <p>"Give a team a goal, and watch it move across this board. Or import a backlog."</p>
            <a class="button primary" href=page("runs/new")>
                "Start the first run"
            </a>
        </Empty>
    }
    .into_any()
}
