//! A person's verdict on work: a review, or their turn as a member.

use baton_model::attempt::{Conclusion, Finding, Rejection, Report};
use baton_model::flow::{Delivery, PLAIN_FOLDER, Remark, Stage};
use baton_model::proof::tally;
use baton_model::review::{Assent, Review};
use baton_model::task::{Status, TaskDetail};
use baton_model::text::short_commit;
use icondata_lu::{LuCircleCheck, LuGitMerge, LuPlay, LuUndo2, LuX};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::decision::{callout, caution};
use crate::components::{Button, Field, Form, Icon, Markdown, TextArea, scroll_to};
use crate::data::{Draft, Submit, lasting_draft};
use crate::screens::diff::{Comments, Reader};
use crate::screens::route;

/// What the diff and the verdict share.
#[derive(Clone, Copy)]
pub struct Reading {
    task: i64,
    pub reader: Reader,
    pub comments: Comments,
    work_is_shown: Signal<bool>,
    conflicts_with: Signal<Vec<i64>>,
    /// The review that this page has shown, and that was not decided here.
    looked_at: RwSignal<Option<i64>>,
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

    fn rejection(self, words: Draft<String>) -> Rejection {
        Rejection { feedback: words.value.get(), findings: self.comments.findings() }
    }

    fn send_back(self, submit: Submit, address: String, words: Draft<String>) {
        submit.post(address, &untrack(|| self.rejection(words)), move |_: IgnoredAny| {
            words.discard();
            self.comments.all.discard();
        });
    }

    fn findings(self) -> AnyView {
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
    fn overtaking(self, review: i64, submit: Submit) -> (Signal<bool>, AnyView) {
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

pub fn review_form(
    review: Review,
    delivery: Option<Delivery>,
    words: Draft<String>,
    reading: Reading,
) -> AnyView {
    let (submit, address) = (Submit::default(), route(&format!("reviews/{}", review.id)));
    let (approval, rejection) = (format!("{address}/approve"), format!("{address}/reject"));
    let has_feedback = move || !reading.rejection(words).text().trim().is_empty();
    let (is_overtaken, notice) = reading.overtaking(review.id, submit);
    let approve = move |_| {
        reading.looked_at.set(None);
        let assent = Assent { note: words.value.get_untracked() };
        submit.post(approval.clone(), &assent, move |_: IgnoredAny| words.discard());
    };
    let cannot_approve = move || !reading.work_is_shown.get() || is_overtaken.get();
    let has_only_words = move || has_feedback() && reading.comments.findings().is_empty();
    let reject = move || {
        reading.looked_at.set(None);
        reading.send_back(submit, rejection.clone(), words);
    };

    let commit = short_commit(&review.commit);
    let proof = match review.checks.len() {
        _ if delivery == Some(Delivery::Rehearsal) => {
            "This is a rehearsal: scripts stood in for the members, and no check was run."
                .to_owned()
        }
        _ if review.empty && review.target == PLAIN_FOLDER => {
            "The team wrote no file, so its last summary is the result.".to_owned()
        }
        0 if review.target == PLAIN_FOLDER => {
            "Your folder stays as it is. The result is below, to read and download.".to_owned()
        }
        _ if let Some(outcome @ (Conclusion::NoChange | Conclusion::CannotReproduce)) =
            review.outcome =>
        {
            format!("{}, says the team. There is nothing to merge.", outcome.title())
        }
        _ if review.empty => "The team changed nothing, so there is nothing to merge.".to_owned(),
        0 => format!("No check was run on {commit}."),
        _ => format!(
            "{} on {commit}. Your approval holds for that commit only.",
            tally(&review.checks)
        ),
    };
    let label = match (delivery, review.empty) {
        (None, _) => "Approve and pass on".to_owned(),
        (Some(delivery), true) if delivery.lands() => "Accept with no changes".to_owned(),
        (Some(Delivery::Merge), false) => format!("Approve and merge into {}", review.target),
        (Some(Delivery::PullRequest), false) => "Approve and push to GitHub".to_owned(),
        (Some(_), _) => "Approve".to_owned(),
    };
    let icon = if delivery.is_some_and(Delivery::lands) { LuGitMerge } else { LuCircleCheck };
    let dissent = |Remark { by, text }| {
        view! {
            <div class="dissent">
                <strong>{format!("{by} dissents")}</strong>
                <Markdown text />
            </div>
        }
    };
    let (dissent, is_empty) =
        (review.dissent.iter().cloned().map(dissent).collect_view(), review.empty);
    let cautions = move || {
        let review = Review { conflicts_with: reading.conflicts_with.get(), ..review.clone() };
        review.cautions().into_iter().map(caution).collect_view()
    };
    let form = view! {
        <Form class="stack" submit on_submit=reject>
            {notice}
            <p>
                {proof} " " <a href=format!("#{}", reading.anchor("changes")) hidden=is_empty>
                    "See the changes"
                </a>
            </p>
            {cautions}
            {dissent}
            {reading.findings()}
            <Field label="Feedback">
                <TextArea
                    value=words.value
                    rows=2
                    placeholder="To send it back, say what has to change"
                />
            </Field>
            <div class="actions">
                // Feedback most often asks for changes, so the usual button does not take it along.
                <button
                    type="button"
                    class="button primary"
                    disabled=move || has_feedback() || cannot_approve()
                    on:click=approve.clone()
                >
                    <Icon icon />
                    {label}
                </button>
                <button class="button" disabled=move || !has_feedback()>
                    <Icon icon=LuUndo2 />
                    "Send back"
                </button>
                <button
                    type="button"
                    class="button"
                    hidden=move || !has_only_words()
                    disabled=cannot_approve
                    on:click=approve
                >
                    "Approve with this note"
                </button>
            </div>
        </Form>
    };
    callout(Status::InReview, "Ready for your review", form.into_any())
}

/// The turn of a member that is a person.
pub fn turn_form(
    address: &str,
    name: &str,
    instructions: String,
    words: Draft<String>,
    reading: Reading,
) -> AnyView {
    let submit = Submit::default();
    let (done, rejection) = (format!("{address}/done"), format!("{address}/reject"));
    let (text, sent) = (move || words.value.get_untracked(), move |_: IgnoredAny| words.discard());
    let hand_on =
        move || submit.post(done.clone(), &Report { summary: text(), ..Report::default() }, sent);
    let reject = move |_| reading.send_back(submit, rejection.clone(), words);
    let has_no_comments = move || reading.comments.findings().is_empty();
    let is_blank = move || words.value.read().trim().is_empty();
    let form = view! {
        <Form class="stack" submit on_submit=hand_on>
            <p>{instructions}</p>
            {reading.findings()}
            <Field label="Your answer">
                <TextArea value=words.value rows=3 placeholder="The next member reads this" />
            </Field>
            <div class="actions">
                <button class="button primary" disabled=move || is_blank() || !has_no_comments()>
                    <Icon icon=LuPlay />
                    "Hand it on"
                </button>
                <button
                    type="button"
                    class="button"
                    disabled=move || is_blank() && has_no_comments()
                    on:click=reject
                >
                    <Icon icon=LuUndo2 />
                    "Send back"
                </button>
            </div>
        </Form>
    };
    callout(Status::InReview, &format!("Your turn, as {name}"), form.into_any())
}
