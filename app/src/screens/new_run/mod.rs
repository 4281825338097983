//! What should be done, and by whom?

use baton_model::packet::Document;
use baton_model::project::ProjectSummary;
use baton_model::task::{self, TaskDetail};
use baton_model::team::Team;
use baton_model::{Result, paths};
use icondata_lu::LuPlay;
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use super::teams::{no_teams, team_outline};
use super::{navigator, route};
use crate::components::{Editor, Field, Form, Icon, PageHeader, Select, TextInput};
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
        Ok(Self { teams: api.get("teams").await?, summary: api.get("summary").await? })
    }
}

#[component]
pub fn NewRun() -> impl IntoView {
    let content = |choices: RwSignal<Choices>| {
        view! {
            <Show when=move || !choices.read().teams.is_empty() fallback=no_teams>
                {form(choices)}
            </Show>
        }
        .into_any()
    };
    view! {
        <PageHeader title="New run" />
        {screen(|| (), content)}
    }
    .into_any()
}

fn form(choices: RwSignal<Choices>) -> AnyView {
    let (submit, go, address) = (Submit::default(), navigator(), route("runs"));
    let project = choices.read_untracked().summary.project.clone();
    let field = |name: &str, blank: String| lasting_draft(format!("{address} {name}"), blank);
    let (goal, contract) = (field("goal", String::new()), field("contract", String::new()));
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
        choices.read().teams.iter().map(|it| (it.name.clone(), it.name.clone())).collect::<Vec<_>>()
    });

    let start = move || {
        let request = task::NewRun {
            team: team_name.get_untracked(),
            goal: goal.value.get_untracked(),
            contract: Some(contract.value.get_untracked()),
            target: Some(target.value.get_untracked().trim().to_owned())
                .filter(|it| !it.is_empty()),
            ..Default::default()
        };
        let project = project.name.clone();
        submit.post(address.clone(), &request, move |started: TaskDetail| {
            [goal, contract, target].into_iter().for_each(|field| field.discard());
            go(paths::task_page(&project, started.task.id));
        });
    };
    view! {
        <Form class="content stack wide-gaps" submit on_submit=start>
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
                <Field label="Merge into">
                    <TextInput
                        class="mono"
                        placeholder="The current branch"
                        value=target.value
                        set=move |text| target.value.set(text)
                    />
                </Field>
            </div>
            <div class="panel stack">{move || team.read().as_ref().map(team_outline)}</div>
            <button class="button primary">
                <Icon icon=LuPlay />
                "Start the run"
            </button>
        </Form>
    }
    .into_any()
}
