//! What will the members be told, and who wrote it?

mod attachments;
mod history;
mod writing;

use baton_model::packet::{Document, Part, Revision, RevisionText};
use baton_model::task::TaskDetail;
use baton_model::{Result, paths};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use super::task::{header, named_task, note_form};
use super::task_page;
use crate::components::Markdown;
use crate::data::{Api, Screen, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page {
    detail: TaskDetail,
    part: Part,
    history: Vec<Revision>,
    /// The revision that is being looked at, in place of the editor.
    chosen: Option<RevisionText>,
}

#[derive(Clone, PartialEq)]
struct Address {
    task: String,
    part: Option<String>,
    revision: Option<i64>,
    before: Option<i64>,
}

impl Screen for Page {
    type Key = Address;

    fn topic(address: &Address) -> Option<Topic> {
        Some(Topic::of_task(&address.task))
    }

    async fn load(
        api: &mut Api,
        Address { task, part, revision, before }: Address,
        shown: Option<Self>,
    ) -> Result<Self> {
        let part = part.map_or(Ok(Part::CONTRACT), |name| name.parse())?;
        let detail = api.task(&task).await?;
        let revisions = format!("{}/revisions", part_route(detail.task.id, &part));
        let history =
            api.get(&format!("{revisions}?before={}", before.unwrap_or(i64::MAX))).await?;
        let chosen = match (shown, revision) {
            (Some(shown), _) => shown.chosen,
            (None, Some(number)) => Some(api.get(&format!("{revisions}/{number}")).await?),
            (None, None) => None,
        };
        Ok(Self { detail, part, history, chosen })
    }
}

fn part_route(task: i64, part: &Part) -> String {
    format!("tasks/{task}/packet/{}", paths::encode(&part.to_string()))
}

pub fn part_page(task: i64, part: &Part) -> String {
    format!("{}/packet?part={}", task_page(task), paths::encode(&part.to_string()))
}

#[component]
pub fn Packet() -> impl IntoView {
    let (task, query) = (named_task(), use_query_map());
    let number = move |name| query.read().get_str(name).and_then(|it| it.parse().ok());
    screen(
        move || Address {
            task: task.get(),
            part: query.read().get("part"),
            revision: number("revision"),
            before: number("before"),
        },
        packet,
    )
}

fn packet(page: RwSignal<Page>) -> AnyView {
    let detail = Memo::new(move |_| page.read().detail.clone());
    let Page { part, chosen, .. } = page.get_untracked();
    let id = detail.read_untracked().task.id;
    let tab = |&document: &Document| {
        let is_shown = part == Part::Document(document);
        view! {
            <a
                href=part_page(id, &Part::Document(document))
                aria-current=is_shown.then_some("page")
            >
                {document.title()}
            </a>
        }
    };
    let tabs = Document::ALL.iter().map(tab).collect_view();
    let content = match (chosen, &part) {
        (Some(revision), _) => history::revision(detail, revision),
        (None, Part::Attachment(_)) => attachments::attachment(detail, part.clone()),
        (None, &Part::WORK_LOG) => view! {
            <section aria-label="Work log">
                <Markdown text=Memo::new(move |_| detail.read().packet.work_log.clone()) />
            </section>
            {note_form(
                format!("tasks/{id}/log"),
                "New entry",
                "The log is only ever added to",
                "Add to the log",
            )}
        }
        .into_any(),
        (None, &Part::Document(document)) => writing::writing(detail, document),
    };
    view! {
        {header(detail)}
        <div class="task">
            <div class="task-main stack wide-gaps">
                <nav class="segments" aria-label="Documents">
                    {tabs}
                </nav>
                {content}
            </div>
            <aside class="task-side stack wide-gaps">
                {history::history(id, Memo::new(move |_| page.read().history.clone()))}
                {attachments::attachments(detail)}
            </aside>
        </div>
    }
    .into_any()
}
