//! What does each role do, and with which tools?

use baton_model::paths;
use baton_model::team::{Role, USUAL_TOOLS};
use icondata_lu::{LuPlus, LuUpload};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::de::IgnoredAny;

use super::Roster;
use crate::components::{
    Button, Field, Form, Icon, ListInput, MemberName, PageHeader, TextInput, Tools,
};
use crate::data::{Submit, lasting_draft, screen};
use crate::screens::{confirm, navigator, page, route};

#[component]
pub fn Roles() -> impl IntoView {
    view! {
        <PageHeader title="Roles">
            <a class="button quiet" href=page("import")>
                <Icon icon=LuUpload />
                "Import"
            </a>
            <a class="button" href=page("teams/roles?role=")>
                <Icon icon=LuPlus />
                "New role"
            </a>
        </PageHeader>
        {screen(|| (), roles)}
    }
    .into_any()
}

fn roles(roster: RwSignal<Roster>) -> AnyView {
    let (query, list) = (use_query_map(), StoredValue::new(page("teams/roles")));
    let chosen = Memo::new(move |_| {
        let (wanted, roles) = (query.read().get("role"), &roster.read().roles);
        roles.iter().find(|it| wanted.as_ref().is_none_or(|name| it.is_named(name))).cloned()
    });
    let link = move |Role { name, .. }: Role| {
        let (address, own) =
            (format!("{}?role={}", list.get_value(), paths::encode(&name)), name.clone());
        let is_chosen =
            move || chosen.read().as_ref().is_some_and(|it| it.name == own).then_some("true");
        view! {
            <a href=address aria-current=is_chosen>
                <MemberName name />
            </a>
        }
    };
    let (saved, go) = (RwSignal::new(None::<String>), navigator());
    let show = move |name: String| {
        go(format!("{}?role={}", list.get_value(), paths::encode(&name)));
        saved.set(Some(name));
    };
    view! {
        <div class="roles">
            <nav class="library" aria-label="Roles">
                <div>
                    <For each=move || roster.get().roles key=|it| it.name.clone() children=link />
                </div>
            </nav>
            {move || {
                let role = chosen.get();
                untrack(|| editor(role, roster, saved, show))
            }}
        </div>
    }
    .into_any()
}

fn editor(
    role: Option<Role>,
    roster: RwSignal<Roster>,
    saved: RwSignal<Option<String>>,
    show: impl Fn(String) + Copy + Send + Sync + 'static,
) -> AnyView {
    let (submit, address, old_name) =
        (Submit::default(), route("roles"), role.as_ref().map(|it| it.name.clone()));
    let blank = role
        .unwrap_or_else(|| Role { tools: USUAL_TOOLS.map(String::from).into(), ..Role::default() });
    let (form, unchanged) =
        (lasting_draft(format!("{address} {}", blank.name), blank.clone()), blank);
    let ((name, set_name), (about, set_about)) =
        (form.field(|it| &mut it.name), form.field(|it| &mut it.description));
    let (instructions, set_instructions) = form.field(|it| &mut it.instructions);
    let (capabilities, set_capabilities) = form.field(|it| &mut it.capabilities);
    let ((tools, set_tools), (secrets, set_secrets)) =
        (form.field(|it| &mut it.tools), form.field(|it| &mut it.secrets));
    let removal = old_name.clone().map(|name| {
        let address = format!("{address}/{}/remove", paths::encode(&name));
        let remove = move || {
            if confirm(&format!(
                "Remove your {name} role? A built-in one of that name takes its place again."
            )) {
                submit.post(address.clone(), &(), move |_: IgnoredAny| form.discard());
            }
        };
        view! { <Button class="quiet" label="Remove" act=remove /> }
    });
    let save = move || {
        let role = form.value.get_untracked();
        if roster
            .read_untracked()
            .roles
            .iter()
            .any(|it| it.is_named(&role.name) && Some(&it.name) != old_name.as_ref())
        {
            return submit.error.set(Some(format!("Another role is named '{}'.", role.name)));
        }
        submit.post(address.clone(), &role, move |role: Role| {
            form.discard();
            show(role.name);
        });
    };
    let state = move || match *form.value.read() == unchanged {
        true => (saved.read().as_ref() == Some(&unchanged.name)).then_some("Saved"),
        false => Some("Not saved yet"),
    };
    view! {
        <Form class="content stack" submit on_submit=save>
            <div class="side-by-side">
                <Field label="Name" hint="Another name saves a copy.">
                    <TextInput required=true value=name set=set_name />
                </Field>
                <Field label="Model" hint="For Claude Code, where a member names none.">
                    <TextInput
                        placeholder="Its default"
                        value=Signal::derive(move || {
                            form.value.read().model.clone().unwrap_or_default()
                        })
                        set=move |model: String| {
                            form.value.write().model = Some(model).filter(|it| !it.is_empty());
                        }
                    />
                </Field>
            </div>
            <Field label="What it does">
                <TextInput value=about set=set_about />
            </Field>
            <Field
                label="Instructions"
                hint="The start of each of its briefs. Runs under way keep the old ones."
            >
                <textarea
                    class="mono"
                    rows="14"
                    required
                    prop:value=instructions
                    on:input:target=move |event| set_instructions.run((event.target().value(),))
                />
            </Field>
            <div class="side-by-side">
                <Field label="Capabilities" hint="With review among them, it judges work.">
                    <ListInput placeholder="code, review" value=capabilities set=set_capabilities />
                </Field>
                <Field label="Secrets" hint="The project's that it gets, as variables.">
                    <ListInput placeholder="STAGING_TOKEN" value=secrets set=set_secrets />
                </Field>
            </div>
            <Tools value=tools set=set_tools />
            <div class="inline-fields">
                <button class="button primary">"Save role"</button>
                {removal}
                <p class="muted" role="status">
                    {state}
                </p>
            </div>
        </Form>
    }
    .into_any()
}
