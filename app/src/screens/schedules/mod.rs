//! What starts by itself, and when?

mod form;

use baton_model::project::Pause;
use baton_model::schedule::{Firing, Outcome, Schedule, ScheduleState};
use baton_model::text::headline;
use baton_model::{Result, paths};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::crews::Crews;
use super::{confirm, route, task_page};
use crate::components::{Ago, Form, MemberName, PageHeader};
use crate::data::{Api, Screen, Submit, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page {
    schedules: Vec<ScheduleState>,
    crews: Crews,
}

impl Screen for Page {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Schedules)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        Ok(Self { schedules: api.get("schedules").await?, crews: Crews::load(api).await? })
    }
}

#[component]
pub fn Schedules() -> impl IntoView {
    view! {
        <PageHeader title="Schedules" />
        {screen(|| (), schedules)}
    }
    .into_any()
}

fn schedules(page: RwSignal<Page>) -> AnyView {
    let (form, edit) = form::form(Memo::new(move |_| page.read().crews.clone()));
    let names =
        move || page.read().schedules.iter().map(|it| it.schedule.name.clone()).collect::<Vec<_>>();
    let card_of = move |name: String| {
        let state = move |last: Option<&Option<ScheduleState>>| {
            page.read()
                .schedules
                .iter()
                .find(|it| it.schedule.name == name)
                .cloned()
                .or(last.cloned().flatten())
        };
        let state = Memo::new(state);
        move || state.get().map(|state| card(state, edit))
    };
    view! {
        <div class="content stack wide-gaps">
            <p class="muted" hidden=move || !page.read().schedules.is_empty()>
                "No schedules yet. Have a team audit the dependencies each night, or wake a member every quarter of an hour."
            </p>
            <For each=names key=Clone::clone children=card_of />
            {form}
        </div>
    }
    .into_any()
}

fn card(
    ScheduleState { schedule, when, upcoming, firings }: ScheduleState,
    edit: Callback<(Schedule,)>,
) -> AnyView {
    const FIRINGS_SHOWN: usize = 3;
    let Schedule { name, to, goal, paused, .. } = schedule.clone();
    let (submit, address) =
        (Submit::default(), route(&format!("schedules/{}", paths::encode(&name))));
    let (pausing, question) =
        (format!("{address}/pause"), format!("Remove the schedule '{name}'?"));
    let pause =
        move || submit.post(pausing.clone(), &Pause { paused: !paused }, |_: IgnoredAny| ());
    let remove = move |_| {
        if confirm(&question) {
            submit.post(format!("{address}/remove"), &(), |_: IgnoredAny| ());
        }
    };
    let label = name.clone();
    let next: Vec<String> = upcoming.into_iter().map(|time| time.words).collect();
    let firing = |Firing { due, outcome }: &Firing| {
        let words = match outcome {
            Outcome::Task { task } => {
                view! { <a href=task_page(*task)>{outcome.phrase()}</a> }.into_any()
            }
            _ => outcome.phrase().into_any(),
        };
        view! {
            <p class="byline">
                <span class="sentence">{words}</span>
                <Ago at=*due />
            </p>
        }
    };
    let latest = firings.iter().rev().take(FIRINGS_SHOWN).map(firing).collect_view();
    view! {
        <section class="panel" aria-label=label>
            <Form class="stack" submit on_submit=pause>
                <header class="panel-header">
                    <h2 class="truncate">{name}</h2>
                    <div class="actions">
                        <button
                            type="button"
                            class="button quiet"
                            on:click=move |_| edit.run((schedule.clone(),))
                        >
                            "Edit"
                        </button>
                        <button type="button" class="button quiet" on:click=remove>
                            "Remove"
                        </button>
                        <button class="button">{if paused { "Resume" } else { "Pause" }}</button>
                    </div>
                </header>
                <p>{headline(&goal, 200)}</p>
                <dl class="facts">
                    <dt>"For"</dt>
                    <dd>
                        <MemberName name=to />
                    </dd>
                    <dt>"When"</dt>
                    <dd>{when}</dd>
                    <dt>"Next"</dt>
                    <dd>
                        {if next.is_empty() { "Paused".to_owned() } else { next.join(", then ") }}
                    </dd>
                    <dt>"Latest"</dt>
                    <dd>
                        <div>{firings.is_empty().then_some("It has not fired yet")} {latest}</div>
                    </dd>
                </dl>
            </Form>
        </section>
    }
    .into_any()
}
