//! A person's verdict on work: a review, or their turn as a member.

use baton_model::attempt::{Conclusion, Report};
use baton_model::flow::{Delivery, PLAIN_FOLDER, Remark};
use baton_model::proof::tally;
use baton_model::review::{Assent, Review};
use baton_model::task::Status;
use baton_model::text::short_commit;
use icondata_lu::{LuCircleCheck, LuGitMerge, LuPlay, LuUndo2};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::callout::{callout, caution};
use super::reading::Reading;
use crate::components::{Field, Form, Icon, Markdown, TextArea};
use crate::data::{Draft, Submit};
use crate::screens::route;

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
