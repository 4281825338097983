//! What happened to this task, and what do I do about it?

mod attempts;
mod callout;
mod chain;
mod changes;
mod comments;
mod criteria;
mod decision;
mod details;
mod escalation;
mod header;
mod preview;
mod progress;
mod question;
mod reading;
mod review;
mod steering;
mod summary;
mod takeover;
mod writings;

use baton_model::Result;
use baton_model::chain::Writing;
use baton_model::diff::FileDiff;
use baton_model::flow::{Delivery, Run, Stage};
use baton_model::project::ProjectSummary;
use baton_model::review::Review;
use baton_model::task::TaskDetail;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::attempts::attempt;
pub use self::callout::{callout, caution};
pub use self::comments::note_form;
pub use self::header::{header, named_task};
pub use self::question::reply_form;
use self::reading::Reading;
use super::crews::Crews;
use crate::data::{Api, Screen, Topic, screen};

/// The work is read by the id of the handoff in `detail`, so the two always belong together.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page {
    detail: TaskDetail,
    work: Option<Result<Work>>,
    crews: Crews,
    /// Of the work in review.
    conflicts_with: Vec<i64>,
    has_preview: bool,
}

/// Each with the id of its handoff.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Work {
    /// Where all the files are Markdown, they are there to read as well.
    Diff(i64, Vec<FileDiff>, Vec<Writing>),
    Writings(i64, Vec<Writing>),
}

impl Screen for Page {
    type Key = String;

    fn topic(id: &String) -> Option<Topic> {
        Some(Topic::of_task(id))
    }

    async fn load(api: &mut Api, id: String, shown: Option<Self>) -> Result<Self> {
        let detail = api.task(&id).await?;
        let handoff = |detail: &TaskDetail| Some(detail.run.as_ref()?.handoff.as_ref()?.id);
        let crews = match &shown {
            Some(shown) => shown.crews.clone(),
            None => Crews::load(api).await?,
        };
        let is_document = detail.run.as_ref().is_some_and(|run| run.delivery == Delivery::Document);
        let work = match (shown, handoff(&detail)) {
            (Some(Self { detail: old, work: Some(Ok(work)), .. }), id) if handoff(&old) == id => {
                Some(Ok(work))
            }
            (_, Some(id)) if is_document => Some(
                api.get(&format!("reviews/{id}/files"))
                    .await
                    .map(|files| Work::Writings(id, files)),
            ),
            (_, Some(id)) => Some(Work::of_repository(api, id).await),
            (_, None) => None,
        };
        let is_to_land = |run: &&Run| run.stage == Stage::Reviewing && run.delivery.lands();
        let (mut conflicts_with, mut has_preview) = Default::default();
        if let Some(id) = detail.run.as_ref().filter(is_to_land).and(handoff(&detail)) {
            // It may have been decided just now.
            conflicts_with = api
                .get::<Review>(&format!("reviews/{id}"))
                .await
                .map(|it| it.conflicts_with)
                .unwrap_or_default();
            has_preview =
                !api.get::<ProjectSummary>("summary").await?.project.settings.preview.is_empty();
        }
        Ok(Self { detail, work, crews, conflicts_with, has_preview })
    }
}

impl Work {
    async fn of_repository(api: &mut Api, handoff: i64) -> Result<Self> {
        let files: Vec<FileDiff> = api.get(&format!("reviews/{handoff}/diff")).await?;
        let is_prose = !files.is_empty() && files.iter().all(|it| writings::is_markdown(&it.path));
        let documents =
            if is_prose { api.get(&format!("reviews/{handoff}/files")).await? } else { Vec::new() };
        Ok(Self::Diff(handoff, files, documents))
    }
}

#[component]
pub fn Task() -> impl IntoView {
    let task = named_task();
    screen(move || task.get(), overview)
}

/// What the task asks of the person, with as much of the work as that takes.
pub fn answer(task: i64) -> AnyView {
    screen(
        move || task.to_string(),
        |page| {
            let Parts { detail, reading, decision, work } = Parts::of(page);
            let is_read = reading.comments.are_wanted.get_untracked();
            (decision, is_read.then(|| (criteria::proof(detail), work))).into_any()
        },
    )
}

struct Parts {
    detail: Memo<TaskDetail>,
    reading: Reading,
    decision: AnyView,
    work: AnyView,
}

impl Parts {
    fn of(page: RwSignal<Page>) -> Self {
        let detail = Memo::new(move |_| page.read().detail.clone());
        let work = Memo::new(move |_| page.read().work.clone());
        let reading = Reading::new(
            detail,
            Signal::derive(move || matches!(*work.read(), Some(Ok(_)))),
            Signal::derive(move || page.read().conflicts_with.clone()),
        );
        let show = move |work| match work {
            Ok(Work::Writings(handoff, files)) => {
                writings::writings(handoff, files, reading.anchor("changes"), reading.comments)
            }
            Ok(Work::Diff(handoff, files, documents)) => {
                let reviewed = changes::last_reviewed(&detail.read().chain, handoff);
                let rendered = (!documents.is_empty()).then(|| {
                    writings::writings(
                        handoff,
                        documents,
                        reading.anchor("result"),
                        reading.comments,
                    )
                });
                let can_preview = Memo::new(move |_| page.read().has_preview);
                let preview = move || can_preview.get().then(|| preview::preview(handoff));
                view! {
                    <div class="stack wide-gaps">
                        {preview} {rendered} {changes::changes(handoff, files, reviewed, reading)}
                    </div>
                }
                .into_any()
            }
            Err(error) => changes::unreadable(&error),
        };
        let decision = decision::decision(detail, reading, page.read_untracked().crews.clone());
        Self {
            detail,
            reading,
            decision,
            work: (move || work.get().map(|work| untrack(|| show(work)))).into_any(),
        }
    }
}

fn overview(page: RwSignal<Page>) -> AnyView {
    let Parts { detail, decision, work, .. } = Parts::of(page);
    // Once there is work to read, the packet makes room for it.
    let has_run = Memo::new(move |_| detail.read().run.is_some());
    view! {
        {header(detail)}
        <div class="task" class:with-work=move || page.read().work.is_some()>
            <div class="task-main stack wide-gaps">
                {progress::progress(detail)} {decision}
                {move || (!has_run.get()).then(|| summary::documents(detail))}
                {criteria::proof(detail)} {chain::chain(detail)}
            </div>
            <div class="task-work">{work}</div>
            <div class="task-rest stack wide-gaps">
                {attempts::attempts(detail)} {comments::comments(detail)}
            </div>
            <aside class="task-side stack wide-gaps" aria-label="About the task">
                {move || has_run.get().then(|| summary::documents(detail))}
                {summary::summary(detail)}
            </aside>
        </div>
    }
    .into_any()
}
