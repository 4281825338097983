//! Writes one of a packet's documents.

use baton_model::criteria::{self, Criterion};
use baton_model::packet::Document;
use icondata_lu::{LuEye, LuPlus, LuTriangleAlert};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::form::submit_on_shortcut;
use super::{Field, Icon, Markdown, TextInput};

macro_rules! template {
    ($document:ident, $name:literal, $file:literal) => {
        (Document::$document, $name, include_str!(concat!("../../../templates/packets/", $file)))
    };
}

const TEMPLATES: [(Document, &str, &str); 6] = [
    template!(Contract, "Feature", "feature.md"),
    template!(Contract, "Bug", "bug.md"),
    template!(Contract, "Research", "research.md"),
    template!(Plan, "Outline", "plan.md"),
    template!(Review, "Outline", "review.md"),
    template!(Acceptance, "Outline", "acceptance.md"),
];

#[component]
pub fn Editor(
    document: Document,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] set: Callback<(String,)>,
    rows: u32,
) -> impl IntoView {
    let previews = RwSignal::new(false);
    // A template goes after what is there, so choosing one loses nothing.
    let template = move |&(_, name, text): &(Document, &'static str, &'static str)| {
        let insert = move |_| {
            set.run((format!("{}\n\n{text}", value.get_untracked().trim_end())
                .trim_start()
                .to_owned(),))
        };
        view! {
            <button type="button" class="button quiet" title="Insert this template" on:click=insert>
                <Icon icon=LuPlus />
                {name}
            </button>
        }
    };
    view! {
        <div class="editor">
            <div class="editor-bar">
                <strong>{document.title()}</strong>
                {TEMPLATES.iter().filter(|it| it.0 == document).map(template).collect_view()}
                <button
                    type="button"
                    class="button quiet"
                    aria-pressed=move || previews.get().to_string()
                    on:click=move |_| previews.update(|it| *it = !*it)
                >
                    <Icon icon=LuEye />
                    "Preview"
                </button>
            </div>
            <div class="editor-panes">
                <textarea
                    class="mono"
                    rows=rows
                    aria-label=document.title()
                    placeholder="Markdown. Members know only what the packet says."
                    prop:value=move || value.get()
                    on:input:target=move |event| set.run((event.target().value(),))
                    on:keydown=submit_on_shortcut
                />
                <Show when=move || previews.get()>
                    <section class="editor-preview" aria-label="Preview">
                        <Markdown text=value />
                    </section>
                </Show>
            </div>
        </div>
        {(document == Document::Contract).then(|| checklist(value, set))}
    }
    .into_any()
}

#[component]
pub fn ContractWarning(#[prop(into)] contract: Signal<String>) -> impl IntoView {
    let warning = Memo::new(move |_| criteria::warning(&contract.read()));
    let note = |words| {
        view! {
            <p class="warning" role="note">
                <Icon icon=LuTriangleAlert />
                {words}
            </p>
        }
    };
    move || warning.get().map(note)
}

/// A view of the contract's own lines, which stay the one place where criteria are kept.
fn checklist(contract: Signal<String>, set: Callback<(String,)>) -> AnyView {
    let all = Memo::new(move |_| criteria::criteria(&contract.read()));
    let (words, command) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let is_blank = move || words.read().trim().is_empty() && command.read().trim().is_empty();
    let add = move || {
        if !is_blank() {
            set.run((criteria::add(&contract.get_untracked(), &words.get(), &command.get()),));
            [words, command].into_iter().for_each(|field| field.set(String::new()));
        }
    };
    // Enter would otherwise submit the form around it.
    let add_on_enter = move |event: KeyboardEvent| {
        if event.key() == "Enter" {
            event.prevent_default();
            add();
        }
    };
    let row = move |at: usize| {
        let criterion = Memo::new(move |_| all.read().get(at).cloned().unwrap_or_default());
        let tick = move |_| {
            if let Criterion { checkbox: Some((ticked, place)), .. } = criterion.get_untracked() {
                set.run((criteria::tick(&contract.get_untracked(), place, !ticked),));
            }
        };
        view! {
            <li>
                <label>
                    <input
                        type="checkbox"
                        disabled=move || criterion.read().checkbox.is_none()
                        prop:checked=move || criterion.read().checkbox.is_some_and(|it| it.0)
                        on:change=tick
                    />
                    <span>{move || criterion.get().text}</span>
                    {move || {
                        criterion
                            .get()
                            .commands
                            .into_iter()
                            .map(|command| view! { <code>{command}</code> })
                            .collect_view()
                    }}
                </label>
            </li>
        }
    };
    view! {
        <section class="stack" aria-label="Acceptance criteria">
            <h2>"Acceptance criteria"</h2>
            <ul class="checklist" hidden=move || all.read().is_empty()>
                <For each=move || 0..all.read().len() key=|&at| at children=row />
            </ul>
            <ContractWarning contract />
            <div class="inline-fields" on:keydown=add_on_enter>
                <Field label="Criterion">
                    <TextInput
                        placeholder="What has to be true"
                        value=words
                        set=move |text| words.set(text)
                    />
                </Field>
                <Field label="Command that proves it">
                    <TextInput
                        class="mono"
                        placeholder="Optional; run on each handoff"
                        value=command
                        set=move |text| command.set(text)
                    />
                </Field>
                <button type="button" class="button" disabled=is_blank on:click=move |_| add()>
                    "Add"
                </button>
            </div>
        </section>
    }
    .into_any()
}
