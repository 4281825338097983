//! What the task asks of the person just now.

use baton_model::attempt::Rejection;
use baton_model::chain::Review;
use baton_model::flow::{Progress, Stage};
use baton_model::task::{Note, Status, TaskDetail};
use baton_model::text::{count, short_commit};
use baton_model::work::{Move, WorkState};
use icondata_lu::{LuCircleCheck, LuCirclePause, LuGitMerge, LuInbox, LuPlay, LuUndo2};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{Field, Form, Icon, Markdown, TextArea};
use crate::data::{Draft, Submit, draft};
use crate::screens::route;

#[derive(Clone, PartialEq)]
enum Ask {
    Review {
        review: Review,
        merges: bool,
    },
    Resume(String),
    MakeWay(String),
    Retrying(String),
    Finished(String),
    /// A task that a member took on by itself.
    Settle(Status),
    Unclaimed(i64),
}

pub fn decision(detail: Memo<TaskDetail>, diff_is_shown: Signal<bool>) -> AnyView {
    let ask = Memo::new(move |_| {
        let TaskDetail { task, run, .. } = &*detail.read();
        let Some(run) = run else {
            return match task.status {
                Status::Done => Some(Ask::Finished(task.result.clone().unwrap_or_default())),
                Status::Open => Some(Ask::Unclaimed(task.id)),
                Status::Failed | Status::Canceled => None,
                status => Some(Ask::Settle(status)),
            };
        };
        match &run.stage {
            Stage::Reviewing => {
                Some(Ask::Review { review: run.review(task)?, merges: run.holder_is_last() })
            }
            Stage::Blocked { reason, .. } => Some(Ask::Resume(reason.clone())),
            Stage::Merging { progress: Progress { obstacle, .. } } => {
                obstacle.clone().map(Ask::MakeWay)
            }
            Stage::Working { .. } => task.reason.clone().map(Ask::Retrying),
            Stage::Done => task.result.clone().map(Ask::Finished),
            Stage::Checking | Stage::Canceled => None,
        }
    });
    // One draft for the task, so that words written to a review outlive it if it is overtaken.
    let address = route(&format!("tasks/{}", detail.read_untracked().task.id));
    let words = draft(address.clone(), String::new());
    let content = move || {
        Some(match ask.get()? {
            Ask::Review { review, merges } => review_form(review, merges, words, diff_is_shown),
            Ask::Resume(reason) => resume_form(format!("{address}/resume"), reason, words),
            Ask::MakeWay(reason) => {
                callout(Status::Blocked, "Approved, and waiting to merge", said(reason))
            }
            Ask::Retrying(reason) => callout(Status::Blocked, "An attempt failed", said(reason)),
            Ask::Finished(result) => callout(Status::Done, "Done", said(result)),
            Ask::Settle(status) => settle_form(format!("{address}/move"), status),
            Ask::Unclaimed(id) => {
                let how = format!("A member starts on it with `a2a task-claim {id} --as NAME`.");
                callout(Status::Open, "Waiting for a member", said(how))
            }
        })
    };
    content.into_any()
}

fn said(text: String) -> AnyView {
    view! { <Markdown text /> }.into_any()
}

fn callout(status: Status, title: &str, content: AnyView) -> AnyView {
    let icon = match status {
        Status::Done => LuCircleCheck,
        Status::InProgress => LuPlay,
        Status::Open | Status::InReview => LuInbox,
        _ => LuCirclePause,
    };
    view! {
        <section class="callout stack" data-status=status.as_str()>
            <h2>
                <Icon icon />
                {title.to_owned()}
            </h2>
            {content}
        </section>
    }
    .into_any()
}

fn review_form(
    review: Review,
    merges: bool,
    words: Draft<String>,
    diff_is_shown: Signal<bool>,
) -> AnyView {
    let (submit, address) = (Submit::default(), route(&format!("reviews/{}", review.id)));
    let (approval, rejection) = (format!("{address}/approve"), format!("{address}/reject"));
    let has_feedback = move || !words.value.read().trim().is_empty();
    let approve = move |_| submit.post(approval.clone(), &(), |_: IgnoredAny| ());
    let reject = move || {
        let feedback = words.value.get_untracked();
        submit
            .post(rejection.clone(), &Rejection { feedback }, move |_: IgnoredAny| words.discard());
    };

    let commit = short_commit(&review.commit);
    let proof = match review.checks.len() {
        _ if review.empty => "The team changed nothing, so there is nothing to merge.".to_owned(),
        0 => format!("This team has no checks, so nothing was run on {commit}."),
        passed => format!(
            "{} passed on {commit}. Your approval holds for that commit only.",
            count(passed, "check")
        ),
    };
    let label = match (merges, review.empty) {
        (false, _) => "Approve and pass on".to_owned(),
        (true, true) => "Accept with no changes".to_owned(),
        (true, false) => format!("Approve and merge into {}", review.target),
    };
    let form = view! {
        <Form class="stack" submit on_submit=reject>
            <p>
                {proof} " " <a href="#changes" hidden=review.empty>
                    "See the changes"
                </a>
            </p>
            <Field label="Feedback">
                <TextArea
                    value=words.value
                    rows=2
                    placeholder="To send it back, say what has to change"
                />
            </Field>
            <div class="actions">
                // Approving would throw the feedback away.
                <button
                    type="button"
                    class="button primary"
                    disabled=move || has_feedback() || !diff_is_shown.get()
                    on:click=approve
                >
                    <Icon icon=LuGitMerge />
                    {label}
                </button>
                <button class="button" disabled=move || !has_feedback()>
                    <Icon icon=LuUndo2 />
                    "Send back"
                </button>
            </div>
        </Form>
    };
    callout(Status::InReview, "Ready for your review", form.into_any())
}

fn settle_form(address: String, status: Status) -> AnyView {
    let (submit, address) = (Submit::default(), StoredValue::new(address));
    let move_to = move |to| {
        submit.post(
            address.get_value(),
            &Move { to, result: None, member: None },
            |_: IgnoredAny| (),
        )
    };
    let title = match status {
        Status::InProgress => "Under way",
        Status::Blocked => "Marked as blocked",
        _ => "Marked as ready for review",
    };
    let form = view! {
        <Form class="stack" submit on_submit=move || move_to(WorkState::InProgress)>
            <p>"A member took this task on by itself, so Baton has no diff or checks for it."</p>
            <div class="actions">
                <button
                    type="button"
                    class="button primary"
                    hidden=status == Status::Blocked
                    on:click=move |_| move_to(WorkState::Done)
                >
                    "Mark as done"
                </button>
                <button class="button" hidden=status == Status::InProgress>
                    <Icon icon=LuUndo2 />
                    "Put back in progress"
                </button>
                <button type="button" class="button" on:click=move |_| move_to(WorkState::Planned)>
                    "Open it to anyone"
                </button>
            </div>
        </Form>
    };
    callout(status, title, form.into_any())
}

fn resume_form(address: String, reason: String, words: Draft<String>) -> AnyView {
    let submit = Submit::default();
    let resume = move || {
        submit.post(
            address.clone(),
            &Note { text: words.value.get_untracked() },
            move |_: IgnoredAny| words.discard(),
        )
    };
    let form = view! {
        <Form class="stack" submit on_submit=resume>
            <Markdown text=reason />
            <Field
                label="Guidance"
                hint="Resuming grants the team's amount again of any limit that ran out."
            >
                <TextArea
                    value=words.value
                    rows=2
                    placeholder="Optional. It goes into the next brief."
                />
            </Field>
            <button class="button primary">
                <Icon icon=LuPlay />
                "Resume the run"
            </button>
        </Form>
    };
    callout(Status::Blocked, "The run has stopped", form.into_any())
}
