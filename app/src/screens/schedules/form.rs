//! Adds or replaces a schedule, and says in words when it would fire.

use baton_model::schedule::{NewSchedule, Schedule, ScheduleState};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::components::{Checkbox, Field, Form, Problem, Select, TextArea, TextInput};
use crate::data::{Submit, draft};
use crate::screens::crews::{self, Crews};
use crate::screens::route;

const CRON: &str = "cron";
const HEARTBEAT: &str = "heartbeat";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Fields {
    name: String,
    to: String,
    kind: String,
    cron: String,
    zone: String,
    interval: String,
    overlap: bool,
    paused: bool,
}

impl Fields {
    fn blank() -> Self {
        Self {
            kind: CRON.into(),
            cron: "0 9 * * mon-fri".into(),
            interval: "15m".into(),
            ..Self::default()
        }
    }

    fn timing(&self) -> Schedule {
        let (cron, heartbeat) = (
            (self.kind == CRON).then(|| self.cron.clone()),
            (self.kind != CRON).then(|| self.interval.clone()),
        );
        Schedule { cron, heartbeat, zone: Some(self.zone.clone()), ..Schedule::default() }
    }
}

/// Also returns the way to fill it with a schedule.
pub fn form(crews: Memo<Crews>) -> (AnyView, Callback<(Schedule,)>) {
    let (submit, address) = (Submit::default(), route("schedules"));
    let (fields, goal) =
        (draft(address.clone(), Fields::blank()), draft(format!("{address} goal"), String::new()));
    let area = NodeRef::<leptos::html::Textarea>::new();
    let edit = move |Schedule { name, to, goal: words, cron, zone, heartbeat, overlap, paused }| {
        let (blank, kind) = (Fields::blank(), if cron.is_some() { CRON } else { HEARTBEAT }.into());
        let (cron, interval) = (cron.unwrap_or(blank.cron), heartbeat.unwrap_or(blank.interval));
        let (to, zone) = (crews.read_untracked().choice(&to), zone.unwrap_or_default());
        fields.value.set(Fields { name, to, kind, cron, zone, interval, overlap, paused });
        goal.value.set(words);
        let _ = area.get_untracked().map(|area| area.focus());
    };
    let save = move || {
        let all @ Fields { name, to, overlap, paused, .. } = &fields.value.get_untracked();
        let schedule = Schedule {
            name: name.trim().into(),
            to: crews::name(to),
            goal: goal.value.get_untracked(),
            overlap: *overlap,
            paused: *paused,
            ..all.timing()
        };
        submit.post(
            address.clone(),
            &NewSchedule { schedule, ..NewSchedule::default() },
            move |_: IgnoredAny| {
                fields.discard();
                goal.discard();
            },
        );
    };
    let line = move |label, placeholder: &'static str, field: fn(&mut Fields) -> &mut String| {
        let (value, set) = fields.field(field);
        view! {
            <Field label>
                <TextInput placeholder value set />
            </Field>
        }
    };
    let (to, kind, overlap) = (
        fields.field(|it| &mut it.to),
        fields.field(|it| &mut it.kind),
        fields.field(|it| &mut it.overlap),
    );
    let kinds = vec![
        (CRON.to_owned(), "At set times".to_owned()),
        (HEARTBEAT.to_owned(), "As a heartbeat".to_owned()),
    ];
    let view = view! {
        <Form class="panel stack" submit on_submit=save>
            <h2>"Add or replace a schedule"</h2>
            <div class="side-by-side">
                {line("Name", "nightly-audit", |it| &mut it.name)} <Field label="For">
                    <Select
                        options=Signal::derive(move || {
                            crews.read().options("Choose a team, role or member", true)
                        })
                        value=to.0
                        set=to.1
                    />
                </Field>
            </div>
            <Field label="Goal">
                <TextArea
                    area
                    value=goal.value
                    rows=3
                    placeholder="The first line is the task's title, and the whole is its contract"
                />
            </Field>
            <div class="side-by-side">
                <Field label="Repeats">
                    <Select options=kinds value=kind.0 set=kind.1 />
                </Field>
                <Show
                    when=move || kind.0.read().as_str() == CRON
                    fallback=move || line("Every", "15m", |it| &mut it.interval)
                >
                    {line("Cron pattern", "minute hour day month weekday", |it| &mut it.cron)}
                    {line("Time zone", "The server's own", |it| &mut it.zone)}
                </Show>
            </div>
            {preview(Memo::new(move |_| fields.value.read().timing()))}
            <Checkbox
                label="Fire even while the last firing's work is unfinished"
                value=overlap.0
                set=overlap.1
            />
            <button class="button primary">"Save the schedule"</button>
        </Form>
    };
    (view.into_any(), edit.into())
}

fn preview(timing: Memo<Schedule>) -> AnyView {
    let (submit, address) = (Submit::default(), route("schedule-preview"));
    let (words, asked) = (RwSignal::new(String::new()), StoredValue::new(None));
    Effect::new(move || {
        if !submit.pending.get() && asked.get_value() != Some(timing.get()) {
            asked.set_value(Some(timing.get()));
            submit.post(
                address.clone(),
                &timing.get(),
                move |ScheduleState { when, upcoming, .. }| {
                    let next: Vec<String> = upcoming.into_iter().map(|time| time.words).collect();
                    words.set(format!("{when}. Next: {}.", next.join(", then ")));
                },
            );
        }
    });
    view! {
        <p
            class="hint"
            role="status"
            aria-label="Next times"
            hidden=move || submit.error.read().is_some()
        >
            {words}
        </p>
        <Problem submit />
    }
    .into_any()
}
