//! What should be done, and by whom?

use baton_model::packet::Document;
use baton_model::project::ProjectSummary;
use baton_model::rehearsal::{Fault, Mishap};
use baton_model::task::{self, TaskDetail};
use baton_model::team::Team;
use baton_model::{Result, paths};
use icondata_lu::{LuFlaskConical, LuPlay, LuPlus};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use super::teams::{Roster, team_outline};
use super::{navigator, page, route};
use crate::components::{
    Editor, Field, Form, Icon, PageHeader, Select, TextInput, filled, plain_options,
};
use crate::data::{Api, Screen, Submit, Topic, lasting_draft, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Choices {
    summary: ProjectSummary,
    teams: Vec<Team>,
}

impl Screen for Choices {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        Ok(Self { teams: Roster::load_crews(api).await?.all(), summary: api.get("summary").await? })
    }
}

#[component]
pub fn NewRun() -> impl IntoView {
    view! {
        <PageHeader title="New run">
            <a class="button" href=page("teams/edit")>
                <Icon icon=LuPlus />
                "Make a team"
            </a>
        </PageHeader>
        {screen(|| (), form)}
    }
    .into_any()
}

fn form(choices: RwSignal<Choices>) -> AnyView {
    let (submit, go, address) = (Submit::default(), navigator(), route("runs"));
    let project = choices.read_untracked().summary.project.clone();
    let field = |name: &str, blank: String| lasting_draft(format!("{address} {name}"), blank);
    let (goal, contract) = (field("goal", String::new()), field("contract", String::new()));
    let has_branches = project.target.is_some();
    let target = field("target", project.target.unwrap_or_default());

    let chosen = RwSignal::new(use_query_map().read_untracked().get("team"));
    let team = Memo::new(move |_| {
        let teams = &choices.read().teams;
        teams
            .iter()
            .find(|team| Some(&team.name) == chosen.read().as_ref())
            .or(teams.first())
            .cloned()
    });
    let team_name = Signal::derive(move || team.get().map(|team| team.name).unwrap_or_default());
    let options = Signal::derive(move || {
        plain_options(None, choices.read().teams.iter().map(|it| it.name.clone()))
    });

    let fault = RwSignal::new(String::new());
    let faults =
        Signal::derive(move || team.read().as_ref().map(fault_options).unwrap_or_default());
    let start = StoredValue::new(move |rehearse: Option<Vec<Fault>>| {
        let (team, typed, is_real) =
            (team_name.get_untracked(), goal.value.get_untracked(), rehearse.is_none());
        let request = task::NewRun {
            goal: if is_real || !typed.trim().is_empty() {
                typed
            } else {
                format!("A rehearsal of {team}")
            },
            team,
            rehearse,
            contract: Some(contract.value.get_untracked()),
            target: filled(target.value.get_untracked().trim().to_owned()),
            ..Default::default()
        };
        let project = project.name.clone();
        submit.post(address.clone(), &request, move |started: TaskDetail| {
            [goal, contract, target]
                .into_iter()
                .filter(|_| is_real)
                .for_each(|field| field.discard());
            go(paths::task_page(&project, started.task.id));
        });
    });
    let rehearse = move |_| {
        let chosen =
            Some(fault.get()).filter(|it| faults.read().iter().any(|option| option.0 == *it));
        start.read_value()(Some(chosen.iter().flat_map(|it| it.parse()).collect()))
    };
    view! {
        <Form class="content stack wide-gaps" submit on_submit=move || start.read_value()(None)>
            <Field label="Goal">
                <TextInput
                    required=true
                    placeholder="Let people export a report as CSV"
                    value=goal.value
                    set=move |text| goal.value.set(text)
                />
            </Field>
            <Editor
                document=Document::Contract
                rows=7
                value=contract.value
                set=move |text| contract.value.set(text)
            />
            <div class="side-by-side">
                <Field label="Team">
                    <Select options value=team_name set=move |name| chosen.set(Some(name)) />
                </Field>
                {has_branches
                    .then(|| {
                        view! {
                            <Field label="Merge into">
                                <TextInput
                                    class="mono"
                                    placeholder="The current branch"
                                    value=target.value
                                    set=move |text| target.value.set(text)
                                />
                            </Field>
                        }
                    })}
            </div>
            <div class="panel stack">{move || team.read().as_ref().map(team_outline)}</div>
            <button class="button primary">
                <Icon icon=LuPlay />
                "Start the run"
            </button>
            <section class="stack">
                <div>
                    <h2>"Or see the flow first"</h2>
                    <p class="hint">
                        "Scripts stand in for the members. Nothing is merged or spent."
                    </p>
                </div>
                <div class="inline-fields">
                    <Field label="What goes wrong">
                        <Select options=faults value=fault set=move |choice| fault.set(choice) />
                    </Field>
                    <button type="button" class="button" on:click=rehearse>
                        <Icon icon=LuFlaskConical />
                        "Rehearse"
                    </button>
                </div>
            </section>
        </Form>
    }
    .into_any()
}

fn fault_options(team: &Team) -> Vec<(String, String)> {
    let ways = [
        (Mishap::Reject, "rejects the work"),
        (Mishap::Crash, "crashes"),
        (Mishap::Timeout, "runs out of time"),
    ];
    let members = team.members.iter().filter(|it| it.team.is_none());
    let faults = members.flat_map(|it| {
        ways.map(|(kind, words)| (format!("{kind}:{}", it.id), format!("{} {words}", it.id)))
    });
    [(String::new(), "Nothing".to_owned())].into_iter().chain(faults).collect()
}
