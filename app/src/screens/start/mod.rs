//! How do I get a first team working on this project?

use baton_model::project::ProjectSummary;
use baton_model::runtime::{Checkup, Diagnosis, Health, Runtime};
use baton_model::task::{NewRun, Status, TaskDetail};
use baton_model::team::Team;
use baton_model::{Result, paths};
use icondata_lu::{LuFlaskConical, LuPlay};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::proposal::proposal;
use super::teams::{Roster, pattern_about};
use super::{navigator, page, route};
use crate::components::{
    Button, Field, Form, Icon, Markdown, MemberName, PageHeader, StatusDot, TextArea, TextInput,
    filled,
};
use crate::data::{Api, Screen, Submit, Topic, lasting_draft, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Choices {
    summary: ProjectSummary,
    installed: Vec<Runtime>,
    roster: Roster,
}

impl Screen for Choices {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        Ok(Self {
            summary: api.get("summary").await?,
            installed: api.get("runtimes").await?,
            roster: Roster::load_crews(api).await?,
        })
    }
}

#[component]
pub fn Start() -> impl IntoView {
    view! {
        <PageHeader title="Start a team">
            <a class="button quiet" href=page("board")>
                "Skip to the board"
            </a>
        </PageHeader>
        {screen(|| (), form)}
    }
    .into_any()
}

pub fn steps(done: usize) -> AnyView {
    let step = |(at, title)| view! { <li class:done=at < done>{title}</li> };
    let titles = ["Pick a folder", "Pick an agent CLI", "Pick a team", "Type a goal"];
    view! {
        <ol class="steps" aria-label="Steps">
            {titles.into_iter().enumerate().map(step).collect_view()}
        </ol>
    }
    .into_any()
}

fn form(choices: RwSignal<Choices>) -> AnyView {
    let Choices { summary: ProjectSummary { project, .. }, installed, .. } =
        choices.get_untracked();
    let (submit, go) = (Submit::default(), navigator());
    let (runtime, picked) =
        (RwSignal::new(installed.first().copied()), RwSignal::new(String::new()));
    // Accepting a proposal can add teams.
    let teams = Memo::new(move |_| choices.read().roster.all());
    let chosen = Memo::new(move |_| {
        teams.read().iter().position(|it| it.name == *picked.read()).unwrap_or(0)
    });
    let pushes =
        Signal::derive(move || choices.read().summary.project.settings.pull_requests.is_some());
    let has_checks = move || !choices.read().summary.project.settings.checks.is_empty();
    let goal = lasting_draft(format!("{} goal", route("runs")), String::new());
    let (check, has_branches) = (RwSignal::new(String::new()), project.target.is_some());
    let (addresses, name) =
        (StoredValue::new(["teams", "runs"].map(route)), StoredValue::new(project.name));

    // A team of the project's own stays as it is.
    let is_own = Memo::new(move |_| chosen.get() < choices.read().roster.teams.len());
    let team = move || {
        let mut team = teams.read_untracked()[chosen.get_untracked()].clone();
        if !is_own.get_untracked() {
            team.members.iter_mut().for_each(|it| it.runtime = runtime.get_untracked());
            team.checks.extend(filled(check.get_untracked()));
        }
        team
    };
    let run = move |request: NewRun| {
        let is_real = request.rehearse.is_none();
        submit.post(addresses.get_value()[1].clone(), &request, move |started: TaskDetail| {
            is_real.then(|| goal.discard());
            go(paths::task_page(&name.get_value(), started.task.id) + "/run");
        });
    };
    let start = move || {
        submit.post(addresses.get_value()[0].clone(), &team(), move |saved: Team| {
            run(NewRun { team: saved.name, goal: goal.value.get_untracked(), ..NewRun::default() })
        })
    };
    let rehearse = move || run(super::teams::rehearsal(team()));
    let cannot_start =
        move || goal.value.read().trim().is_empty() || runtime.read().is_none() && !is_own.get();
    let card = move |(at, team): (usize, Team)| {
        let members = team
            .members
            .iter()
            .map(|it| view! { <MemberName name=it.id.clone() /> })
            .collect_view();
        let about = view! {
            <span class="tags">{members}</span>
            <span class="muted">{pattern_about(team.pattern)}</span>
        };
        choice(
            "team",
            team.name.clone(),
            about.into_any(),
            Signal::derive(move || chosen.get() == at),
            true,
            move || picked.set(team.name.clone()),
        )
    };
    view! {
        <Form class="content stack wide-gaps" submit on_submit=start>
            {steps(1)}
            {clis(installed, runtime)}
            <section class="stack" role="radiogroup" aria-label="Team">
                <h2>"Team"</h2>
                <div class="choices wide">
                    {move || teams.get().into_iter().enumerate().map(card).collect_view()}
                </div>
            </section>
            <Field label="Goal">
                <TextArea value=goal.value rows=3 placeholder="Let people export a report as CSV" />
            </Field>
            {has_branches.then(|| proposal(pushes))}
            <div hidden=move || !has_branches || is_own.get() || has_checks()>
                <Field
                    label="Check"
                    hint="Optional. Baton runs it on each handoff, and a new failure goes back to the author."
                >
                    <TextInput
                        class="mono"
                        placeholder="npm ci && npm test"
                        value=check
                        set=move |text| check.set(text)
                    />
                </Field>
            </div>
            <div class="inline-fields">
                <button class="button primary" disabled=cannot_start>
                    <Icon icon=LuPlay />
                    "Start the run"
                </button>
                <Button icon=LuFlaskConical label="Rehearse" act=rehearse />
                <p class="hint">"A rehearsal needs no agent CLI, and spends nothing."</p>
            </div>
        </Form>
    }
    .into_any()
}

/// Which are installed is known at once. Whether each is signed in takes a few seconds more.
fn clis(installed: Vec<Runtime>, chosen: RwSignal<Option<Runtime>>) -> AnyView {
    let (submit, address, findings) =
        (Submit::default(), route("doctor"), RwSignal::new(Vec::<Diagnosis>::new()));
    let was_chosen = StoredValue::new(false);
    let finding =
        move |runtime: Runtime| findings.get().into_iter().find(|it| it.subject == runtime.title());
    Effect::new(move || {
        submit.post(address.clone(), &Checkup::default(), move |all| {
            findings.set(all);
            let ready = Runtime::ALL
                .iter()
                .copied()
                .find(|&it| untrack(|| finding(it)).is_some_and(|it| it.state == Health::Good));
            ready.filter(|_| !was_chosen.get_value()).inspect(|&it| chosen.set(Some(it)));
        })
    });
    let cli = |&runtime: &Runtime| {
        let is_installed = installed.contains(&runtime);
        let state = move || {
            let (status, word) = match finding(runtime).map(|it| it.state) {
                _ if !is_installed => (Status::Open, "Not installed"),
                None => (Status::InProgress, "Found"),
                Some(Health::Good) => (Status::Done, "Ready"),
                Some(_) => (Status::Blocked, "Not ready"),
            };
            view! {
                <span class="holder muted">
                    <StatusDot status />
                    {word}
                </span>
            }
        };
        let choose = move || {
            was_chosen.set_value(true);
            chosen.set(Some(runtime));
        };
        let is_chosen = Signal::derive(move || chosen.get() == Some(runtime));
        runtime.cli().map(|_| {
            choice(
                "cli",
                runtime.title().to_owned(),
                state.into_any(),
                is_chosen,
                is_installed,
                choose,
            )
        })
    };
    let advice = Signal::derive(move || {
        match chosen.get() {
        Some(runtime) => finding(runtime).map_or("Checking its sign-in…".to_owned(), |it| it.detail),
        None => "None was found on the server's PATH. Install one, as with `npm install -g @anthropic-ai/claude-code`, and reload.".to_owned(),
    }
    });
    view! {
        <section class="stack" role="radiogroup" aria-label="Agent CLI">
            <h2>"Agent CLI"</h2>
            <div class="choices">{Runtime::ALL.iter().map(cli).collect_view()}</div>
            <div class="hint">
                <Markdown text=advice />
            </div>
        </section>
    }
    .into_any()
}

fn choice(
    group: &'static str,
    title: String,
    about: AnyView,
    is_chosen: Signal<bool>,
    is_possible: bool,
    choose: impl Fn() + 'static,
) -> AnyView {
    view! {
        <label class="choice">
            <input
                type="radio"
                name=group
                disabled=!is_possible
                checked=is_chosen.get_untracked()
                prop:checked=is_chosen
                on:change=move |_| choose()
            />
            <strong>{title}</strong>
            {about}
        </label>
    }
    .into_any()
}
