//! Who can come in, what they have done, and which machines do the work.

mod account;
mod audit;
mod machines;
mod people;

use baton_model::access::{Access, Person};
use baton_model::project::ProjectSummary;
use baton_model::{Result, paths};
use icondata_lu::LuSearch;
use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::components::A;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub use self::account::Account;
pub use self::audit::Audit;
pub use self::machines::Machines;
pub use self::people::People;
use super::Dialog;
use crate::components::{Button, ConnectionState, Form, Title};
use crate::data::{Api, Pulse, Screen, Submit, Topic, reload, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Me(pub Person);

impl Screen for Me {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        api.get_global("me").await
    }
}

/// Where the person has some level of access: a blank for all projects, and then single ones.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Places(Vec<String>);

impl Places {
    async fn with(api: &Api, me: &Person, level: Access) -> Result<Self> {
        let all: Vec<ProjectSummary> = api.get_global("projects").await?;
        let single = all.into_iter().filter(|it| !it.project.archived && it.access >= Some(level));
        let everywhere = (me.rights.access >= Some(level)).then(String::new);
        Ok(Self(everywhere.into_iter().chain(single.map(|it| it.project.name)).collect()))
    }

    fn options(&self) -> Vec<(String, String)> {
        let label =
            |it: &String| if it.is_empty() { "All projects".to_owned() } else { it.clone() };
        self.0.iter().map(|it| (it.clone(), label(it))).collect()
    }

    fn choice(&self) -> RwSignal<String> {
        RwSignal::new(self.0.first().cloned().unwrap_or_default())
    }
}

fn levels() -> Vec<(String, String)> {
    crate::components::plain_options(None, Access::ALL.iter().map(Access::to_string))
}

/// No project's log tells of these screens' changes.
fn read_again<T: Screen<Key = ()>>(data: RwSignal<T>) {
    let mut api = Api::new(String::new());
    spawn_local(async move {
        if let Ok(fresh) = T::load(&mut api, (), None).await {
            data.try_set(fresh);
        }
    });
}

pub fn header() -> AnyView {
    let (submit, dialog) = (Submit::default(), expect_context::<RwSignal<Option<Dialog>>>());
    let connection = expect_context::<Pulse>().connection;
    let sign_out = move || submit.post(paths::api("sign-out"), &(), |_: IgnoredAny| reload());
    view! {
        <header>
            <a class="brand" href="/">
                <span class="logo"></span>
                "Baton"
            </a>
            <ConnectionState connection />
            <Button
                class="quiet square"
                icon=LuSearch
                label="Search"
                act=move || dialog.set(Some(Dialog::Palette))
            />
            <a class="button quiet wide-only" href="/docs">
                "API"
            </a>
            <a class="button quiet" href="/account">
                "Account"
            </a>
            <Form submit on_submit=sign_out>
                <button class="button quiet">"Sign out"</button>
            </Form>
        </header>
    }
    .into_any()
}

fn frame(title: &'static str, content: AnyView) -> AnyView {
    view! {
        <Title text=title />
        <main class="home organisation">
            {header()} <h1>{title}</h1> {screen(|| (), tabs)} {content}
        </main>
    }
    .into_any()
}

fn tabs(me: RwSignal<Me>) -> AnyView {
    let rights = me.get_untracked().0.rights;
    let is_admin =
        rights.access.iter().chain(rights.projects.values()).any(|&it| it == Access::Admin);
    view! {
        <nav class="tabs" aria-label="Server">
            <A href="/account">"Account"</A>
            {is_admin.then(|| view! { <A href="/people">"People"</A> })}
            <A href="/machines">"Machines"</A>
            {is_admin.then(|| view! { <A href="/audit">"Audit log"</A> })}
        </nav>
    }
    .into_any()
}
