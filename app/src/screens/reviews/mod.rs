//! What is waiting for me?

use baton_model::Result;
use baton_model::proof::tally;
use baton_model::review::Review;
use baton_model::task::{Status, Task};
use baton_model::text::headline;
use icondata_lu::{LuCirclePause, LuGitMerge, LuInbox};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::{page, task_page};
use crate::components::{Ago, Empty, Icon, PageHeader, badge, proof_status};
use crate::data::{Api, Screen, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Queue {
    reviews: Vec<Review>,
    /// Those that members took on by themselves, which have no handoff.
    finished: Vec<Task>,
    blocked: Vec<Task>,
}

impl Screen for Queue {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Board)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let reviews = api.get("reviews").await?;
        let mut finished: Vec<Task> = api.get("tasks?status=in_review&limit=10000").await?;
        finished.retain(|task| task.team.is_none());
        Ok(Self {
            reviews,
            finished,
            blocked: api.get("tasks?needs_person=true&limit=10000").await?,
        })
    }
}

#[component]
pub fn Reviews() -> impl IntoView {
    view! {
        <PageHeader title="Reviews" />
        {screen(|| (), queue)}
    }
    .into_any()
}

fn queue(queue: RwSignal<Queue>) -> AnyView {
    let nothing = || {
        view! {
            <Empty icon=LuInbox title="Nothing needs you">
                <p>
                    "Finished work waits here for your approval, and so does any run that has stopped."
                </p>
                <a class="button" href=page("board")>
                    "See the board"
                </a>
            </Empty>
        }
    };
    let has_reviews = move || !queue.read().reviews.is_empty() || !queue.read().finished.is_empty();
    let has_blocked = move || !queue.read().blocked.is_empty();
    view! {
        <Show when=move || has_reviews() || has_blocked() fallback=nothing>
            <div class="content stack wide-gaps">
                <section class="stack" hidden=move || !has_reviews()>
                    <h2>"Ready for your decision"</h2>
                    <ul class="rows">
                        <For
                            each=move || queue.read().reviews.clone()
                            key=|review| (review.id, review.conflicts_with.clone())
                            children=review_row
                        />
                        <For
                            each=move || queue.read().finished.clone()
                            key=|task| task.id
                            children=task_row
                        />
                    </ul>
                </section>
                <section class="stack" hidden=move || !has_blocked()>
                    <h2>"Blocked"</h2>
                    <ul class="rows">
                        <For
                            each=move || queue.read().blocked.clone()
                            key=|task| (task.id, task.updated_at)
                            children=task_row
                        />
                    </ul>
                </section>
            </div>
        </Show>
    }
    .into_any()
}

fn review_row(review: Review) -> AnyView {
    let (state, proof) = match review.outcome {
        Some(outcome) => (Status::Blocked, outcome.title().to_owned()),
        None if review.empty => (Status::Blocked, "No changes".to_owned()),
        None => {
            let all = tally(&review.checks);
            // Where any did not pass, there is room only for those.
            (proof_status(&review.checks), all.split_once(", ").map_or(&*all, |it| it.1).to_owned())
        }
    };
    let end = view! {
        {review.conflict().map(|words| badge(Status::Failed, words))}
        {badge(state, proof)}
        <Ago at=review.since />
    };
    let about = format!("{}: {}", review.from, headline(&review.summary, 200));
    row(Status::InReview, review.task, review.title, about, end.into_any())
}

fn task_row(task: Task) -> AnyView {
    let end = view! { <Ago at=task.updated_at /> }.into_any();
    row(task.status, task.id, task.title, task.reason.or(task.assignee).unwrap_or_default(), end)
}

fn row(status: Status, task: i64, title: String, about: String, end: AnyView) -> AnyView {
    view! {
        <li>
            <a class="row" href=task_page(task) data-status=status.as_str()>
                <Icon icon=if status == Status::Blocked { LuCirclePause } else { LuGitMerge } />
                <span class="row-text">
                    <strong>{title} <span class="muted">{format!(" #{task}")}</span></strong>
                    <span class="muted truncate">{about}</span>
                </span>
                <span class="row-end">{end}</span>
            </a>
        </li>
    }
    .into_any()
}
