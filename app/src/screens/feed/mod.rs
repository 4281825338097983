//! What has been said and done?

mod composer;
mod item;

use baton_model::Result;
use baton_model::event::{Change, Event, FEED_PAGE};
use baton_model::message::Member;
use icondata_lu::LuMessageSquare;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};

use self::composer::Composer;
use crate::components::{Empty, LoadFailure, PageHeader};
use crate::data::{Api, Connection, CurrentProject, Screen, Snapshot, Topic, follow, load};

/// While the reader keeps up, older items than this many leave the page.
const KEPT: usize = 500;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Latest {
    events: Vec<Event>,
    members: Vec<Member>,
}

impl Screen for Latest {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        Ok(Self { events: api.get("feed").await?, members: api.get("members").await? })
    }
}

#[component]
pub fn Feed() -> impl IntoView {
    view! {
        <div class="feed-page">
            <PageHeader title="Feed" />
            {load(|| (), feed, |error| view! { <LoadFailure error /> }.into_any())}
        </div>
    }
    .into_any()
}

fn feed(Snapshot { data, seq }: Snapshot<Latest>) -> AnyView {
    let Latest { events, members } = data.get_untracked();
    let cursor = events.last().map_or(seq, |newest| seq.max(newest.seq));
    let has_older = RwSignal::new(events.len() == FEED_PAGE);
    let (events, members) = (RwSignal::new(events), RwSignal::new(members));
    let scroller = NodeRef::<leptos::html::Div>::new();

    let project = CurrentProject::name();
    follow(project.clone(), cursor, RwSignal::new(Connection::Opening), move |event| {
        if let Change::MemberJoined { member } = event.change {
            members.update(|all| all.retain(|known| known.id != member.id));
            members.write().push(member);
        } else if event.change.is_news() {
            events.write().push(event);
            // The list is laid out from the bottom, where the scroll position is zero.
            let keeps_up = || scroller.get_untracked().is_some_and(|list| list.scroll_top() > -10);
            let excess = events.read_untracked().len().saturating_sub(KEPT);
            if excess >= FEED_PAGE && keeps_up() {
                events.write().drain(..excess);
                has_older.set(true);
            }
        }
    });

    let show_older = move |_| {
        let mut api = Api::new(project.clone());
        let oldest =
            move || events.try_with_untracked(|all| all.first().map(|event| event.seq)).flatten();
        let Some(before) = oldest() else { return };
        spawn_local(async move {
            let older = api.get::<Vec<Event>>(&format!("feed?before={before}")).await;
            if let Some(older) = older.ok().filter(|_| oldest() == Some(before)) {
                has_older.set(older.len() == FEED_PAGE);
                events.write().splice(..0, older);
            }
        });
    };
    view! {
        <div class="feed-scroller" node_ref=scroller tabindex="0">
            <div class="content">
                <button class="button quiet" hidden=move || !has_older.get() on:click=show_older>"Show earlier"</button>
                <Show when=move || events.read().is_empty()>
                    <Empty icon=LuMessageSquare title="Nothing has happened yet">
                        <p>"Messages, handoffs and checks appear here as they happen."</p>
                    </Empty>
                </Show>
                <ol class="feed" aria-label="Feed">
                    <For each=move || events.get() key=|event| event.seq children=item::item />
                </ol>
            </div>
        </div>
        <Composer members />
    }
    .into_any()
}
