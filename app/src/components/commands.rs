use icondata_lu::{LuPlus, LuX};
use leptos::prelude::*;

use super::{Button, Field, TextInput};

/// Shell commands, each in a field of its own.
#[component]
pub fn Commands(
    title: &'static str,
    noun: &'static str,
    #[prop(into)] value: Signal<Vec<String>>,
    #[prop(into)] set: Callback<(Vec<String>,)>,
) -> impl IntoView {
    let change = move |edit: &dyn Fn(&mut Vec<String>)| {
        let mut all = value.get_untracked();
        edit(&mut all);
        set.run((all,));
    };
    let command = move |at: usize| {
        view! {
            <div class="check-editor">
                <Field label=noun>
                    <TextInput
                        class="mono"
                        placeholder="npm test"
                        value=Signal::derive(move || {
                            value.read().get(at).cloned().unwrap_or_default()
                        })
                        set=move |text: String| change(&|all| all[at].clone_from(&text))
                    />
                </Field>
                <Button
                    class="quiet square"
                    icon=LuX
                    label=format!("Remove this {}", noun.to_lowercase())
                    act=move || change(&|all| drop(all.remove(at)))
                />
            </div>
        }
    };
    view! {
        <strong class="field-title">{title}</strong>
        <For each=move || 0..value.read().len() key=|&at| at children=command />
        <Button
            icon=LuPlus
            label=format!("Add a {}", noun.to_lowercase())
            act=move || change(&|all| all.push(String::new()))
        />
    }
    .into_any()
}
