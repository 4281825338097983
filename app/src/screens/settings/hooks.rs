use baton_model::Result;
use baton_model::access::{Named, Secret};
use baton_model::hook::{Hook, HookFormat, NewHook};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::removable;
use crate::components::{Copyable, Field, Form, Select, TextInput, section};
use crate::data::{Api, Screen, Submit, Topic};
use crate::screens::route;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Hooks(Vec<Hook>);

impl Screen for Hooks {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        api.get("webhooks").await
    }
}

pub fn hooks(all: RwSignal<Hooks>) -> AnyView {
    let (submit, address, key) =
        (Submit::default(), route("webhooks"), RwSignal::new(None::<String>));
    let [name, url, format] =
        ["", "", HookFormat::Slack.as_str()].map(|it| RwSignal::new(it.to_owned()));
    let add = move || {
        let format = format.get_untracked().parse().ok();
        let hook = NewHook {
            name: name.get_untracked().trim().to_owned(),
            url: url.get_untracked(),
            format,
        };
        submit.post(address.clone(), &hook, move |Secret { secret }| {
            key.set(Some(secret).filter(|_| format == Some(HookFormat::Json)));
            [name, url].iter().for_each(|it| it.set(String::new()));
        });
    };
    let hook = move |Hook { name, origin, format, waiting, problem }| {
        let waiting = (waiting > 0).then(|| format!("{waiting} waiting"));
        let problem = problem.map(|it| format!("last try failed: {it}"));
        let about =
            Vec::from_iter([origin, format.to_string()].into_iter().chain(waiting).chain(problem))
                .join(" · ");
        removable(name.clone(), about, submit, "webhooks/remove", Named { name })
    };
    let formats = [(HookFormat::Slack, "Slack"), (HookFormat::Json, "Signed JSON")];
    let formats = Vec::from(formats.map(|(it, label)| (it.to_string(), label.to_owned())));
    let form = view! {
        <Form class="stack" submit on_submit=add>
            <ul class="rows" hidden=move || all.read().0.is_empty()>
                {move || all.get().0.into_iter().map(hook).collect_view()}
            </ul>
            <div class="inline-fields">
                <Field label="Webhook">
                    <TextInput
                        placeholder="team-chat"
                        required=true
                        value=name
                        set=move |text| name.set(text)
                    />
                </Field>
                <Field label="Address">
                    <TextInput
                        class="mono"
                        placeholder="https://"
                        required=true
                        value=url
                        set=move |text| url.set(text)
                    />
                </Field>
                <Field label="Format">
                    <Select options=formats value=format set=move |word| format.set(word) />
                </Field>
                <button class="button">"Add webhook"</button>
            </div>
            {move || {
                key.get()
                    .map(|text| view! { <Copyable label="The key that signs its notices" text /> })
            }}
        </Form>
    };
    section(
        "Webhooks",
        "Each is told of what needs a person, with a link to it, and of each run that is done.",
        form,
    )
}
