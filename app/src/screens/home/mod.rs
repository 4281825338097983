//! Which projects are there, and which need me?

use baton_model::project::{Demo, NewProject, Project, ProjectSummary};
use baton_model::task::Status;
use baton_model::{Result, paths};
use icondata_lu::{LuFlaskConical, LuFolderGit2};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::navigator;
use crate::components::{Field, Form, Icon, StatusDot, TextInput, Title, status_label};
use crate::data::{Api, Screen, Submit, Topic, draft, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Projects(Vec<ProjectSummary>);

impl Screen for Projects {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        api.get_global("projects").await
    }
}

#[component]
pub fn Home() -> impl IntoView {
    let submit = Submit::default();
    let sign_out = move || {
        submit.post(paths::api("sign-out"), &(), |_: IgnoredAny| drop(window().location().reload()))
    };
    view! {
        <Title text="Projects" />
        <main class="home">
            <header>
                <span class="brand">
                    <span class="logo"></span>
                    "Baton"
                </span>
                <a class="button quiet" href="/docs">
                    "HTTP API"
                </a>
                <Form submit on_submit=sign_out>
                    <button class="button quiet">"Sign out"</button>
                </Form>
            </header>
            {screen(|| (), projects)}
            <div class="starters">
                <AddProject />
                <StartDemo />
            </div>
        </main>
    }
    .into_any()
}

fn projects(projects: RwSignal<Projects>) -> AnyView {
    let Projects(projects) = projects.get_untracked();
    if projects.is_empty() {
        return view! {
            <h1>"Put a team of agents to work"</h1>
            <p class="lead">
                "Each member works in its own checkout. Baton runs your checks on every handoff, and merges only what you approve."
            </p>
        }
        .into_any();
    }
    view! {
        <h1>"Projects"</h1>
        <ul class="rows">{projects.into_iter().map(project_row).collect_view()}</ul>
    }
    .into_any()
}

fn project_row(
    ProjectSummary { project, in_progress, in_review, blocked, .. }: ProjectSummary,
) -> AnyView {
    let counts = [
        (Status::InReview, in_review),
        (Status::Blocked, blocked),
        (Status::InProgress, in_progress),
    ];
    let counts = counts.into_iter().filter(|&(_, count)| count > 0).map(|(status, count)| {
        view! {
            <span class="badge" data-status=status.as_str()>
                <StatusDot status />
                {format!("{count} {}", status_label(status).to_lowercase())}
            </span>
        }
    });
    let (icon, about) = match project.demo {
        true => (LuFlaskConical, "Scripted demo".to_owned()),
        false => (LuFolderGit2, project.path.unwrap_or_else(|| "No folder".to_owned())),
    };
    view! {
        <li>
            <a class="row" href=paths::project_page(&project.name, "board")>
                <Icon icon />
                <span class="row-text">
                    <strong>{project.name.clone()}</strong>
                    <span class="muted truncate">{about}</span>
                </span>
                <span class="row-end">{counts.collect_view()}</span>
            </a>
        </li>
    }
    .into_any()
}

#[component]
fn AddProject() -> impl IntoView {
    let (submit, go, folder) =
        (Submit::default(), navigator(), draft("new project".into(), String::new()));
    let add = move || {
        let path = Some(folder.value.get_untracked().trim().to_owned());
        submit.post(
            paths::api("projects"),
            &NewProject { path, ..Default::default() },
            move |added: Project| {
                folder.discard();
                go(paths::project_page(&added.name, "board"));
            },
        );
    };
    view! {
        <Form class="panel stack" submit on_submit=add>
            <h2>"Add a project"</h2>
            <Field
                label="Repository folder"
                hint="Work merges into its current branch. In a plain folder, you download it."
            >
                <TextInput
                    class="mono"
                    placeholder="~/code/my-app"
                    required=true
                    value=folder.value
                    set=move |text| folder.value.set(text)
                />
            </Field>
            <button class="button primary">"Add project"</button>
        </Form>
    }
}

#[component]
fn StartDemo() -> impl IntoView {
    let (submit, go) = (Submit::default(), navigator());
    let start = move || {
        submit.post(paths::api("demo"), &(), move |demo: Demo| {
            go(paths::task_page(&demo.project, demo.task))
        })
    };
    view! {
        <Form class="panel stack" submit on_submit=start>
            <h2>"See it first"</h2>
            <p class="muted">
                "Two scripted members fix a bug in a sample repository, and you review it. It takes a few seconds, with no agent CLI and no key."
            </p>
            <button class="button">
                <Icon icon=LuFlaskConical />
                "Run the demo"
            </button>
        </Form>
    }
}
