//! The small facts that stand beside a task's title.

use baton_model::task::Task;
use leptos::prelude::*;

use super::MemberName;

const PRIORITIES: [&str; 5] = ["Critical", "High", "Normal", "Low", "Backlog"];

/// For a [`super::Select`], after `first`.
pub fn priority_options(first: Option<&str>) -> Vec<(String, String)> {
    let levels = PRIORITIES
        .iter()
        .enumerate()
        .map(|(level, word)| (level.to_string(), format!("P{level} {word}")));
    first.map(|label| (String::new(), label.to_owned())).into_iter().chain(levels).collect()
}

#[component]
pub fn PriorityMark(priority: u8) -> impl IntoView {
    let word = PRIORITIES.get(usize::from(priority)).copied();
    view! {
        <span class="priority" data-level=priority title=word>
            {format!("P{priority}")}
        </span>
    }
}

#[component]
pub fn Labels(labels: Vec<String>) -> impl IntoView {
    const SHOWN: usize = 4;
    let more = (labels.len() > SHOWN).then(|| format!("+{}", labels.len() - SHOWN));
    labels
        .into_iter()
        .take(SHOWN)
        .chain(more)
        .map(|label| view! { <span class="tag truncate">{label}</span> })
        .collect_view()
}

pub fn holder(task: &Task) -> Option<AnyView> {
    let name = task.holder()?.clone();
    let is_queued = task.given_to.is_some();
    Some(
        view! {
            {is_queued.then(|| view! { <span class="muted">"For"</span> })}
            <MemberName name />
        }
        .into_any(),
    )
}

/// The address is GitHub's word, so only one on the web is a link.
pub fn pull_request_link(url: &str, words: String) -> AnyView {
    let address = url.starts_with("http").then(|| url.to_owned());
    view! {
        <a href=address rel="external noreferrer">
            {words}
        </a>
    }
    .into_any()
}
