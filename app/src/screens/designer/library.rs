//! The roles and peers that can join the team.

use leptos::prelude::*;

use super::design::{Design, Dragged, Piece};
use crate::components::MemberName;
use crate::screens::page;

pub fn library(design: Design) -> AnyView {
    let piece = move |name: &str, about: &str, piece: Piece| {
        let piece = StoredValue::new(piece);
        view! {
            <button
                type="button"
                draggable="true"
                title=about.to_owned()
                on:click=move |_| design.add(&piece.get_value(), None)
                on:dragstart=move |event| design.drag(&event, Dragged::Piece(piece.get_value()))
                on:dragend=move |_| design.dragged.set(None)
            >
                <span class="unseen">"Add "</span>
                <MemberName name=name.to_owned() />
            </button>
        }
    };
    let roles = move || {
        design
            .stock
            .read()
            .roster
            .roles
            .iter()
            .map(|it| piece(&it.name, &it.description, Piece::Role(it.name.clone())))
            .collect_view()
    };
    let peers = move || {
        design
            .stock
            .read()
            .roster
            .remotes
            .iter()
            .map(|it| piece(&it.name, &it.description, Piece::Peer(it.name.clone())))
            .collect_view()
    };
    view! {
        <section class="library" aria-label="Library">
            <header class="panel-header">
                <h2>"Roles"</h2>
                <a href=page("teams/roles") aria-label="Edit roles">
                    "Edit"
                </a>
            </header>
            <div>{roles}</div>
            <header class="panel-header">
                <h2>"Peers"</h2>
                <a href=page("peers") aria-label="Edit peers">
                    "Edit"
                </a>
            </header>
            <div>{peers}</div>
        </section>
    }
    .into_any()
}
