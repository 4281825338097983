//! What happened to this task, and what do I do about it?

mod attempts;
mod chain;
mod changes;
mod decision;
mod progress;
mod summary;

use baton_model::Result;
use baton_model::diff::FileDiff;
use baton_model::task::TaskDetail;
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use serde::{Deserialize, Serialize};

use crate::components::{StatusBadge, Title};
use crate::data::{Api, Screen, Topic, screen};

/// The diff is read by the id of the handoff in `detail`, so the two always belong together.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page {
    detail: TaskDetail,
    diff: Option<Result<Vec<FileDiff>>>,
}

impl Screen for Page {
    type Key = String;

    fn topic(id: &String) -> Option<Topic> {
        id.parse().ok().map(Topic::Task)
    }

    async fn load(api: &mut Api, id: String, shown: Option<Self>) -> Result<Self> {
        let detail: TaskDetail =
            api.get(&format!("tasks/{}", baton_model::paths::encode(&id))).await?;
        let handoff = |detail: &TaskDetail| Some(detail.run.as_ref()?.handoff.as_ref()?.id);
        let diff = match (shown, handoff(&detail)) {
            (Some(Self { detail: old, diff: Some(Ok(files)) }), id) if handoff(&old) == id => {
                Some(Ok(files))
            }
            (_, Some(id)) => Some(api.get(&format!("reviews/{id}/diff")).await),
            (_, None) => None,
        };
        Ok(Self { detail, diff })
    }
}

#[component]
pub fn Task() -> impl IntoView {
    let params = use_params_map();
    // While a page is being left, the new address has no task.
    let id = Memo::new(move |last: Option<&String>| {
        params.read().get("task").or_else(|| last.cloned()).unwrap_or_default()
    });
    screen(move || id.get(), task)
}

fn task(page: RwSignal<Page>) -> AnyView {
    let detail = Memo::new(move |_| page.read().detail.clone());
    let diff = Memo::new(move |_| page.read().diff.clone());
    let status = Memo::new(move |_| detail.read().task.status);
    let task = detail.read_untracked().task.clone();
    view! {
        <Title text=task.title.clone() />
        <header class="page-header task-header">
            <h1>{task.title} <span class="muted">{format!(" #{}", task.id)}</span></h1>
            <span role="status" aria-label="Task status">
                {move || view! { <StatusBadge status=status.get() /> }}
            </span>
        </header>
        <div class="task">
            <div class="task-main stack wide-gaps">
                {progress::progress(detail)}
                {decision::decision(
                    detail,
                    Signal::derive(move || matches!(*diff.read(), Some(Ok(_)))),
                )} {chain::chain(detail)} {move || diff.get().map(changes::changes)}
                {attempts::attempts(detail)}
            </div>
            {summary::summary(detail)}
        </div>
    }
    .into_any()
}
