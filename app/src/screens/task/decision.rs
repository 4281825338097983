//! What the task asks of the person just now.

use baton_model::flow::{Delivery, Progress, Stage};
use baton_model::github::PullRequest;
use baton_model::review::Review;
use baton_model::task::{Status, Task, TaskDetail};
use leptos::prelude::*;

use super::callout::{callout, said};
use super::escalation::{Escalation, escalation};
use super::question::{Asked, question};
use super::reading::Reading;
use super::review::{review_form, turn_form};
use super::steering::{Standing, steering};
use super::takeover::takeover;
use crate::components::pull_request_link;
use crate::data::draft;
use crate::screens::crews::Crews;
use crate::screens::{route, task_page};

#[derive(Clone, PartialEq)]
enum Ask {
    Review { review: Box<Review>, delivery: Option<Delivery> },
    Resume(Escalation),
    TakenOver { member: String, converses: bool },
    InPullRequest(PullRequest),
    Turn { name: String, about: String },
    Subtask(i64, String),
    Held(String),
    Question(Asked),
    MakeWay(String),
    Retrying(String),
    Steer(Standing),
}

pub fn decision(detail: Memo<TaskDetail>, reading: Reading, crews: Crews) -> AnyView {
    let ask = Memo::new(move |_| {
        let TaskDetail { task, run, related, attempts, .. } = &*detail.read();
        let Some(run) = run.as_ref().filter(|run| !run.has_ended()) else {
            return Some(Ask::Steer(Standing::of(task)));
        };
        let is_stopped_part = |it: &&Task| {
            it.waits_for_person() && run.live_branches().any(|branch| branch.task == it.id)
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
                review: run.review(task)?.into(),
                delivery: (run.is_finishing() && run.parent.is_none()).then_some(run.delivery),
            }),
            _ if run.is_taken_over => {
                let member = run.member_name(run.holder).to_owned();
                let converses = attempts.iter().any(|it| {
                    it.member == member && it.conversation.is_some() && it.runtime.cli().is_some()
                });
                Some(Ask::TakenOver { member, converses })
            }
            Stage::Blocked { reason, .. } => Some(Ask::Resume(Escalation::of(run, reason))),
            Stage::Asking => Some(Ask::Turn {
                name: run.member_name(run.holder).to_owned(),
                about: run.roles[run.holder].description.clone(),
            }),
            Stage::Held { reason, .. } => Some(Ask::Held(reason.clone())),
            _ if let Some(part) = related.iter().find(is_stopped_part) => {
                let reason = part.reason.as_deref().unwrap_or("Its work waits for your review.");
                Some(Ask::Subtask(part.id, reason.to_owned()))
            }
            Stage::Merging { progress: Progress { obstacle, .. } } => {
                let request = run.pull_request.clone().filter(|_| run.waits_for_pull_request());
                obstacle.clone().map(Ask::MakeWay).or(request.map(Ask::InPullRequest))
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
            Ask::Review { review, delivery } => review_form(*review, delivery, words, reading),
            Ask::Resume(stopped) => escalation(format!("{address}/resume"), stopped, words),
            Ask::Turn { name, about } => turn_form(&address, &name, about, words, reading),
            Ask::TakenOver { member, converses } => {
                takeover(detail.read_untracked().task.id, member, converses, words)
            }
            Ask::InPullRequest(PullRequest { number, url, .. }) => {
                let link = pull_request_link(&url, format!("Pull request {number}"));
                let words = view! {
                    <p>
                        {link}
                        " is open. CI failures and review comments go back to the author, and the task is done once it is merged."
                    </p>
                };
                callout(Status::InProgress, "Approved, and waiting on GitHub", words.into_any())
            }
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
    view! {
        <div class="decision" id=reading.anchor("decision")>
            {content}
        </div>
    }
    .into_any()
}
