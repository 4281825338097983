//! Which of two runs did better?

use baton_model::chain::{Action, Handoff};
use baton_model::diff::FileDiff;
use baton_model::flow::Run;
use baton_model::task::TaskDetail;
use baton_model::text::{count, grouped};
use baton_model::{Error, Result};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use crate::components::{Markdown, StatusBadge, duration, standing};
use crate::data::{Api, Screen, Topic, screen};
use crate::screens::diff::Reader;
use crate::screens::task::{header, named_task};
use crate::screens::task_page;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Pair {
    /// The other, and then this one.
    tasks: [TaskDetail; 2],
    /// From the other's last handoff to this one's, with their ids.
    diff: Option<([i64; 2], Vec<FileDiff>)>,
}

impl Screen for Pair {
    type Key = (String, Option<String>);

    fn topic(_: &Self::Key) -> Option<Topic> {
        Some(Topic::AnyTask)
    }

    async fn load(api: &mut Api, (task, other): Self::Key, shown: Option<Self>) -> Result<Self> {
        let own = api.task(&task).await?;
        let other = other.or(own.run.as_ref().and_then(|run| Some(run.forked_from?.to_string())));
        let other = other
            .ok_or_else(|| Error::invalid("Name the task to compare with, as in ?with=12."))?;
        let tasks = [api.task(&other).await?, own];
        let diff = match (
            tasks.each_ref().map(|it| Some(last_handoff(it)?.id)),
            shown.and_then(|it| it.diff),
        ) {
            ([Some(old), Some(new)], Some(kept)) if kept.0 == [old, new] => Some(kept),
            ([Some(old), Some(new)], _) => {
                Some(([old, new], api.get(&format!("reviews/{new}/diff?since={old}")).await?))
            }
            _ => None,
        };
        Ok(Self { tasks, diff })
    }
}

fn last_handoff(detail: &TaskDetail) -> Option<&Handoff> {
    detail.run.as_ref()?.handoff.as_ref()
}

#[component]
pub fn Compare() -> impl IntoView {
    let (task, address) = (named_task(), use_query_map());
    let other = Memo::new(move |last: Option<&Option<String>>| {
        address.read().get("with").or(last.cloned().flatten())
    });
    screen(move || (task.get(), other.get()), compare)
}

/// Its name, and its value as Markdown.
type Fact = (&'static str, fn(&TaskDetail, &Run) -> String);

const FACTS: [Fact; 9] = [
    ("Members", |_, run| {
        let members = run.team.members.iter();
        members
            .map(|it| {
                format!(
                    "{}: {}, {} {}\n",
                    it.id,
                    it.role,
                    it.runtime().title(),
                    it.model.as_deref().unwrap_or_default()
                )
            })
            .collect()
    }),
    ("Cost", |_, run| run.cost().to_string()),
    ("Tokens", |_, run| grouped(run.cost().tokens)),
    ("Work", |_, run| duration(run.spent.work_millis)),
    ("Sent back", |detail, _| {
        count(
            detail.chain.iter().filter(|it| matches!(it.action, Action::SentBack { .. })).count(),
            "time",
        )
    }),
    ("Checks", |_, run| match &run.proof {
        Some(proof) => format!(
            "{} of {} passed",
            proof.checks.len() - proof.failures().count(),
            proof.checks.len()
        ),
        None => "None run".to_owned(),
    }),
    ("Changed", |_, run| count(run.handoff.as_ref().map_or(0, |it| it.files.len()), "file")),
    ("Last handoff", |_, run| run.handoff.as_ref().map(|it| it.report.text()).unwrap_or_default()),
    ("Contract", |detail, _| detail.packet.contract.clone()),
];

fn compare(pair: RwSignal<Pair>) -> AnyView {
    let [other, own] = [0, 1].map(|at| Memo::new(move |_| pair.read().tasks[at].clone()));
    let heading = |detail: Memo<TaskDetail>| {
        let id = detail.read_untracked().task.id;
        view! {
            <th>
                <span class="byline">
                    <a href=task_page(id)>{format!("Task {id}")}</a>
                    {move || view! { <StatusBadge standing=standing(&detail.read().task) /> }}
                </span>
            </th>
        }
    };
    let row = |(name, read): Fact| {
        let [old, new] = [other, own].map(|it| {
            Memo::new(move |_| {
                it.with(|it| it.run.as_ref().map(|run| read(it, run)).unwrap_or_default())
            })
        });
        view! {
            <tr class:differs=move || old.get() != new.get()>
                <th scope="row">{name}</th>
                <td>
                    <Markdown text=old />
                </td>
                <td>
                    <Markdown text=new />
                </td>
            </tr>
        }
    };
    let ([from, to], diff) = (
        [other, own].map(|it| it.read_untracked().task.id),
        Memo::new(move |_| pair.read().diff.clone()),
    );
    let reader = Reader::new(to, None);
    let changes = move || {
        diff.get()
            .map(|([_, handoff], files)| untrack(|| reader.diff(handoff, &files, ().into_any())))
    };
    view! {
        {header(own)}
        <div class="run stack wide-gaps">
            <table class="comparison" aria-label="The two runs">
                <thead>
                    <tr>
                        <td></td>
                        {heading(other)}
                        {heading(own)}
                    </tr>
                </thead>
                <tbody>{FACTS.map(row)}</tbody>
            </table>
            <section
                class="stack changes"
                aria-label="Changes"
                hidden=move || diff.read().is_none()
            >
                <h2>{format!("From the work of task {from} to that of task {to}")}</h2>
                {changes}
            </section>
        </div>
    }
    .into_any()
}
