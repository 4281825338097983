//! Makes or changes a team.

use baton_model::team::{Approval, Limits, Role, Team};
use baton_model::{Error, paths};
use icondata_lu::{LuPlus, LuX};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use super::member_editor::{MemberEditor, new_member};
use super::pattern_editor::{pattern, possible_judges, verdicts};
use super::{Roster, approval_label};
use crate::components::{
    Field, Form, Icon, LoadFailure, NumberInput, PageHeader, Select, TextInput,
};
use crate::data::{Submit, draft, screen};
use crate::screens::{navigator, page, route};

#[component]
pub fn EditTeam() -> impl IntoView {
    screen(
        || (),
        |roster: RwSignal<Roster>| {
            let query = use_query_map();
            let name = Memo::new(move |_| query.read().get("team"));
            let content = move || {
                let Some(name) = name.get() else { return editor(roster, None) };
                match roster.read_untracked().all().into_iter().find(|team| team.name == name) {
                    Some(team) => editor(roster, Some(team)),
                    None => {
                        let error = Error::not_found(format!("No team is named '{name}'."));
                        view! { <LoadFailure error /> }.into_any()
                    }
                }
            };
            content.into_any()
        },
    )
}

fn starter() -> Team {
    Team {
        name: "build-and-review".to_owned(),
        members: vec![new_member("engineer", &[]), new_member("reviewer", &[])],
        checks: vec![String::new()],
        ..Team::default()
    }
}

fn editor(roster: RwSignal<Roster>, saved: Option<Team>) -> AnyView {
    let (submit, go, address) = (Submit::default(), navigator(), route("teams"));
    let name = saved.as_ref().map(|team| team.name.clone());
    let saved_name = name
        .clone()
        .filter(|name| roster.read_untracked().teams.iter().any(|own| own.name == *name));
    let called = name.clone();
    let verb = if saved_name.is_some() { "Edit" } else { "Adapt" };
    let title = name.map_or("New team".to_owned(), |name| format!("{verb} {name}"));
    let form = draft(format!("{address} {title}"), saved.unwrap_or_else(starter));
    let (team, teams_page, run_page) = (form.value, page("teams"), page("runs/new"));

    let save = move || {
        let mut team = team.get_untracked();
        team.name = team.name.trim().to_owned();
        team.checks.retain(|check| !check.trim().is_empty());
        let judges = possible_judges(&team);
        team.verdicts.retain(|role| judges.contains(role));
        let is_taken = roster.read_untracked().teams.iter().any(|other| other.name == team.name);
        if is_taken && saved_name.as_ref() != Some(&team.name) {
            return submit.error.set(Some(format!("Another team is named '{}'.", team.name)));
        }
        let next = match saved_name {
            Some(_) => teams_page.clone(),
            None => format!("{run_page}?team={}", paths::encode(&team.name)),
        };
        submit.post(address.clone(), &team, move |_: Team| {
            form.discard();
            go(next);
        });
    };
    let approvals: Vec<_> =
        Approval::ALL.iter().map(|&it| (it.to_string(), approval_label(it).to_owned())).collect();
    view! {
        <PageHeader title />
        <Form class="content stack wide-gaps" submit on_submit=save>
            <Field label="Team name">
                <TextInput
                    required=true
                    value=Signal::derive(move || team.read().name.clone())
                    set=move |name| team.write().name = name
                />
            </Field>
            {pattern(team)}
            {members(team, roster)}
            {checks(team)}
            {verdicts(team)}
            <Field label="Approval">
                <Select
                    options=approvals
                    value=Signal::derive(move || team.read().approval.to_string())
                    set=move |word: String| team.write().approval = word.parse().unwrap_or_default()
                />
            </Field>
            {limits(team)}
            <div class="actions">
                <button class="button primary">"Save team"</button>
                <a class="button quiet" href=page("teams") on:click=move |_| form.discard()>
                    "Cancel"
                </a>
            </div>
        </Form>
        {called
            .map(|name| {
                view! {
                    <section class="content stack">
                        <h2>"Call it"</h2>
                        {super::calling::calling(name, roster)}
                    </section>
                }
            })}
    }
    .into_any()
}

fn members(team: RwSignal<Team>, roster: RwSignal<Roster>) -> AnyView {
    let add = |role: &Role| {
        let name = role.name.clone();
        let add = move |_| team.update(|team| team.members.push(new_member(&name, &team.members)));
        view! {
            <button type="button" class="button" title=role.description.clone() on:click=add>
                <Icon icon=LuPlus />
                {role.name.clone()}
            </button>
        }
    };
    let adders = roster.read_untracked().roles.iter().map(add).collect_view();
    view! {
        <section class="stack">
            <h2>"Members"</h2>
            <For
                each=move || 0..team.read().members.len()
                key=|&at| at
                children=move |at| view! { <MemberEditor team at roster /> }
            />
            <div class="actions" role="group" aria-label="Add a member">
                {adders}
            </div>
        </section>
    }
    .into_any()
}

fn checks(team: RwSignal<Team>) -> AnyView {
    let check = move |at: usize| {
        view! {
            <div class="check-editor">
                <Field label="Check">
                    <TextInput
                        class="mono"
                        placeholder="npm ci && npm test"
                        value=Signal::derive(move || {
                            team.read().checks.get(at).cloned().unwrap_or_default()
                        })
                        set=move |command| team.write().checks[at] = command
                    />
                </Field>
                <button
                    type="button"
                    class="button quiet square"
                    aria-label="Remove this check"
                    on:click=move |_| drop(team.write().checks.remove(at))
                >
                    <Icon icon=LuX />
                </button>
            </div>
        }
    };
    view! {
        <section class="stack">
            <div>
                <h2>"Checks"</h2>
                <p class="hint">
                    "Baton runs these commands on a clean checkout of every handoff. A failure goes back to the author."
                </p>
            </div>
            <For each=move || 0..team.read().checks.len() key=|&at| at children=check />
            <button
                type="button"
                class="button"
                on:click=move |_| team.write().checks.push(String::new())
            >
                <Icon icon=LuPlus />
                "Add a check"
            </button>
        </section>
    }
    .into_any()
}

fn limits(team: RwSignal<Team>) -> AnyView {
    let field = move |label, whole, get: fn(&Limits) -> f64, set: fn(&mut Limits, f64)| {
        view! {
            <Field label>
                <NumberInput
                    whole
                    value=Signal::derive(move || get(&team.read().limits))
                    set=move |number| set(&mut team.write().limits, number)
                />
            </Field>
        }
    };
    view! {
        <section class="stack">
            <div>
                <h2>"Limits"</h2>
                <p class="hint">"A run that reaches one of these stops and asks you."</p>
            </div>
            <div class="limits">
                {field("Dollars", false, |it| it.usd, |it, to| it.usd = to)}
                {field("Minutes", false, |it| it.minutes, |it, to| it.minutes = to)}
                {field("Tokens", true, |it| it.tokens as f64, |it, to| it.tokens = to as u64)}
                {field("Rounds", true, |it| it.rounds.into(), |it, to| it.rounds = to as u32)}
                {field("Retries", true, |it| it.retries.into(), |it, to| it.retries = to as u32)}
                {field("Messages", true, |it| it.messages as f64, |it, to| it.messages = to as u64)}
                {field("At once", true, |it| it.parallel.into(), |it, to| it.parallel = to as u32)}
                {field("Depth", true, |it| it.depth.into(), |it, to| it.depth = to as u32)}
                {field("Silence, in minutes", false, |it| it.silence, |it, to| it.silence = to)}
            </div>
        </section>
    }
    .into_any()
}
