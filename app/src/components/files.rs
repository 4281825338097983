use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_model::import::Upload;
use gloo_file::FileList;
use gloo_file::futures::read_as_bytes;
use icondata_lu::LuUpload;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Icon;
use crate::data::Submit;

/// A button that reads files of up to `most` bytes in all. Errors go to `submit`.
#[component]
pub fn FilePicker(
    label: &'static str,
    most: usize,
    #[prop(optional)] multiple: bool,
    submit: Submit,
    #[prop(into)] on_pick: Callback<(Vec<Upload>,)>,
) -> impl IntoView {
    let read = async move |files: FileList| {
        if files.iter().map(|file| file.size()).sum::<u64>() > most as u64 {
            return Err(format!("that is more than the limit of {} MiB", most >> 20));
        }
        let mut uploads = Vec::new();
        for file in files.iter() {
            let bytes = read_as_bytes(file)
                .await
                .map_err(|error| format!("{} cannot be read: {error}", file.name()))?;
            uploads.push(Upload { name: file.name(), base64: BASE64_STANDARD.encode(bytes) });
        }
        Ok(uploads)
    };
    let pick = move |event: leptos::ev::Event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        let Some(files) = input.files().map(FileList::from) else { return };
        // So that choosing the same file again is a change too.
        input.set_value("");
        spawn_local(async move {
            match read(files).await {
                Ok(uploads) => drop(on_pick.try_run((uploads,))),
                Err(problem) => drop(submit.error.try_set(Some(problem))),
            }
        });
    };
    view! {
        <label class="button file-picker">
            <Icon icon=LuUpload />
            {label}
            <input type="file" multiple=multiple on:change=pick />
        </label>
    }
    .into_any()
}
