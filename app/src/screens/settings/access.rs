//! Who else may come in: tokens, and the members that joined by themselves.

use baton_model::access::{Access, NewToken, Secret};
use baton_model::member::{Member, Origin, Registration, Removal, StopPeers};
use baton_model::{Result, paths};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::removable;
use crate::components::{Button, Copyable, Field, Form, Select, TextInput, section};
use crate::data::{Api, CurrentProject, Screen, Submit, Topic};
use crate::screens::{confirm, route};

const MEMBER: &str = "member:";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Members(Vec<Member>);

impl Screen for Members {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Roster)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let all: Vec<Member> = api.get("members").await?;
        Ok(Self(all.into_iter().filter(|it| it.origin != Origin::Team).collect()))
    }
}

pub fn access(members: RwSignal<Members>) -> AnyView {
    (outsiders(members), tokens(members)).into_any()
}

fn outsiders(members: RwSignal<Members>) -> AnyView {
    let (submit, name, [registry, clearing]) =
        (Submit::default(), RwSignal::new(String::new()), ["members", "clear"].map(route));
    let register = move || {
        let registration =
            Registration { id: name.get_untracked().trim().to_owned(), ..Registration::default() };
        submit.post(registry.clone(), &registration, move |_: IgnoredAny| name.set(String::new()));
    };
    let clear = move || {
        if confirm(
            "Delete all of this project's messages, and the tasks and members that came through the bus? This cannot be undone.",
        ) {
            submit.post(clearing.clone(), &(), |_: IgnoredAny| ());
        }
    };
    let row = move |Member { id, origin, role, status, .. }| {
        let about =
            Vec::from_iter(role.into_iter().chain([origin.to_string(), status.to_string()]))
                .join(" · ");
        match origin {
            Origin::Spawned => {
                removable(id.clone(), about, submit, "peers/stop", StopPeers { id: Some(id) })
            }
            _ => removable(id.clone(), about, submit, "members/remove", Removal { id }),
        }
    };
    let form = view! {
        <Form class="stack" submit on_submit=register>
            <ul class="rows" hidden=move || members.read().0.is_empty()>
                <For
                    each=move || members.get().0
                    key=|it| (it.id.clone(), it.origin, it.status)
                    children=row
                />
            </ul>
            <div class="inline-fields">
                <Field label="New member">
                    <TextInput required=true value=name set=move |text| name.set(text) />
                </Field>
                <button class="button">"Register"</button>
                <Button class="danger" label="Clear the bus" act=clear />
            </div>
        </Form>
    };
    section(
        "Members outside teams",
        "Agents that join the bus by themselves, or that were spawned as peers.",
        form,
    )
}

fn tokens(members: RwSignal<Members>) -> AnyView {
    let (submit, project) = (Submit::default(), CurrentProject::name());
    let (holder, made) = (RwSignal::new(Access::Viewer.to_string()), RwSignal::new(None::<String>));
    let options = Signal::derive(move || {
        let people =
            Access::ALL.iter().map(|it| (it.to_string(), format!("You, as {it} of this project")));
        let joined = members.get().0.into_iter().filter(|it| it.origin == Origin::Joined);
        Vec::from_iter(people.chain(
            joined.map(|it| (format!("{MEMBER}{}", it.id), format!("The member {}", it.id))),
        ))
    });
    let make = move || {
        let holder = holder.get_untracked();
        let (member, access) = (holder.strip_prefix(MEMBER).map(String::from), holder.parse().ok());
        let request =
            NewToken { member, access, project: Some(project.clone()), ..NewToken::default() };
        submit
            .post(paths::api("tokens"), &request, move |Secret { secret }| made.set(Some(secret)));
    };
    let form = view! {
        <Form class="stack" submit on_submit=make>
            <div class="inline-fields">
                <Field label="Token for">
                    <Select options value=holder set=move |choice| holder.set(choice) />
                </Field>
                <button class="button">"Make a token"</button>
            </div>
            {move || made.get().map(|text| view! { <Copyable label="The new token" text /> })}
        </Form>
    };
    section(
        "Tokens",
        "For the HTTP API, MCP and A2A. Each is shown only once, and listed under Account on the home screen.",
        form,
    )
}
