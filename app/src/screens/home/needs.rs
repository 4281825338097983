//! Each thing that waits for the person, with its answer in place.

use baton_model::attention::{Need, NeedKind};
use baton_model::message::{Message, NewMessage};
use baton_model::paths;
use baton_model::task::{DEFAULT_PRIORITY, Status};
use icondata_lu::{
    LuBell, LuCircleCheck, LuCirclePause, LuGitMerge, LuMessageSquare, LuShieldAlert, LuUser,
};
use leptos::context::Provider;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::{HtmlDetailsElement, Notification, NotificationPermission};

use crate::components::{Ago, Button, Icon, PriorityMark, typing_in};
use crate::data::{CurrentProject, Everything, draft, notification_permission};
use crate::screens::{route, task};

pub fn needs(all: RwSignal<Everything>) -> AnyView {
    // Only at first, so that no button ever arrives under the pointer.
    let first = all.read_untracked().attention.needs.first().map(Need::key);
    let left_out = move || all.with(|it| it.attention.count - it.attention.needs.len() as i64);
    let is_empty = move || all.read().attention.needs.is_empty();
    let shown = Memo::new(move |last: Option<&Vec<Need>>| {
        let mut needs = all.read().attention.needs.clone();
        // A row that moves loses the focus.
        if let Some(last) = last.filter(|_| typing_in().is_some()) {
            needs.sort_by_cached_key(|need| {
                last.iter().position(|it| it.key() == need.key()).unwrap_or(usize::MAX)
            });
        }
        needs
    });
    view! {
        <section class="stack" aria-label="Needs you">
            <header class="panel-header">
                <h1>"Needs you"</h1>
                {notifications()}
            </header>
            <p class="panel all-clear" data-status="done" hidden=move || !is_empty()>
                <Icon icon=LuCircleCheck />
                "Nothing needs you. Reviews, questions and runs that have stopped will be here."
            </p>
            <ul class="rows" hidden=is_empty>
                <For
                    each=move || shown.get()
                    key=|it| (it.key(), it.about.clone())
                    children=move |it| {
                        let starts_open = first == Some(it.key());
                        let latest = Memo::new(move |_| {
                            shown
                                .read()
                                .iter()
                                .find(|new| new.key() == it.key())
                                .unwrap_or(&it)
                                .clone()
                        });
                        need(latest, starts_open)
                    }
                />
            </ul>
            <p class="hint" hidden=move || left_out() <= 0>
                {move || format!("{} more are on their projects' Reviews pages.", left_out())}
            </p>
        </section>
    }
    .into_any()
}

fn notifications() -> impl IntoView {
    let can_ask = RwSignal::new(false);
    let look = move || {
        can_ask.try_set(notification_permission() == Some(NotificationPermission::Default));
    };
    Effect::new(look);
    let ask = move || {
        spawn_local(async move {
            if let Ok(answer) = Notification::request_permission() {
                let _ = wasm_bindgen_futures::JsFuture::from(answer).await;
            }
            look();
        })
    };
    move || {
        can_ask
            .get()
            .then(|| view! { <Button class="quiet" icon=LuBell label="Notify me" act=ask /> })
    }
}

fn need(latest: Memo<Need>, starts_open: bool) -> AnyView {
    let Need { project, kind, since, about, task, message, .. } = latest.get_untracked();
    let urgency = move || {
        let priority = latest.read().priority;
        (priority < DEFAULT_PRIORITY).then(|| view! { <PriorityMark priority /> })
    };
    let (icon, status, word) = match kind {
        NeedKind::Permission => (LuShieldAlert, Status::InReview, "Permission"),
        NeedKind::Question => (LuMessageSquare, Status::InReview, "Question"),
        NeedKind::Escalation => (LuCirclePause, Status::Blocked, "Stopped"),
        NeedKind::Turn => (LuUser, Status::InReview, "Your turn"),
        NeedKind::Review => (LuGitMerge, Status::InReview, "Review"),
    };
    let (was_opened, place) =
        (RwSignal::new(false), task.map_or(project.clone(), |id| format!("{project} #{id}")));
    let is_wanted = Memo::new(move |_| starts_open || was_opened.get());
    let page =
        task.map_or(paths::project_page(&project, "feed"), |id| paths::task_page(&project, id));
    let answer = move || {
        is_wanted.get().then(|| {
            message.clone().map_or_else(|| task::answer(task.unwrap_or_default()), request)
        })
    };
    let details = NodeRef::<leptos::html::Details>::new();
    // It may have been opened before the page could respond.
    let look = move || {
        was_opened.update(|it| *it |= details.get().is_some_and(|it: HtmlDetailsElement| it.open()))
    };
    Effect::new(look);
    view! {
        <li>
            <details class="need" node_ref=details open=starts_open on:toggle=move |_| look()>
                <summary class="row" data-status=status.as_str()>
                    <Icon icon />
                    <span class="row-text">
                        <strong>
                            {move || latest.read().title.clone()} " "
                            <span class="muted">{place}</span>
                        </strong>
                        <span class="muted truncate">{about}</span>
                    </span>
                    <span class="row-end">
                        {urgency} <span class="badge">{word}</span> <Ago at=since />
                    </span>
                </summary>
                <div class="stack">
                    <Provider value=CurrentProject(
                        Memo::new(move |_| project.clone()),
                    )>{answer}</Provider>
                    <a href=page>
                        {if task.is_some() { "Open the task" } else { "Open the feed" }}
                    </a>
                </div>
            </details>
        </li>
    }
    .into_any()
}

fn request(Message { id, sender, body, .. }: Message) -> AnyView {
    let words = draft(route(&format!("messages {id}")), String::new());
    let reply = NewMessage { to: sender, reply_to: Some(id), ..NewMessage::default() };
    task::reply_form(body, reply, "It waits for this", words)
}
