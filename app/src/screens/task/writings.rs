//! A result that is documents, to read and download.

use baton_model::chain::Writing;
use baton_model::text::printable;
use icondata_lu::LuDownload;
use leptos::prelude::*;

use crate::components::{Icon, Markdown};
use crate::screens::route;

pub fn writings(handoff: i64, files: Vec<Writing>, anchor: String) -> AnyView {
    view! {
        <section class="stack" id=anchor aria-label="Result">
            <header class="panel-header">
                <h2>"Result"</h2>
                <a class="button" href=route(&format!("reviews/{handoff}/download")) download>
                    <Icon icon=LuDownload />
                    "Download"
                </a>
            </header>
            {files.into_iter().map(writing).collect_view()}
        </section>
    }
    .into_any()
}

fn writing(Writing { path, text }: Writing) -> AnyView {
    let is_markdown =
        [".md", ".markdown"].iter().any(|ending| path.to_lowercase().ends_with(ending));
    let content = match text {
        Some(text) if is_markdown => view! {
            <div class="writing">
                <Markdown text />
            </div>
        }
        .into_any(),
        Some(text) => view! {
            <div class="output" tabindex="0">
                {printable(&text)}
            </div>
        }
        .into_any(),
        None => view! { <p class="output">"Download the result to open this file."</p> }.into_any(),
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
