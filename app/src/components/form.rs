use baton_model::text::items;
use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::prelude::*;

use crate::data::{Browser, Submit};

/// Stays disabled until the page can respond, so that nothing is typed into a void.
#[component]
pub fn Form(
    submit: Submit,
    #[prop(into)] on_submit: Callback<()>,
    #[prop(optional)] class: &'static str,
    children: Children,
) -> impl IntoView {
    let ready = expect_context::<Browser>().ready;
    let handle = move |event: SubmitEvent| {
        event.prevent_default();
        on_submit.run(());
    };
    view! {
        <form class=class on:submit=handle aria-busy=move || submit.pending.get().to_string()>
            <fieldset disabled=move || !ready.get()>{children()}</fieldset>
            <Problem submit />
        </form>
    }
    .into_any()
}

/// The class that gives a message its capital, unless it begins with a name or a path.
pub(super) fn sentence(message: &str) -> &'static str {
    if message.starts_with(char::is_alphabetic) { "sentence" } else { "" }
}

/// Why the last request failed, if it did.
#[component]
pub fn Problem(submit: Submit, #[prop(optional)] class: &'static str) -> impl IntoView {
    let alert = move |error: String| {
        view! {
            <p class=format!("form-error {} {class}", sentence(&error)) role="alert">
                {error.clone()}
            </p>
        }
    };
    move || submit.error.get().map(alert)
}

#[component]
pub fn Field(
    label: &'static str,
    #[prop(optional)] hint: Option<&'static str>,
    children: Children,
) -> impl IntoView {
    view! {
        <div class="field">
            <label>
                <span>{label}</span>
                {children()}
            </label>
            {hint.map(|hint| view! { <p class="hint">{hint}</p> })}
        </div>
    }
    .into_any()
}

#[component]
pub fn TextInput(
    #[prop(into)] value: Signal<String>,
    #[prop(into)] set: Callback<(String,)>,
    #[prop(optional, into)] placeholder: String,
    #[prop(optional)] class: &'static str,
    #[prop(optional)] required: bool,
) -> impl IntoView {
    view! {
        <input
            class=class
            placeholder=placeholder
            required=required
            autocomplete="off"
            value=value.get_untracked()
            prop:value=move || value.get()
            on:input:target=move |event| set.run((event.target().value(),))
        />
    }
    .into_any()
}

#[component]
pub fn NumberInput(
    #[prop(into)] value: Signal<f64>,
    #[prop(into)] set: Callback<(f64,)>,
    #[prop(optional)] whole: bool,
) -> impl IntoView {
    view! {
        <input
            type="number"
            min="0"
            step=if whole { "1" } else { "any" }
            required
            value=value.get_untracked().to_string()
            prop:value=move || value.get().to_string()
            on:change:target=move |event| {
                event.target().value().parse().into_iter().for_each(|number| set.run((number,)))
            }
        />
    }
    .into_any()
}

/// For a text area: Ctrl-Enter, or Cmd-Enter, submits its form.
pub fn submit_on_shortcut(event: KeyboardEvent) {
    if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
        let _ = event_target::<web_sys::HtmlTextAreaElement>(&event)
            .form()
            .map(|form| form.request_submit());
    }
}

#[component]
pub fn TextArea(
    value: RwSignal<String>,
    placeholder: &'static str,
    rows: u32,
    #[prop(optional)] area: NodeRef<leptos::html::Textarea>,
) -> impl IntoView {
    view! {
        <textarea
            node_ref=area
            rows=rows
            placeholder=placeholder
            bind:value=value
            on:keydown=submit_on_shortcut
        />
    }
    .into_any()
}

/// Words with commas between them.
#[component]
pub fn ListInput(
    #[prop(into)] value: Signal<Vec<String>>,
    #[prop(into)] set: Callback<(Vec<String>,)>,
    placeholder: &'static str,
) -> impl IntoView {
    let typed = RwSignal::new(String::new());
    // A comma that was just typed has to stay.
    let text = Signal::derive(move || {
        if items(&typed.read()) == *value.read() { typed.get() } else { value.read().join(", ") }
    });
    let take = move |text: String| {
        set.run((items(&text),));
        typed.set(text);
    };
    view! { <TextInput class="mono" placeholder value=text set=take /> }
}

/// What a field says, unless it is blank.
pub fn filled(text: String) -> Option<String> {
    Some(text).filter(|it| !it.trim().is_empty())
}

/// Options that are their own labels, after a blank one with the label `first`.
pub fn plain_options(
    first: Option<&str>,
    names: impl IntoIterator<Item = String>,
) -> Vec<(String, String)> {
    let blank = first.map(|label| (String::new(), label.to_owned()));
    blank.into_iter().chain(names.into_iter().map(|name| (name.clone(), name))).collect()
}

/// `options` are values with their labels.
#[component]
pub fn Select(
    #[prop(into)] options: Signal<Vec<(String, String)>>,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] set: Callback<(String,)>,
) -> impl IntoView {
    let option = move |(choice, label): (String, String)| {
        let is_chosen = {
            let choice = choice.clone();
            Signal::derive(move || *value.read() == choice)
        };
        view! {
            <option value=choice selected=is_chosen prop:selected=is_chosen>
                {label}
            </option>
        }
    };
    view! {
        <select on:change:target=move |event| set.run((event.target().value(),))>
            <For each=move || options.get() key=Clone::clone children=option />
        </select>
    }
    .into_any()
}

/// A choice that acts at once, and goes back to its first option.
#[component]
pub fn Menu(
    label: &'static str,
    options: Vec<(String, String)>,
    #[prop(into)] choose: Callback<(String,)>,
) -> impl IntoView {
    let option = |(value, label): (String, String)| view! { <option value=value>{label}</option> };
    let act = move |select: web_sys::HtmlSelectElement| {
        let choice = select.value();
        select.set_value("");
        choose.run((choice,));
    };
    view! {
        <select aria-label=label on:change:target=move |event| act(event.target())>
            {options.into_iter().map(option).collect_view()}
        </select>
    }
    .into_any()
}

#[component]
pub fn Checkbox(
    #[prop(into)] label: String,
    #[prop(into)] value: Signal<bool>,
    #[prop(into)] set: Callback<(bool,)>,
    #[prop(optional, into)] disabled: Signal<bool>,
) -> impl IntoView {
    let ready = expect_context::<Browser>().ready;
    view! {
        <label class="checkbox">
            <input
                type="checkbox"
                disabled=move || disabled.get() || !ready.get()
                checked=value.get_untracked()
                prop:checked=value
                on:change:target=move |event| set.run((event.target().checked(),))
            />
            {label}
        </label>
    }
    .into_any()
}
