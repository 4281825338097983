//! How a team's members work together, and whose verdicts it needs.

use baton_model::team::{Join, Pattern, Team};
use leptos::prelude::*;

use crate::components::{Checkbox, Field, NumberInput, Select};
use crate::screens::teams::pattern_about;

pub fn pattern(team: RwSignal<Team>) -> AnyView {
    let pattern = Memo::new(move |_| team.read().pattern);
    let options: Vec<_> = Pattern::ALL.iter().map(|it| (it.to_string(), it.to_string())).collect();
    let set = move |word: String| {
        team.update(|team| {
            (team.pattern, team.join, team.turns) = (word.parse().unwrap_or_default(), None, None);
            team.drop_idle_rules();
        })
    };
    let setting = move || match pattern.get() {
        Pattern::FanOut => Some(join(team)),
        Pattern::Conversation => Some(
            view! {
                <Field label="Turns for each">
                    <NumberInput
                        whole=true
                        value=Signal::derive(move || f64::from(team.read().turns()))
                        set=move |turns: f64| team.write().turns = Some(turns as u32)
                    />
                </Field>
            }
            .into_any(),
        ),
        _ => None,
    };
    view! {
        <section class="stack">
            <div class="side-by-side">
                <Field label="Pattern">
                    <Select options value=Signal::derive(move || pattern.get().to_string()) set />
                </Field>
                {setting}
            </div>
            <p class="hint">{move || pattern_about(pattern.get())}</p>
        </section>
    }
    .into_any()
}

fn join(team: RwSignal<Team>) -> AnyView {
    let word = |join: Option<Join>| {
        join.map(|it| serde_json::Value::from(it).to_string()).unwrap_or_default()
    };
    let options = Signal::derive(move || {
        let quorums = (2..team.read().members.len().saturating_sub(1) as u32)
            .map(|count| (Some(Join::Quorum(count)), format!("{count} have finished")));
        let fixed = [
            (None, "All have ended, even if some gave up"),
            (Some(Join::All), "All have finished"),
            (Some(Join::Any), "One has finished"),
        ];
        let all = fixed.map(|(join, label)| (join, label.to_owned())).into_iter().chain(quorums);
        all.map(|(join, label)| (word(join), label)).collect::<Vec<_>>()
    });
    view! {
        <Field label="Go on when">
            <Select
                options
                value=Signal::derive(move || word(team.read().join))
                set=move |word: String| team.write().join = serde_json::from_str(&word).ok()
            />
        </Field>
    }
    .into_any()
}

/// The first member does the work, so its role cannot be one.
fn possible_judges(team: &Team) -> Vec<String> {
    let mut roles: Vec<String> = team.members.iter().map(|it| it.role.clone()).collect();
    let first = roles.first().cloned();
    roles.retain(|role| Some(role) != first.as_ref());
    roles.sort();
    roles.dedup();
    roles
}

pub fn verdicts(team: RwSignal<Team>) -> AnyView {
    let roles = Memo::new(move |_| possible_judges(&team.read()));
    let verdict = move |label: String| {
        let role = StoredValue::new(label.clone());
        let set = move |is_required: bool| {
            let verdicts = &mut team.write().verdicts;
            verdicts.retain(|it| *it != *role.read_value());
            verdicts.extend(is_required.then(|| role.get_value()));
        };
        view! {
            <Checkbox
                label
                value=Signal::derive(move || team.read().verdicts.contains(&role.read_value()))
                set
            />
        }
    };
    view! {
        <section class="stack" aria-label="Verdicts" hidden=move || roles.read().is_empty()>
            <div>
                <h2>"Verdicts"</h2>
                <p class="hint">
                    "These roles have to pass the final commit. Nobody passes their own change."
                </p>
            </div>
            <For each=move || roles.get() key=Clone::clone children=verdict />
        </section>
    }
    .into_any()
}
