//! The dependency graph, as the board draws it.

use std::collections::{BTreeSet, HashSet};

use baton_model::Result;
use baton_model::board::TaskFilter;
use baton_model::links::{Chains, Graph, Link};

use super::check_filter;
use crate::Scope;

/// More than this cannot be read on a screen.
const MOST_TASKS: usize = 300;

impl Scope {
    /// The linked, unfinished tasks that match, with the critical path to them and their direct
    /// prerequisites. Where that is too many, those that come first.
    pub async fn graph(&self, filter: TaskFilter) -> Result<Graph> {
        check_filter(&filter)?;
        let (mut db, project) = (self.read().await?, self.project.id);
        let nodes = db.open_links(project).await?;
        let unfinished: HashSet<i64> =
            db.unfinished_ids(project, &TaskFilter::default()).await?.into_iter().collect();
        let wanted: HashSet<i64> = match filter == TaskFilter::default() {
            true => unfinished.clone(),
            false => db.unfinished_ids(project, &filter).await?.into_iter().collect(),
        };
        let chains = Chains::new(&nodes, |id| unfinished.contains(&id));
        let mut critical_path = chains.critical_path(wanted.iter().copied());

        let direct =
            nodes.iter().filter(|link| link.1 > 0).map(|&(waiter, other)| (waiter.abs(), other));
        let inherited = critical_path.windows(2).map(|pair| (pair[1], pair[0]));
        let mut links: BTreeSet<Link> = direct.chain(inherited).collect();
        let near = links.iter().flat_map(|&(waiter, other)| match wanted.contains(&waiter) {
            true => vec![waiter, other],
            false => wanted.get(&other).into_iter().copied().collect(),
        });
        let critical: HashSet<i64> = critical_path.iter().copied().collect();
        let mut ids: Vec<i64> = near.chain(critical_path.iter().copied()).collect();
        ids.sort_by_cached_key(|id| {
            (!critical.contains(id), !unfinished.contains(id), chains.length(*id), *id)
        });
        ids.dedup();
        let left_out = ids.split_off(ids.len().min(MOST_TASKS)).len();

        let (shown, critical_length) =
            (ids.iter().copied().collect::<HashSet<i64>>(), critical_path.len());
        links.retain(|(waiter, other)| shown.contains(waiter) && shown.contains(other));
        critical_path.retain(|id| shown.contains(id));
        let tasks = db.tasks_among(project, &ids).await?.into_iter().map(|task| {
            let depth = if unfinished.contains(&task.id) { chains.length(task.id) } else { 0 };
            (task, depth)
        });
        Ok(Graph {
            tasks: tasks.collect(),
            links: links.into_iter().collect(),
            critical_path,
            critical_length,
            left_out,
        })
    }
}
