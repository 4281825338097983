//! What is running, and what has ended since the person last looked.

use baton_model::attention::ProjectTask;
use baton_model::text::headline;
use baton_model::{Millis, paths};
use leptos::prelude::*;

use crate::components::{Ago, Since, StatusDot, every, holder, standing};
use crate::data::Everything;

/// Of those that the person has already seen.
const OLD_ONES: usize = 5;
const LAST_SEEN: &str = "last seen";

pub fn running(all: RwSignal<Everything>) -> AnyView {
    let tasks = Memo::new(move |_| all.read().attention.running.clone());
    let running = |placed: ProjectTask| {
        let end = view! {
            <span class="holder">{holder(&placed.task)}</span>
            <Since at=placed.task.since />
        };
        let page = if placed.task.team.is_some() { "/run" } else { "" };
        row(placed, page, end.into_any())
    };
    view! {
        <section class="stack" aria-label="Running" hidden=move || tasks.read().is_empty()>
            <h2>"Running"</h2>
            <ul class="rows">{move || tasks.get().into_iter().map(running).collect_view()}</ul>
        </section>
    }
    .into_any()
}

pub fn lately(all: RwSignal<Everything>) -> AnyView {
    let ended = Memo::new(move |_| all.read().attention.ended.clone());
    let last_seen = last_seen(ended);
    let new_ones = Memo::new(move |_| {
        ended.read().iter().take_while(|it| it.task.since > last_seen.get()).count()
    });
    let title = move || if new_ones.get() > 0 { "Since your last visit" } else { "Lately" };
    let summary = move || {
        let mut counts = std::collections::BTreeMap::new();
        for placed in ended.read().iter().take(new_ones.get()) {
            *counts.entry(standing(&placed.task)).or_insert(0) += 1;
        }
        Vec::from_iter(
            counts.iter().map(|((_, word), count)| format!("{count} {}", word.to_lowercase())),
        )
        .join(", ")
    };
    let rows = move || {
        let shown = if new_ones.get() > 0 { new_ones.get() } else { OLD_ONES };
        let ended = ended.get().into_iter().take(shown).map(|placed| {
            let end = view! {
                <span class="muted cost">{standing(&placed.task).1}</span>
                <Ago at=placed.task.since />
            };
            row(placed, "", end.into_any())
        });
        ended.collect_view()
    };
    view! {
        <section class="stack" aria-label=title hidden=move || ended.read().is_empty()>
            <h2>{title} " " <span class="muted">{summary}</span></h2>
            <ul class="rows">{rows}</ul>
        </section>
    }
    .into_any()
}

/// The end of the latest task that this browser showed at an earlier visit.
fn last_seen(ended: Memo<Vec<ProjectTask>>) -> RwSignal<Millis> {
    let (last_seen, storage) =
        (RwSignal::new(Millis::MAX), || window().local_storage().ok().flatten());
    Effect::new(move || {
        last_seen
            .set(storage().and_then(|it| it.get_item(LAST_SEEN).ok()??.parse().ok()).unwrap_or(0))
    });
    // A tab that is left open overnight has not been looked at.
    every(2000, move || {
        if let Some(latest) =
            ended.read_untracked().first().filter(|_| document().has_focus() == Ok(true))
        {
            let _ = storage().map(|it| it.set_item(LAST_SEEN, &latest.task.since.to_string()));
        }
    });
    last_seen
}

fn row(ProjectTask { project, task }: ProjectTask, page: &str, end: AnyView) -> AnyView {
    let (status, _) = standing(&task);
    let about = task
        .reason
        .or(task.result)
        .map(|words| view! { <span class="muted truncate">{headline(&words, 200)}</span> });
    let cost = task
        .cost
        .filter(|it| it.usd.is_some())
        .map(|it| view! { <span class="cost">{it.to_string()}</span> });
    view! {
        <li>
            <a class="row" href=paths::task_page(&project, task.id) + page>
                <StatusDot status />
                <span class="row-text">
                    <strong>
                        {task.title} " "
                        <span class="muted">{format!("{project} #{}", task.id)}</span>
                    </strong>
                    {about}
                </span>
                <span class="row-end">{cost} {end}</span>
            </a>
        </li>
    }
    .into_any()
}
