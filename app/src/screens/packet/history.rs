//! A part's revisions, and what each changed.

use baton_model::packet::{Part, Revision, RevisionKind, RevisionText, Save};
use baton_model::task::TaskDetail;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::{part_page, part_route};
use crate::components::{Ago, Form, Markdown, MemberName, display_name, no_output};
use crate::data::Submit;
use crate::screens::diff::patch;
use crate::screens::{navigator, route};

pub fn history(task: i64, revisions: Memo<Vec<Revision>>) -> AnyView {
    let row = move |Revision { part, revision, kind, author, at, .. }: Revision| {
        let remark = matches!(kind, RevisionKind::Conflict | RevisionKind::Removed)
            .then(|| format!(" ({kind})"));
        view! {
            <li>
                <a href=format!(
                    "{}&revision={revision}",
                    part_page(task, &part),
                )>{format!("Revision {revision}{}", remark.unwrap_or_default())}</a>
                <MemberName name=author />
                <Ago at />
            </li>
        }
    };
    let earlier = move || {
        let oldest = revisions.read().last().filter(|it| it.revision > 1).cloned();
        oldest.map(|it| {
            view! {
                <a href=format!(
                    "{}&before={}",
                    part_page(task, &it.part),
                    it.revision,
                )>"Earlier revisions"</a>
            }
        })
    };
    view! {
        <section class="links" aria-label="Revisions">
            <h2>"Revisions"</h2>
            <p class="muted" hidden=move || !revisions.read().is_empty()>
                "None yet."
            </p>
            <ul>
                <For each=move || revisions.get() key=|it| it.revision children=row />
            </ul>
            {earlier}
        </section>
    }
    .into_any()
}

pub fn revision(
    detail: Memo<TaskDetail>,
    RevisionText { revision, text, patch: changes }: RevisionText,
) -> AnyView {
    let (id, Revision { part, revision, author, at, kind, .. }) =
        (detail.read_untracked().task.id, revision);
    let (submit, go, address, back) =
        (Submit::default(), navigator(), route(&part_route(id, &part)), part_page(id, &part));
    let can_restore = text.is_some()
        && matches!(kind, RevisionKind::Saved | RevisionKind::Conflict)
        && detail.read_untracked().packet.base(&part) != revision;
    let (download, close) = (format!("{address}?revision={revision}"), back.clone());
    let whole = text.clone().filter(|_| matches!(part, Part::Document(_)));
    let heading = format!("{}, revision {revision}, by {}", part.title(), display_name(&author));
    let restore = move || {
        let (save, back) = (
            Save {
                text: text.clone(),
                base: detail.read_untracked().packet.base(&part),
                base64: None,
            },
            back.clone(),
        );
        submit.post(address.clone(), &save, move |_: IgnoredAny| go(back));
    };
    view! {
        <Form class="stack" submit on_submit=restore>
            <p class="byline">
                <strong>{heading}</strong>
                <Ago at />
            </p>
            <div class="fold" role="region" aria-label="What it changed">
                {match changes.as_deref() {
                    Some("") => no_output("It changed nothing."),
                    Some(changes) => patch(changes),
                    None => no_output("It is not text."),
                }}
            </div>
            <div class="actions">
                <button class="button" hidden=!can_restore>
                    "Make this the current text"
                </button>
                <a class="button" href=download download>
                    "Download"
                </a>
                <a class="button quiet" href=close>
                    "Back to the current one"
                </a>
            </div>
            {whole
                .map(|text| {
                    view! {
                        <div class="panel">
                            <Markdown text />
                        </div>
                    }
                })}
        </Form>
    }
    .into_any()
}
