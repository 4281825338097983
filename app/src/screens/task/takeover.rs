//! The run while the person has a member's checkout.

use baton_model::attempt::Report;
use baton_model::flow::Resumption;
use baton_model::review::Checkout;
use baton_model::task::Status;
use baton_model::{Result, paths};
use icondata_lu::LuPlay;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::callout::callout;
use crate::components::{Button, Copyable, Field, Form, Icon, TextArea};
use crate::data::{Api, CurrentProject, Draft, Screen, Submit, Topic, load};
use crate::screens::route;

impl Screen for Checkout {
    type Key = i64;

    fn topic(_: &i64) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, task: i64, _: Option<Self>) -> Result<Self> {
        api.get(&format!("tasks/{task}/checkout")).await
    }
}

pub fn takeover(task: i64, member: String, converses: bool, words: Draft<String>) -> AnyView {
    let submit = Submit::default();
    let [handing, resuming] =
        ["hand-back", "resume"].map(|verb| route(&format!("tasks/{task}/{verb}")));
    let sent = move |_: IgnoredAny| words.discard();
    let hand_back = move || {
        submit.post(
            handing.clone(),
            &Report { summary: words.value.get_untracked(), ..Report::default() },
            sent,
        )
    };
    let resume = move || {
        submit.post(
            resuming.clone(),
            &Resumption { guidance: words.value.get_untracked(), ..Resumption::default() },
            sent,
        )
    };
    let place = load(move || task, |it| folder(it.data.get_untracked()), |_| ().into_any());
    let talk = format!(
        "baton --project '{}' task talk {task}",
        CurrentProject::name().replace('\'', r"'\''")
    );
    let conversation = converses.then(|| {
        view! {
            <p>"This goes on with its conversation, in its own CLI:"</p>
            <Copyable label="Command" text=talk />
        }
    });
    let (about, give_back) = (
        format!(
            "Edit the checkout of {member}. What you hand back is checked and reviewed like anyone's work."
        ),
        format!("Let {member} go on"),
    );
    let form = view! {
        <Form class="stack" submit on_submit=hand_back>
            <p>{about}</p>
            {place}
            {conversation}
            <Field label="What you changed">
                <TextArea value=words.value rows=2 placeholder="The next member reads this" />
            </Field>
            <div class="actions">
                <button
                    class="button primary"
                    disabled=move || words.value.read().trim().is_empty()
                >
                    <Icon icon=LuPlay />
                    "Hand it back"
                </button>
                <Button label=give_back act=resume />
            </div>
        </Form>
    };
    callout(Status::InReview, "You have taken over", form.into_any())
}

fn folder(Checkout { folder }: Checkout) -> AnyView {
    let editor = format!("vscode://file{}", paths::encode(&folder).replace("%2F", "/"));
    view! {
        <Copyable label="Folder" text=folder />
        <p>
            <a href=editor rel="external">
                "Open it in VS Code"
            </a>
        </p>
    }
    .into_any()
}
