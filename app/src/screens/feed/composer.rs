use baton_model::message::{Member, NewMessage};
use icondata_lu::LuSend;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{Field, Form, Icon, Select, TextArea};
use crate::data::{Submit, draft};
use crate::screens::route;

const EVERYONE: &str = "all";

#[component]
pub fn Composer(members: RwSignal<Vec<Member>>) -> impl IntoView {
    let (submit, address) = (Submit::default(), route("messages"));
    let to = draft(format!("{address} to"), EVERYONE.to_owned()).value;
    let body = draft(address.clone(), String::new());
    let options = Signal::derive(move || {
        let members = members.get().into_iter().map(|member| (member.id.clone(), member.id));
        [(EVERYONE.to_owned(), "Everyone".to_owned())]
            .into_iter()
            .chain(members)
            .collect::<Vec<_>>()
    });
    let send = move || {
        let text = body.value.get_untracked();
        if text.trim().is_empty() {
            return;
        }
        let message =
            NewMessage { to: to.get_untracked(), body: text.clone(), ..Default::default() };
        submit.post(address.clone(), &message, move |_: IgnoredAny| {
            if *body.value.read_untracked() == text {
                body.discard();
            }
        });
    };
    view! {
        <Form class="composer content" submit on_submit=send>
            <Field label="Message">
                <TextArea value=body.value rows=2 placeholder="Write to the team. A member that is not at work gets it at its next turn." />
            </Field>
            <Field label="To">
                <Select options value=to set=move |name| to.set(name) />
            </Field>
            <button class="button primary"><Icon icon=LuSend /> "Send"</button>
        </Form>
    }
    .into_any()
}
