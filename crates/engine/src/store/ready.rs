//! The tasks that can start, in a queue for each taker.

use std::collections::BTreeSet;

use baton_model::Result;
use baton_model::task::{Status, Task};

use super::Db;

pub const ANYONE: &str = "";
/// No member has this name.
pub const A_RUN: &str = baton_model::access::BATON;
/// How much of a queue the writer remembers.
const FRONT: usize = 64;

pub(super) fn taker(task: &Task) -> Option<&str> {
    match (&task.given_to, &task.assignee) {
        _ if task.status != Status::Open => None,
        (Some(_), _) => Some(A_RUN),
        (None, Some(name)) => Some(name.as_str()).filter(|&name| name != A_RUN),
        (None, None) => Some(ANYONE),
    }
}

/// The first of a queue, each as its rank and id.
#[derive(Clone)]
pub(super) struct Front {
    places: BTreeSet<(i64, i64)>,
    is_whole: bool,
}

impl Front {
    /// With no `rank`, the task is not in this queue.
    pub fn note(&mut self, id: i64, rank: Option<i64>) {
        self.places.retain(|place| place.1 != id);
        // Behind the last that is known, others may come before it.
        let is_known = |place: &(i64, i64)| self.is_whole || Some(place) < self.places.last();
        let place = rank.map(|rank| (rank, id)).filter(is_known);
        self.places.extend(place);
        if self.places.len() > FRONT {
            self.places.pop_last();
            self.is_whole = false;
        }
    }

    fn id_at(&self, skip: usize) -> Option<i64> {
        self.places.iter().nth(skip).map(|place| place.1)
    }
}

impl Db {
    /// The most urgent of the ready tasks that are for `taker`, after `skip` others.
    pub async fn next_task(
        &mut self,
        project: i64,
        taker: &str,
        skip: usize,
    ) -> Result<Option<Task>> {
        let known = self.recall(|it| &mut it.queues, taker);
        let id = match known.filter(|it| it.is_whole || skip < it.places.len()) {
            Some(front) => front.id_at(skip),
            None => {
                let limit = skip + FRONT;
                let first = sql!(
                    "SELECT rank, id FROM tasks WHERE project = $1 AND taker = $2 ORDER BY rank, id LIMIT $3",
                    project,
                    taker,
                    limit as i64,
                );
                let places = BTreeSet::from_iter(self.rows(first).await?);
                let front = Front { is_whole: places.len() < limit, places };
                self.remember(|it| &mut it.queues, taker.to_owned(), &front);
                front.id_at(skip)
            }
        };
        match id {
            Some(id) => self.task(project, id).await.map(Some),
            None => Ok(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn a_front_is_always_how_its_queue_begins(
            changes in prop::collection::vec((0..150_i64, prop::option::weighted(0.8, 0..5_i64)), 500),
        ) {
            let (mut front, mut ranks) = (Front { places: BTreeSet::new(), is_whole: true }, BTreeMap::new());
            for (id, rank) in changes {
                front.note(id, rank);
                ranks.insert(id, rank);
                let queue = BTreeSet::from_iter(ranks.iter().filter_map(|(id, rank)| Some(((*rank)?, *id))));
                let length = if front.is_whole { queue.len() } else { front.places.len() };
                prop_assert!(front.places.iter().eq(queue.iter().take(length)));
            }
        }
    }
}
