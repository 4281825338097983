//! Which agent CLIs work here with no team, and how do I start another?

mod form;

use baton_model::Result;
use baton_model::member::{Member, Origin, StopPeers};
use baton_model::project::ProjectSummary;
use baton_model::runtime::Runtime;
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{page, route};
use crate::components::{PageHeader, Problem, row, row_action};
use crate::data::{Api, Screen, Submit, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Spawned {
    running: Vec<Member>,
    folder: Option<String>,
    installed: Vec<Runtime>,
}

impl Screen for Spawned {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Roster)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let mut running: Vec<Member> = api.get("members").await?;
        running.retain(|member| member.origin == Origin::Spawned);
        let folder = api.get::<ProjectSummary>("summary").await?.project.path;
        Ok(Self { running, folder, installed: api.get("runtimes").await? })
    }
}

#[component]
pub fn Spawn() -> impl IntoView {
    view! {
        <PageHeader title="Spawned peers" />
        {screen(|| (), spawned)}
    }
    .into_any()
}

fn spawned(data: RwSignal<Spawned>) -> AnyView {
    let (submit, address) = (Submit::default(), route("peers/stop"));
    let peer = move |Member { id, role, cli, process, .. }| {
        let pid = process.map(|it| format!("pid {}", it.pid));
        let about = Vec::from_iter([role, cli, pid].into_iter().flatten()).join(" · ");
        let (address, request) = (address.clone(), StopPeers { id: Some(id.clone()) });
        let stop = move || submit.post(address.clone(), &request, |_: IgnoredAny| ());
        row(id.clone(), about, row_action("Stop", &id, "All that it started ends too.", stop))
    };
    let Spawned { folder, installed, .. } = data.get_untracked();
    view! {
        <div class="content stack wide-gaps">
            <p class="muted">
                "A spawned peer is an agent CLI with no team and no task. It works straight in a folder, with no checkout, confinement or review, and talks in the "
                <a href=page("feed")>"feed"</a> "."
            </p>
            <ul class="rows" aria-label="Running" hidden=move || data.read().running.is_empty()>
                <For
                    each=move || data.get().running
                    key=|it| (it.id.clone(), it.role.clone(), it.process.as_ref().map(|it| it.pid))
                    children=peer
                />
            </ul>
            <Problem submit />
            {form::form(folder.unwrap_or_default(), &installed)}
        </div>
    }
    .into_any()
}
