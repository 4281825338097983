//! Who is here, what they hold, and who waits on whom.

use baton_model::Result;
use baton_model::claim::{Awaited, Claim, Wait};
use baton_model::feed::Filter;
use baton_model::member::{Member, Presence};
use baton_model::project::{Pause, ProjectSummary};
use baton_model::task::Status;
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Shared, address};
use crate::components::{Ago, Form, Mark, badge, display_name};
use crate::data::{Api, Screen, Submit, Topic};
use crate::screens::{page, route};

/// Of claims and of waits.
const LISTED: usize = 30;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    members: Vec<Member>,
    claims: Vec<Claim>,
    waits: Vec<Wait>,
    paused: bool,
}

impl Screen for Roster {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Roster)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let paused = api.get::<ProjectSummary>("summary").await?.project.paused;
        Ok(Self {
            paused,
            members: api.get("members").await?,
            claims: api.get("claims").await?,
            waits: api.get("waits").await?,
        })
    }
}

pub fn roster(roster: RwSignal<Roster>) -> AnyView {
    let names = expect_context::<Shared>().names;
    Effect::new(move || {
        names.set(roster.read().members.iter().map(|member| member.id.clone()).collect())
    });
    let (submit, pause) = (Submit::default(), route("watchdog/pause"));
    let toggle = move || {
        submit.post(
            pause.clone(),
            &Pause { paused: !roster.read_untracked().paused },
            |_: IgnoredAny| (),
        )
    };
    let section = |title: &'static str, total: usize, rows: Vec<AnyView>| {
        (total > 0).then(|| {
            view! {
                <section class="stack" aria-label=title>
                    <h2>{title} " " <span class="count">{total}</span></h2>
                    <ul class="stack">{rows}</ul>
                </section>
            }
        })
    };
    view! {
        <section class="stack" aria-label="Roster">
            <h2>"Members"</h2>
            <p class="muted" hidden=move || !roster.read().members.is_empty()>
                "Nobody yet. Make a team, or run "
                <code>"a2a register NAME"</code>
                " in this project."
            </p>
            <ul class="roster">
                <For
                    each=move || roster.get().members
                    key=|it| (it.id.clone(), it.status, it.role.clone())
                    children=member
                />
            </ul>
        </section>
        {move || {
            roster
                .with(|it| section(
                    "Waiting",
                    it.waits.len(),
                    it.waits.iter().take(LISTED).map(wait).collect(),
                ))
        }}
        {move || {
            roster
                .with(|it| section(
                    "Claims",
                    it.claims.len(),
                    it.claims.iter().take(LISTED).map(claim).collect(),
                ))
        }}
        <Form class="stack" submit on_submit=toggle>
            <h2>"Watchdog"</h2>
            <p class="muted">
                {move || match roster.read().paused {
                    true => "Paused. It sends nothing, and marks nobody done.",
                    false => "Watching for dead processes, missed deadlines and lapsed claims.",
                }}
            </p>
            <button class="button">
                {move || if roster.read().paused { "Resume" } else { "Pause" }}
            </button>
        </Form>
    }
    .into_any()
}

fn member(Member { id, role, status, .. }: Member) -> AnyView {
    let colour = match status {
        Presence::Active | Presence::Working => Status::InProgress,
        Presence::Idle => Status::Open,
        Presence::Blocked => Status::Blocked,
        Presence::Error => Status::Failed,
        Presence::Done => Status::Done,
    };
    view! {
        <li>
            <a href=address(
                &page("feed"),
                &Filter {
                    member: Some(id.clone()),
                    ..Filter::default()
                },
            )>
                <Mark name=id.clone() />
                <span class="row-text">
                    <strong class="truncate">{id.clone()}</strong>
                    {role.map(|role| view! { <span class="muted truncate">{role}</span> })}
                </span>
                {badge(colour, status.as_str())}
            </a>
        </li>
    }
    .into_any()
}

fn wait(Wait { message, member, on, awaited, since, .. }: &Wait) -> AnyView {
    let what = match awaited {
        Awaited::Answer => format!(
            " waits on {} for message {message} ",
            on.as_deref().map_or("anyone", display_name)
        ),
        Awaited::Veto => format!(" crosses its role unless message {message} is vetoed "),
    };
    view! {
        <li>
            <strong>{display_name(member).to_owned()}</strong>
            {what}
            <Ago at=*since />
        </li>
    }
    .into_any()
}

fn claim(Claim { resource, holder, .. }: &Claim) -> AnyView {
    view! {
        <li>
            <strong>{display_name(holder).to_owned()}</strong>
            {format!(" holds {resource}")}
        </li>
    }
    .into_any()
}
