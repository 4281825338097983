use baton_model::task::Status;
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
pub fn StatusBadge(status: Status) -> impl IntoView {
    view! {
        <span class="badge" data-status=status.as_str()>
            <StatusDot status />
            {status_label(status)}
        </span>
    }
}
