//! Which task waits for which, from left to right.

use std::collections::{BTreeMap, HashMap};

use baton_model::Result;
use baton_model::links::Graph;
use baton_model::task::Task;
use baton_model::text::count;
use icondata_lu::LuWorkflow;
use leptos::prelude::*;

use super::filters::Address;
use crate::components::{Empty, StatusDot, status_label};
use crate::data::{Api, Screen, Topic};
use crate::screens::task_page;

const NODE: (usize, usize) = (188, 72);
const STEP: (usize, usize) = (236, 88);

impl Screen for Graph {
    type Key = Address;

    fn topic(_: &Address) -> Option<Topic> {
        Some(Topic::Board)
    }

    async fn load(api: &mut Api, address: Address, _: Option<Self>) -> Result<Self> {
        api.get(&format!("graph?{}", address.query())).await
    }
}

pub fn graph(stored: RwSignal<Graph>) -> AnyView {
    let graph = Memo::new(move |_| stored.get());
    let nothing = || {
        view! {
            <Empty icon=LuWorkflow title="No unfinished task waits for another">
                <p>"Open a task and add what it depends on. The longest chain then shows here."</p>
            </Empty>
        }
    };
    let caption = move || {
        let Graph { critical_length, left_out, .. } = *graph.read();
        let more = (left_out > 0)
            .then(|| format!(" {} not shown; filter to see others.", count(left_out, "more task")));
        format!(
            "Critical path: {}, one after another.{}",
            count(critical_length, "task"),
            more.unwrap_or_default()
        )
    };
    view! {
        <Show when=move || !graph.read().links.is_empty() fallback=nothing>
            <p class="graph-caption hint">{caption}</p>
            <div class="graph" tabindex="0" role="group" aria-label="Dependency graph">
                {move || drawing(&graph.read())}
            </div>
        </Show>
    }
    .into_any()
}

/// Each task's corner. The critical path runs along the top, and others sit near what they need.
fn layout(Graph { tasks, links, critical_path, .. }: &Graph) -> HashMap<i64, (usize, usize)> {
    let mut layers: BTreeMap<u32, Vec<i64>> = BTreeMap::new();
    tasks.iter().for_each(|(task, depth)| layers.entry(*depth).or_default().push(task.id));
    let mut corners: HashMap<i64, (usize, usize)> = HashMap::new();
    for (across, mut layer) in layers.into_values().enumerate() {
        let pull = |id: i64| {
            let heights: Vec<usize> = links
                .iter()
                .filter(|it| it.0 == id)
                .filter_map(|it| Some(corners.get(&it.1)?.1))
                .collect();
            heights.iter().sum::<usize>().checked_div(heights.len()).unwrap_or(0)
        };
        layer.sort_by_cached_key(|&id| (!critical_path.contains(&id), pull(id)));
        let wishes: Vec<usize> = layer
            .iter()
            .map(|&id| if critical_path.contains(&id) { 0 } else { pull(id) / STEP.1 })
            .collect();
        let mut free = 0;
        for (id, wish) in layer.into_iter().zip(wishes) {
            free = wish.max(free) + 1;
            corners.insert(id, (across * STEP.0, (free - 1) * STEP.1));
        }
    }
    corners
}

fn drawing(graph: &Graph) -> AnyView {
    let (corners, path) = (layout(graph), &graph.critical_path);
    let (width, height) =
        corners.values().fold((0, 0), |most, it| (most.0.max(it.0), most.1.max(it.1)));
    let edges = graph.links.iter().filter_map(|&(waiter, awaited)| {
        let (from, to) = (corners.get(&awaited)?, corners.get(&waiter)?);
        let (x, y, end_x, end_y) =
            (from.0 + NODE.0, from.1 + NODE.1 / 2, to.0 as i64, to.1 + NODE.1 / 2);
        // The last gap holds the bend, and the line ends in an arrowhead.
        let (gap, tip) = (end_x - (STEP.0 - NODE.0) as i64, end_x - 2);
        let shape = format!(
            "M{x} {y}H{gap}C{0} {y} {0} {end_y} {tip} {end_y}m-5 -4l5 4l-5 4",
            (gap + end_x) / 2
        );
        let is_critical = path.windows(2).any(|pair| pair == [awaited, waiter]);
        Some(view! { <path d=shape class=if is_critical { "critical" } else { "" } /> })
    });
    let nodes = graph.tasks.iter().map(|(task, _)| {
        let (x, y) = corners[&task.id];
        view! {
            <foreignObject x=x y=y width=NODE.0 height=NODE.1>
                {node(task, path.contains(&task.id))}
            </foreignObject>
        }
    });
    view! {
        <svg width=width + NODE.0 height=height + NODE.1>
            {edges.collect_view()}
            {nodes.collect_view()}
        </svg>
    }
    .into_any()
}

fn node(task: &Task, is_critical: bool) -> AnyView {
    let waits = if task.hold.is_some() && !task.needs_person() {
        "Waiting"
    } else {
        status_label(task.status)
    };
    view! {
        <a
            class="node"
            class:critical=is_critical
            href=task_page(task.id)
            title=task.reason.clone()
        >
            <span class="meta">
                <StatusDot status=task.status />
                {format!("#{} · {waits}", task.id)}
                {is_critical.then(|| view! { <span class="unseen">"On the critical path"</span> })}
            </span>
            <strong>{task.title.clone()}</strong>
        </a>
    }
    .into_any()
}
