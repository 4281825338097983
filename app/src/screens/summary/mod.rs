//! What came of the night's work, and what is left for me?

use baton_model::Result;
use baton_model::recap::{DEFAULT_HOURS, Entry, Recap, Standing};
use baton_model::review::conflict_with;
use baton_model::task::Status;
use baton_model::text::{count, grouped};
use icondata_lu::LuSunrise;
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use super::{page, task_page};
use crate::components::{Empty, PageHeader, StatusDot, badge};
use crate::data::{Api, Screen, Topic, screen};

const PERIODS: [(u32, &str); 3] = [(DEFAULT_HOURS, "Last day"), (72, "3 days"), (168, "Week")];

impl Screen for Recap {
    type Key = u32;

    fn topic(_: &u32) -> Option<Topic> {
        Some(Topic::Board)
    }

    async fn load(api: &mut Api, hours: u32, _: Option<Self>) -> Result<Self> {
        api.get(&format!("recap?hours={hours}")).await
    }
}

#[component]
pub fn Summary() -> impl IntoView {
    let address = use_query_map();
    let hours = Memo::new(move |_| {
        address.read().get_str("hours").and_then(|it| it.parse().ok()).unwrap_or(DEFAULT_HOURS)
    });
    let period = move |(length, label): (u32, &'static str)| {
        view! {
            <a
                href=page(&format!("summary?hours={length}"))
                aria-current=move || (hours.get() == length).then_some("true")
            >
                {label}
            </a>
        }
    };
    view! {
        <PageHeader title="Summary">
            <nav class="segments" aria-label="Period">
                {PERIODS.map(period)}
            </nav>
        </PageHeader>
        {screen(move || hours.get(), summary)}
    }
    .into_any()
}

fn summary(recap: RwSignal<Recap>) -> AnyView {
    let nothing = || {
        view! {
            <Empty icon=LuSunrise title="No runs in this time">
                <p>
                    "Queue a batch of issues in the evening, and each one's outcome is here in the morning."
                </p>
                <a class="button" href=page("import")>
                    "Import issues"
                </a>
            </Empty>
        }
    };
    let total = move || {
        let Recap { entries, cost } = &*recap.read();
        format!("{}: {} tokens, {cost}.", count(entries.len(), "run"), grouped(cost.tokens))
    };
    let section = move |&standing: &Standing| {
        let entries = Memo::new(move |_| {
            Vec::from_iter(
                recap.read().entries.iter().filter(|it| it.standing == standing).cloned(),
            )
        });
        view! {
            <section
                class="stack"
                aria-label=standing.title()
                hidden=move || entries.read().is_empty()
            >
                <h2>
                    {standing.title()} " " <span class="muted">{move || entries.read().len()}</span>
                </h2>
                <ul class="rows">
                    <For each=move || entries.get() key=|it| format!("{it:?}") children=row />
                </ul>
            </section>
        }
    };
    view! {
        <Show when=move || !recap.read().entries.is_empty() fallback=nothing>
            <div class="content stack wide-gaps">
                <p class="muted">{total} " Press " <kbd>"]"</kbd> " for the next review."</p>
                {Standing::ALL.iter().map(section).collect_view()}
            </div>
        </Show>
    }
    .into_any()
}

fn row(Entry { task, title, standing, outcome, cost, next, conflicts_with, .. }: Entry) -> AnyView {
    let status = match standing {
        Standing::Stopped => Status::Blocked,
        Standing::InReview => Status::InReview,
        Standing::UnderWay => Status::InProgress,
        Standing::Landed => Status::Done,
        Standing::Closed => Status::Canceled,
    };
    let conflict = conflict_with(&conflicts_with);
    view! {
        <li>
            <a class="row" href=task_page(task)>
                <StatusDot status />
                <span class="row-text">
                    <strong>{title} <span class="muted">{format!(" #{task}")}</span></strong>
                    <span class="muted">{outcome}</span>
                </span>
                <span class="row-end">
                    {conflict.map(|words| badge(Status::Failed, words))}
                    {next.map(|words| badge(status, words))}
                    {cost
                        .filter(|it| it.tokens > 0)
                        .map(|it| view! { <span class="cost">{it.to_string()}</span> })}
                </span>
            </a>
        </li>
    }
    .into_any()
}
