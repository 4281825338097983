//! The team as a graph: who works, who waits on whom, and what passes between them.

use std::collections::BTreeMap;

use baton_model::Millis;
use baton_model::access::{BATON, OWNER};
use baton_model::chain::Action;
use baton_model::event::{Change, Event};
use baton_model::flow::Run;
use baton_model::replay::{Doing, Scene};
use baton_model::task::{Status, Task};
use baton_model::team::Approval;
use leptos::prelude::*;

use super::View;
use crate::components::{Layout, Place, display_name, groups, name_plate};

/// What passed within this long before the moment shown is on its way.
const RECENT: Millis = 4000;
const MOVING_AT_ONCE: usize = 6;

struct Seats {
    layout: Layout,
    /// Each with its role.
    nodes: Vec<(Place, String, String)>,
    /// The members of a team within it are at that team's seat.
    places: BTreeMap<String, Place>,
}

impl Seats {
    /// A lead that comes again at the end is drawn once.
    fn of(run: &Run) -> Self {
        let mut columns = Vec::<Vec<(String, String)>>::new();
        for group in groups(&run.team) {
            let column = Vec::from_iter(
                group
                    .members
                    .iter()
                    .map(|&it| (run.member_name(it).to_owned(), run.roles[it].name.clone())),
            );
            columns.extend(Some(column).filter(|it| !it.is_empty() && !columns.contains(it)));
        }
        let part = if run.team.approval == Approval::None { "Oversee" } else { "Approve" };
        columns.push(vec![(OWNER.to_owned(), part.to_owned())]);
        let layout = Layout::across(columns.iter().map(Vec::len).collect());
        let placed = |(group, column): (usize, Vec<_>)| {
            column.into_iter().enumerate().map(move |(at, (name, role))| ((group, at), name, role))
        };
        let nodes: Vec<(Place, String, String)> =
            columns.into_iter().enumerate().flat_map(placed).collect();
        let mut places = BTreeMap::new();
        for (place, name, _) in &nodes {
            places.extend(
                run.inner
                    .get(name)
                    .iter()
                    .flat_map(|it| it.members())
                    .map(|it| (it.id.clone(), *place)),
            );
        }
        places.extend(nodes.iter().map(|(place, name, _)| (name.clone(), *place)));
        Self { layout, nodes, places }
    }

    fn way(&self, from: &str, to: &str) -> Option<String> {
        let (from, to) = (*self.places.get(from)?, *self.places.get(to)?);
        (from != to).then(|| self.layout.way(from, to))
    }

    /// The state of a node for the stylesheet, and in words.
    fn state(&self, place: Place, scene: &Scene, root: i64) -> Option<(&'static str, String)> {
        if self.places.get(OWNER) == Some(&place) {
            let is_yours = Task::waits_for_person;
            return match scene.tasks.get(&root)?.status {
                _ if scene.tasks.values().any(is_yours) => Some(("yours", "Your turn".to_owned())),
                _ if scene.is_merging(root) => Some(("busy", "Being merged".to_owned())),
                Status::Done => Some(("done", "Done".to_owned())),
                _ => None,
            };
        }
        let (_, (_, doing)) =
            scene.doings().into_iter().find(|(name, _)| self.places.get(*name) == Some(&place))?;
        Some(match doing {
            Doing::Working => ("busy", "Working".to_owned()),
            Doing::BeingChecked => ("busy", "Being checked".to_owned()),
            Doing::Queued => ("waiting", "About to start".to_owned()),
            Doing::Stopped => ("stopped", "Stopped".to_owned()),
            Doing::WaitingFor(names) => {
                let names = Vec::from_iter(
                    names.iter().map(|it| if it == OWNER { "you" } else { display_name(it) }),
                );
                ("waiting", format!("Waits for {}", names.join(", ")))
            }
        })
    }

    /// The ways of what was sent last, each with its event and its kind.
    fn passing(&self, events: &[Event], time: Millis) -> Vec<(i64, &'static str, String)> {
        let (mut next_holder, mut all) = (None, Vec::new());
        for Event { seq, change, .. } in events.iter().rev().take_while(|it| time - it.at < RECENT)
        {
            let (kind, from, to) = match change {
                Change::MessageSent { message } => {
                    ("message", &message.sender, message.recipient.as_deref())
                }
                Change::StepAdded { step, .. } => match &step.action {
                    Action::SentBack { to, .. } => ("rejection", &step.by, Some(to.as_str())),
                    Action::Delegated { to, .. } => ("handoff", &step.by, Some(to.as_str())),
                    Action::HandedOff(_) if next_holder.is_some() => {
                        ("handoff", &step.by, next_holder)
                    }
                    _ => continue,
                },
                Change::TaskChanged { task }
                    if task.status == Status::InReview || task.assignee.is_some() =>
                {
                    next_holder = Some(task.assignee.as_deref().unwrap_or(OWNER));
                    continue;
                }
                _ => continue,
            };
            let everyone = self
                .nodes
                .iter()
                .map(|it| it.1.as_str())
                .filter(|it| to.is_none() && ![OWNER, BATON].contains(it));
            all.extend(
                to.into_iter()
                    .chain(everyone)
                    .filter_map(|to| Some((*seq, kind, self.way(from, to)?))),
            );
        }
        all.truncate(MOVING_AT_ONCE);
        all
    }
}

pub fn graph(view: View) -> AnyView {
    let (seats, root) = (StoredValue::new(Seats::of(&view.run.read_untracked())), view.root());
    let node = |(place, name, role): &(Place, String, String)| {
        let (place, role, own) = (*place, role.clone(), StoredValue::new(name.clone()));
        let state = Memo::new(move |_| {
            seats
                .read_value()
                .state(place, &view.scene.read(), root)
                .unwrap_or(("idle", role.clone()))
        });
        let is_open = move || view.member.read().as_ref() == Some(&own.read_value());
        let button = view! {
            <button
                class="canvas-node"
                data-state=move || state.read().0
                title=move || state.get().1
                aria-pressed=move || is_open().to_string()
                on:click=move |_| view.member.set((!is_open()).then(|| own.get_value()))
            >
                {name_plate(name.clone(), move || state.get().1)}
            </button>
        };
        seats.read_value().layout.node(place, button.into_any())
    };
    let waits = move || {
        let (scene, seats) = (view.scene.read(), seats.read_value());
        let ways = scene.doings().into_iter().flat_map(|(name, (_, doing))| match doing {
            Doing::WaitingFor(others) => {
                others.iter().filter_map(|other| seats.way(name, other)).collect()
            }
            _ => Vec::new(),
        });
        ways.collect::<String>()
    };
    let passing = Memo::new(move |_| {
        seats.read_value().passing(&view.page.read().history.events[..view.seen.get()], view.time())
    });
    let moving = |(_, kind, way): (i64, &'static str, String)| view! { <path class=format!("passing {kind}") pathLength="100" d=way /> };
    let content = view! {
        <path class="waits" d=waits />
        <For each=move || passing.get() key=Clone::clone children=moving />
        {seats.read_value().nodes.iter().map(node).collect_view()}
    };
    let drawing = seats.read_value().layout.draw(content);
    view! {
        <div class="canvas" role="group" aria-label="Team">
            {drawing}
        </div>
    }
    .into_any()
}
