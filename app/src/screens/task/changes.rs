use baton_model::Result;
use baton_model::diff::{self, FileDiff, Line, LineKind};
use baton_model::text::{count, printable};
use leptos::prelude::*;

/// Files start out open until this many lines are on the page.
const OPEN_LINES: usize = 1500;

pub fn changes(diff: Result<Vec<FileDiff>>) -> AnyView {
    let content = match diff {
        Err(error) => view! {
            <p class="form-error" role="alert">
                {format!("The diff could not be read: {error}")}
            </p>
        }
        .into_any(),
        Ok(files) if files.is_empty() => {
            view! { <p class="muted">"No files were changed."</p> }.into_any()
        }
        Ok(files) => {
            let (added, removed) =
                files.iter().fold((0, 0), |sum, it| (sum.0 + it.added, sum.1 + it.removed));
            let total = view! { <p class="muted">{count(files.len(), "file")} " " {tally(added, removed)}</p> };
            let mut room = OPEN_LINES;
            let files = files.into_iter().map(|it| {
                let left =
                    room.checked_sub(it.patch.as_ref().map_or(0, |patch| patch.lines().count()));
                room = left.unwrap_or(room);
                file(it, left.is_some())
            });
            (total, files.collect_view()).into_any()
        }
    };
    view! {
        <section class="stack" id="changes" aria-label="Changes">
            <h2>"Changes"</h2>
            {content}
        </section>
    }
    .into_any()
}

fn tally(added: u64, removed: u64) -> impl IntoView {
    view! {
        <span class="tally">
            <ins>{format!("+{added}")}</ins>
            <del>{format!("−{removed}")}</del>
        </span>
    }
}

fn file(
    FileDiff { path, renamed_from, added, removed, patch }: FileDiff,
    starts_open: bool,
) -> AnyView {
    let name = renamed_from.map_or(path.clone(), |old| format!("{old} → {path}"));
    let was_opened = RwSignal::new(starts_open);
    let content = move || {
        was_opened.get().then(|| match &patch {
            Some(text) => self::patch(text),
            None => {
                view! { <p class="output">"This file's changes are too large to show here."</p> }
                    .into_any()
            }
        })
    };
    view! {
        <details class="fold" open=starts_open>
            <summary on:click=move |_| was_opened.set(true)>
                <code class="truncate">{printable(&name)}</code>
                <span class="fold-end">{tally(added, removed)}</span>
            </summary>
            {content}
        </details>
    }
    .into_any()
}

pub fn patch(text: &str) -> AnyView {
    view! {
        <div class="diff" tabindex="0">
            {diff::lines(text).map(line).collect_view()}
        </div>
    }
    .into_any()
}

fn line(Line { kind, old, new, text }: Line) -> impl IntoView + use<> {
    let class = match kind {
        LineKind::Note => "note",
        LineKind::Context => "context",
        LineKind::Added => "added",
        LineKind::Removed => "removed",
    };
    // The numbers are drawn by the stylesheet, so that copying takes only the code.
    view! {
        <div class=class data-old=old data-new=new>
            <span>{printable(text)}</span>
        </div>
    }
}
