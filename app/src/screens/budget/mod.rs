//! What has this project spent today, and what may it?

use baton_model::project::SettingsEdit;
use baton_model::text::grouped;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::route;
use crate::components::{Field, Form, NumberInput, PageHeader};
use crate::data::{Submit, screen};
use crate::layout::Overview;

#[component]
pub fn Budget() -> impl IntoView {
    view! {
        <PageHeader title="Daily caps" />
        {screen(|| (), caps)}
    }
    .into_any()
}

fn caps(data: RwSignal<Overview>) -> AnyView {
    let (submit, address, edit) =
        (Submit::default(), route("settings"), RwSignal::new(SettingsEdit::default()));
    let (settings, is_saved) =
        (Memo::new(move |_| data.read().0.project.settings), RwSignal::new(false));
    let save = move || {
        submit.post(address.clone(), &edit.get_untracked(), move |_: IgnoredAny| is_saved.set(true))
    };
    let change = move |set: &dyn Fn(&mut SettingsEdit)| {
        edit.update(set);
        is_saved.set(false);
    };
    let today = move || {
        let spent = data.read().0.spent_today;
        match spent == Default::default() {
            true => "Nothing has been used today.".to_owned(),
            false => format!("Today so far: {} tokens, {spent}.", grouped(spent.tokens)),
        }
    };
    view! {
        <Form class="content stack wide-gaps" submit on_submit=save>
            <p>{today}</p>
            <div class="side-by-side">
                <Field label="Dollars a day">
                    <NumberInput
                        value=Signal::derive(move || settings.get().daily_usd)
                        set=move |usd| change(&|edit| edit.daily_usd = Some(usd))
                    />
                </Field>
                <Field label="Tokens a day">
                    <NumberInput
                        whole=true
                        value=Signal::derive(move || settings.get().daily_tokens as f64)
                        set=move |tokens: f64| change(
                            &|edit| edit.daily_tokens = Some(tokens as u64),
                        )
                    />
                </Field>
            </div>
            <p class="hint">
                "At either cap, every run of this project pauses and queued work waits. It goes on when you raise the cap, or at midnight UTC."
            </p>
            <div class="actions">
                <button class="button primary">"Save"</button>
                <span class="muted" role="status">
                    {move || is_saved.get().then_some("Saved")}
                </span>
            </div>
        </Form>
    }
    .into_any()
}
