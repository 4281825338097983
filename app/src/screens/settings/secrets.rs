//! What roles are trusted with: secrets, and permissions for good.

use baton_model::project::{SecretEdit, Settings, SettingsEdit};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::removable;
use crate::components::{Field, Form, Problem, TextInput, section};
use crate::data::Submit;
use crate::screens::route;

pub fn grants(saved: Memo<Settings>) -> AnyView {
    let submit = Submit::default();
    let grant = move |(role, rules): (String, Vec<String>)| {
        removable(
            role.clone(),
            rules.join(", "),
            submit,
            "settings",
            SettingsEdit { forget_grants: Some(role), ..SettingsEdit::default() },
        )
    };
    let content = move || {
        let grants = Some(saved.get().grants).filter(|it| !it.is_empty())?;
        let list = view! {
            <ul class="rows">{grants.into_iter().map(grant).collect_view()}</ul>
            <Problem submit />
        };
        Some(section("Always allowed", "What you have let these roles do without asking.", list))
    };
    content.into_any()
}

pub fn secrets(saved: Memo<Settings>) -> AnyView {
    let (submit, address) = (Submit::default(), route("secrets"));
    let (name, value) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let save = move || {
        let edit = SecretEdit {
            name: name.get_untracked().trim().to_owned(),
            value: Some(value.get_untracked()),
        };
        submit.post(address.clone(), &edit, move |_: IgnoredAny| {
            [name, value].iter().for_each(|it| it.set(String::new()))
        });
    };
    let secret = move |name: String| {
        removable(name.clone(), String::new(), submit, "secrets", SecretEdit { name, value: None })
    };
    let form = view! {
        <Form class="stack" submit on_submit=save>
            <ul class="rows" hidden=move || saved.read().secrets.is_empty()>
                {move || saved.get().secrets.into_iter().map(secret).collect_view()}
            </ul>
            <div class="inline-fields">
                <Field label="Name">
                    <TextInput
                        class="mono"
                        placeholder="STAGING_TOKEN"
                        required=true
                        value=name
                        set=move |text| name.set(text)
                    />
                </Field>
                <Field label="Value">
                    <input type="password" autocomplete="off" required bind:value=value />
                </Field>
                <button class="button">"Set secret"</button>
            </div>
        </Form>
    };
    section(
        "Secrets",
        "Stored encrypted, given as variables to the roles that name them, and hidden in transcripts and messages.",
        form,
    )
}
