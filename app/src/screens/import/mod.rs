//! How do my files get in, and out again?

mod issues;

use baton_model::Result;
use baton_model::import::{self, Imported, MAX_UPLOAD, Upload};
use baton_model::project::{ProjectSummary, SettingsEdit};
use baton_model::task::Status;
use baton_model::text::count;
use icondata_lu::LuDownload;
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::crews::{self, Crews};
use super::task::callout;
use super::{page, route};
use crate::components::{Checkbox, Field, FilePicker, Form, Icon, PageHeader, Select, TextInput};
use crate::data::{Api, Screen, Submit, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page {
    summary: ProjectSummary,
    crews: Crews,
}

impl Screen for Page {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        Ok(Self { summary: api.get("summary").await?, crews: Crews::load(api).await? })
    }
}

#[component]
pub fn Import() -> impl IntoView {
    let content = |page: RwSignal<Page>| {
        let issues = issues::issues(Signal::derive(move || page.read().crews.clone()));
        view! { <div class="content stack wide-gaps">{importing(page)} {issues} {exporting(page)}</div> }
            .into_any()
    };
    view! {
        <PageHeader title="Import and export" />
        {screen(|| (), content)}
    }
    .into_any()
}

fn importing(data: RwSignal<Page>) -> AnyView {
    let (submit, address, board) =
        (Submit::default(), StoredValue::new(route("import")), StoredValue::new(page("board")));
    let path =
        RwSignal::new(data.read_untracked().summary.project.path.clone().unwrap_or_default());
    let (files, crew) = (RwSignal::new(Vec::<Upload>::new()), RwSignal::new(String::new()));
    // What came back, and whether it was only a preview.
    let outcome = RwSignal::new(None::<(Imported, bool)>);
    let asked = RwSignal::new(0);
    let outdate = move || {
        outcome.set(None);
        asked.update(|it| *it += 1);
    };
    let send = move |preview: bool| {
        let (files, version) = (files.get_untracked(), asked.get_untracked());
        let (path, give) = (
            files.is_empty().then(|| path.get_untracked()),
            crews::hand_to(&crew.get_untracked()).give,
        );
        submit.post(
            address.get_value(),
            &import::Import { path, files, give, preview },
            move |imported| {
                // A preview of other choices must not be confirmed.
                outcome.set(
                    Some((imported, preview))
                        .filter(|_| !preview || version == asked.get_untracked()),
                );
            },
        );
    };
    let pick = move |picked: Vec<Upload>| {
        files.set(picked);
        outdate();
        send(true);
    };
    let chosen =
        move || files.read().iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", ");
    let result =
        move || {
            let (imported, is_preview) = outcome.get()?;
            let (status, title, next) = match (is_preview, imported.changes().is_empty()) {
            (_, true) => (Status::Open, "Nothing new", None),
            (true, _) => (Status::InReview, "This would change", Some(view! {
                <button type="button" class="button primary" on:click=move |_| send(false)>
                    "Import"
                </button>
            }.into_any())),
            (false, _) => (Status::Done, "Imported", Some(view! {
                <a class="button" href=board.get_value()>
                    "See the board"
                </a>
            }.into_any())),
        };
            Some(callout(status, title, (report(imported), next).into_any()))
        };
    view! {
        <Form class="stack" submit on_submit=move || send(true)>
            <p class="muted">
                "Baton reads Beads issues, a CSV of tasks, " <code>".ai/tasks"</code> " packets, "
                <code>".ai-pack"</code> " and " <code>".claude/agents"</code> " roles, and "
                <code>".a2a-context.json"</code> ". Importing again adds only what is new."
            </p>
            <div class="inline-fields">
                <Show
                    when=move || files.read().is_empty()
                    fallback=move || {
                        view! {
                            <p class="field mono truncate">{chosen}</p>
                            <button
                                type="button"
                                class="button quiet"
                                on:click=move |_| {
                                    files.set(Vec::new());
                                    outdate()
                                }
                            >
                                "Use a path instead"
                            </button>
                        }
                    }
                >
                    <Field label="File or folder on the server">
                        <TextInput
                            class="mono"
                            required=true
                            value=path
                            set=move |text| {
                                path.set(text);
                                outdate()
                            }
                        />
                    </Field>
                </Show>
                <FilePicker
                    label="Choose files"
                    multiple=true
                    most=MAX_UPLOAD
                    submit
                    on_pick=pick
                />
            </div>
            <div class="inline-fields">
                <Field label="Give the open tasks to">
                    <Select
                        options=Signal::derive(move || {
                            data.read().crews.options("Nobody yet", false)
                        })
                        value=crew
                        set=move |name| {
                            crew.set(name);
                            outdate()
                        }
                    />
                </Field>
                <button class="button">"Preview"</button>
            </div>
            {result}
        </Form>
    }
    .into_any()
}

fn report(imported: Imported) -> AnyView {
    let mut changes = imported.changes();
    changes.extend(
        (imported.unchanged > 0)
            .then(|| format!("{} already here", count(imported.unchanged, "task"))),
    );
    let Imported { mut titles, updates, roles, commands, notes, tasks, .. } = imported;
    titles.extend((tasks > titles.len() && !titles.is_empty()).then(|| "…".to_owned()));
    let list = |(title, lines): (&'static str, Vec<String>)| {
        (!lines.is_empty()).then(|| view! {
            <div class="markdown">
                <h3>{title}</h3>
                <ul>{lines.into_iter().map(|line| view! { <li>{line}</li> }).collect_view()}</ul>
            </div>
        })
    };
    let lists = [
        ("Commands that its contracts have Baton run", commands),
        ("Notes", notes),
        ("Updated tasks", updates),
        ("Roles", roles),
        ("New tasks", titles),
    ];
    view! {
        <p role="status" aria-label="Changes">
            {changes.join(", ")}
        </p>
        {lists.map(list)}
    }
    .into_any()
}

fn exporting(data: RwSignal<Page>) -> AnyView {
    let (submit, address) = (Submit::default(), route("settings"));
    let set = move |commits_packets| {
        submit.post(
            address.clone(),
            &SettingsEdit { commits_packets: Some(commits_packets), ..Default::default() },
            |_: IgnoredAny| (),
        )
    };
    view! {
        <Form class="panel stack" submit on_submit=|| ()>
            <h2>"Export"</h2>
            <p class="muted">
                "Every task, with its labels, comments, links and documents, in the form that Beads reads."
            </p>
            <a class="button" href=route("export") download>
                <Icon icon=LuDownload />
                "issues.jsonl"
            </a>
            <Checkbox
                label="Commit each run's packet to .ai/tasks, along with its work"
                value=Signal::derive(move || data.read().summary.project.settings.commits_packets)
                set
            />
        </Form>
    }
    .into_any()
}
