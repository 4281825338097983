//! What has the team found and decided?

use baton_model::context::{
    Addition, ArchiveQuery, CONCLUSION_FIELDS, ContextEntry, ContextUpdate, FILE, MAX_SIZE,
    SECTION_FIELDS, SharedContext, size,
};
use baton_model::task::TaskDetail;
use baton_model::text::printable;
use baton_model::{Result, paths};
use icondata_lu::{LuArchive, LuDownload};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::task::{header, named_task};
use super::{navigator, route, task_page};
use crate::components::{
    Ago, Field, Form, Icon, Markdown, MemberName, Problem, Select, TextArea, TextInput,
    display_name,
};
use crate::data::{Api, Screen, Submit, Topic, draft, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page {
    detail: TaskDetail,
    context: SharedContext,
    query: ArchiveQuery,
    archive: Vec<ContextEntry>,
}

impl Screen for Page {
    type Key = (String, ArchiveQuery);

    fn topic((task, _): &Self::Key) -> Option<Topic> {
        Some(Topic::of_task(task))
    }

    async fn load(api: &mut Api, (task, query): Self::Key, _: Option<Self>) -> Result<Self> {
        let address = format!("tasks/{}", paths::encode(&task));
        let (detail, context) =
            (api.get(&address).await?, api.get(&format!("{address}/context")).await?);
        let archive = api.get(&format!("{address}/context/archive?{}", encoded(&query))).await?;
        Ok(Self { detail, context, query, archive })
    }
}

fn encoded(query: &ArchiveQuery) -> String {
    serde_urlencoded::to_string(query).unwrap_or_default()
}

#[component]
pub fn Context() -> impl IntoView {
    let (task, query) = (named_task(), use_query_map());
    let search = move || ArchiveQuery {
        q: query.read().get("q"),
        before: query.read().get_str("before").and_then(|it| it.parse().ok()),
    };
    screen(move || (task.get(), search()), context)
}

fn context(page: RwSignal<Page>) -> AnyView {
    let (detail, context) = (
        Memo::new(move |_| page.read().detail.clone()),
        Memo::new(move |_| page.read().context.clone()),
    );
    let id = detail.read_untracked().task.id;
    let (submit, address) =
        (Submit::default(), StoredValue::new(route(&format!("tasks/{id}/context"))));
    let live = move |entry: ContextEntry| {
        let update = ContextUpdate { archive: vec![entry.id], ..ContextUpdate::default() };
        let archive = move |_| submit.post(address.get_value(), &update, |_: IgnoredAny| ());
        view! {
            <li>
                {value(&entry)}
                {entry
                    .item
                    .section
                    .is_none()
                    .then(|| view! { <MemberName name=entry.by.clone() /> })} <Ago at=entry.at />
                <button
                    class="remove"
                    aria-label="Archive this entry"
                    title="Archive"
                    on:click=archive
                >
                    <Icon icon=LuArchive />
                </button>
            </li>
        }
    };
    let field = move |entries: &Vec<ContextEntry>| {
        view! {
            <h3 class="sentence">{entries[0].item.field.replace('_', " ")}</h3>
            <ul class="entries">{entries.iter().cloned().map(live).collect_view()}</ul>
        }
    };
    let section = move |groups: &[Vec<ContextEntry>]| {
        let name = groups[0][0].item.section.clone();
        let label = name.as_deref().map_or("Conclusions", display_name).to_owned();
        view! {
            <section class="panel stack" aria-label=label>
                <h2>
                    {name
                        .map_or(
                            "Conclusions".into_any(),
                            |name| view! { <MemberName name /> }.into_any(),
                        )}
                </h2>
                {groups.iter().map(field).collect_view()}
            </section>
        }
    };
    let sections = move || {
        context
            .read()
            .grouped()
            .chunk_by(|a, b| a[0].item.section == b[0].item.section)
            .map(section)
            .collect_view()
    };
    let fill = move || {
        let used: usize = context.read().entries.iter().map(size).sum();
        format!(
            "{:.1} of {} KB. Past that, the oldest entries move to the archive.",
            used as f32 / 1000.0,
            MAX_SIZE / 1000
        )
    };
    view! {
        {header(detail)}
        <div class="task">
            <div class="task-main stack wide-gaps">
                <p class="muted" hidden=move || !context.read().entries.is_empty()>
                    "Nothing yet. Members write their findings and decisions here as they work, and every brief includes them."
                </p>
                <Problem submit />
                {sections}
                {adding(address.get_value())}
            </div>
            <aside class="task-side stack wide-gaps">
                <div class="stack">
                    <p class="muted">{fill}</p>
                    <a class="button" href=format!("{}/file", address.get_value()) download=FILE>
                        <Icon icon=LuDownload />
                        {FILE}
                    </a>
                </div>
                {archive(page, id)}
            </aside>
        </div>
    }
    .into_any()
}

fn value(entry: &ContextEntry) -> AnyView {
    match entry.item.value.is_string() {
        true => view! { <Markdown text=entry.item.text() /> }.into_any(),
        false => view! { <code>{printable(&entry.item.text())}</code> }.into_any(),
    }
}

fn adding(address: String) -> AnyView {
    let (submit, words, field) = (
        Submit::default(),
        draft(address.clone(), String::new()),
        RwSignal::new("decisions".to_owned()),
    );
    let named = |place: &'static str| {
        move |field: &&str| (field.to_string(), format!("{place}: {}", field.replace('_', " ")))
    };
    let fields: Vec<_> = CONCLUSION_FIELDS
        .iter()
        .map(named("Conclusions"))
        .chain(SECTION_FIELDS.iter().map(named("Your section")))
        .collect();
    let add = move || {
        let add = vec![Addition {
            field: field.get_untracked(),
            value: words.value.get_untracked().into(),
            replace: false,
        }];
        submit.post(
            address.clone(),
            &ContextUpdate { add, ..ContextUpdate::default() },
            move |_: IgnoredAny| words.discard(),
        );
    };
    view! {
        <Form class="stack" submit on_submit=add>
            <Field label="New entry">
                <TextArea
                    value=words.value
                    rows=2
                    placeholder="Something that every member should know. No secrets."
                />
            </Field>
            <div class="inline-fields">
                <Field label="Add it to">
                    <Select options=fields value=field set=move |name| field.set(name) />
                </Field>
                <button class="button" disabled=move || words.value.read().trim().is_empty()>
                    "Add the entry"
                </button>
            </div>
        </Form>
    }
    .into_any()
}

fn archive(page: RwSignal<Page>, task: i64) -> AnyView {
    const PAGE: usize = 100;
    let (query, go) = (page.read_untracked().query.clone(), navigator());
    let (words, here) =
        (RwSignal::new(query.q.clone().unwrap_or_default()), StoredValue::new(task_page(task)));
    let link =
        move |query: &ArchiveQuery| format!("{}/context?{}", here.get_value(), encoded(query));
    let search = move || go(link(&ArchiveQuery { q: Some(words.get_untracked()), before: None }));
    let entry = |entry: ContextEntry| {
        view! {
            <li class="archived">
                <p class="byline">
                    <span class="muted">{entry.item.place()}</span>
                    <Ago at=entry.at />
                </p>
                {value(&entry)}
            </li>
        }
    };
    let older = move || {
        let before = page.read().archive.get(PAGE - 1).map(|it| it.id);
        before.map(|_| {
            view! {
                <a href=link(
                    &ArchiveQuery {
                        before,
                        ..query.clone()
                    },
                )>"Older entries"</a>
            }
        })
    };
    view! {
        <section class="stack" aria-label="Archive">
            <h2>"Archive " <span class="count">{move || page.read().context.archived}</span></h2>
            <Form class="adder" submit=Submit::default() on_submit=search>
                <Field label="Search the archive">
                    <TextInput
                        placeholder="Search the archive"
                        value=words
                        set=move |text| words.set(text)
                    />
                </Field>
            </Form>
            <p
                class="muted"
                hidden=move || !page.read().archive.is_empty() || page.read().context.archived == 0
            >
                "Nothing matches."
            </p>
            <ul class="stack">
                <For each=move || page.read().archive.clone() key=|it| it.id children=entry />
            </ul>
            {older}
        </section>
    }
    .into_any()
}
