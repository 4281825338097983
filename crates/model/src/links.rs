//! What a task waits for: its prerequisites, those of the tasks above it, and its subtasks.
//!
//! All three are links of one graph, in which each task has two nodes. Its id stands for its being
//! done. Its negated id is its gate, which is open once its own prerequisites are done and its
//! parent's gate is open.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::task::{Status, Task};

/// The first node waits for the second.
pub type Link = (i64, i64);

words! {
    Hold, "hold" {
        /// It goes on by itself once they are done.
        Waiting = "waiting",
        /// One of them has failed or was canceled.
        Broken = "broken",
    }
}

/// A task, as those that wait for it see it. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Failed,
    Canceled,
    /// Blocked on its own account.
    Stopped,
    /// Blocked by another's failure.
    Stranded,
    Pending,
    Done,
}

impl Standing {
    pub const fn of(status: Status, hold: Option<Hold>) -> Self {
        match status {
            Status::Done => Self::Done,
            Status::Failed => Self::Failed,
            Status::Canceled => Self::Canceled,
            Status::Blocked if hold.is_none() => Self::Stopped,
            Status::Blocked if matches!(hold, Some(Hold::Broken)) => Self::Stranded,
            _ => Self::Pending,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prerequisite {
    pub standing: Standing,
    pub id: i64,
    pub tie: Tie,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    Dependency,
    Subtask,
    /// A task above it, which holds it up only while stopped, failed or canceled.
    Above,
}

impl Prerequisite {
    fn holds(&self) -> bool {
        match (self.tie, self.standing) {
            (Tie::Above, standing) => standing <= Standing::Stopped,
            // Canceling a subtask says that the whole can do without it.
            (Tie::Subtask, Standing::Canceled) | (_, Standing::Done) => false,
            _ => true,
        }
    }
}

impl Task {
    pub fn links(&self) -> Vec<Link> {
        let (done, gate) = (self.id, -self.id);
        let family = self.parent.into_iter().flat_map(|parent| [(parent, done), (gate, -parent)]);
        let mut links: Vec<Link> = self.depends_on.iter().map(|&id| (gate, id)).collect();
        links.extend(family);
        links.extend((!links.is_empty()).then_some((done, gate)));
        links
    }

    pub fn standing(&self) -> Standing {
        Standing::of(self.status, self.hold)
    }

    pub fn is_unstarted(&self) -> bool {
        self.status == Status::Open || self.hold.is_some()
    }

    /// Blocks a task that has not started, or opens it.
    pub fn wait_for(&mut self, mut prerequisites: Vec<Prerequisite>) {
        const NAMED: usize = 5;
        if !self.is_unstarted() {
            return;
        }
        prerequisites.retain(Prerequisite::holds);
        prerequisites.sort();
        prerequisites.dedup_by_key(|it| it.id);
        let Some(worst) = prerequisites.first() else {
            (self.status, self.hold, self.reason) = (Status::Open, None, None);
            return;
        };
        let are_subtasks =
            prerequisites.len() > 1 && prerequisites.iter().all(|it| it.tie == Tie::Subtask);
        let name = |it: &Prerequisite| {
            let kind = match it.tie {
                Tie::Subtask if !are_subtasks => "subtask ",
                Tie::Above => "parent ",
                _ => "",
            };
            let trouble = match it.standing {
                Standing::Failed => " (failed)",
                Standing::Canceled => " (canceled)",
                Standing::Stopped | Standing::Stranded => " (blocked)",
                Standing::Pending | Standing::Done => "",
            };
            format!("{kind}#{}{trouble}", it.id)
        };
        let mut names = prerequisites.iter().take(NAMED).map(name).collect::<Vec<_>>().join(", ");
        names += if prerequisites.len() > NAMED { " and more" } else { "" };
        let (hold, way_out) = match worst.standing {
            Standing::Failed | Standing::Canceled => {
                (Hold::Broken, format!(" Reopen #{}, or remove the link to it.", worst.id))
            }
            _ => (Hold::Waiting, String::new()),
        };
        let reason =
            format!("Waits for {}{names}.{way_out}", if are_subtasks { "subtasks " } else { "" });
        (self.status, self.hold, self.reason) = (Status::Blocked, Some(hold), Some(reason));
    }
}

/// Every node, each after all that it waits for; or else a cycle, as the tasks along it.
pub fn in_order(links: &[Link]) -> Result<Vec<i64>, Vec<i64>> {
    let awaited = by_waiter(links);
    let (mut order, mut is_finished) = (Vec::new(), HashMap::new());
    for &(start, _) in links {
        // A stack of our own, since a chain can be longer than the thread's.
        let mut path = vec![(start, 0)];
        while let Some((node, next)) = path.pop() {
            match (next, is_finished.get(&node)) {
                (0, Some(true)) => continue,
                (0, Some(false)) => {
                    let ring = path.iter().map(|&(it, _)| it).skip_while(|&it| it != node);
                    let mut tasks: Vec<i64> = ring.map(i64::abs).collect();
                    tasks.dedup();
                    tasks.pop_if(|last| *last == node.abs());
                    tasks.extend(tasks.is_empty().then_some(node.abs()));
                    tasks.push(node.abs());
                    return Err(tasks);
                }
                _ => {}
            }
            let other = awaited.get(&node).and_then(|others| others.get(next));
            is_finished.insert(node, other.is_none());
            match other {
                Some(&other) => path.extend([(node, next + 1), (other, 0)]),
                None => order.push(node),
            }
        }
    }
    Ok(order)
}

/// "#1 → #2 → #1", with the middle of a very long one left out.
pub fn describe_cycle(tasks: &[i64], name: impl Fn(i64) -> String) -> String {
    const ENDS: usize = 25;
    let mut names: Vec<String> = tasks.iter().map(|&id| name(id)).collect();
    if names.len() > 2 * ENDS + 1 {
        names.splice(ENDS..names.len() - ENDS, ["…".to_owned()]);
    }
    format!("these tasks would wait for each other in a cycle: {}", names.join(" → "))
}

fn by_waiter(links: &[Link]) -> HashMap<i64, Vec<i64>> {
    let mut awaited: HashMap<i64, Vec<i64>> = HashMap::new();
    links.iter().for_each(|&(waiter, other)| awaited.entry(waiter).or_default().push(other));
    awaited
}

/// The unfinished work that has links, and the finished tasks that it builds on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Graph {
    /// Each with the number of unfinished tasks in the longest chain that ends with it.
    pub tasks: Vec<(Task, u32)>,
    /// The first task waits for the second.
    pub links: Vec<Link>,
    /// The longest chain of unfinished tasks, first to last, as far as `tasks` has them.
    pub critical_path: Vec<i64>,
    pub critical_length: usize,
    /// How many more tasks belong in it.
    pub left_out: usize,
}

/// For each task, the longest chain of unfinished tasks that ends with it.
pub struct Chains {
    /// By node: the chain's length, and the node before it.
    longest: HashMap<i64, (u32, Option<i64>)>,
}

impl Chains {
    pub fn new(links: &[Link], is_unfinished: impl Fn(i64) -> bool) -> Self {
        let awaited = by_waiter(links);
        let mut longest: HashMap<i64, (u32, Option<i64>)> = HashMap::new();
        for node in in_order(links).unwrap_or_default() {
            let before = awaited.get(&node).into_iter().flatten();
            let best = before.map(|other| (longest[other].0, *other)).max_by_key(|it| it.0);
            let (length, previous) = best.filter(|it| it.0 > 0).unzip();
            let own = u32::from(node > 0 && is_unfinished(node));
            longest.insert(node, (length.unwrap_or(0) + own, previous));
        }
        Self { longest }
    }

    pub fn length(&self, task: i64) -> u32 {
        self.longest.get(&task).map_or(0, |it| it.0)
    }

    /// The longest that ends with one of `tasks`, first to last.
    pub fn critical_path(&self, tasks: impl Iterator<Item = i64>) -> Vec<i64> {
        let last = tasks.max_by_key(|&id| (self.length(id), -id)).filter(|&id| self.length(id) > 0);
        let nodes = std::iter::successors(last, |node| self.longest[node].1);
        let mut path: Vec<i64> = nodes.filter(|&node| node > 0).collect();
        path.reverse();
        path
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn links(tasks: &[(i64, &[i64], Option<i64>)]) -> Vec<Link> {
        let task = |&(id, depends_on, parent): &(i64, &[i64], _)| Task {
            id,
            depends_on: depends_on.to_vec(),
            parent,
            ..Task::default()
        };
        tasks.iter().flat_map(|it| task(it).links()).collect()
    }

    #[test]
    fn a_cycle_is_given_with_its_path() {
        let ring = links(&[(1, &[2], None), (2, &[3], None), (3, &[1], None)]);
        assert_eq!(in_order(&ring), Err(vec![1, 2, 3, 1]));
        assert_eq!(in_order(&links(&[(1, &[1], None)])), Err(vec![1, 1]));
        assert_eq!(in_order(&links(&[(2, &[1], Some(1))])), Err(vec![2, 1, 2]));
        assert!(in_order(&links(&[(2, &[], Some(1)), (3, &[2], Some(1))])).is_ok());
    }

    #[test]
    fn the_critical_path_runs_through_subtasks_and_skips_what_is_done() {
        let graph = links(&[(2, &[1], None), (3, &[2], None), (4, &[], Some(3)), (5, &[1], None)]);
        assert_eq!(Chains::new(&graph, |_| true).critical_path(1..=5), [1, 2, 4, 3]);
        assert_eq!(Chains::new(&graph, |id| id != 1).critical_path(1..=5), [2, 4, 3]);
    }

    #[test]
    fn a_very_long_chain_needs_no_deep_stack() {
        let chain: Vec<Link> = (1..100_000).map(|id| (id, id + 1)).collect();
        assert_eq!(Chains::new(&chain, |_| true).length(1), 100_000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_links_give_a_true_order_or_a_true_cycle(
            links in prop::collection::vec((1..9i64, 1..9i64), 0..10),
        ) {
            match in_order(&links) {
                Ok(order) => {
                    let place = |node| order.iter().position(|&it| it == node).unwrap();
                    prop_assert!(links.iter().all(|&(waiter, other)| place(other) < place(waiter)));
                }
                Err(cycle) => {
                    prop_assert!(cycle.len() > 1 && cycle.first() == cycle.last());
                    prop_assert!(cycle.windows(2).all(|pair| links.contains(&(pair[0], pair[1]))));
                }
            }
        }
    }
}
