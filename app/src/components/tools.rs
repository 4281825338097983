use baton_model::team::{OTHER_TOOLS, USUAL_TOOLS};
use leptos::prelude::*;

use super::{Checkbox, Field, ListInput};

/// The last one cannot be taken away, since a list with none means all.
#[component]
pub fn Tools(
    #[prop(into)] value: Signal<Vec<String>>,
    #[prop(into)] set: Callback<(Vec<String>,)>,
) -> impl IntoView {
    let known = || USUAL_TOOLS.into_iter().chain(OTHER_TOOLS);
    let is_known = move |tool: &String| known().any(|it| it == tool);
    let tool = move |name: &'static str| {
        let toggle = move |is_allowed: bool| {
            let others = value.get_untracked().into_iter().filter(|it| it != name);
            set.run((others.chain(is_allowed.then(|| name.to_owned())).collect(),));
        };
        view! {
            <Checkbox
                label=name
                value=Signal::derive(move || value.read().iter().any(|it| it == name))
                disabled=Signal::derive(move || *value.read() == [name])
                set=toggle
            />
        }
    };
    let set_others = move |others: Vec<String>| {
        set.run((value.get_untracked().into_iter().filter(is_known).chain(others).collect(),))
    };
    view! {
        <div class="tools" role="group" aria-label="Tools">
            <strong>"Tools"</strong>
            {known().map(tool).collect_view()}
        </div>
        <Field label="Other tools">
            <ListInput
                placeholder="Bash(npm *), mcp__github"
                value=Signal::derive(move || Vec::from_iter(
                    value.get().into_iter().filter(|it| !is_known(it)),
                ))
                set=set_others
            />
        </Field>
    }
    .into_any()
}
