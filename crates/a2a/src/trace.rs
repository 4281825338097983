//! An exchange with an agent, for a person to look at.

use std::sync::Arc;

use baton_model::call::Traffic;

/// Keeps what is sent and received, where that is wanted.
#[derive(Clone, Default)]
pub struct Trace(Option<Arc<parking_lot::Mutex<Vec<Traffic>>>>);

impl Trace {
    pub fn kept() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn take(&self) -> Vec<Traffic> {
        self.0.as_ref().map(|all| std::mem::take(&mut *all.lock())).unwrap_or_default()
    }

    pub(crate) fn note(&self, is_sent: bool, text: &str) {
        const ENTRIES: usize = 200;
        const LENGTH: usize = 20_000;
        if let Some(mut all) = self.0.as_ref().map(|it| it.lock()).filter(|it| it.len() < ENTRIES) {
            all.push(Traffic {
                is_sent,
                text: text[..text.floor_char_boundary(LENGTH)].to_owned(),
            });
        }
    }
}
