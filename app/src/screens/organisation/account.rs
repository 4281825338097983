//! What can act in my name?

use baton_model::access::{Access, NewToken, OWNER, Person, Secret, TOKEN_DAYS, Token};
use baton_model::account::{self, PasswordChange, SHORTEST_PASSWORD, SignIn};
use baton_model::project::DAY;
use baton_model::text::count;
use baton_model::{Result, paths};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Places, frame, levels, read_again};
use crate::components::{
    Ago, Copyable, Field, Form, NumberInput, Select, TextInput, filled, row, row_action, section,
};
use crate::data::{Api, Browser, Screen, Submit, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Own {
    me: Person,
    has_password: bool,
    places: Places,
    tokens: Vec<Token>,
}

impl Screen for Own {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let (me, tokens, accounts): (Person, _, Vec<account::Account>) = futures::try_join!(
            api.get_global("me"),
            api.get_global("tokens"),
            api.get_global("accounts")
        )?;
        let has_password = accounts
            .iter()
            .any(|it| Some(&it.name) == me.account.as_ref() && it.signs_in == SignIn::Password);
        Ok(Self { places: Places::with(api, &me, Access::Viewer).await?, me, has_password, tokens })
    }
}

#[component]
pub fn Account() -> impl IntoView {
    frame("Account", screen(|| (), own))
}

fn own(data: RwSignal<Own>) -> AnyView {
    let Own { me, has_password, .. } = data.get_untracked();
    view! {
        <p>
            "You are signed in as " <strong>{me.account.unwrap_or(OWNER.to_owned())}</strong>
            {format!(": {}.", me.rights)}
        </p>
        {tokens(data)}
        {has_password.then(|| password(data))}
    }
    .into_any()
}

fn tokens(data: RwSignal<Own>) -> AnyView {
    let (submit, places, now) =
        (Submit::default(), data.get_untracked().places, expect_context::<Browser>().now);
    let (label, access, place) =
        (RwSignal::new(String::new()), RwSignal::new(Access::Viewer.to_string()), places.choice());
    let (days, made) = (RwSignal::new(f64::from(TOKEN_DAYS)), RwSignal::new(None::<String>));
    let make = move || {
        let (access, days) =
            (access.get_untracked().parse().ok(), Some(days.get_untracked() as u32));
        let request = NewToken {
            access,
            project: filled(place.get_untracked()),
            label: label.get_untracked(),
            days,
            ..NewToken::default()
        };
        submit.post(paths::api("tokens"), &request, move |Secret { secret }| {
            made.set(Some(secret));
            label.set(String::new());
            read_again(data);
        });
    };
    let token = move |token: Token| {
        let (scope, address) = (token.scope(), paths::api(&format!("tokens/{}/revoke", token.id)));
        let name = if token.label.is_empty() {
            scope.clone()
        } else {
            format!("{} ({scope})", token.label)
        };
        let revoke =
            move || submit.post(address.clone(), &(), move |_: IgnoredAny| read_again(data));
        let end = move || match token.expires_at {
            Some(end) => format!(
                " · ends in {}",
                count(((end - now.get() + DAY / 2) / DAY).max(1) as u32, "day")
            ),
            None => " · has no end".to_owned(),
        };
        let used = token
            .used_at
            .map_or("never used".into_any(), |at| ("used ", view! { <Ago at /> }).into_any());
        let about = view! {
            "Made "
            <Ago at=token.created_at />
            " · "
            {used}
            {end}
        };
        row(
            name.clone(),
            about,
            row_action("Revoke", &name, "Whatever uses it is cut off at once.", revoke),
        )
    };
    let form = view! {
        <Form class="stack" submit on_submit=make>
            <div class="inline-fields">
                <Field label="What it is for">
                    <TextInput
                        placeholder="Deploy script"
                        value=label
                        set=move |text| label.set(text)
                    />
                </Field>
                <Field label="Access">
                    <Select options=levels() value=access set=move |word| access.set(word) />
                </Field>
                <Field label="In">
                    <Select options=places.options() value=place set=move |name| place.set(name) />
                </Field>
                <Field label="Days">
                    <NumberInput whole=true value=days set=move |number| days.set(number) />
                </Field>
                <button class="button">"Make a token"</button>
            </div>
            {move || made.get().map(|text| view! { <Copyable label="The new token" text /> })}
            <ul class="rows">{move || data.get().tokens.into_iter().map(token).collect_view()}</ul>
        </Form>
    };
    section(
        "Tokens and sessions",
        "A token acts as you, for the CLI, HTTP, MCP and A2A. It is shown only once.",
        form,
    )
}

fn password(data: RwSignal<Own>) -> AnyView {
    let (submit, is_changed) = (Submit::default(), RwSignal::new(false));
    let [old, new] = [(); 2].map(|()| RwSignal::new(String::new()));
    let change = move || {
        is_changed.set(false);
        let change = PasswordChange { old: old.get_untracked(), new: new.get_untracked() };
        submit.post(paths::api("me/password"), &change, move |_: IgnoredAny| {
            [old, new].iter().for_each(|it| it.set(String::new()));
            is_changed.set(true);
            read_again(data);
        });
    };
    let form = view! {
        <Form class="stack" submit on_submit=change>
            <input hidden autocomplete="username" value=data.get_untracked().me.account />
            <div class="inline-fields">
                <Field label="Old password">
                    <input
                        type="password"
                        autocomplete="current-password"
                        required
                        bind:value=old
                    />
                </Field>
                <Field label="New password">
                    <input
                        type="password"
                        autocomplete="new-password"
                        required
                        minlength=SHORTEST_PASSWORD
                        bind:value=new
                    />
                </Field>
                <button class="button">"Change password"</button>
            </div>
            <span class="muted" role="status">
                {move || is_changed.get().then_some("Changed")}
            </span>
        </Form>
    };
    section("Password", "Changing it signs your other browsers out.", form)
}
