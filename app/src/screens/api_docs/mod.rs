//! How do I call the HTTP API? Drawn from its OpenAPI description.

use baton_model::{Result, paths};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::components::{Markdown, Title};
use crate::data::{Api, Screen, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Operation {
    group: String,
    method: String,
    path: String,
    summary: String,
    /// Markdown.
    details: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Reference(Vec<Operation>);

impl Screen for Reference {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let document: Value = api.get_global("openapi.json").await?;
        let mut operations = Vec::new();
        for (path, item) in fields(&document["paths"]) {
            for (method, operation) in fields(item).filter(|(_, it)| it["summary"].is_string()) {
                operations.push(Operation {
                    group: text(&operation["tags"][0]).to_owned(),
                    method: method.to_uppercase(),
                    path: path.replace("/api/v1/projects/{project}", "…"),
                    summary: text(&operation["summary"]).to_owned(),
                    details: details(&document, operation),
                });
            }
        }
        operations.sort_by(|a, b| (&a.group, &a.path).cmp(&(&b.group, &b.path)));
        Ok(Self(operations))
    }
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn resolve<'a>(document: &'a Value, schema: &'a Value) -> &'a Value {
    schema["$ref"]
        .as_str()
        .and_then(|reference| document.pointer(&reference[1..]))
        .unwrap_or(schema)
}

fn type_name(document: &Value, schema: &Value) -> String {
    let resolved = resolve(document, schema);
    let list = |key: &str| resolved[key].as_array().into_iter().flatten();
    let names: Vec<String> = match &resolved["type"] {
        _ if resolved["enum"].is_array() => {
            list("enum").map(|word| format!("`{}`", text(word))).collect()
        }
        _ if resolved["items"].is_object() => {
            vec![format!("list of {}", type_name(document, &resolved["items"]))]
        }
        Value::String(name) => vec![name.clone()],
        Value::Array(names) => names.iter().map(|name| text(name).to_owned()).collect(),
        _ => list("anyOf").chain(list("oneOf")).map(|choice| type_name(document, choice)).collect(),
    };
    let mut names: Vec<String> = names.into_iter().filter(|name| name != "null").collect();
    names.dedup();
    if names.is_empty() { "any".to_owned() } else { names.join(", ") }
}

fn details(document: &Value, operation: &Value) -> String {
    let row = |name: &str, schema: &Value, is_required: bool, about: &Value| {
        let required = if is_required { " (required)" } else { "" };
        format!(
            "| `{name}`{required} | {} | {} |\n",
            type_name(document, schema),
            text(about).replace('\n', " ")
        )
    };
    let properties = |holder: &Value, marks_required: bool| -> String {
        let schema = resolve(document, &holder["content"]["application/json"]["schema"]);
        let schema =
            if schema["items"].is_object() { resolve(document, &schema["items"]) } else { schema };
        let forms = [schema].into_iter().chain(schema["anyOf"].as_array().into_iter().flatten());
        let is_required = |name: &str| {
            marks_required
                && schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
        };
        forms
            .flat_map(|form| fields(&form["properties"]))
            .map(|(name, it)| row(name, it, is_required(name), &it["description"]))
            .collect()
    };
    let parameters =
        operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] == "query");
    let reply = &operation["responses"]["200"];
    let is_list = reply["content"]["application/json"]["schema"]["items"].is_object();
    let tables = [
        (
            "Query",
            parameters
                .map(|it| row(text(&it["name"]), &it["schema"], false, &it["description"]))
                .collect(),
        ),
        ("Body", properties(&operation["requestBody"], true)),
        (if is_list { "Reply: a list of" } else { "Reply" }, properties(reply, false)),
    ];
    let tables = tables.into_iter().filter(|(_, rows): &(_, String)| !rows.is_empty());
    let details: String = tables
        .map(|(title, rows)| format!("| {title} | Type | |\n|---|---|---|\n{rows}\n"))
        .collect();
    if details.is_empty() { "It takes no input.".to_owned() } else { details }
}

#[component]
pub fn ApiDocs() -> impl IntoView {
    view! {
        <Title text="HTTP API" />
        <main class="home api-docs">
            <header>
                <a class="brand" href="/">
                    <span class="logo"></span>
                    "Baton"
                </a>
                <a class="button quiet" href=paths::api("openapi.json") rel="external">
                    "openapi.json"
                </a>
            </header>
            <h1>"HTTP API"</h1>
            <Markdown text="Send `Authorization: Bearer TOKEN`, with a token from `baton token create`. Below, `…` stands for `/api/v1/projects/{project}`. Times are milliseconds since the Unix epoch, and errors are RFC 9457 problem details." />
            {screen(|| (), reference)}
        </main>
    }
    .into_any()
}

fn reference(reference: RwSignal<Reference>) -> AnyView {
    let operation = |Operation { method, path, summary, details, .. }: Operation| {
        view! {
            <details class="fold">
                <summary>
                    <span class="row-text">
                        <code>{format!("{method} {path}")}</code>
                        <span class="muted">{summary}</span>
                    </span>
                </summary>
                <Markdown text=details />
            </details>
        }
    };
    let group = |operations: &[Operation]| {
        view! {
            <section class="stack">
                <h2>{operations[0].group.clone()}</h2>
                {operations.iter().cloned().map(operation).collect_view()}
            </section>
        }
    };
    reference
        .get_untracked()
        .0
        .chunk_by(|a, b| a.group == b.group)
        .map(group)
        .collect_view()
        .into_any()
}
