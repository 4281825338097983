//! The team as a flow, to drag members into and put gates on.

use baton_model::access::{BATON, OWNER};
use baton_model::design::Warning;
use baton_model::team::{Approval, Team};
use baton_model::text::count;
use icondata_lu::{LuCircleX, LuListChecks, LuLock, LuLockOpen, LuTriangleAlert};
use leptos::ev::{DragEvent, KeyboardEvent};
use leptos::prelude::*;

use super::design::{Design, Dragged, Tab};
use crate::components::{Icon, Layout, groups, name_plate};
use crate::screens::teams::member_about;

pub fn canvas(design: Design) -> AnyView {
    let warnings = Memo::new(move |_| {
        let stock = design.stock.read();
        design
            .finished()
            .cast(&stock.roster.roles)
            .map(|crew| crew.warnings(&stock.installed))
            .unwrap_or_default()
    });
    let warning = |Warning { text, .. }| {
        view! {
            <li class="warning">
                <Icon icon=LuTriangleAlert />
                {text}
            </li>
        }
    };
    let flaw = move || {
        design.crew().err().map(|text| {
            view! {
                <li class="warning flaw">
                    <Icon icon=LuCircleX />
                    <span class="sentence">{text}</span>
                </li>
            }
        })
    };
    // Only a change of shape redraws it, so that the focus stays where it is.
    let shape = Memo::new(move |_| shape(design.team.get()));
    view! {
        <div class="drawing-board" class:dragging=move || design.dragged.read().is_some()>
            <div
                class="canvas"
                role="group"
                aria-label="Canvas"
                on:dragover=move |event| accept(design, &event)
                on:drop=move |event| land(design, &event, None)
            >
                {move || drawing(design, shape.get(), warnings)}
            </div>
            <p class="hint">
                "Drag a role in, or click it. Drag from a member's dot to the one that gets its work. Click a lock to approve there."
            </p>
            <ul class="stack" aria-label="Warnings" aria-live="polite">
                {flaw}
                {move || warnings.get().into_iter().map(warning).collect_view()}
            </ul>
        </div>
    }
    .into_any()
}

/// Its groups. It need not be valid.
fn shape(mut team: Team) -> Vec<Vec<usize>> {
    team.drop_idle_rules();
    team.turns = Some(1);
    let all = if team.members.is_empty() { Vec::new() } else { groups(&team) };
    all.into_iter().map(|it| it.members).filter(|it| !it.is_empty()).collect()
}

fn accept(design: Design, event: &DragEvent) {
    design.dragged.read_untracked().is_some().then(|| event.prevent_default());
}

fn land(design: Design, event: &DragEvent, after: Option<usize>) {
    event.prevent_default();
    event.stop_propagation();
    design.land(after);
}

fn drawing(design: Design, shape: Vec<Vec<usize>>, warnings: Memo<Vec<Warning>>) -> AnyView {
    if shape.is_empty() {
        return view! { <p class="muted">"Nobody is in this team. Add a role from the library."</p> }.into_any();
    }
    let layout = Layout::down(shape.iter().map(Vec::len).chain([1]).collect());
    let mut parts = Vec::new();
    for (group, members) in shape.iter().enumerate() {
        parts.extend(
            members
                .iter()
                .enumerate()
                .map(|(at, &member)| layout.node((group, at), node(design, member, warnings))),
        );
        parts.push(layout.gate(group, gate(design, members.clone(), group + 1 == shape.len())));
    }
    let delivery = design
        .stock
        .read_untracked()
        .target
        .as_ref()
        .map_or("Gives you the result".to_owned(), |it| format!("Merges into {it}"));
    let end = view! {
        <div class="canvas-node" data-state="end">
            {name_plate(BATON.to_owned(), delivery)}
        </div>
    };
    parts.push(layout.node((shape.len(), 0), end.into_any()));
    layout.draw(parts)
}

fn node(design: Design, at: usize, warnings: Memo<Vec<Warning>>) -> AnyView {
    let plate = Memo::new(move |_| {
        design
            .team
            .read()
            .members
            .get(at)
            .map(|it| (it.id.clone(), member_about(it)))
            .unwrap_or_default()
    });
    let keys = move |event: KeyboardEvent| {
        match (event.key().as_str(), event.alt_key(), event.ctrl_key() || event.meta_key()) {
            ("ArrowUp" | "ArrowLeft", true, _) => design.shift(at, -1),
            ("ArrowDown" | "ArrowRight", true, _) => design.shift(at, 1),
            ("d", _, true) => design.duplicate(at),
            ("Delete" | "Backspace", ..) => design.remove(at),
            _ => return,
        }
        event.prevent_default();
    };
    view! {
        <div
            class="socket"
            on:dragover=move |event| accept(design, &event)
            on:drop=move |event| land(design, &event, Some(at))
            on:dragend=move |_| design.dragged.set(None)
        >
            <button
                type="button"
                class="canvas-node"
                draggable="true"
                data-member=at
                data-state=move || {
                    if warnings.read().iter().any(|it| it.member == Some(at)) {
                        "warned"
                    } else {
                        "idle"
                    }
                }
                aria-pressed=move || {
                    (design.chosen.get() == Some(at) && design.tab.get() != Tab::Team).to_string()
                }
                on:click=move |_| design.choose(at)
                on:keydown=keys
                on:dragstart=move |event| design.drag(&event, Dragged::Member(at))
            >
                {move || name_plate(plate.get().0, plate.get().1)}
            </button>
            <span
                class="port"
                draggable="true"
                title="Drag to the member that gets its work"
                on:dragstart=move |event| design.drag(&event, Dragged::Line(at))
            ></span>
        </div>
    }
    .into_any()
}

/// On the line after some members: the checks, and whether a person approves there.
fn gate(design: Design, members: Vec<usize>, is_last: bool) -> AnyView {
    let (members, team) = (StoredValue::new(members), design.team);
    let has_turns = move |team: &Team| {
        members.read_value().iter().all(|&at| at < team.members.len() && team.can_gate(at))
    };
    let is_locked = Memo::new(move |_| {
        let team = team.read();
        let is_gated =
            has_turns(&team) && members.read_value().iter().any(|&at| team.members[at].gated);
        is_gated || team.approval == Approval::Every || is_last && team.approval == Approval::Final
    });
    let toggle = move |_| {
        let (locks, mut team) = (!is_locked.get_untracked(), team.write());
        // The other gates stay as they are.
        if team.approval == Approval::Every {
            (0..team.members.len()).for_each(|at| team.members[at].gated = team.can_gate(at));
            team.approval = Approval::Final;
        }
        members.read_value().iter().for_each(|&at| team.members[at].gated = locks && !is_last);
        if is_last {
            team.approval = if locks { Approval::Final } else { Approval::None };
        }
    };
    let name = move || {
        let names = Vec::from_iter(
            members
                .read_value()
                .iter()
                .filter_map(|&at| Some(team.read().members.get(at)?.id.clone())),
        );
        if is_last {
            "You approve the finished work".to_owned()
        } else {
            format!("You approve the handoff of {}", names.join(", "))
        }
    };
    let checks = Memo::new(move |_| design.finished().checks.len());
    // Before the pattern's last stop, a handoff is only a step on the way.
    let is_checked = move || {
        checks.get() > 0 && (is_last || team.read().pattern == baton_model::team::Pattern::Pipeline)
    };
    let after = members.read_value().last().copied();
    view! {
        <div
            class="gate"
            on:dragover=move |event| accept(design, &event)
            on:drop=move |event| land(design, &event, after)
        >
            <button
                type="button"
                hidden=move || !is_checked()
                title="Checks"
                aria-label=move || count(checks.get(), "check")
                on:click=move |_| design.tab.set(Tab::Team)
            >
                <Icon icon=LuListChecks />
                {checks}
            </button>
            <button
                type="button"
                hidden=move || !is_last && !has_turns(&team.read())
                title=name
                aria-label=name
                aria-pressed=move || is_locked.get().to_string()
                on:click=toggle
            >
                {move || view! { <Icon icon=if is_locked.get() { LuLock } else { LuLockOpen } /> }}
                {move || is_locked.get().then(|| crate::components::display_name(OWNER))}
            </button>
        </div>
    }
    .into_any()
}
