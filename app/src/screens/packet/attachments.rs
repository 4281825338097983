use baton_model::import::Upload;
use baton_model::packet::{ATTACHMENTS, MAX_ATTACHMENT, Part, Revision, Save};
use baton_model::paths;
use baton_model::task::TaskDetail;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::{part_page, part_route};
use crate::components::{FilePicker, Form};
use crate::data::Submit;
use crate::screens::route;

fn size(bytes: i64) -> String {
    if bytes < 1000 { format!("{bytes} B") } else { format!("{} kB", bytes / 1000) }
}

pub fn attachments(detail: Memo<TaskDetail>) -> AnyView {
    let (id, submit) = (detail.read_untracked().task.id, Submit::default());
    let address = route(&format!("tasks/{id}/packet/{ATTACHMENTS}%2F"));
    let upload = move |mut files: Vec<Upload>| {
        if let Some(Upload { name, base64 }) = files.pop() {
            let (address, base) = (
                format!("{address}{}", paths::encode(&name)),
                detail.read_untracked().packet.base(&Part::Attachment(name)),
            );
            submit.post(
                address,
                &Save { base64: Some(base64), base, text: None },
                |_: IgnoredAny| (),
            );
        }
    };
    let row = move |it: &Revision| {
        view! {
            <li>
                <a class="truncate" href=part_page(id, &it.part)>
                    {it.part.title().to_owned()}
                </a>
                <span class="cost">{size(it.size)}</span>
            </li>
        }
    };
    view! {
        <section class="links" aria-label="Attachments">
            <h2>"Attachments"</h2>
            <ul>{move || detail.read().packet.attachments().map(row).collect_view()}</ul>
            <Form class="stack" submit on_submit=|| ()>
                <FilePicker label="Attach a file" most=MAX_ATTACHMENT submit on_pick=upload />
            </Form>
        </section>
    }
    .into_any()
}

pub fn attachment(detail: Memo<TaskDetail>, part: Part) -> AnyView {
    let (submit, name) = (Submit::default(), part.title().to_owned());
    let address = route(&part_route(detail.read_untracked().task.id, &part));
    let (download, base) = (address.clone(), Memo::new(move |_| detail.read().packet.base(&part)));
    let remove = move || {
        submit.post(
            address.clone(),
            &Save { base: base.get_untracked(), ..Save::default() },
            |_: IgnoredAny| (),
        )
    };
    view! {
        <Form class="panel stack" submit on_submit=remove>
            <h2>{name}</h2>
            <p class="muted" hidden=move || base.get() != 0>
                "It is not in the packet. Any earlier revisions are still kept."
            </p>
            <div class="actions" hidden=move || base.get() == 0>
                <a class="button" href=download download>
                    "Download"
                </a>
                <button class="button danger">"Remove from the packet"</button>
            </div>
        </Form>
    }
    .into_any()
}
