//! Who can I give work to?

mod editor;
mod member_editor;

use baton_model::team::{Approval, Role, Runtime, Team, TeamMember};
use baton_model::{Result, paths};
use icondata_lu::{LuPencil, LuPlay, LuPlus, LuUsers};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::editor::EditTeam;
use super::page;
use crate::components::{Empty, Icon, Mark, PageHeader};
use crate::data::{Api, Screen, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    pub teams: Vec<Team>,
    roles: Vec<Role>,
}

impl Screen for Roster {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        Ok(Self { teams: api.get("teams").await?, roles: api.get("roles").await? })
    }
}

#[component]
pub fn Teams() -> impl IntoView {
    view! {
        <PageHeader title="Teams">
            <a class="button" href=page("teams/edit")>
                <Icon icon=LuPlus />
                "New team"
            </a>
        </PageHeader>
        {screen(|| (), teams)}
    }
    .into_any()
}

fn teams(roster: RwSignal<Roster>) -> AnyView {
    view! {
        <Show when=move || !roster.read().teams.is_empty() fallback=no_teams>
            <div class="content stack">
                {move || roster.get().teams.into_iter().map(team_card).collect_view()}
            </div>
        </Show>
    }
    .into_any()
}

pub fn no_teams() -> AnyView {
    view! {
        <Empty icon=LuUsers title="No teams yet">
            <p>
                "A team is a line of members who hand a task on. An engineer and a reviewer make a good start."
            </p>
            <a class="button primary" href=page("teams/edit")>
                "Make a team"
            </a>
        </Empty>
    }
    .into_any()
}

fn team_card(team: Team) -> AnyView {
    let name = paths::encode(&team.name);
    view! {
        <section class="panel stack" aria-label=team.name.clone()>
            <header class="panel-header">
                <h2 class="truncate">{team.name.clone()}</h2>
                <div class="actions">
                    <a class="button quiet" href=page(&format!("teams/edit?team={name}"))>
                        <Icon icon=LuPencil />
                        "Edit"
                    </a>
                    <a class="button" href=page(&format!("runs/new?team={name}"))>
                        <Icon icon=LuPlay />
                        "Give a goal"
                    </a>
                </div>
            </header>
            {team_outline(&team)}
        </section>
    }
    .into_any()
}

/// Who is in a team, and the gates that its work passes.
pub fn team_outline(team: &Team) -> AnyView {
    let checks = match team.checks.is_empty() {
        true => "None".into_any(),
        false => team
            .checks
            .iter()
            .map(|check| view! { <code>{check.clone()}</code> })
            .collect_view()
            .into_any(),
    };
    let limits = team.limits;
    let limits = format!("${} · {} minutes · {} rounds", limits.usd, limits.minutes, limits.rounds);
    view! {
        <ol class="pipeline">{team.members.iter().map(seat).collect_view()}</ol>
        <dl class="facts">
            <dt>"Checks"</dt>
            <dd>{checks}</dd>
            <dt>"Approval"</dt>
            <dd>{approval_label(team.approval)}</dd>
            <dt>"Limits"</dt>
            <dd>{limits}</dd>
        </dl>
    }
    .into_any()
}

fn seat(member: &TeamMember) -> AnyView {
    let runtime = member.model.as_deref().unwrap_or(runtime_label(member.runtime()));
    view! {
        <li>
            <Mark name=member.id.clone() />
            <span class="row-text">
                <strong>{member.id.clone()}</strong>
                <span class="muted">{format!("{} · {runtime}", member.role)}</span>
            </span>
        </li>
    }
    .into_any()
}

fn runtime_label(runtime: Runtime) -> &'static str {
    match runtime {
        Runtime::Claude => "Claude Code",
        Runtime::Command => "Command",
    }
}

fn approval_label(approval: Approval) -> &'static str {
    match approval {
        Approval::Final => "You approve the finished work",
        Approval::Every => "You approve every handoff",
        Approval::None => "None: finished work merges by itself",
    }
}
