//! What would another contract, member or model have made of this handoff?

use baton_model::chain::{Action, Handoff};
use baton_model::flow::{self, Run, Stop, Swap};
use baton_model::packet::Document;
use baton_model::runtime::Runtime;
use baton_model::task::TaskDetail;
use baton_model::team::{Role, TeamMember};
use baton_model::text::short_commit;
use baton_model::{Error, Result, paths};
use icondata_lu::LuGitFork;
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use crate::components::{
    Editor, Field, Form, Icon, Markdown, MemberName, PageHeader, Select, TextInput, filled,
    plain_options,
};
use crate::data::{Api, CurrentProject, Screen, Submit, Topic, lasting_draft, screen};
use crate::screens::task::named_task;
use crate::screens::{navigator, route};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Origin {
    title: String,
    contract: String,
    run: Run,
    handoff: Handoff,
    roles: Vec<Role>,
}

impl Screen for Origin {
    type Key = (String, Option<i64>);

    fn topic(_: &Self::Key) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (task, from): Self::Key, _: Option<Self>) -> Result<Self> {
        let mut detail = api.task(&task).await?;
        let handoff = detail.chain.iter().rev().find_map(|step| match &step.action {
            Action::HandedOff(it) if from.is_none_or(|id| id == it.id) => Some((**it).clone()),
            _ => None,
        });
        if let Some(root) =
            detail.run.as_ref().map(|run| run.root).filter(|&root| root != detail.task.id)
        {
            detail = api.get(&format!("tasks/{root}")).await?;
        }
        let (run, handoff) = detail
            .run
            .zip(handoff)
            .ok_or_else(|| Error::not_found("That task has no such handoff."))?;
        Ok(Self {
            title: detail.task.title,
            contract: detail.packet.contract,
            run,
            handoff,
            roles: api.get("roles").await?,
        })
    }
}

#[component]
pub fn Fork() -> impl IntoView {
    let (task, address) = (named_task(), use_query_map());
    let from = Memo::new(move |last: Option<&Option<i64>>| {
        address.read().get_str("from").and_then(|it| it.parse().ok()).or(last.copied().flatten())
    });
    view! {
        <PageHeader title="New run from a handoff" />
        {screen(move || (task.get(), from.get()), form)}
    }
    .into_any()
}

fn form(origin: RwSignal<Origin>) -> AnyView {
    let Origin { title, contract, run, handoff, roles } = origin.get_untracked();
    let (submit, go, address, project) = (
        Submit::default(),
        navigator(),
        route(&format!("reviews/{}/fork", handoff.id)),
        CurrentProject::name(),
    );
    let (goal, contract) = (RwSignal::new(title), lasting_draft(address.clone(), contract));
    let has_a_turn = |at: &usize| run.route.contains(&Stop::Member(*at));
    let starters =
        (0..run.team.members.len()).filter(has_a_turn).map(|at| run.member_name(at).to_owned());
    let (starters, first) =
        (plain_options(Some("The first, as usual"), starters), RwSignal::new(String::new()));
    let swap = |it: &TeamMember| Swap {
        member: it.id.clone(),
        role: Some(it.role.clone()),
        runtime: Some(it.runtime()),
        model: it.model.clone(),
    };
    let swaps = RwSignal::new(Vec::from_iter(run.team.members.iter().map(swap)));
    let (before, earlier) = (swaps.get_untracked(), run.root);
    let start = move || {
        let fork = flow::Fork {
            goal: Some(goal.get_untracked()),
            contract: Some(contract.value.get_untracked()),
            start_with: filled(first.get_untracked()),
            swaps: swaps.get_untracked().into_iter().filter(|it| !before.contains(it)).collect(),
            ..Default::default()
        };
        let project = project.clone();
        submit.post(address.clone(), &fork, move |started: TaskDetail| {
            contract.discard();
            go(format!("{}/compare?with={earlier}", paths::task_page(&project, started.task.id)));
        });
    };
    let members = run
        .team
        .members
        .iter()
        .enumerate()
        .map(|(at, it)| member(swaps, at, it.runtime(), &roles))
        .collect_view();
    view! {
        <Form class="content stack wide-gaps" submit on_submit=start>
            <div class="panel stack">
                <p class="byline">
                    <MemberName name=handoff.from />
                    {format!("handed off {} in task {earlier}", short_commit(&handoff.commit))}
                </p>
                <Markdown text=handoff.report.text() />
                <p class="hint">
                    "The new run begins with those files and this contract, without the old plan or shared context, and is checked and reviewed afresh. The old one stays as it is."
                </p>
            </div>
            <div class="side-by-side">
                <Field label="Goal">
                    <TextInput required=true value=goal set=move |text| goal.set(text) />
                </Field>
                <Field label="Who gets the handoff">
                    <Select options=starters value=first set=move |name| first.set(name) />
                </Field>
            </div>
            <section class="stack">
                <h2>"Members"</h2>
                {members}
            </section>
            <Editor
                document=Document::Contract
                rows=7
                value=contract.value
                set=move |text| contract.value.set(text)
            />
            <button class="button primary">
                <Icon icon=LuGitFork />
                "Start the new run"
            </button>
        </Form>
    }
    .into_any()
}

fn member(swaps: RwSignal<Vec<Swap>>, at: usize, own: Runtime, roles: &[Role]) -> AnyView {
    let read = move |get: fn(&Swap) -> Option<String>| {
        Signal::derive(move || get(&swaps.read()[at]).unwrap_or_default())
    };
    let write = move |set: fn(&mut Swap, String)| move |text| set(&mut swaps.write()[at], text);
    let runtimes = Runtime::ALL
        .iter()
        .filter(|&&it| it.cli().is_some() || it == own)
        .map(|it| (it.to_string(), it.title().to_owned()));
    let (name, roles, runtimes) = (
        swaps.read_untracked()[at].member.clone(),
        plain_options(None, roles.iter().map(|it| it.name.clone())),
        Vec::from_iter(runtimes),
    );
    view! {
        <div class="swap" role="group" aria-label=name.clone()>
            <MemberName name=name.clone() />
            <Field label="Role">
                <Select
                    options=roles
                    value=read(|it| it.role.clone())
                    set=write(|it, role| it.role = Some(role))
                />
            </Field>
            <Field label="Runtime">
                <Select
                    options=runtimes
                    value=read(|it| it.runtime.map(|it| it.to_string()))
                    set=write(|it, word| {
                        (it.runtime, it.model) = (word.parse().ok(), Some(String::new()));
                    })
                />
            </Field>
            <Field label="Model">
                <TextInput
                    placeholder="Its default"
                    value=read(|it| it.model.clone())
                    set=write(|it, model| it.model = Some(model))
                />
            </Field>
        </div>
    }
    .into_any()
}
