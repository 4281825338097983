//! Who has access to what?

use baton_model::access::{Access, Named, Person};
use baton_model::account::{Account, Grant, Invitation, SignIn};
use baton_model::{Result, paths};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Places, frame, levels, read_again};
use crate::components::{
    Copyable, Field, Form, Select, TextInput, filled, row, row_action, section,
};
use crate::data::{Api, Screen, Submit, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Everyone {
    places: Places,
    accounts: Vec<Account>,
}

impl Screen for Everyone {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let (me, accounts): (Person, _) =
            futures::try_join!(api.get_global("me"), api.get_global("accounts"))?;
        Ok(Self { places: Places::with(api, &me, Access::Admin).await?, accounts })
    }
}

#[component]
pub fn People() -> impl IntoView {
    frame("People", screen(|| (), people))
}

fn people(data: RwSignal<Everyone>) -> AnyView {
    let (submit, places, link) =
        (Submit::default(), data.get_untracked().places, RwSignal::new(None::<(String, String)>));
    let (name, access, place) = (
        RwSignal::new(String::new()),
        RwSignal::new(Access::Operator.to_string()),
        places.choice(),
    );
    let has_all = places.0.contains(&String::new());
    let show = move |Invitation { name, url }| {
        link.set(url.map(|url| (name, url)));
        read_again(data);
    };
    let grant = move || {
        let grant = Grant {
            name: name.get_untracked(),
            access: access.get_untracked().parse().ok(),
            project: filled(place.get_untracked()),
        };
        submit.post(paths::api("accounts"), &grant, move |invitation| {
            name.set(String::new());
            show(invitation);
        });
    };
    let person = move |Account { name, rights, signs_in, .. }| {
        let how = match signs_in {
            SignIn::NotYet => "has not signed in yet".to_owned(),
            other => format!("signs in by {other}"),
        };
        let [invited, removed] = [(); 2].map(|()| Named { name: name.clone() });
        let invite = move || submit.post(paths::api("accounts/invite"), &invited, show);
        let remove = move || {
            submit.post(paths::api("accounts/remove"), &removed, move |_: IgnoredAny| {
                read_again(data)
            })
        };
        let actions = has_all.then(|| {
            let invite = row_action(
                "Invite again",
                &name,
                "Whoever has the link can choose its password.",
                invite,
            );
            (invite, row_action("Remove", &name, "Its tokens and sessions end.", remove))
        });
        row(name, format!("{rights} · {how}"), actions)
    };
    let invitation = |(name, text): (String, String)| {
        view! {
            <p>
                {format!(
                    "Send this link to {name}. It works once, within a week; single sign-on does not need it.",
                )}
            </p>
            <Copyable label="The invitation" text />
        }
    };
    let choices = [levels(), vec![(String::new(), "none".to_owned())]].concat();
    let form = view! {
        <Form class="stack" submit on_submit=grant>
            <div class="inline-fields">
                <Field label="Name or email address">
                    <TextInput required=true value=name set=move |text| name.set(text) />
                </Field>
                <Field label="Access">
                    <Select options=choices value=access set=move |word| access.set(word) />
                </Field>
                <Field label="In">
                    <Select options=places.options() value=place set=move |name| place.set(name) />
                </Field>
                <button class="button primary">"Set access"</button>
            </div>
            {move || link.get().map(invitation)}
            <ul class="rows" hidden=move || data.read().accounts.is_empty()>
                {move || data.get().accounts.into_iter().map(person).collect_view()}
            </ul>
        </Form>
    };
    section(
        "Accounts",
        "A viewer reads. An operator also starts runs and approves. An admin also chooses which commands run. A new name gets an invitation.",
        form,
    )
}
