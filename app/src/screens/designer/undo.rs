//! Undo and redo, for every change to the team, whatever made it.

use baton_model::team::Team;
use leptos::prelude::*;
use send_wrapper::SendWrapper;
use web_sys::EventTarget;

use crate::components::listen;

const STEPS_KEPT: usize = 200;

#[derive(Clone, Copy)]
pub struct Undo {
    team: RwSignal<Team>,
    /// All its states, and which is the present one.
    states: RwSignal<(Vec<Team>, usize)>,
    pub has_no_past: Signal<bool>,
    pub has_no_future: Signal<bool>,
}

impl Undo {
    pub fn follow(team: RwSignal<Team>) -> Self {
        let states = RwSignal::new((vec![team.get_untracked()], 0));
        let typed_in = StoredValue::new(None);
        listen(leptos::ev::beforeinput, move |event| {
            typed_in.set_value(event.target().map(SendWrapper::new))
        });
        Effect::new(move |last_field: Option<Option<EventTarget>>| {
            let (now, (all, at)) = (team.get(), &mut *states.write());
            if now == all[*at] {
                return None;
            }
            // All that is typed into one field is one step.
            let field = typed_in.write_value().take().map(SendWrapper::take);
            let is_same_step = field.is_some() && last_field.flatten() == field;
            all.truncate(*at + usize::from(!is_same_step));
            all.drain(..all.len().saturating_sub(STEPS_KEPT));
            *at = all.len();
            all.push(now);
            field
        });
        let has_no_past = Signal::derive(move || states.read().1 == 0);
        Self {
            team,
            states,
            has_no_past,
            has_no_future: Signal::derive(move || states.with(|(all, at)| at + 1 == all.len())),
        }
    }

    pub fn undo(self) {
        self.step(-1);
    }

    pub fn redo(self) {
        self.step(1);
    }

    fn step(self, by: isize) {
        let (all, at) = &mut *self.states.write();
        *at = at.saturating_add_signed(by).min(all.len() - 1);
        self.team.set(all[*at].clone());
    }
}
