//! How to call a team by A2A, and the links that let outsiders do so.

use baton_model::a2a::Version;
use baton_model::call::{NewShare, Share};
use baton_model::paths;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{Ago, Copyable, Field, Form, Select};
use crate::data::{Browser, CurrentProject, Submit};
use crate::screens::{confirm, route};

pub fn calling(team: String, all: Memo<Vec<Share>>) -> AnyView {
    let (submit, address) = (Submit::default(), route("shares"));
    let (version, made) = (RwSignal::new(String::new()), RwSignal::new(None::<Share>));
    let (ready, path) =
        (expect_context::<Browser>().ready, paths::a2a(&CurrentProject::name(), &team));
    let url = Memo::new(move |_| {
        ready.get().then(|| window().location().origin().ok()).flatten().unwrap_or_default()
            + &path
            + "/"
    });
    let team = StoredValue::new(team);
    let share = move || {
        let request = NewShare {
            name: team.get_value(),
            version: version.read_untracked().parse().ok(),
            no_push: false,
        };
        submit.post(address.clone(), &request, move |share| made.set(share))
    };
    let shares =
        move || Vec::from_iter(all.get().into_iter().filter(|it| it.name == *team.read_value()));
    let row = move |Share { id, version, created_at, .. }| {
        let revocation = route(&format!("shares/{id}/revoke"));
        let revoke = move |_| {
            if confirm("Revoke this link? Those who have it can no longer call the team.") {
                submit.post(revocation.clone(), &(), move |_: IgnoredAny| made.set(None));
            }
        };
        view! {
            <li class="row">
                <span class="row-text">
                    <code>{id}</code>
                    <span class="muted">
                        {format!("A2A {}", version.map_or("1.0 and 0.3", Version::as_str))}
                    </span>
                </span>
                <Ago at=created_at />
                <button type="button" class="button quiet" on:click=revoke>
                    "Revoke"
                </button>
            </li>
        }
    };
    let versions = [("", "1.0 and 0.3"), ("1.0", "Only 1.0"), ("0.3", "Only 0.3")]
        .map(|(value, label)| (value.to_owned(), label.to_owned()));
    let link = move || {
        let url = made.get()?.url?;
        Some(view! {
            <Copyable label="The new link" text=url />
            <p class="hint">"It needs no token, and is shown only now."</p>
        })
    };
    view! {
        <Form class="stack" submit on_submit=share>
            <p class="hint">
                "Any A2A client can give this team a task, with an operator's bearer token or a secret link. It cannot approve the result."
            </p>
            <Copyable label="Address" text=url />
            <Copyable
                label="Command"
                text=Signal::derive(move || {
                    format!("baton call --url {} --token \"$TOKEN\" --query 'Your goal'", url.get())
                })
            />
            <ul class="rows" aria-label="Links" hidden=move || shares().is_empty()>
                <For each=shares key=|it| it.id.clone() children=row />
            </ul>
            {link}
            <div class="inline-fields">
                <Field label="A2A version">
                    <Select
                        options=versions.to_vec()
                        value=version
                        set=move |word| version.set(word)
                    />
                </Field>
                <button class="button">"Make a secret link"</button>
            </div>
        </Form>
    }
    .into_any()
}
