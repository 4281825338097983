//! Exporting, archiving and deleting the project.

use baton_model::access::Named;
use baton_model::project::Archive;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use crate::components::{Button, Field, Form, TextInput, section};
use crate::data::{Submit, reload};
use crate::layout::Overview;
use crate::screens::route;

pub fn ending(data: RwSignal<Overview>) -> AnyView {
    let (submit, typed, is_archived) =
        (Submit::default(), RwSignal::new(String::new()), data.read_untracked().0.project.archived);
    let [export, archive, deletion] = ["backup", "archive", "delete"].map(route);
    let toggle = move || {
        submit.post(archive.clone(), &Archive { archived: !is_archived }, |_: IgnoredAny| reload())
    };
    let delete = move || {
        let name = Named { name: typed.get_untracked().trim().to_owned() };
        submit.post(deletion.clone(), &name, |_: IgnoredAny| drop(window().location().assign("/")));
    };
    let form = view! {
        <Form class="stack" submit on_submit=delete>
            <div class="actions">
                <a class="button" href=export download="">
                    "Export the project"
                </a>
                <Button label=if is_archived { "Open it again" } else { "Archive" } act=toggle />
            </div>
            <div class="inline-fields" hidden=!is_archived>
                <Field label="To delete it for good, type its name">
                    <TextInput required=true value=typed set=move |text| typed.set(text) />
                </Field>
                <button class="button danger">"Delete the project"</button>
            </div>
        </Form>
    };
    section(
        "Archive",
        "An archived project can be read, exported and deleted. Its repository is never touched.",
        form,
    )
}
