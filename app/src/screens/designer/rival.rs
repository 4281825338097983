//! A version of the team that was saved elsewhere while this one was being edited.

use baton_model::team::Team;
use leptos::prelude::*;

use super::Stock;
use crate::components::Button;
use crate::data::{Draft, draft};
use crate::screens::task::caution;

#[derive(Clone, Copy)]
pub struct Rival {
    /// The saved version that the editing began from.
    known: Draft<Option<Team>>,
    newer: Memo<Option<Team>>,
}

impl Rival {
    pub fn watch(key: &str, stock: RwSignal<Stock>, name: Option<String>) -> Self {
        let saved = Memo::new(move |_| {
            stock.read().roster.teams.iter().find(|it| Some(&it.name) == name.as_ref()).cloned()
        });
        let known = draft(format!("{key} saved"), None);
        Effect::new(move || known.value.update(|it| *it = it.take().or(saved.get_untracked())));
        let newer = Memo::new(move |_| {
            saved.get().filter(|saved| known.value.read().as_ref().is_some_and(|it| it != saved))
        });
        Self { known, newer }
    }

    pub fn is_unsettled(self) -> bool {
        self.newer.read_untracked().is_some()
    }

    pub fn forget(self) {
        self.known.discard();
    }

    pub fn notice(self, team: RwSignal<Team>) -> AnyView {
        let keep_mine = move || self.known.value.set(self.newer.get_untracked());
        let take_theirs = move || {
            self.newer.get_untracked().into_iter().for_each(|newer| team.set(newer));
            keep_mine();
        };
        view! {
            <Show when=move || self.newer.read().is_some()>
                <div class="actions" role="status">
                    {caution("This team was changed elsewhere after you began.".to_owned())}
                    <Button label="Load that version" act=take_theirs />
                    <Button label="Keep mine" act=keep_mine />
                </div>
            </Show>
        }
        .into_any()
    }
}
