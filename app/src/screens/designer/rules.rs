//! What holds for the whole team.

use baton_model::team::{Approval, Limits, Team};
use leptos::prelude::*;

use super::pattern::{pattern, verdicts};
use crate::components::{Commands, Field, ListInput, NumberInput, Select, TextInput};
use crate::screens::teams::approval_label;

pub fn rules(team: RwSignal<Team>) -> AnyView {
    let approvals: Vec<_> =
        Approval::ALL.iter().map(|&it| (it.to_string(), approval_label(it).to_owned())).collect();
    view! {
        <Field label="Team name">
            <TextInput
                required=true
                value=Signal::derive(move || team.read().name.clone())
                set=move |name| team.write().name = name
            />
        </Field>
        {pattern(team)}
        {checks(team)}
        {verdicts(team)}
        <Field label="Approval">
            <Select
                options=approvals
                value=Signal::derive(move || team.read().approval.to_string())
                set=move |word: String| team.write().approval = word.parse().unwrap_or_default()
            />
        </Field>
        <div
            class="side-by-side"
            hidden=move || team.read().approval == Approval::None && team.read().quorum().is_none()
        >
            <Field label="Approvers">
                <ListInput
                    placeholder="Any operator"
                    value=Signal::derive(move || team.read().approvers.clone())
                    set=move |names| team.write().approvers = names
                />
            </Field>
            <Field label="How many">
                <NumberInput
                    whole=true
                    value=Signal::derive(move || f64::from(team.read().approvals.unwrap_or(1)))
                    set=move |count: f64| {
                        team.write().approvals = Some(count as u32).filter(|&it| it != 1);
                    }
                />
            </Field>
        </div>
        {limits(team)}
    }
    .into_any()
}

fn checks(team: RwSignal<Team>) -> AnyView {
    let (quick, full) = (
        Signal::derive(move || team.read().checks.clone()),
        Signal::derive(move || team.read().merge_checks.clone()),
    );
    view! {
        <section class="stack">
            <div>
                <h2>"Checks"</h2>
                <p class="hint">
                    "Baton runs these on a clean checkout, and a new failure goes back to the author. With none, the project's checks are used."
                </p>
            </div>
            <Commands
                title="On every handoff"
                noun="Check"
                value=quick
                set=move |all| team.write().checks = all
            />
            <Commands
                title="Only before merging"
                noun="Merge check"
                value=full
                set=move |all| team.write().merge_checks = all
            />
        </section>
    }
    .into_any()
}

fn limits(team: RwSignal<Team>) -> AnyView {
    let field = move |label, whole, get: fn(&Limits) -> f64, set: fn(&mut Limits, f64)| {
        view! {
            <Field label>
                <NumberInput
                    whole
                    value=Signal::derive(move || get(&team.read().limits))
                    set=move |number| set(&mut team.write().limits, number)
                />
            </Field>
        }
    };
    view! {
        <section class="stack">
            <div>
                <h2>"Limits"</h2>
                <p class="hint">
                    "A run that reaches one of these stops and asks you. Silence is in minutes."
                </p>
            </div>
            <div class="limits">
                {field("Dollars", false, |it| it.usd, |it, to| it.usd = to)}
                {field("Minutes", false, |it| it.minutes, |it, to| it.minutes = to)}
                {field("Tokens", true, |it| it.tokens as f64, |it, to| it.tokens = to as u64)}
                {field("Rounds", true, |it| it.rounds.into(), |it, to| it.rounds = to as u32)}
                {field("Retries", true, |it| it.retries.into(), |it, to| it.retries = to as u32)}
                {field("Messages", true, |it| it.messages as f64, |it, to| it.messages = to as u64)}
                {field("At once", true, |it| it.parallel.into(), |it, to| it.parallel = to as u32)}
                {field("Depth", true, |it| it.depth.into(), |it, to| it.depth = to as u32)}
                {field("Silence", false, |it| it.silence, |it, to| it.silence = to)}
            </div>
        </section>
    }
    .into_any()
}
