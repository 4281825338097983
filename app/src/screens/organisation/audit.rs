//! Who did what?

use baton_model::access::{Access, Person};
use baton_model::audit::{Deed, DeedFilter, PAGE};
use baton_model::{Error, Result, paths};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use super::{Places, frame};
use crate::components::{Ago, Field, Form, Select, TextInput, filled, row};
use crate::data::{Api, Screen, Submit, Topic, screen};
use crate::screens::navigator;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    places: Places,
    filter: DeedFilter,
    deeds: Vec<Deed>,
}

fn query(filter: &DeedFilter) -> String {
    serde_urlencoded::to_string(filter).unwrap_or_default()
}

impl Screen for Record {
    type Key = DeedFilter;

    fn topic(_: &DeedFilter) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, mut filter: DeedFilter, _: Option<Self>) -> Result<Self> {
        let places =
            Places::with(api, &api.get_global::<Person>("me").await?, Access::Admin).await?;
        let first = places
            .0
            .first()
            .ok_or_else(|| Error::forbidden("it takes admin access to read the audit log"))?;
        filter.project = filter.project.or(Some(first.clone()).filter(|it| !it.is_empty()));
        Ok(Self {
            deeds: api.get_global(&format!("audit?{}", query(&filter))).await?,
            places,
            filter,
        })
    }
}

#[component]
pub fn Audit() -> impl IntoView {
    let asked = use_query_map();
    let filter = move || {
        let [project, who, before] =
            ["project", "who", "before"].map(|name| asked.read().get(name));
        DeedFilter { project, who, before }
    };
    frame("Audit log", screen(filter, record))
}

fn record(data: RwSignal<Record>) -> AnyView {
    let (Record { places, filter, deeds }, go) = (data.get_untracked(), navigator());
    let [project, who] =
        [&filter.project, &filter.who].map(|it| RwSignal::new(it.clone().unwrap_or_default()));
    let find = move || {
        let who = filled(who.get_untracked().trim().to_lowercase());
        let project = filled(project.get_untracked());
        go(format!("/audit?{}", query(&DeedFilter { project, who, before: None })))
    };
    let from = |before: Option<String>| query(&DeedFilter { before, ..filter.clone() });
    let export = paths::api(&format!("audit.csv?{}", from(None)));
    let older =
        deeds.get(PAGE as usize - 1).map(|last| format!("/audit?{}", from(Some(last.id.clone()))));
    let is_empty = deeds.is_empty();
    let deed = |Deed { at, who, project, what, .. }| {
        let place = project.map(|it| format!("{it} · ")).unwrap_or_default();
        row(who, what, view! { <span class="hint">{place} <Ago at /></span> })
    };
    view! {
        <Form submit=Submit::default() on_submit=find>
            <div class="inline-fields">
                <Field label="In">
                    <Select
                        options=places.options()
                        value=project
                        set=move |name| project.set(name)
                    />
                </Field>
                <Field label="By">
                    <TextInput placeholder="Anyone" value=who set=move |text| who.set(text) />
                </Field>
                <button class="button">"Show"</button>
                <a class="button" href=export download="">
                    "Export as CSV"
                </a>
            </div>
        </Form>
        {is_empty.then(|| view! { <p class="muted">"Nothing matches."</p> })}
        <ul class="rows" aria-label="What was done" hidden=is_empty>
            {deeds.into_iter().map(deed).collect_view()}
        </ul>
        {older
            .map(|href| {
                view! {
                    <div class="actions">
                        <a class="button" href=href>
                            "Older"
                        </a>
                    </div>
                }
            })}
    }
    .into_any()
}
