//! The projects, and the ways to add one.

use baton_model::paths;
use baton_model::project::{Demo, Folder, NewProject, Project, ProjectSummary};
use baton_model::task::Status;
use icondata_lu::{LuArchive, LuFlaskConical, LuFolder, LuFolderGit2};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::components::{
    Button, Field, Form, Icon, StatusDot, TextInput, badge, focus, status_label,
};
use crate::data::{Api, Everything, Submit, draft};
use crate::screens::navigator;

pub fn projects(all: RwSignal<Everything>) -> AnyView {
    let projects = Memo::new(move |_| all.read().projects.clone());
    view! {
        <section class="stack" aria-label="Projects">
            <h2>"Projects"</h2>
            <ul class="rows">
                {move || projects.get().into_iter().map(project_row).collect_view()}
            </ul>
        </section>
    }
    .into_any()
}

pub fn starters() -> AnyView {
    view! {
        <div class="starters">
            <AddProject />
            <StartDemo />
        </div>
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
        let words = format!("{count} {}", status_label(status).to_lowercase());
        badge(status, (view! { <StatusDot status /> }, words))
    });
    let (icon, about) = match project.demo {
        true => (LuFlaskConical, "Scripted demo".to_owned()),
        _ if project.archived => (LuArchive, "Archived".to_owned()),
        false => {
            (LuFolderGit2, project.path.or(project.url).unwrap_or_else(|| "No folder".to_owned()))
        }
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
                go(paths::project_page(&added.name, "start"));
            },
        );
    };
    view! {
        <Form class="panel stack add-project" submit on_submit=add>
            <h2>"Add a project"</h2>
            <Field
                label="Repository folder"
                hint="Work merges into its current branch. In a plain folder, you download it. A git URL will do too."
            >
                <TextInput
                    class="mono"
                    placeholder="~/code/my-app"
                    required=true
                    value=folder.value
                    set=move |text| folder.value.set(text)
                />
            </Field>
            {folders(folder.value)}
            <button class="button primary">"Add project"</button>
        </Form>
    }
}

/// Those on the server's machine that the typed path could go on to.
fn folders(typed: RwSignal<String>) -> AnyView {
    let found = RwSignal::new(Vec::<Folder>::new());
    Effect::new(move || {
        let (path, api) = (typed.get(), Api::new(String::new()));
        spawn_local(async move {
            let folders = api.get_global(&format!("folders?path={}", paths::encode(&path))).await;
            if typed.try_get_untracked() == Some(path) {
                found.set(folders.unwrap_or_default());
            }
        });
    });
    let folder = move |Folder { path, is_repository }| {
        let label = path.rsplit('/').next().unwrap_or_default().to_owned();
        let choose = move || {
            typed.set(if is_repository { path.clone() } else { format!("{path}/") });
            focus(".add-project input".to_owned());
        };
        view! {
            <Button
                class="quiet"
                icon=if is_repository { LuFolderGit2 } else { LuFolder }
                label
                act=choose
            />
        }
    };
    view! {
        <div class="folders" role="group" aria-label="Folders">
            <For each=move || found.get() key=|it| it.path.clone() children=folder />
        </div>
    }
    .into_any()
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
