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
    // `Bash` is typed on the way to `Bash(npm test)`, and must not stay granted.
    let (typed, ticked_by_typing) = (RwSignal::new(Vec::new()), StoredValue::new(Vec::new()));
    let set_others = move |others: Vec<String>| {
        let mut all = value.get_untracked();
        all.retain(|it| is_known(it) && !ticked_by_typing.read_value().contains(it));
        let added = Vec::from_iter(others.iter().filter(|it| !all.contains(it)).cloned());
        ticked_by_typing.set_value(added.clone());
        typed.set(others);
        set.run(([all, added].concat(),))
    };
    let others = Signal::derive(move || {
        let unknown = |all: Vec<String>| Vec::from_iter(all.into_iter().filter(|it| !is_known(it)));
        let is_as_typed = unknown(typed.get()) == unknown(value.get())
            && typed.read().iter().all(|it| value.read().contains(it));
        if is_as_typed { typed.get() } else { unknown(value.get()) }
    });
    view! {
        <div class="tools" role="group" aria-label="Tools">
            <strong>"Tools"</strong>
            {known().map(tool).collect_view()}
        </div>
        <Field label="Other tools">
            <ListInput placeholder="Bash(npm *), mcp__github" value=others set=set_others />
        </Field>
    }
    .into_any()
}
