//! What the task asks of the person just now.

use baton_model::attempt::{Rejection, Report};
use baton_model::chain::Review;
use baton_model::flow::{Delivery, PLAIN_FOLDER, Progress, Stage};
use baton_model::task::{Status, Task, TaskDetail};
use baton_model::text::{count, short_commit};
use icondata_lu::{
    LuCircleCheck, LuCirclePause, LuGitMerge, LuInbox, LuPlay, LuTriangleAlert, LuUndo2,
};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::escalation::{Escalation, escalation};
use super::question::{Asked, question};
use super::steering::{Standing, steering};
use crate::components::{Field, Form, Icon, Markdown, TextArea};
use crate::data::{Draft, Submit, draft};
use crate::screens::crews::Crews;
use crate::screens::{route, task_page};

#[derive(Clone, PartialEq)]
enum Ask {
    Review { review: Review, delivery: Option<Delivery> },
    Resume(Escalation),
    Turn { name: String, about: String },
    Subtask(i64, String),
    Held(String),
    Question(Asked),
    MakeWay(String),
    Retrying(String),
    Steer(Standing),
}

pub fn decision(detail: Memo<TaskDetail>, diff_is_shown: Signal<bool>, crews: Crews) -> AnyView {
    let ask = Memo::new(move |_| {
        let TaskDetail { task, run, related, .. } = &*detail.read();
        let Some(run) = run.as_ref().filter(|run| !run.has_ended()) else {
            return Some(Ask::Steer(Standing::of(task)));
        };
        let is_stopped_part = |it: &&Task| {
            it.needs_person() && run.live_branches().any(|branch| branch.task == it.id)
        };
        match &run.stage {
            _ if let Some(question) = run.question.clone() => {
                let (member, role) =
                    (run.member_name(run.holder).to_owned(), run.roles[run.holder].name.clone());
                Some(Ask::Question(Asked { task: task.id, member, role, question }))
            }
            Stage::Working { retry: Some(retry) } if retry.for_quota => {
                Some(Ask::Held(retry.after.clone()))
            }
            Stage::Reviewing => Some(Ask::Review {
                review: run.review(task)?,
                delivery: run.is_finishing().then_some(run.delivery),
            }),
            Stage::Blocked { reason, .. } => Some(Ask::Resume(Escalation::of(run, reason))),
            Stage::Asking => Some(Ask::Turn {
                name: run.member_name(run.holder).to_owned(),
                about: run.roles[run.holder].description.clone(),
            }),
            Stage::Held { reason, .. } => Some(Ask::Held(reason.clone())),
            _ if let Some(part) = related.iter().find(is_stopped_part) => {
                Some(Ask::Subtask(part.id, part.reason.clone()?))
            }
            Stage::Merging { progress: Progress { obstacle, .. } } => {
                obstacle.clone().map(Ask::MakeWay)
            }
            Stage::Working { .. } => task.reason.clone().map(Ask::Retrying),
            _ => None,
        }
    });
    // One draft for the task, so that words written to a review outlive it if it is overtaken.
    let address = route(&format!("tasks/{}", detail.read_untracked().task.id));
    let words = draft(address.clone(), String::new());
    let content = move || {
        Some(match ask.get()? {
            Ask::Review { review, delivery } => review_form(review, delivery, words, diff_is_shown),
            Ask::Resume(stopped) => escalation(format!("{address}/resume"), stopped, words),
            Ask::Turn { name, about } => turn_form(&address, &name, about, words),
            Ask::Question(asked) => question(asked, words),
            Ask::Held(reason) => callout(Status::Open, "Waiting", said(reason)),
            Ask::Subtask(id, reason) => {
                let link = view! {
                    <a class="button" href=task_page(id)>
                        {format!("Open task {id}")}
                    </a>
                };
                callout(Status::Blocked, "A subtask needs you", (said(reason), link).into_any())
            }
            Ask::MakeWay(reason) => {
                callout(Status::Blocked, "Approved, and waiting to merge", said(reason))
            }
            Ask::Retrying(reason) => callout(Status::Blocked, "An attempt failed", said(reason)),
            Ask::Steer(standing) => steering(standing, detail, crews.clone()),
        })
    };
    content.into_any()
}

pub fn caution(text: String) -> AnyView {
    view! {
        <p class="caution">
            <Icon icon=LuTriangleAlert />
            <span>{text}</span>
        </p>
    }
    .into_any()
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
    delivery: Option<Delivery>,
    words: Draft<String>,
    diff_is_shown: Signal<bool>,
) -> AnyView {
    let (submit, address) = (Submit::default(), route(&format!("reviews/{}", review.id)));
    let (approval, rejection) = (format!("{address}/approve"), format!("{address}/reject"));
    let has_feedback = move || !words.value.read().trim().is_empty();
    let approve = move |_| submit.post(approval.clone(), &(), |_: IgnoredAny| ());
    let reject = move || {
        let feedback = words.value.get_untracked();
        submit.post(rejection.clone(), &Rejection::from(feedback), move |_: IgnoredAny| {
            words.discard()
        });
    };

    let commit = short_commit(&review.commit);
    let proof = match review.checks.len() {
        _ if delivery == Some(Delivery::Rehearsal) => {
            "This is a rehearsal: scripts stood in for the members, and no check was run."
                .to_owned()
        }
        _ if review.empty && review.target == PLAIN_FOLDER => {
            "The team wrote no file, so its last summary is the result.".to_owned()
        }
        0 if review.target == PLAIN_FOLDER => {
            "Your folder stays as it is. The result is below, to read and download.".to_owned()
        }
        _ if review.empty => "The team changed nothing, so there is nothing to merge.".to_owned(),
        0 => format!("This team has no checks, so nothing was run on {commit}."),
        passed => format!(
            "{} passed on {commit}. Your approval holds for that commit only.",
            count(passed, "check")
        ),
    };
    let label = match (delivery, review.empty) {
        (None, _) => "Approve and pass on".to_owned(),
        (Some(Delivery::Merge), true) => "Accept with no changes".to_owned(),
        (Some(Delivery::Merge), false) => format!("Approve and merge into {}", review.target),
        (Some(_), _) => "Approve".to_owned(),
    };
    let icon = if delivery == Some(Delivery::Merge) { LuGitMerge } else { LuCircleCheck };
    let cautions = review.cautions().into_iter().map(caution).collect_view();
    let form = view! {
        <Form class="stack" submit on_submit=reject>
            <p>
                {proof} " " <a href="#changes" hidden=review.empty>
                    "See the changes"
                </a>
            </p>
            {cautions}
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
                    <Icon icon />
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

/// The turn of a member that is a person.
fn turn_form(address: &str, name: &str, instructions: String, words: Draft<String>) -> AnyView {
    let submit = Submit::default();
    let (done, rejection) = (format!("{address}/done"), format!("{address}/reject"));
    let (text, sent) = (move || words.value.get_untracked(), move |_: IgnoredAny| words.discard());
    let hand_on =
        move || submit.post(done.clone(), &Report { summary: text(), ..Report::default() }, sent);
    let reject = move |_| submit.post(rejection.clone(), &Rejection::from(text()), sent);
    let is_blank = move || words.value.read().trim().is_empty();
    let form = view! {
        <Form class="stack" submit on_submit=hand_on>
            <p>{instructions}</p>
            <Field label="Your answer">
                <TextArea value=words.value rows=3 placeholder="The next member reads this" />
            </Field>
            <div class="actions">
                <button class="button primary" disabled=is_blank>
                    <Icon icon=LuPlay />
                    "Hand it on"
                </button>
                <button type="button" class="button" disabled=is_blank on:click=reject>
                    <Icon icon=LuUndo2 />
                    "Send back"
                </button>
            </div>
        </Form>
    };
    callout(Status::InReview, &format!("Your turn, as {name}"), form.into_any())
}
