//! The settings that are saved together.

use baton_model::project::{self, SettingsEdit};
use baton_model::text::grouped;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{Checkbox, Commands, Field, Form, NumberInput, TextInput, section};
use crate::data::Submit;
use crate::layout::Overview;
use crate::screens::route;

/// The settings as they are saved, and what has been changed since.
#[derive(Clone, Copy)]
struct Draft {
    saved: Memo<project::Settings>,
    edit: RwSignal<SettingsEdit>,
    is_saved: RwSignal<bool>,
}

impl Draft {
    fn change(self, set: impl FnOnce(&mut SettingsEdit)) {
        self.edit.update(set);
        self.is_saved.set(false);
    }

    fn number(
        self,
        label: &'static str,
        get: fn(&project::Settings) -> u32,
        set: fn(&mut SettingsEdit, u32),
    ) -> AnyView {
        view! {
            <Field label>
                <NumberInput
                    whole=true
                    value=Memo::new(move |_| f64::from(get(&self.saved.read())))
                    set=move |number: f64| self.change(|edit| set(edit, number as u32))
                />
            </Field>
        }
        .into_any()
    }

    /// A list is typed with commas between its paths.
    fn list(
        self,
        label: &'static str,
        placeholder: &'static str,
        get: fn(&project::Settings) -> &Vec<String>,
        set: fn(&mut SettingsEdit, Vec<String>),
    ) -> AnyView {
        view! {
            <Field label>
                <TextInput
                    class="mono"
                    placeholder
                    value=Memo::new(move |_| get(&self.saved.read()).join(", "))
                    set=move |text: String| {
                        self.change(|edit| set(edit, text.split(',').map(String::from).collect()))
                    }
                />
            </Field>
        }
        .into_any()
    }
}

pub fn form(data: RwSignal<Overview>, saved: Memo<project::Settings>) -> AnyView {
    let (submit, address) = (Submit::default(), route("settings"));
    let draft = Draft { saved, edit: RwSignal::default(), is_saved: RwSignal::default() };
    let save = move || {
        submit.post(address.clone(), &draft.edit.get_untracked(), move |_: IgnoredAny| {
            draft.edit.set(SettingsEdit::default());
            draft.is_saved.set(true);
        })
    };
    view! {
        <Form class="stack wide-gaps" submit on_submit=save>
            {caps(data, draft)}
            {approvals(draft)}
            {checkouts(draft)}
            {confinement(draft)}
            {private_addresses(draft)}
            {retention(draft)}
            <div class="actions">
                <button class="button primary">"Save"</button>
                <span class="muted" role="status">
                    {move || draft.is_saved.get().then_some("Saved")}
                </span>
            </div>
        </Form>
    }
    .into_any()
}

fn caps(data: RwSignal<Overview>, draft: Draft) -> AnyView {
    let today = move || match data.read().0.spent_today {
        spent if spent == Default::default() => "Nothing has been used today.".to_owned(),
        spent => format!("Today so far: {} tokens, {spent}.", grouped(spent.tokens)),
    };
    let content = view! {
        <p>{today}</p>
        <div class="side-by-side">
            <Field label="Dollars a day">
                <NumberInput
                    value=Memo::new(move |_| draft.saved.read().daily_usd)
                    set=move |usd| draft.change(|edit| edit.daily_usd = Some(usd))
                />
            </Field>
            <Field label="Tokens a day">
                <NumberInput
                    whole=true
                    value=Memo::new(move |_| draft.saved.read().daily_tokens as f64)
                    set=move |tokens: f64| {
                        draft.change(|edit| edit.daily_tokens = Some(tokens as u64))
                    }
                />
            </Field>
        </div>
    };
    section(
        "Daily caps",
        "At either cap, every run pauses and queued work waits, until you raise it or until midnight UTC.",
        content,
    )
}

fn checkouts(draft: Draft) -> AnyView {
    let checks = Memo::new(move |_| {
        draft.edit.read().checks.clone().unwrap_or_else(|| draft.saved.read().checks.clone())
    });
    let content = view! {
        <div class="side-by-side">
            <Field label="Set-up command">
                <TextInput
                    class="mono"
                    placeholder="npm ci"
                    value=Memo::new(move |_| draft.saved.read().set_up.clone())
                    set=move |command| draft.change(|edit| edit.set_up = Some(command))
                />
            </Field>
            {draft
                .list(
                    "Ignored files to copy",
                    ".env, config/local.json",
                    |it| &it.copies,
                    |edit, paths| edit.copies = Some(paths),
                )}
        </div>
        <Field
            label="Preview command"
            hint="Serves a checkout on $PORT, for you to look at in a review."
        >
            <TextInput
                class="mono"
                placeholder="npm run dev"
                value=Memo::new(move |_| draft.saved.read().preview.clone())
                set=move |command| draft.change(|edit| edit.preview = Some(command))
            />
        </Field>
        <Commands
            title="Checks, for the teams that have none"
            noun="Check"
            value=checks
            set=move |all| draft.change(|edit| edit.checks = Some(all))
        />
    };
    section(
        "Checkouts",
        "Each member and each set of checks works in a fresh one. Copied files are never committed.",
        content,
    )
}

fn approvals(draft: Draft) -> AnyView {
    let names = draft.list(
        "Approvers",
        "Any operator",
        |it| &it.approvers,
        |edit, all| edit.approvers = Some(all),
    );
    let count =
        draft.number("How many", |it| it.approvals, |edit, count| edit.approvals = Some(count));
    section(
        "Approvals",
        "The work of each new run needs these before it lands, whatever its team says.",
        view! { <div class="side-by-side">{names} {count}</div> },
    )
}

fn retention(draft: Draft) -> AnyView {
    let transcripts = draft.number(
        "Days to keep transcripts",
        |it| it.keep_transcripts,
        |edit, days| edit.keep_transcripts = Some(days),
    );
    let events = draft.number(
        "Days to keep events",
        |it| it.keep_events,
        |edit, days| edit.keep_events = Some(days),
    );
    section(
        "Retention",
        "0 keeps them for good. Without its events a run has no replay; its task, chain and packet stay.",
        view! { <div class="side-by-side">{transcripts} {events}</div> },
    )
}

fn private_addresses(draft: Draft) -> AnyView {
    section(
        "Private addresses",
        "Webhooks and an A2A caller's push notifications can go to public addresses, and to these.",
        draft.list(
            "They may also go to",
            "127.0.0.1, 10.0.0.0/8",
            |it| &it.push_to,
            |edit, ranges| edit.push_to = Some(ranges),
        ),
    )
}

fn confinement(draft: Draft) -> AnyView {
    let content = view! {
        <Checkbox
            label="Confine members and checks"
            value=Memo::new(move |_| draft.saved.read().confines)
            set=move |confines| draft.change(|edit| edit.confines = Some(confines))
        />
        <div class="side-by-side">
            {draft
                .list(
                    "They may also read",
                    "~/datasets",
                    |it| &it.readable,
                    |edit, paths| edit.readable = Some(paths),
                )}
            {draft
                .list(
                    "They may also write to",
                    "~/.cache/ms-playwright",
                    |it| &it.writable,
                    |edit, paths| edit.writable = Some(paths),
                )}
        </div>
    };
    section(
        "Confinement",
        "A confined member writes only to its checkout and its own home, and sees only the toolchains in yours. Others ask before they run commands.",
        content,
    )
}
