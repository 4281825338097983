//! The ways on from a run that has stopped.

use baton_model::flow::{Resumption, Run};
use baton_model::task::Status;
use baton_model::team::Limits;
use baton_model::text::short_commit;
use icondata_lu::LuPlay;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::callout::callout;
use crate::components::{
    Field, Form, Icon, Markdown, NumberInput, Select, TextArea, filled, plain_options,
};
use crate::data::{Draft, Submit};
use crate::screens::{confirm, route};

#[derive(Clone, PartialEq)]
pub struct Escalation {
    reason: String,
    holder: String,
    heirs: Vec<String>,
    /// As resuming would leave them. A subtask has none of its own.
    limits: Option<Limits>,
    /// The id and the commit of what can be accepted as it is.
    handoff: Option<(i64, String)>,
}

impl Escalation {
    pub fn of(run: &Run, reason: &str) -> Self {
        Self {
            reason: reason.to_owned(),
            holder: run.member_name(run.holder).to_owned(),
            heirs: run.heirs().into_iter().map(|it| run.member_name(it).to_owned()).collect(),
            limits: run.parent.is_none().then(|| run.topped_up()),
            handoff: run.handoff.as_ref().map(|it| (it.id, short_commit(&it.commit).to_owned())),
        }
    }
}

pub fn escalation(address: String, stopped: Escalation, words: Draft<String>) -> AnyView {
    let Escalation { reason, holder, heirs, limits, handoff } = stopped;
    let (submit, choice) = (Submit::default(), RwSignal::new(Resumption::default()));
    let resume = move || {
        let resumption =
            Resumption { guidance: words.value.get_untracked(), ..choice.get_untracked() };
        submit.post(address.clone(), &resumption, move |_: IgnoredAny| words.discard())
    };
    let reassignment = (!heirs.is_empty()).then(|| {
        let options = plain_options(Some(&holder), heirs);
        view! {
            <Field label="Go on with">
                <Select
                    options
                    value=Signal::derive(move || choice.read().member.clone().unwrap_or_default())
                    set=move |name: String| choice.write().member = filled(name)
                />
            </Field>
        }
    });
    let acceptance = handoff.map(|(id, commit)| {
        let address = route(&format!("reviews/{id}/override"));
        let accept = move |_| {
            if confirm(&format!("Take {commit} without the checks and verdicts that it lacks? This is recorded as an override.")) {
                submit.post(address.clone(), &(), |_: IgnoredAny| ());
            }
        };
        view! {
            <button type="button" class="button" on:click=accept>
                "Accept as it is"
            </button>
        }
    });
    let form = view! {
        <Form class="stack" submit on_submit=resume>
            <Markdown text=reason />
            <Field label="Guidance">
                <TextArea
                    value=words.value
                    rows=2
                    placeholder="Optional. It goes into the next brief."
                />
            </Field>
            <div class="limits">
                {reassignment} {limits.map(|limits| new_limits(limits, choice))}
            </div>
            <div class="actions">
                <button class="button primary">
                    <Icon icon=LuPlay />
                    "Resume the run"
                </button>
                {acceptance}
            </div>
        </Form>
    };
    callout(Status::Blocked, "The run has stopped", form.into_any())
}

fn new_limits(limits: Limits, choice: RwSignal<Resumption>) -> AnyView {
    let field = move |label, whole, value: f64, set: fn(&mut Resumption, f64)| {
        view! {
            <Field label>
                <NumberInput whole value set=move |number| set(&mut choice.write(), number) />
            </Field>
        }
    };
    view! {
        {field(
            "Dollar limit",
            false,
            (limits.usd * 100.0).round() / 100.0,
            |it, to| it.usd = Some(to),
        )}
        {field("Minute limit", false, limits.minutes, |it, to| it.minutes = Some(to))}
        {field("Token limit", true, limits.tokens as f64, |it, to| it.tokens = Some(to as u64))}
        {field(
            "Message limit",
            true,
            limits.messages as f64,
            |it, to| it.messages = Some(to as u64),
        )}
    }
    .into_any()
}
