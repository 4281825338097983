//! What has been said and done?

mod composer;
mod filters;
mod item;
mod list;
mod roster;

use baton_model::feed::Filter;
use baton_model::message::Message;
use leptos::prelude::*;
use leptos_router::hooks::use_location;

use crate::components::{LoadFailure, PageHeader, filled};
use crate::data::{load, screen};
use crate::screens::page;

/// What the parts of the page share.
#[derive(Clone, Copy)]
struct Shared {
    filter: Memo<Filter>,
    /// The members' names, once the roster has loaded in the browser.
    names: RwSignal<Vec<String>>,
    replying_to: RwSignal<Option<Message>>,
}

#[component]
pub fn Feed() -> impl IntoView {
    let query = use_location().query;
    let filter = Memo::new(move |_| {
        let given = |name| query.read().get(name).and_then(filled);
        let task = given("task").and_then(|task| task.trim_start_matches('#').parse().ok());
        Filter {
            member: given("member"),
            task,
            kind: given("type"),
            thread: given("thread"),
            q: given("q"),
            ..Filter::default()
        }
    });
    provide_context(Shared {
        filter,
        names: RwSignal::default(),
        replying_to: RwSignal::default(),
    });
    view! {
        <div class="feed-page">
            <div class="feed-main">
                <PageHeader title="Feed">
                    <a class="button" href=page("feed/spawn")>
                        "Spawn or stop a peer"
                    </a>
                </PageHeader>
                <filters::Filters />
                {load(
                    move || filter.get(),
                    list::list,
                    |error| view! { <LoadFailure error /> }.into_any(),
                )}
                <composer::Composer />
            </div>
            <aside class="feed-side stack wide-gaps">{screen(|| (), roster::roster)}</aside>
        </div>
    }
    .into_any()
}

/// The feed's address with this filter.
fn address(feed: &str, filter: &Filter) -> String {
    let query = serde_urlencoded::to_string(filter).unwrap_or_default();
    if query.is_empty() { feed.to_owned() } else { format!("{feed}?{query}") }
}
