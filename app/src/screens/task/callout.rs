//! Notices that stand out from a page.

use baton_model::task::Status;
use icondata_lu::{LuCircleCheck, LuCirclePause, LuInbox, LuPlay, LuTriangleAlert};
use leptos::prelude::*;

use crate::components::{Icon, Markdown};

pub fn caution(text: String) -> AnyView {
    // What stands between backticks is a command.
    let piece = |(at, piece): (usize, &str)| match (at % 2, piece.to_owned()) {
        (0, words) => words.into_any(),
        (_, command) => view! { <code>{command}</code> }.into_any(),
    };
    view! {
        <p class="caution">
            <Icon icon=LuTriangleAlert />
            <span>{text.split('`').enumerate().map(piece).collect_view()}</span>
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
