//! One lane for each member.

use baton_model::replay::{Lane, Span, SpanKind, Timeline};
use baton_model::text::printable;
use leptos::prelude::*;

use super::View;
use crate::components::{MemberName, duration};

const LEGEND: [(SpanKind, &str); 7] = [
    (SpanKind::Attempt, "Attempt"),
    (SpanKind::ToolCall, "Tool call"),
    (SpanKind::Checks, "Checks or merge"),
    (SpanKind::Failure, "Failed"),
    (SpanKind::Wait, "Waiting"),
    (SpanKind::Handoff, "Handoff"),
    (SpanKind::Rejection, "Sent back"),
];

fn percent(part: f64) -> String {
    format!("{:.2}%", part * 100.0)
}

pub fn timeline(view: View) -> AnyView {
    let timeline = Memo::new(move |_| Timeline::new(&view.page.read().history));
    let playhead = Memo::new(move |_| {
        view.at.get().map(|_| percent(timeline.read().scale(view.end.get())(view.time())))
    });
    let lanes = move || {
        let (timeline, end) = (timeline.read(), view.end.get());
        let place = timeline.scale(end);
        let lane = |Lane { member, spans }: &Lane| {
            let mut last_call = -1.0;
            // Calls that would be drawn on top of each other are drawn once.
            let is_apart = |span: &&Span| {
                let is_hidden =
                    span.kind == SpanKind::ToolCall && place(span.from) - last_call < 0.002;
                if span.kind == SpanKind::ToolCall && !is_hidden {
                    last_call = place(span.from);
                }
                !is_hidden
            };
            let shapes = spans.iter().filter(is_apart).map(|Span { kind, from, to, about }| {
                let to = to.unwrap_or(end);
                let took = if *kind < SpanKind::ToolCall {
                    format!(", {}", duration((to - from).max(0) as u64))
                } else {
                    String::new()
                };
                shape(*kind, place(*from), place(to), printable(about) + &took)
            });
            let shapes = shapes.collect_view();
            let name = member.clone();
            view! {
                <li>
                    <button on:click=move |_| view.member.set(Some(name.clone()))>
                        <MemberName name=member.clone() />
                    </button>
                    <svg role="img" aria-label=summary(spans)>
                        {shapes}
                        <line
                            class="playhead"
                            class:live=move || playhead.read().is_none()
                            x1=move || playhead.get()
                            x2=move || playhead.get()
                            y2="100%"
                        />
                    </svg>
                </li>
            }
        };
        timeline.lanes.iter().map(lane).collect_view()
    };
    let key = |(kind, words): (SpanKind, &'static str)| {
        view! {
            <li>
                <svg aria-hidden="true">
                    {shape(
                        kind,
                        if kind < SpanKind::ToolCall { 0.0 } else { 0.5 },
                        1.0,
                        String::new(),
                    )}
                </svg>
                {words}
            </li>
        }
    };
    view! {
        <ul class="lanes" aria-label="Lanes">
            {lanes}
        </ul>
        <ul class="legend hint">{LEGEND.map(key)} <li>"Long waits are drawn short."</li></ul>
    }
    .into_any()
}

fn shape(kind: SpanKind, from: f64, to: f64, about: String) -> AnyView {
    let (class, x) = (format!("span {kind}"), percent(from));
    let (y, height) = if matches!(kind, SpanKind::Wait | SpanKind::ToolCall) {
        ("35%", "30%")
    } else {
        ("20%", "60%")
    };
    let width =
        if kind == SpanKind::ToolCall { "2".to_owned() } else { percent((to - from).max(0.003)) };
    match kind {
        SpanKind::Handoff | SpanKind::Rejection => view! {
            <circle class=class cx=x cy="50%" r="5">
                <title>{about}</title>
            </circle>
        }
        .into_any(),
        _ => view! {
            <rect class=class x=x y=y width=width height=height rx="2">
                <title>{about}</title>
            </rect>
        }
        .into_any(),
    }
}

fn summary(spans: &[Span]) -> String {
    let counts = LEGEND
        .iter()
        .map(|(kind, words)| (words, spans.iter().filter(|it| it.kind == *kind).count()));
    Vec::from_iter(counts.filter(|it| it.1 > 0).map(|(words, count)| format!("{words}: {count}")))
        .join(". ")
}
