//! A team drawn as the way that its work takes.

use std::ops::Range;

use baton_model::flow::Stop;
use baton_model::team::{Pattern, Team};
use leptos::prelude::*;

use super::{Mark, display_name};

/// Members who work side by side, or in turns, and the stops of the route that are theirs.
pub struct Group {
    pub members: Vec<usize>,
    pub stops: Range<usize>,
}

pub fn groups(team: &Team) -> Vec<Group> {
    let route = team.route();
    let group = |(at, stop): (usize, &Stop)| {
        let members = match stop {
            Stop::Member(member) => vec![*member],
            Stop::Together(members) | Stop::Board(members) => members.clone(),
        };
        Group { members, stops: at..at + 1 }
    };
    let mut groups: Vec<Group> = route.iter().enumerate().map(group).collect();
    let members: Vec<usize> = (1..team.members.len()).filter(|&it| !team.judges(it)).collect();
    let end = match team.pattern {
        Pattern::Conversation if members.is_empty() => 1,
        Pattern::Conversation => 2 + members.len() * (team.turns() as usize).saturating_sub(1),
        Pattern::Supervisor => 1,
        _ => return groups,
    };
    groups.splice(1..end, [Group { members, stops: 1..end }]);
    groups
}

#[derive(Clone, PartialEq)]
pub struct Seat {
    pub who: String,
    pub doing: String,
    /// For the stylesheet.
    pub state: &'static str,
    pub link: Option<String>,
}

pub fn shape(label: &'static str, groups: Vec<Vec<Seat>>) -> AnyView {
    let seat = |Seat { who, doing, state, link }| {
        view! {
            <a class="seat" data-state=state href=link>
                <Mark name=who.clone() />
                <span class="row-text">
                    <strong>{display_name(&who).to_owned()}</strong>
                    <span class="muted">{doing}</span>
                </span>
            </a>
        }
    };
    let group = |seats: Vec<Seat>| {
        view! {
            <li>
                <div>{seats.into_iter().map(seat).collect_view()}</div>
            </li>
        }
    };
    view! {
        <ol class="pipeline" aria-label=label>
            {groups.into_iter().map(group).collect_view()}
        </ol>
    }
    .into_any()
}
