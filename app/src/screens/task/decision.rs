//! What the task asks of the person just now.

use baton_model::attempt::Rejection;
use baton_model::chain::Review;
use baton_model::flow::{Progress, Stage};
use baton_model::task::{Note, Status, TaskDetail};
use baton_model::text::{count, short_commit};
use icondata_lu::{LuCircleCheck, LuCirclePause, LuGitMerge, LuInbox, LuPlay, LuUndo2};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::steering::{Standing, steering};
use crate::components::{Field, Form, Icon, Markdown, TextArea};
use crate::data::{Draft, Submit, draft};
use crate::screens::crews::Crews;
use crate::screens::route;

#[derive(Clone, PartialEq)]
enum Ask {
    Review { review: Review, merges: bool },
    Resume(String),
    MakeWay(String),
    Retrying(String),
    Steer(Standing),
}

pub fn decision(detail: Memo<TaskDetail>, diff_is_shown: Signal<bool>, crews: Crews) -> AnyView {
    let ask = Memo::new(move |_| {
        let TaskDetail { task, run, .. } = &*detail.read();
        let Some(run) = run.as_ref().filter(|run| !run.has_ended()) else {
            return Some(Ask::Steer(Standing::of(task)));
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
            Stage::Checking | Stage::Done | Stage::Canceled => None,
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
            Ask::Steer(standing) => steering(standing, detail, crews.clone()),
        })
    };
    content.into_any()
}

pub fn said(text: String) -> AnyView {
    view! { <Markdown text /> }.into_any()
}

pub fn callout(status: Status, title: &str, content: AnyView) -> AnyView {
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
