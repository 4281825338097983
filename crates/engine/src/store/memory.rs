//! The rows that a project's writer has lately read or written, which it need not ask for again.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;

use baton_model::claim::{Claim, Wait};
use baton_model::member::Member;
use baton_model::task::Task;

use super::Db;
use super::ready::Front;

/// Of each kind.
pub(super) const MOST: usize = 256;

/// It is emptied when a write is undone, and when another server has written.
#[derive(Default)]
pub(super) struct Memory {
    pub members: HashMap<String, Member>,
    pub tasks: HashMap<i64, Task>,
    /// By taker.
    pub queues: HashMap<String, Front>,
    pub claims: Claims,
    /// By member.
    pub timed_waits: HashMap<String, Vec<Wait>>,
    pub call_sizes: HashMap<i64, i64>,
}

/// All or none, since what is mostly asked is whether something is free.
#[derive(Default)]
pub(super) enum Claims {
    #[default]
    Unread,
    All(HashMap<String, Claim>),
    TooMany,
}

type Kind<K, V> = fn(&mut Memory) -> &mut HashMap<K, V>;

/// Outside a writer, these do nothing.
impl Db {
    pub(super) fn recall<K, V, Q>(&mut self, kind: Kind<K, V>, key: &Q) -> Option<&mut V>
    where
        K: Eq + Hash + Borrow<Q> + 'static,
        Q: Eq + Hash + ?Sized,
    {
        kind(self.memory.as_mut()?).get_mut(key)
    }

    pub(super) fn remember<K: Eq + Hash + 'static, V: Clone + 'static>(
        &mut self,
        kind: Kind<K, V>,
        key: K,
        row: &V,
    ) {
        if let Some(known) = self.memory.as_deref_mut().map(kind) {
            if known.len() >= MOST {
                known.clear();
            }
            known.insert(key, row.clone());
        }
    }

    pub(super) fn forget_all(&mut self) {
        self.memory.iter_mut().for_each(|it| **it = Memory::default());
    }
}
