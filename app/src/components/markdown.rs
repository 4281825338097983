use std::collections::HashSet;
use std::ops::Range;

use baton_model::text::printable;
use leptos::prelude::*;
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd, TextMergeStream, html};

#[component]
pub fn Markdown(#[prop(into)] text: Signal<String>) -> impl IntoView {
    view! { <div class="markdown" inner_html=move || to_html(&text.read())></div> }
}

fn to_html(text: &str) -> String {
    let mut output = String::new();
    html::push_html(&mut output, events(&printable(text)).map(|(event, _)| event));
    output
}

/// A paragraph, heading, list or the like.
pub struct Block {
    pub line: u64,
    pub source: String,
    pub html: String,
}

pub fn blocks(text: &str) -> Vec<Block> {
    let text = printable(text);
    let (mut blocks, mut open, mut depth) = (Vec::new(), Vec::new(), 0);
    let (mut line, mut counted) = (1, 0);
    for (event, place) in events(&text) {
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        open.push(event);
        if depth == 0 {
            line += text[counted..place.start].matches('\n').count() as u64;
            counted = place.start;
            let mut html = String::new();
            html::push_html(&mut html, open.drain(..));
            blocks.push(Block { line, source: text[place].to_owned(), html });
        }
    }
    blocks
}

/// Each web address that it links to or names outside code, once.
pub fn sources(text: &str) -> Vec<String> {
    let (text, mut found, mut is_code) = (printable(text), Vec::new(), false);
    for event in TextMergeStream::new(events(&text).map(|(event, _)| event)) {
        match event {
            Event::Start(Tag::Link { dest_url, .. }) => found.push(dest_url.to_string()),
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_code = !is_code,
            Event::Text(words) if !is_code => {
                let bare = words
                    .split_whitespace()
                    .map(|it| it.trim_matches(['(', ')', '.', ',', ';', '"']));
                found.extend(bare.filter(|it| is_web(it)).map(String::from));
            }
            _ => {}
        }
    }
    let mut seen = HashSet::new();
    found.retain(|url| seen.insert(url.clone()));
    found
}

fn is_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// HTML in the text stays text, nothing is loaded from anywhere, and links lead only to the web.
fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    let mut open_links = Vec::new();
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut tame = move |event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Some(Event::Text(html)),
        Event::TaskListMarker(ticked) => {
            let state = if ticked { "Ticked" } else { "Not ticked" };
            Some(Event::InlineHtml(
                format!(r#"<span class="box" role="img" aria-label="{state}"></span>"#).into(),
            ))
        }
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::Start(
            Tag::Link { link_type, dest_url, title, id }
            | Tag::Image { link_type, dest_url, title, id },
        ) => {
            let keep = is_web(&dest_url) && !open_links.contains(&true);
            open_links.push(keep);
            keep.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            open_links.pop()?.then_some(Event::End(TagEnd::Link))
        }
        // Alignment comes out as inline style, which the page's policy forbids.
        Event::Start(Tag::Table(columns)) => {
            Some(Event::Start(Tag::Table(vec![Alignment::None; columns.len()])))
        }
        other => Some(other),
    };
    Parser::new_ext(text, options)
        .into_offset_iter()
        .filter_map(move |(event, place)| Some((tame(event)?, place)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_has_its_paragraphs_and_its_sources() {
        let text = "# Prices\n\nThey [rose][a]\nfast (https://b.example/x_y).\n\n- One\n- <https://a.example>\n\n    \n```\nhttps://c.example\n```\n\n[a]: https://a.example\n";
        assert_eq!(Vec::from_iter(blocks(text).iter().map(|it| it.line)), [1, 3, 6, 10]);
        assert!(blocks(text)[1].html.contains(r#"<a href="https://a.example">rose</a>"#));
        assert_eq!(sources(text), ["https://a.example", "https://b.example/x_y"]);
    }

    #[test]
    fn hostile_text_stays_text() {
        for (text, html) in [
            ("<script>x()</script>", "<p>&lt;script&gt;x()&lt;/script&gt;</p>\n"),
            ("a <img src=x> b", "<p>a &lt;img src=x&gt; b</p>\n"),
            ("[a](javascript:x()) [b](/sign-in)", "<p>a b</p>\n"),
            (
                "![a](https://example.com/a.png)",
                "<p><a href=\"https://example.com/a.png\">a</a></p>\n",
            ),
        ] {
            assert_eq!(to_html(text), html);
        }
    }
}
