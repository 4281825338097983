//! A result that is documents, to read and download.

use baton_model::chain::Writing;
use baton_model::text::printable;
use icondata_lu::{LuDownload, LuMessageSquarePlus};
use leptos::prelude::*;

use crate::components::{Block, Button, Icon, blocks, no_output, output, sources};
use crate::screens::diff::{Comments, Spot};
use crate::screens::route;

pub fn writings(handoff: i64, files: Vec<Writing>, anchor: String, comments: Comments) -> AnyView {
    view! {
        <section class="stack" id=anchor aria-label="Result">
            <header class="panel-header">
                <h2>"Result"</h2>
                <a class="button" href=route(&format!("reviews/{handoff}/download")) download>
                    <Icon icon=LuDownload />
                    "Download"
                </a>
            </header>
            {files.into_iter().map(|it| writing(it, comments)).collect_view()}
        </section>
    }
    .into_any()
}

pub fn is_markdown(path: &str) -> bool {
    [".md", ".markdown"].iter().any(|ending| path.to_lowercase().ends_with(ending))
}

fn rendered(path: &str, text: &str, comments: Comments) -> AnyView {
    let path = StoredValue::new(path.to_owned());
    let spots = Memo::new(move |_| comments.spots(&path.read_value()));
    let paragraph = move |Block { line, source, html }| {
        let spot = Spot::New(line);
        let has_comment =
            Memo::new(move |_| comments.are_wanted.get() && spots.read().contains(&spot));
        view! {
            <div class="paragraph">
                <div class="markdown" inner_html=html></div>
                <span hidden=move || !comments.are_wanted.get()>
                    <Button
                        class="quiet square"
                        icon=LuMessageSquarePlus
                        label=format!("Comment on the paragraph at line {line}")
                        act=move || comments.begin_at(&path.read_value(), spot, &source)
                    />
                </span>
            </div>
            {move || has_comment.get().then(|| comments.editor(path.get_value(), spot))}
        }
    };
    let source = |url: String| {
        view! {
            <li>
                <a href=url.clone() rel="external noreferrer">
                    {url.clone()}
                </a>
            </li>
        }
    };
    let sources = sources(text);
    let has_none = sources.is_empty();
    view! {
        <div class="writing">{blocks(text).into_iter().map(paragraph).collect_view()}</div>
        <div class="outfit sources" role="group" aria-label="Sources">
            <strong>"Sources"</strong>
            <p class="muted" hidden=!has_none>
                "It links to none."
            </p>
            <ol>{sources.into_iter().map(source).collect_view()}</ol>
        </div>
    }
    .into_any()
}

fn writing(Writing { path, text }: Writing, comments: Comments) -> AnyView {
    let content = match text {
        Some(text) if is_markdown(&path) => rendered(&path, &text, comments),
        Some(text) => output(&text),
        None => no_output("Download the result to open this file."),
    };
    view! {
        <details class="fold" open>
            <summary>
                <code class="truncate">{printable(&path)}</code>
            </summary>
            {content}
        </details>
    }
    .into_any()
}
