//! Who can I give work to?

mod outline;
mod roles;

use baton_model::call::{Remote, Share};
use baton_model::task::NewRun;
use baton_model::team::{Role, Team};
use baton_model::{Result, paths};
use icondata_lu::{LuCopy, LuPencil, LuPlay, LuPlus, LuTrash2};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use self::outline::team_shape;
pub use self::outline::{approval_label, member_about, pattern_about, team_outline};
pub use self::roles::Roles;
use super::{confirm, page, route};
use crate::components::{Button, Icon, PageHeader, Problem};
use crate::data::{Api, Screen, Submit, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    pub teams: Vec<Team>,
    templates: Vec<Team>,
    pub roles: Vec<Role>,
    pub remotes: Vec<Remote>,
    pub shares: Vec<Share>,
}

impl Roster {
    /// Only the teams and roles.
    pub async fn load_crews(api: &mut Api) -> Result<Self> {
        let (mut second, mut third) = (api.clone(), api.clone());
        let (teams, templates, roles) =
            futures::try_join!(api.get("teams"), second.get("team-templates"), third.get("roles"))?;
        Ok(Self { teams, templates, roles, remotes: Vec::new(), shares: Vec::new() })
    }

    /// Those whose name no team of the project's own has taken.
    fn unused_templates(&self) -> Vec<Team> {
        self.templates
            .iter()
            .filter(|it| self.teams.iter().all(|own| own.name != it.name))
            .cloned()
            .collect()
    }

    /// The project's own first.
    pub fn all(&self) -> Vec<Team> {
        [self.teams.clone(), self.unused_templates()].concat()
    }
}

impl Screen for Roster {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let (mut second, mut third) = (api.clone(), api.clone());
        let (crews, remotes, shares) =
            futures::try_join!(Self::load_crews(api), second.get("remotes"), third.get("shares"))?;
        Ok(Self { remotes, shares, ..crews })
    }
}

#[component]
pub fn Teams() -> impl IntoView {
    view! {
        <PageHeader title="Teams">
            <a class="button quiet" href=page("teams/roles")>
                "Roles"
            </a>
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
    let cards = |teams: Vec<Team>, is_own| {
        teams.into_iter().map(|team| team_card(team, is_own)).collect_view()
    };
    view! {
        <div class="content stack">
            {move || cards(roster.get().teams, true)} <div>
                <h2>"Built-in teams"</h2>
                <p class="hint">
                    "Give one a goal as it is, or make it your own and add your checks."
                </p>
            </div> {move || cards(roster.read().unused_templates(), false)}
        </div>
    }
    .into_any()
}

fn team_card(team: Team, is_own: bool) -> AnyView {
    let (name, submit) = (paths::encode(&team.name), Submit::default());
    let (removal, question) = (
        route(&format!("teams/{name}/remove")),
        format!("Remove {}? Its runs under way go on.", team.name),
    );
    let remove = move || {
        confirm(&question).then(|| submit.post(removal.clone(), &(), |_: IgnoredAny| ()));
    };
    let own_actions = is_own.then(|| {
        view! {
            <Button class="quiet square" icon=LuTrash2 label="Remove" act=remove />
            <a
                class="button quiet square"
                title="Duplicate"
                aria-label="Duplicate"
                href=page(&format!("teams/edit?copy={name}"))
            >
                <Icon icon=LuCopy />
            </a>
        }
    });
    view! {
        <section class="panel stack" aria-label=team.name.clone()>
            <header class="panel-header">
                <h2 class="truncate">{team.name.clone()}</h2>
                <div class="actions">
                    {own_actions}
                    <a class="button quiet" href=page(&format!("teams/edit?team={name}"))>
                        <Icon icon=LuPencil />
                        {if is_own { "Edit" } else { "Adapt" }}
                    </a> <a class="button" href=page(&format!("runs/new?team={name}"))>
                        <Icon icon=LuPlay />
                        "Give a goal"
                    </a>
                </div>
            </header>
            <Problem submit />
            {if is_own { team_outline(&team) } else { team_shape(&team) }}
        </section>
    }
    .into_any()
}

/// Of a team that need not be saved.
pub fn rehearsal(team: Team) -> NewRun {
    NewRun {
        goal: format!("A rehearsal of {}", team.name),
        draft: Some(team),
        rehearse: Some(Vec::new()),
        ..NewRun::default()
    }
}
