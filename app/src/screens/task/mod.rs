//! What happened to this task, and what do I do about it?

mod attempts;
mod chain;
mod changes;
mod comments;
mod decision;
mod details;
mod header;
mod progress;
mod steering;
mod summary;

use baton_model::Result;
use baton_model::diff::FileDiff;
use baton_model::task::TaskDetail;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::changes::patch;
pub use self::comments::note_form;
pub use self::decision::callout;
pub use self::header::{header, named_task};
use super::crews::Crews;
use crate::data::{Api, Screen, Topic, screen};

/// The diff is read by the id of the handoff in `detail`, so the two always belong together.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page {
    detail: TaskDetail,
    diff: Option<Result<Vec<FileDiff>>>,
    crews: Crews,
}

impl Screen for Page {
    type Key = String;

    fn topic(id: &String) -> Option<Topic> {
        Some(Topic::of_task(id))
    }

    async fn load(api: &mut Api, id: String, shown: Option<Self>) -> Result<Self> {
        let detail: TaskDetail =
            api.get(&format!("tasks/{}", baton_model::paths::encode(&id))).await?;
        let handoff = |detail: &TaskDetail| Some(detail.run.as_ref()?.handoff.as_ref()?.id);
        let crews = match &shown {
            Some(shown) => shown.crews.clone(),
            None => Crews::load(api).await?,
        };
        let diff = match (shown, handoff(&detail)) {
            (Some(Self { detail: old, diff: Some(Ok(files)), .. }), id) if handoff(&old) == id => {
                Some(Ok(files))
            }
            (_, Some(id)) => Some(api.get(&format!("reviews/{id}/diff")).await),
            (_, None) => None,
        };
        Ok(Self { detail, diff, crews })
    }
}

#[component]
pub fn Task() -> impl IntoView {
    let task = named_task();
    screen(move || task.get(), overview)
}

fn overview(page: RwSignal<Page>) -> AnyView {
    let detail = Memo::new(move |_| page.read().detail.clone());
    let diff = Memo::new(move |_| page.read().diff.clone());
    let diff_is_shown = Signal::derive(move || matches!(*diff.read(), Some(Ok(_))));
    // Once there is work to read, the packet makes room for it.
    let has_run = Memo::new(move |_| detail.read().run.is_some());
    view! {
        {header(detail)}
        <div class="task">
            <div class="task-main stack wide-gaps">
                {progress::progress(detail)}
                {decision::decision(detail, diff_is_shown, page.read_untracked().crews.clone())}
                {move || (!has_run.get()).then(|| summary::documents(detail))}
                {chain::chain(detail)} {move || diff.get().map(changes::changes)}
                {attempts::attempts(detail)} {comments::comments(detail)}
            </div>
            <aside class="task-side stack wide-gaps">
                {move || has_run.get().then(|| summary::documents(detail))}
                {summary::summary(detail)}
            </aside>
        </div>
    }
    .into_any()
}
