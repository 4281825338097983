//! The run's spending, tasks and feed, at the moment that is shown.

use baton_model::event::{Change, Event};
use baton_model::task::{Status, Task};
use baton_model::text::{grouped, headline};
use leptos::prelude::*;

use super::View;
use crate::components::{Mark, StatusDot, display_name, duration, holder, status_label};
use crate::screens::{page, task_page};

const NEWS_SHOWN: usize = 30;

pub fn meters(view: View) -> AnyView {
    let all = Memo::new(move |_| {
        let (spent, allowed) = (view.scene.read().spent, view.run.read().allowance);
        let cost = match spent.usd {
            None if spent.tokens > 0 => "Unknown".to_owned(),
            usd => format!("${:.2}{}", usd.unwrap_or(0.0), if spent.unpriced { "+" } else { "" }),
        };
        [
            ("Cost", cost, format!("${:.2}", allowed.usd), spent.usd.unwrap_or(0.0) / allowed.usd),
            (
                "Tokens",
                grouped(spent.tokens),
                grouped(allowed.tokens),
                spent.tokens as f64 / allowed.tokens as f64,
            ),
            (
                "Work",
                duration(spent.work_millis),
                format!("{} min", allowed.minutes),
                spent.work_millis as f64 / 60_000.0 / allowed.minutes,
            ),
            (
                "Messages",
                grouped(spent.messages),
                grouped(allowed.messages),
                spent.messages as f64 / allowed.messages.max(1) as f64,
            ),
        ]
    });
    let meter = |(name, used, limit, part): (&'static str, String, String, f64)| {
        let is_high = part >= 0.8;
        view! {
            <label>
                <span class="muted">{name}</span>
                <span>
                    <strong>{used}</strong>
                    <span class="muted">{format!(" of {limit}")}</span>
                </span>
                <progress class:high=is_high value=format!("{part:.3}")></progress>
            </label>
        }
    };
    view! {
        <section class="meters" aria-label="Spending">
            {move || all.get().map(meter)}
        </section>
    }
    .into_any()
}

pub fn board(view: View) -> AnyView {
    let tasks = Memo::new(move |_| Vec::from_iter(view.scene.read().tasks.values().cloned()));
    let card = |task: &Task| {
        view! {
            <a class="card" href=task_page(task.id)>
                <strong>
                    {task.title.clone()} <span class="muted">{format!(" #{}", task.id)}</span>
                </strong>
                {task
                    .reason
                    .as_ref()
                    .map(|reason| view! { <span class="reason muted">{reason.clone()}</span> })}
                <span class="holder">{holder(task)}</span>
            </a>
        }
    };
    let column = move |&status: &Status| {
        let cards = Vec::from_iter(tasks.read().iter().filter(|it| it.status == status).map(card));
        (!cards.is_empty()).then(|| {
            view! {
                <div class="column" role="group" aria-label=status_label(status)>
                    <h2>
                        <StatusDot status />
                        {status_label(status)}
                        <span class="count">{cards.len()}</span>
                    </h2>
                    {cards}
                </div>
            }
        })
    };
    view! {
        <section class="stack run-board" aria-label="The run's board">
            <h2>"Board"</h2>
            {move || Status::ALL.iter().map(column).collect_view()}
        </section>
    }
    .into_any()
}

pub fn feed(view: View) -> AnyView {
    let news = Memo::new(move |_| {
        let events = &view.page.read().history.events[..view.seen.get()];
        let line = |Event { seq, at, change, .. }: &Event| {
            let (who, what, words) = match change {
                Change::MessageSent { message } => (
                    message.sender.as_str(),
                    format!("to {}", message.recipient.as_deref().map_or("everyone", display_name)),
                    message.body.clone(),
                ),
                Change::StepAdded { step, .. } => {
                    (step.who(), step.action.phrase(), step.action.note())
                }
                _ => return None,
            };
            Some((
                *seq,
                who.to_owned(),
                what,
                headline(&words, 240),
                duration((at - events[0].at).max(0) as u64),
            ))
        };
        Vec::from_iter(events.iter().rev().filter_map(line).take(NEWS_SHOWN))
    });
    let item = |(_, who, what, words, when): (i64, String, String, String, String)| {
        view! {
            <li>
                <Mark name=who.clone() />
                <div>
                    <p class="byline">
                        <span>
                            <strong>{display_name(&who).to_owned()}</strong>
                            {format!(" {what}")}
                        </span>
                        <time>{format!("at {when}")}</time>
                    </p>
                    {(!words.is_empty()).then(|| view! { <p class="muted">{words}</p> })}
                </div>
            </li>
        }
    };
    view! {
        <section class="stack run-feed" aria-label="The run's feed">
            <header class="panel-header">
                <h2>"Feed"</h2>
                <a href=page(&format!("feed?task={}", view.root()))>"All of it"</a>
            </header>
            <p class="muted" hidden=move || !news.read().is_empty()>
                "Nothing has been said or handed off yet."
            </p>
            <ol class="chain">
                <For each=move || news.get() key=|it| it.0 children=item />
            </ol>
        </section>
    }
    .into_any()
}
