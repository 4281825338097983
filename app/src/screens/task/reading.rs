//! What a person has read of the work, and has written on its lines.

use baton_model::attempt::{Finding, Rejection};
use baton_model::flow::Stage;
use baton_model::task::TaskDetail;
use icondata_lu::LuX;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::callout::caution;
use crate::components::{Button, scroll_to};
use crate::data::{Draft, Submit, lasting_draft};
use crate::screens::diff::{Comments, Reader};
use crate::screens::route;

/// What the diff and the verdict share.
#[derive(Clone, Copy)]
pub struct Reading {
    task: i64,
    pub reader: Reader,
    pub comments: Comments,
    pub work_is_shown: Signal<bool>,
    pub conflicts_with: Signal<Vec<i64>>,
    /// The review that this page has shown, and that was not decided here.
    pub looked_at: RwSignal<Option<i64>>,
}

impl Reading {
    pub fn new(
        detail: Memo<TaskDetail>,
        work_is_shown: Signal<bool>,
        conflicts_with: Signal<Vec<i64>>,
    ) -> Self {
        let task = detail.read_untracked().task.id;
        let stage = move |holds: fn(&Stage) -> bool| {
            Memo::new(move |_| detail.read().run.as_ref().is_some_and(|run| holds(&run.stage)))
        };
        let handoff = Memo::new(move |_| {
            detail.read().run.as_ref().and_then(|run| Some(run.handoff.as_ref()?.id)).unwrap_or(0)
        });
        let comments = Comments {
            all: lasting_draft(route(&format!("tasks/{task} comments")), Vec::new()),
            handoff: handoff.into(),
            are_wanted: stage(|it| matches!(it, Stage::Reviewing | Stage::Asking)).into(),
        };
        let (reader, is_done) = (Reader::new(task, Some(comments)), stage(|it| *it == Stage::Done));
        Effect::new(move |_| is_done.get().then(|| reader.forget()));
        Self {
            task,
            reader,
            comments,
            work_is_shown,
            conflicts_with,
            looked_at: RwSignal::default(),
        }
    }

    /// Several tasks can be open on one page.
    pub fn anchor(self, part: &str) -> String {
        format!("{part}-{}", self.task)
    }

    pub fn rejection(self, words: Draft<String>) -> Rejection {
        Rejection { feedback: words.value.get(), findings: self.comments.findings() }
    }

    pub fn send_back(self, submit: Submit, address: String, words: Draft<String>) {
        submit.post(address, &untrack(|| self.rejection(words)), move |_: IgnoredAny| {
            words.discard();
            self.comments.all.discard();
        });
    }

    pub fn findings(self) -> AnyView {
        let all = Memo::new(move |_| self.comments.findings());
        let item = move |(at, Finding { severity, file, line, change })| {
            let place =
                file.unwrap_or_default() + &line.map(|it| format!(":{it}")).unwrap_or_default();
            view! {
                <li>
                    <span class="tag">{severity.as_str()}</span>
                    <code>{place}</code>
                    <span>{change}</span>
                    <Button
                        class="quiet square"
                        icon=LuX
                        label="Drop this comment"
                        act=move || self.comments.remove_finding(at)
                    />
                </li>
            }
        };
        view! {
            <ul
                class="findings"
                aria-label="Your comments on lines"
                hidden=move || all.read().is_empty()
            >
                {move || all.get().into_iter().enumerate().map(item).collect_view()}
            </ul>
        }
        .into_any()
    }

    /// Says so if `review` has taken the place of the one that the person was reading.
    pub fn overtaking(self, review: i64, submit: Submit) -> (Signal<bool>, AnyView) {
        let looked_at = self.looked_at;
        Effect::new(move || {
            // A decision that was refused leaves the review as unread as it was.
            submit.error.track();
            if submit.error.read_untracked().is_some() || !submit.pending.get_untracked() {
                looked_at.update(|it| *it = it.or(Some(review)));
            }
        });
        let is_overtaken = Memo::new(move |_| looked_at.get().is_some_and(|it| it != review));
        let read_on = move || {
            looked_at.set(Some(review));
            scroll_to(&self.anchor("changes"));
        };
        let notice = view! {
            <Show when=move || is_overtaken.get()>
                <div class="stack" role="alert">
                    {caution(
                        "The work changed while this page was open, so what you read is not what you would approve."
                            .to_owned(),
                    )}
                    <Button label="Read the new version" act=read_on />
                </div>
            </Show>
        };
        (is_overtaken.into(), notice.into_any())
    }
}
