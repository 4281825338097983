//! The team on the canvas, what is chosen in it, and the ways to change its members.

use baton_model::runtime::Runtime;
use baton_model::team::{Crew, Team, TeamMember};
use leptos::prelude::*;

use super::Stock;
use crate::components::focus;

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Team,
    Member,
    Brief,
    Yaml,
}

/// Something in the library.
#[derive(Clone, PartialEq)]
pub enum Piece {
    Role(String),
    Peer(String),
}

#[derive(Clone, PartialEq)]
pub enum Dragged {
    Piece(Piece),
    Member(usize),
    /// A line from this member.
    Line(usize),
}

impl Piece {
    pub fn member(&self, team: &Team, stock: &Stock) -> TeamMember {
        let usual = team
            .members
            .iter()
            .map(TeamMember::runtime)
            .chain(stock.installed.iter().copied())
            .find(|it| it.cli().is_some());
        let (name, role, runtime, peer) = match self {
            Self::Role(role) => (role, role.as_str(), usual.unwrap_or(Runtime::Claude), None),
            Self::Peer(peer) => (peer, "technical-expert", Runtime::A2a, Some(peer.clone())),
        };
        TeamMember {
            id: free_name(name, team),
            role: role.to_owned(),
            runtime: Some(runtime),
            peer,
            ..TeamMember::default()
        }
    }
}

/// With a number, if it is taken.
fn free_name(name: &str, team: &Team) -> String {
    let mut names =
        [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
    names.find(|name| !team.has_member(name)).unwrap_or_default()
}

#[derive(Clone, Copy)]
pub struct Design {
    pub team: RwSignal<Team>,
    pub stock: RwSignal<Stock>,
    pub tab: RwSignal<Tab>,
    picked: RwSignal<usize>,
    /// The member that the inspector shows.
    pub chosen: Memo<Option<usize>>,
    pub dragged: RwSignal<Option<Dragged>>,
}

impl Design {
    pub fn new(team: RwSignal<Team>, stock: RwSignal<Stock>) -> Self {
        let picked = RwSignal::new(0);
        let chosen = Memo::new(move |_| {
            team.read().members.len().checked_sub(1).map(|last| last.min(picked.get()))
        });
        Self {
            team,
            stock,
            picked,
            chosen,
            tab: RwSignal::new(Tab::Team),
            dragged: RwSignal::default(),
        }
    }

    /// Without what a form leaves behind.
    pub fn finished(self) -> Team {
        let mut team = self.team.get();
        team.name = team.name.trim().to_owned();
        team.checks.retain(|check| !check.trim().is_empty());
        team.merge_checks.retain(|check| !check.trim().is_empty());
        team
    }

    /// The error says what keeps it from being saved.
    pub fn crew(self) -> Result<Crew, String> {
        let team = self.finished();
        team.validate().map_err(|error| error.detail)?;
        team.cast(&self.stock.read().roster.roles).map_err(|error| error.detail)
    }

    pub fn choose(self, member: usize) {
        self.picked.set(member);
        if self.tab.get_untracked() == Tab::Team {
            self.tab.set(Tab::Member);
        }
    }

    /// `change` returns the member to choose.
    pub fn rearrange(self, change: impl FnOnce(&mut Team) -> usize) {
        let mut team = self.team.get_untracked();
        let member = change(&mut team).min(team.members.len().saturating_sub(1));
        team.drop_idle_rules();
        self.team.set(team);
        self.choose(member);
        focus(format!(".canvas-node[data-member='{member}']"));
    }

    /// With no place, it goes last, but before those who only review.
    pub fn add(self, piece: &Piece, place: Option<usize>) {
        self.rearrange(|team| {
            let stock = self.stock.read_untracked();
            let reviews = |member: &TeamMember| {
                stock.roster.roles.iter().any(|it| it.name == member.role && it.reviews())
            };
            let member = piece.member(team, &stock);
            let last_worker = team.members.iter().rposition(|it| !reviews(it) || reviews(&member));
            let place = place.unwrap_or(last_worker.map_or(0, |at| at + 1)).min(team.members.len());
            team.members.insert(place, member);
            place
        });
    }

    pub fn duplicate(self, member: usize) {
        self.rearrange(|team| {
            let original = &team.members[member];
            team.members.insert(
                member + 1,
                TeamMember { id: free_name(&original.id, team), ..original.clone() },
            );
            member + 1
        });
    }

    pub fn remove(self, member: usize) {
        self.rearrange(|team| {
            team.members.remove(member);
            member
        });
    }

    pub fn shift(self, member: usize, by: isize) {
        self.rearrange(|team| team.place(member, member.saturating_add_signed(by)));
    }

    /// After a member, or else wherever it fits.
    pub fn land(self, after: Option<usize>) {
        match (self.dragged.try_update(Option::take).flatten(), after) {
            (Some(Dragged::Piece(piece)), _) => self.add(&piece, after.map(|at| at + 1)),
            (Some(Dragged::Member(moved)), Some(at)) => {
                self.rearrange(|team| team.place(moved, if moved > at { at + 1 } else { at }))
            }
            (Some(Dragged::Line(from)), Some(to)) => self.rearrange(|team| team.connect(from, to)),
            _ => {}
        }
    }

    pub fn drag(self, event: &leptos::ev::DragEvent, what: Dragged) {
        // Firefox drags nothing that carries no data.
        let _ = event.data_transfer().map(|it| it.set_data("application/x-baton", "member"));
        self.dragged.set(Some(what));
    }
}
