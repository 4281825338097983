//! What is there to do?

use baton_model::packet::Document;
use baton_model::paths;
use baton_model::task::{self, DEFAULT_PRIORITY, TaskDetail};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use super::crews::{self, Crews};
use super::{navigator, route};
use crate::components::{Editor, Field, Form, PageHeader, Select, TextInput, priority_options};
use crate::data::{CurrentProject, Submit, lasting_draft, screen};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Fields {
    title: String,
    contract: String,
    priority: String,
    labels: String,
    depends_on: String,
    parent: String,
    crew: String,
}

#[component]
pub fn NewTask() -> impl IntoView {
    view! {
        <PageHeader title="New task" />
        {screen(|| (), form)}
    }
    .into_any()
}

fn form(crews: RwSignal<Crews>) -> AnyView {
    let (submit, go, address, project) =
        (Submit::default(), navigator(), route("tasks"), CurrentProject::name());
    let parent = use_query_map().read_untracked().get("parent").unwrap_or_default();
    let fields = lasting_draft(
        format!("{address} new {parent}"),
        Fields { parent, priority: DEFAULT_PRIORITY.to_string(), ..Fields::default() },
    );
    let create = move || {
        let Fields { title, contract, priority, labels, depends_on, parent, crew } =
            fields.value.get_untracked();
        let ids = |text: &str| {
            text.split([',', ' ']).filter(|it| !it.is_empty()).map(Into::into).collect::<Vec<_>>()
        };
        let handed = crews::hand_to(&crew);
        let request = task::NewTask {
            title,
            description: Some(contract),
            priority: priority.parse().ok(),
            labels: labels
                .split(',')
                .filter(|it| !it.trim().is_empty())
                .map(String::from)
                .collect(),
            depends_on: ids(&depends_on),
            parent: ids(&parent).pop(),
            assignee: handed.assignee.filter(|name| !name.is_empty()),
            give: handed.give,
            from_bus: false,
        };
        let project = project.clone();
        submit.post(address.clone(), &request, move |created: TaskDetail| {
            fields.discard();
            go(paths::task_page(&project, created.task.id));
        });
    };
    let line = move |label, placeholder: &'static str, field: fn(&mut Fields) -> &mut String| {
        let (value, set) = fields.field(field);
        view! {
            <Field label>
                <TextInput required=label == "Title" placeholder value set />
            </Field>
        }
    };
    let (contract, priority, crew) = (
        fields.field(|it| &mut it.contract),
        fields.field(|it| &mut it.priority),
        fields.field(|it| &mut it.crew),
    );
    view! {
        <Form class="content stack wide-gaps" submit on_submit=create>
            {line("Title", "Let people export a report as CSV", |it| &mut it.title)}
            <Editor document=Document::Contract rows=9 value=contract.0 set=contract.1 />
            <div class="side-by-side">
                <Field label="Priority">
                    <Select options=priority_options(None) value=priority.0 set=priority.1 />
                </Field>
                {line("Labels", "api, billing", |it| &mut it.labels)}
                {line("Depends on", "Ids, such as 3, 7", |it| &mut it.depends_on)}
                {line("Subtask of", "An id", |it| &mut it.parent)}
                <Field label="Give it to" hint="A team or role starts as soon as it is ready.">
                    <Select
                        options=Signal::derive(move || crews.read().options("Nobody yet", true))
                        value=crew.0
                        set=crew.1
                    />
                </Field>
            </div>
            <button class="button primary">"Create the task"</button>
        </Form>
    }
    .into_any()
}
