//! The changed files, by folder.

use baton_model::text::printable;
use icondata_lu::{LuCheck, LuFile, LuFolder};
use leptos::prelude::*;

use super::{File, Reader};
use crate::components::{Icon, scroll_to};

/// Deeper folders stand in one row, with the rest of their path.
const DEEPEST: usize = 6;

pub fn tree(files: &[File], reader: Reader) -> AnyView {
    branch(files, 0, 0, reader)
}

/// The first `shared` bytes of each path are shown above. Git lists the files of a folder together.
fn branch(files: &[File], shared: usize, depth: usize, reader: Reader) -> AnyView {
    let folder = |file: &File| {
        file.diff.path[shared..]
            .split_once('/')
            .filter(|_| depth < DEEPEST)
            .map(|it| it.0.to_owned())
    };
    let groups = files.chunk_by(|one, next| folder(one).is_some() && folder(one) == folder(next));
    let item = |group: &[File]| {
        let (first, path) = (&group[0], &group[0].diff.path);
        if folder(first).is_none() {
            return leaf(first, &path[shared..], reader);
        }
        // Folders that hold only one other stand in one row.
        let mut ends = path.rmatch_indices('/').map(|it| it.0 + 1);
        let end = ends
            .find(|&end| group.iter().all(|it| it.diff.path.starts_with(&path[..end])))
            .unwrap_or(shared);
        view! {
            <span class="muted">
                <Icon icon=LuFolder />
                <span class="truncate">{printable(&path[shared..end - 1])}</span>
            </span>
            {branch(group, end, depth + 1, reader)}
        }
        .into_any()
    };
    view! { <ul>{groups.map(|group| view! { <li>{item(group)}</li> }).collect_view()}</ul> }
        .into_any()
}

fn leaf(file: &File, name: &str, reader: Reader) -> AnyView {
    let (anchor, is_viewed) = (file.anchor.clone(), reader.is_viewed(file));
    view! {
        <button
            class:muted=is_viewed
            title=printable(&file.diff.path)
            on:click=move |_| scroll_to(&anchor)
        >
            {move || view! { <Icon icon=if is_viewed.get() { LuCheck } else { LuFile } /> }}
            <span class="truncate">{printable(name)}</span>
        </button>
    }
    .into_any()
}
