//! The items on the page, however many are stored and however fast they come.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use baton_model::Result;
use baton_model::event::{Change, Event};
use baton_model::feed::{Filter, PAGE, Page};
use baton_model::message::{Reached, Receipt};
use baton_model::text::count;
use icondata_lu::{LuArrowDown, LuMessageSquare};
use leptos::html::Div;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};

use super::item::item;
use super::{Shared, address};
use crate::components::{Empty, Icon};
use crate::data::{Api, Connection, CurrentProject, Screen, Snapshot, Topic, follow, reload};

/// While the reader keeps up, the page holds no more than this.
const KEPT: usize = 2 * PAGE;
/// Arrivals are drawn together, at most this often.
const DRAW_EVERY: Duration = Duration::from_millis(100);
/// In a flood, only this many of each batch are drawn. The rest are under "Show earlier".
const DRAWN_IN_A_FLOOD: usize = 25;

/// How far a message has got with each member.
pub type Receipts = ArcRwSignal<BTreeMap<String, Reached>>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Latest(Page);

impl Screen for Latest {
    type Key = Filter;

    fn topic(_: &Filter) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, filter: Filter, _: Option<Self>) -> Result<Self> {
        api.get(&address("feed", &filter)).await
    }
}

#[derive(Clone, Copy, Default)]
struct List {
    scroller: NodeRef<Div>,
    shown: RwSignal<Vec<Event>>,
    has_older: RwSignal<bool>,
    /// The latest arrivals that are not on the page yet.
    waiting: StoredValue<VecDeque<Event>>,
    /// How many have arrived since the last were drawn, which may be more than are kept waiting.
    arrived: StoredValue<usize>,
    /// That number, for a reader who has scrolled up.
    unseen: RwSignal<usize>,
    last_batch: StoredValue<usize>,
    is_scheduled: StoredValue<bool>,
    receipts: StoredValue<BTreeMap<i64, Receipts>>,
}

impl List {
    fn track(self, event: &Event) {
        if let Some(message) = event.change.message() {
            self.receipts.write_value().entry(message.id).or_default();
        }
    }

    fn forget(self, event: &Event) {
        event.change.message().map(|message| self.receipts.write_value().remove(&message.id));
    }

    fn note(self, Receipt { message, member, reached }: Receipt) {
        if let Some(receipts) = self.receipts.read_value().get(&message) {
            receipts
                .write()
                .entry(member)
                .and_modify(|so_far| *so_far = reached.max(*so_far))
                .or_insert(reached);
        }
    }

    fn add_older(self, Page { events, receipts }: Page) {
        events.iter().for_each(|event| self.track(event));
        receipts.into_iter().for_each(|receipt| self.note(receipt));
        self.has_older.set(events.len() == PAGE);
        self.shown.write().splice(..0, events);
    }

    fn arrive(self, event: Event) {
        self.track(&event);
        *self.arrived.write_value() += 1;
        self.waiting.write_value().push_back(event);
        if self.waiting.read_value().len() > KEPT {
            self.waiting.write_value().pop_front().iter().for_each(|oldest| self.forget(oldest));
        }
        if !std::mem::replace(&mut *self.is_scheduled.write_value(), true) {
            let draw = move || {
                // The page may have been left meanwhile.
                if self.is_scheduled.try_set_value(false).is_none() {
                    self.draw();
                }
            };
            set_timeout(draw, DRAW_EVERY);
        }
    }

    /// Nothing moves under a reader who has scrolled up.
    fn draw(self) {
        // The list is laid out from the bottom, where the scroll position is zero.
        if self.scroller.get_untracked().is_some_and(|list| list.scroll_top() < -10) {
            return self.unseen.set(self.arrived.get_value());
        }
        let arrived = std::mem::take(&mut *self.arrived.write_value());
        if arrived == 0 {
            return;
        }
        self.unseen.set(0);
        // One large batch is a burst, or a catching up. Two in a row are a flood.
        let is_flood = arrived.min(self.last_batch.get_value()) > DRAWN_IN_A_FLOOD;
        self.last_batch.set_value(arrived);
        let mut shown = self.shown.write();
        shown.extend(self.waiting.write_value().drain(..));
        let excess = shown.len().saturating_sub(if is_flood { DRAWN_IN_A_FLOOD } else { KEPT });
        shown.drain(..excess).for_each(|oldest| self.forget(&oldest));
        self.has_older.update(|has_older| *has_older |= excess > 0 || arrived > KEPT);
    }

    fn show_older(self, mut api: Api, filter: Filter) {
        let oldest = move || {
            self.shown.try_with_untracked(|all| all.first().map(|event| event.seq)).flatten()
        };
        let before = oldest();
        spawn_local(async move {
            let older = api.get(&address("feed", &Filter { before, ..filter })).await;
            // The page may have moved on meanwhile, and there would be a gap.
            older
                .into_iter()
                .filter(|_| before.is_some() && oldest() == before)
                .for_each(|page| self.add_older(page));
        });
    }
}

pub fn list(Snapshot { data, seq }: Snapshot<Latest>) -> AnyView {
    let (list, Latest(page)) = (List::default(), data.get_untracked());
    let filter = expect_context::<Shared>().filter.get_untracked();
    let cursor = page.events.last().map_or(seq, |newest| seq.max(newest.seq));
    list.add_older(page);

    let (project, selection) = (CurrentProject::name(), StoredValue::new(filter.selection().ok()));
    // From the reply's own event, so that no receipt is missed. News up to `cursor` is here already.
    follow(
        project.clone(),
        seq,
        false,
        RwSignal::new(Connection::Opening),
        move |event| match event.change {
            Change::MessagesReceived { member, ids, reached } => {
                ids.into_iter().for_each(|message| {
                    list.note(Receipt { message, member: member.clone(), reached })
                });
            }
            Change::BusCleared => reload(),
            _ if event.seq > cursor
                && selection.read_value().as_ref().is_some_and(|it| it.matches(&event.change)) =>
            {
                list.arrive(event)
            }
            _ => {}
        },
    );

    let (title, advice) = match filter == Filter::default() {
        true => (
            "Nothing has happened yet",
            "Messages, handoffs and checks appear here as they happen.",
        ),
        false => ("Nothing matches", "Try other words, or take a filter off."),
    };
    let draw_item = move |event: Event| {
        let receipts = event
            .change
            .message()
            .and_then(|message| list.receipts.read_value().get(&message.id).cloned());
        item(event, receipts.unwrap_or_default())
    };
    let catch_up = move |_| {
        if list.unseen.get_untracked() > 0 {
            list.draw();
        }
    };
    let to_the_end = move |_| {
        list.scroller.get_untracked().iter().for_each(|scroller| scroller.set_scroll_top(0))
    };
    view! {
        <div class="feed-scroller" node_ref=list.scroller tabindex="0" on:scroll=catch_up>
            <div class="content">
                <button
                    class="button quiet"
                    hidden=move || !list.has_older.get()
                    on:click=move |_| list.show_older(Api::new(project.clone()), filter.clone())
                >
                    "Show earlier"
                </button>
                <Show when=move || list.shown.read().is_empty()>
                    <Empty icon=LuMessageSquare title>
                        <p>{advice}</p>
                    </Empty>
                </Show>
                <ol class="feed" aria-label="Feed">
                    <For each=move || list.shown.get() key=|event| event.seq children=draw_item />
                </ol>
            </div>
        </div>
        <div class="feed-unseen" hidden=move || list.unseen.get() == 0>
            <button class="button primary" on:click=to_the_end>
                <Icon icon=LuArrowDown />
                {move || count(list.unseen.get(), "new item")}
            </button>
        </div>
    }
    .into_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrivals_that_were_too_many_to_keep_can_be_shown_as_earlier_ones() {
        for (arrived, has_older) in [(KEPT, false), (KEPT + 1, true)] {
            Owner::new().with(|| {
                let list = List::default();
                list.arrived.set_value(arrived);
                list.draw();
                assert_eq!(list.has_older.get_untracked(), has_older);
            });
        }
    }
}
