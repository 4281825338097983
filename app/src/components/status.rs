use baton_model::task::{Status, Task};
use leptos::prelude::*;

pub fn status_label(status: Status) -> &'static str {
    match status {
        Status::Open => "Open",
        Status::InProgress => "In progress",
        Status::Blocked => "Blocked",
        Status::InReview => "In review",
        Status::Done => "Done",
        Status::Failed => "Failed",
        Status::Canceled => "Canceled",
    }
}

/// Its colour and its word. Work that changed nothing is not shown as a success.
pub fn standing(task: &Task) -> (Status, &'static str) {
    match task.outcome.filter(|_| task.status == Status::Done) {
        Some(outcome) => (Status::Canceled, outcome.title()),
        None => (task.status, status_label(task.status)),
    }
}

/// For a [`super::Select`], after a blank choice with the label `first`.
pub fn status_options(first: &str) -> Vec<(String, String)> {
    let all =
        Status::ALL.iter().map(|&status| (status.to_string(), status_label(status).to_owned()));
    [(String::new(), first.to_owned())].into_iter().chain(all).collect()
}

#[component]
pub fn StatusDot(status: Status) -> impl IntoView {
    view! { <span class="dot" data-status=status.as_str()></span> }
}

#[component]
pub fn StatusBadge(standing: (Status, &'static str)) -> impl IntoView {
    let (status, label) = standing;
    badge(status, (view! { <StatusDot status /> }, label))
}

pub fn badge(status: Status, content: impl IntoView + 'static) -> AnyView {
    view! {
        <span class="badge" data-status=status.as_str()>
            {content}
        </span>
    }
    .into_any()
}
