use baton_model::text::printable;
use leptos::prelude::*;
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd, html};

#[component]
pub fn Markdown(#[prop(into)] text: Signal<String>) -> impl IntoView {
    view! { <div class="markdown" inner_html=move || to_html(&text.read())></div> }
}

/// HTML in the text stays text, nothing is loaded from anywhere, and links lead only to the web.
fn to_html(text: &str) -> String {
    let text = printable(text);
    let mut open_links = Vec::new();
    let events = Parser::new_ext(
        &text,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS,
    );
    let events = events.filter_map(|event| match event {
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
            let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
            let keep = is_web && !open_links.contains(&true);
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
    });
    let mut output = String::new();
    html::push_html(&mut output, events);
    output
}

#[cfg(test)]
mod tests {
    use super::to_html;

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
