//! Which agents elsewhere can my teams use, and do they answer?

mod console;

use baton_model::call::{Address, NewRemote, Probe, Probed, Remote};
use baton_model::task::Status;
use baton_model::{Result, paths};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use super::{navigator, page, route};
use crate::components::{Field, Form, Mark, PageHeader, StatusDot, TextArea, TextInput, badge};
use crate::data::{Api, Screen, Submit, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Remotes(Vec<Remote>);

impl Screen for Remotes {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        api.get("remotes").await
    }
}

#[component]
pub fn Peers() -> impl IntoView {
    view! {
        <PageHeader title="Peers" />
        {screen(|| (), peers)}
    }
    .into_any()
}

fn peer_page(name: &str) -> String {
    format!("peers?peer={}", paths::encode(name))
}

fn peer_route(name: &str, verb: &str) -> String {
    route(&format!("remotes/{}/{verb}", paths::encode(name)))
}

fn peers(remotes: RwSignal<Remotes>) -> AnyView {
    let query = use_query_map();
    let chosen = Memo::new(move |_| {
        let name = query.read().get("peer")?;
        remotes.read().0.iter().find(|it| it.name == name).cloned()
    });
    view! {
        <div class="content stack wide-gaps">
            <p class="muted">
                "A peer is an agent on another server that speaks A2A, such as another Baton's team. It can be a member of any team here."
            </p>
            <ul class="rows" aria-label="Peers" hidden=move || remotes.read().0.is_empty()>
                <For
                    each=move || remotes.get().0
                    key=|it| (it.name.clone(), it.origin.clone())
                    children=move |remote| row(remote, chosen)
                />
            </ul>
            {move || chosen.get().map_or_else(new_peer, console::console)}
        </div>
    }
    .into_any()
}

fn row(Remote { name, origin, description, .. }: Remote, chosen: Memo<Option<Remote>>) -> AnyView {
    let (submit, address, probed) =
        (Submit::default(), peer_route(&name, "probe"), RwSignal::new(None::<Probed>));
    Effect::new(move || submit.post(address.clone(), &Probe::default(), move |it| probed.set(it)));
    let health = move || {
        let (status, words) = match &*probed.read() {
            None if submit.error.read().is_some() => (Status::Open, "Not checked".to_owned()),
            None => (Status::Open, "Checking".to_owned()),
            Some(Probed { problem: Some(_), .. }) => (Status::Failed, "Unreachable".to_owned()),
            Some(Probed { millis, .. }) => (Status::Done, format!("Answers in {millis} ms")),
        };
        badge(status, (view! { <StatusDot status /> }, words))
    };
    let own = name.clone();
    let is_chosen =
        move || chosen.read().as_ref().is_some_and(|it| it.name == own).then_some("true");
    view! {
        <li>
            <a class="row" href=page(&peer_page(&name)) aria-current=is_chosen>
                <Mark name=name.clone() />
                <span class="row-text">
                    <strong>{name.clone()} " " <span class="muted">{origin}</span></strong>
                    <span class="muted truncate">{description}</span>
                </span>
                <span class="row-end">{health}</span>
            </a>
        </li>
    }
    .into_any()
}

fn new_peer() -> AnyView {
    let (submit, go, address, base) = (Submit::default(), navigator(), route("remotes"), page(""));
    // Not a draft, since the address may be a secret.
    let [url, name, token, ca] = [(); 4].map(|()| RwSignal::new(String::new()));
    let add = move || {
        let [name, token, ca] = [name, token, ca].map(|it| Some(it.get_untracked()));
        let (reach, base) =
            (Address { url: url.get_untracked(), token, ca, trusts_anyone: false }, base.clone());
        submit.post(address.clone(), &NewRemote { name, address: reach }, move |added: Remote| {
            go(base + &peer_page(&added.name))
        });
    };
    view! {
        <Form class="panel stack" submit on_submit=add>
            <h2>"Add a peer"</h2>
            <Field label="URL">
                <TextInput
                    class="mono"
                    placeholder="https://agents.example.com/translator"
                    required=true
                    value=url
                    set=move |text| url.set(text)
                />
            </Field>
            <div class="side-by-side">
                <Field label="Name">
                    <TextInput
                        placeholder="The one on its card"
                        value=name
                        set=move |text| name.set(text)
                    />
                </Field>
                <Field label="Bearer token">
                    <input
                        type="password"
                        autocomplete="off"
                        placeholder="If it needs one"
                        bind:value=token
                    />
                </Field>
            </div>
            <Field
                label="Private CA"
                hint="The address, token and CA are stored encrypted, and no member sees them."
            >
                <TextArea
                    value=ca
                    rows=2
                    placeholder="A PEM certificate, if the system's are not the ones to trust"
                />
            </Field>
            <button class="button primary">"Add peer"</button>
        </Form>
    }
    .into_any()
}
