//! The changes that a person reads, file by file.

mod comments;
mod lines;
mod tree;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use baton_model::diff::FileDiff;
use baton_model::text::{count, printable};
use icondata_lu::LuColumns2;
use leptos::prelude::*;

pub use self::comments::{Comments, Spot};
use self::lines::Lines;
use super::route;
use crate::components::{Button, Checkbox, no_output};
use crate::data::{Draft, lasting_draft};

/// The server draws this many. The browser draws the others as they come near.
const FIRST_LINES: usize = 600;
const FILES_AT_ONCE: usize = 400;

/// What stays the same while one diff replaces another.
#[derive(Clone, Copy)]
pub struct Reader {
    task: i64,
    is_split: Draft<bool>,
    /// The fingerprints of the patches that were marked, so a file that changes again is unmarked.
    viewed: Draft<BTreeSet<String>>,
    comments: Option<Comments>,
}

impl Reader {
    pub fn new(task: i64, comments: Option<Comments>) -> Self {
        let viewed = lasting_draft(route(&format!("tasks/{task} viewed")), BTreeSet::new());
        Self { task, is_split: lasting_draft("split diffs".into(), false), viewed, comments }
    }

    pub fn forget(self) {
        self.viewed.discard();
    }

    /// `tools` go beside its own.
    pub fn diff(self, handoff: i64, files: &[FileDiff], tools: AnyView) -> AnyView {
        let (added, removed) =
            files.iter().fold((0, 0), |sum, it| (sum.0 + it.added, sum.1 + it.removed));
        let mut room = FIRST_LINES;
        let file = |(at, diff): (usize, &FileDiff)| {
            let first_lines = room;
            room =
                room.saturating_sub(diff.patch.as_ref().map_or(0, |patch| patch.lines().count()));
            let mut hasher = DefaultHasher::new();
            (&diff.path, diff.patch.as_ref().ok_or(handoff)).hash(&mut hasher);
            let (anchor, fingerprint) =
                (format!("file-{}-{at}", self.task), format!("{:x}", hasher.finish()));
            File { diff: diff.clone(), anchor, fingerprint, first_lines }
        };
        let (files, listed) = (
            StoredValue::new(Vec::from_iter(files.iter().enumerate().map(file))),
            RwSignal::new(FILES_AT_ONCE),
        );
        let (total, is_split) = (files.read_value().len(), self.is_split.value);
        let viewed = move || {
            files
                .read_value()
                .iter()
                .filter(|it| self.viewed.value.read().contains(&it.fingerprint))
                .count()
        };
        view! {
            <div class="diff-bar">
                <p class="muted">
                    {count(total, "file")} {tally(added, removed)} " · " {viewed} " viewed"
                </p>
                {tools}
                <Button
                    class="quiet split-toggle"
                    icon=LuColumns2
                    label="Split"
                    pressed=is_split
                    act=move || is_split.update(|it| *it = !*it)
                />
            </div>
            <div class="diff-panes">
                <nav class="file-tree" aria-label="Files" hidden=total < 2>
                    {move || tree::tree(&files.read_value()[..listed.get().min(total)], self)}
                </nav>
                <div class="stack">
                    <For
                        each=move || 0..listed.get().min(total)
                        key=|&at| at
                        children=move |at| self.file(files.read_value()[at].clone())
                    />
                    <Show when=move || listed.get() < total>
                        <Button
                            label="Show more files"
                            act=move || *listed.write() += FILES_AT_ONCE
                        />
                    </Show>
                    <p class="muted" hidden=total != 0>
                        "No files were changed."
                    </p>
                </div>
            </div>
        }
        .into_any()
    }

    fn is_viewed(self, file: &File) -> Memo<bool> {
        let fingerprint = file.fingerprint.clone();
        Memo::new(move |_| self.viewed.value.read().contains(&fingerprint))
    }

    fn file(self, file: File) -> AnyView {
        let (is_viewed, is_toggled) = (self.is_viewed(&file), RwSignal::new(false));
        let is_open = Memo::new(move |_| is_viewed.get() == is_toggled.get());
        let File {
            diff: FileDiff { path, renamed_from, added, removed, patch },
            anchor,
            fingerprint,
            first_lines,
        } = file;
        let name = printable(&renamed_from.map_or(path.clone(), |old| format!("{old} → {path}")));
        let top = anchor.clone();
        let mark = move |is_viewed: bool| {
            let mut all = self.viewed.value.write();
            if is_viewed {
                all.insert(fingerprint.clone())
            } else {
                all.remove(&fingerprint)
            };
            is_toggled.set(false);
            // Or closing a long file would leave the reader far below it.
            let is_above = document()
                .get_element_by_id(&top)
                .is_some_and(|it| it.get_bounding_client_rect().top() < 0.0);
            is_above.then(|| crate::components::scroll_to(&top));
        };
        let lines =
            patch.map(|patch| Lines::new(path, patch, self.is_split.value.into(), self.comments));
        let content = move || {
            is_open.get().then(|| match lines {
                Some(lines) => lines.draw(first_lines),
                None => no_output("This file's changes are too large to show here."),
            })
        };
        view! {
            <div class="file" id=anchor role="group" aria-label=name.clone()>
                <header>
                    <button
                        class="file-toggle"
                        aria-expanded=move || is_open.get().to_string()
                        on:click=move |_| is_toggled.update(|it| *it = !*it)
                    >
                        <code>{name.clone()}</code>
                    </button>
                    {tally(added, removed)}
                    <Checkbox label="Viewed" value=is_viewed set=mark />
                </header>
                {content}
            </div>
        }
        .into_any()
    }
}

#[derive(Clone)]
struct File {
    diff: FileDiff,
    anchor: String,
    fingerprint: String,
    first_lines: usize,
}

/// One document's changes, with nothing around them.
pub fn patch(text: &str) -> AnyView {
    Lines::new(String::new(), text.to_owned(), false.into(), None).draw(FIRST_LINES)
}

fn tally(added: u64, removed: u64) -> impl IntoView {
    view! {
        <span class="tally">
            <ins>{format!("+{added}")}</ins>
            <del>{format!("−{removed}")}</del>
        </span>
    }
}
