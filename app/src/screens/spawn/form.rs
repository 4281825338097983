//! What `a2a spawn` takes, as a form.

use baton_model::environment::{AgentCli, Environment};
use baton_model::member::{NewPeer, PEER_MINUTES};
use baton_model::runtime::Runtime;
use baton_model::team::Limits;
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::components::{
    Checkbox, Field, Form, ListInput, NumberInput, Select, TextArea, TextInput, filled,
};
use crate::data::{Submit, draft};
use crate::screens::route;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Fields {
    name: String,
    role: String,
    cli: String,
    model: String,
    provider: String,
    folder: String,
    log: String,
    allow: Vec<String>,
    minutes: f64,
    usd: f64,
}

impl Fields {
    fn peer(self, prompt: String, skip_permissions: bool) -> NewPeer {
        let trimmed = |text: String| filled(text.trim().to_owned());
        NewPeer {
            id: self.name.trim().to_owned(),
            cli: self.cli.parse().unwrap_or(AgentCli::Claude),
            role: filled(self.role),
            prompt: filled(prompt),
            kit: None,
            model: trimmed(self.model),
            provider: trimmed(self.provider),
            folder: self.folder.trim().to_owned(),
            log: trimmed(self.log),
            allow: self.allow,
            skip_permissions,
            minutes: Some(self.minutes),
            usd: Some(self.usd),
            environment: Environment::new(),
        }
    }
}

pub fn form(folder: String, installed: &[Runtime]) -> AnyView {
    let (submit, address) = (Submit::default(), route("peers"));
    let usual = AgentCli::ALL.iter().find(|it| installed.contains(&it.runtime()));
    let blank = Fields {
        cli: usual.unwrap_or(&AgentCli::Claude).to_string(),
        folder,
        minutes: PEER_MINUTES,
        usd: Limits::default().usd,
        ..Fields::default()
    };
    let (fields, prompt) =
        (draft(address.clone(), blank), draft(format!("{address} prompt"), String::new()));
    // Not a draft, so that it is chosen anew for each peer.
    let skips = RwSignal::new(false);
    let spawn = move || {
        let peer =
            fields.value.get_untracked().peer(prompt.value.get_untracked(), skips.get_untracked());
        submit.post(address.clone(), &peer, move |_: IgnoredAny| {
            fields.discard();
            prompt.discard();
            skips.set(false);
        });
    };
    let line = move |label, placeholder: &'static str, field: fn(&mut Fields) -> &mut String| {
        let ((value, set), required) = (fields.field(field), matches!(label, "Name" | "Folder"));
        view! {
            <Field label>
                <TextInput placeholder required value set />
            </Field>
        }
    };
    let number = move |label, field: fn(&mut Fields) -> &mut f64| {
        let (value, set) = fields.field(field);
        view! {
            <Field label>
                <NumberInput value set />
            </Field>
        }
    };
    let (cli, allow) = (fields.field(|it| &mut it.cli), fields.field(|it| &mut it.allow));
    let is = move |wanted: AgentCli| move || cli.0.read().as_str() == wanted.as_str();
    let clis = Vec::from_iter(
        AgentCli::ALL.iter().map(|it| (it.to_string(), it.runtime().title().to_owned())),
    );
    view! {
        <Form class="panel stack" submit on_submit=spawn>
            <h2>"Spawn a peer"</h2>
            <div class="side-by-side">
                {line("Name", "critic", |it| &mut it.name)}
                {line("Role", "What the others are told it does", |it| &mut it.role)}
            </div>
            <Field label="Instructions">
                <TextArea value=prompt.value rows=3 placeholder="It is also told who else is here" />
            </Field>
            <div class="side-by-side">
                <Field label="Agent CLI">
                    <Select options=clis value=cli.0 set=cli.1 />
                </Field>
                <Show when=is(AgentCli::Pi)>
                    {line("Provider", "Its own default", |it| &mut it.provider)}
                </Show>
                {line("Model", "Its own default", |it| &mut it.model)}
            </div>
            <div class="side-by-side">
                {line("Folder", "A full path on the server", |it| &mut it.folder)}
                {line("Log file", "a2a-NAME.log in the temporary folder", |it| &mut it.log)}
            </div>
            <div class="side-by-side">
                {number("Stop after minutes", |it| &mut it.minutes)}
                <Show when=is(AgentCli::Claude)>
                    {number("Stop after dollars", |it| &mut it.usd)}
                </Show>
            </div>
            <Show when=is(AgentCli::Claude)>
                <Field label="Tools that it may use without asking">
                    <ListInput placeholder="Edit, Bash(npm test)" value=allow.0 set=allow.1 />
                </Field>
            </Show>
            <Checkbox
                label="Let it do anything without asking"
                value=skips
                set=move |it| skips.set(it)
            />
            <button class="button primary">"Spawn"</button>
        </Form>
    }
    .into_any()
}
