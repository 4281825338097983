//! Which members do nothing but wait, for a message or for a subtask.

use std::collections::HashMap;
use std::time::{Duration, Instant};

/// A script that asks again within this has not stopped listening.
const BREATH: Duration = Duration::from_secs(2);

/// By task.
#[derive(Default)]
pub(crate) struct Listeners(parking_lot::Mutex<HashMap<i64, Spell>>);

struct Spell {
    since: Instant,
    /// When it last stopped waiting. Absent while it waits.
    left: Option<Instant>,
}

impl Spell {
    fn lasts(&self) -> bool {
        self.left.is_none_or(|left| left.elapsed() < BREATH)
    }
}

pub(crate) struct Listening<'a>(&'a Listeners, i64);

impl Listeners {
    pub fn enter(&self, task: i64) -> Listening<'_> {
        let mut spells = self.0.lock();
        spells.retain(|_, spell| spell.lasts());
        spells.entry(task).or_insert_with(|| Spell { since: Instant::now(), left: None }).left =
            None;
        Listening(self, task)
    }

    /// For one that has heard or said something.
    pub fn forget(&self, task: i64) {
        self.0.lock().remove(&task);
    }

    pub fn has_just_waited(&self, task: i64) -> bool {
        self.0.lock().get(&task).is_some_and(Spell::lasts)
    }

    /// Whether it is waiting now, and has been for so long.
    pub fn has_waited(&self, task: i64, time: Duration) -> bool {
        self.0
            .lock()
            .get(&task)
            .is_some_and(|spell| spell.left.is_none() && spell.since.elapsed() >= time)
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.0.lock().entry(self.1).and_modify(|spell| spell.left = Some(Instant::now()));
    }
}
