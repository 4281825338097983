//! Comments on lines, which go back with the work as findings.

use baton_model::attempt::{Finding, Severity};
use baton_model::diff::{self, Line, Patch};
use baton_model::text::headline;
use icondata_lu::LuX;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use web_sys::HtmlTextAreaElement;

use crate::components::{Button, Field, Select};
use crate::data::Draft;

/// A line, by its number after the change, or before it if it was removed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spot {
    New(u64),
    Removed(u64),
}

impl Spot {
    pub fn of(line: &Line) -> Option<Self> {
        line.new.map(Self::New).or(line.old.map(Self::Removed))
    }
}

impl std::fmt::Display for Spot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::New(number) => write!(f, "line {number}"),
            Self::Removed(number) => write!(f, "removed line {number}"),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LineComment {
    file: String,
    spot: Spot,
    /// What the line said, and in which handoff. In a later one its number may be another line's.
    quote: String,
    handoff: i64,
    severity: Severity,
    text: String,
}

#[derive(Clone, Copy)]
pub struct Comments {
    pub all: Draft<Vec<LineComment>>,
    /// The one whose diff is shown.
    pub handoff: Signal<i64>,
    /// Whether the work can be sent back just now.
    pub are_wanted: Signal<bool>,
}

impl Comments {
    pub fn findings(self) -> Vec<Finding> {
        let finding = |LineComment { file, spot, quote, handoff, severity, text }| {
            let (line, change) = match spot {
                Spot::New(number) if handoff == self.handoff.get() => {
                    (u32::try_from(number).ok(), text)
                }
                Spot::New(_) => {
                    (None, format!("{text} (About an earlier version's line: {quote})"))
                }
                Spot::Removed(_) => (None, format!("{text} (About the removed line: {quote})")),
            };
            Finding { severity, file: Some(file), line, change: change.trim().to_owned() }
        };
        self.all
            .value
            .get()
            .into_iter()
            .filter(|it| !it.text.trim().is_empty())
            .map(finding)
            .collect()
    }

    /// By its place among the findings.
    pub fn remove_finding(self, place: usize) {
        self.all.value.update(|all| {
            let written = (0..all.len()).filter(|&at| !all[at].text.trim().is_empty()).nth(place);
            written.map(|at| all.remove(at));
        });
    }

    pub fn spots(self, file: &str) -> Vec<Spot> {
        let handoff = self.handoff.get();
        self.all
            .value
            .read()
            .iter()
            .filter(|it| it.file == file && it.handoff == handoff)
            .map(|it| it.spot)
            .collect()
    }

    pub(super) fn begin(self, Patch { path, patch }: &Patch, spot: Spot) {
        let line = diff::lines(patch).find(|it| Spot::of(it) == Some(spot));
        self.begin_at(path, spot, line.map_or("", |it| it.text));
    }

    pub fn begin_at(self, file: &str, spot: Spot, quote: &str) {
        if !untrack(|| self.spots(file)).contains(&spot) {
            let (handoff, (severity, text)) = (self.handoff.get_untracked(), Default::default());
            self.all.value.write().push(LineComment {
                file: file.to_owned(),
                spot,
                quote: headline(quote, 200),
                handoff,
                severity,
                text,
            });
        }
    }

    pub fn editor(self, file: String, spot: Spot) -> AnyView {
        let (all, file) = (self.all.value, StoredValue::new(file));
        let is_this = move |it: &LineComment| {
            it.spot == spot
                && it.file == *file.read_value()
                && it.handoff == self.handoff.get_untracked()
        };
        let read = move |get: fn(&LineComment) -> String| {
            Signal::derive(move || {
                all.read().iter().find(|it| is_this(it)).map(get).unwrap_or_default()
            })
        };
        let write = move |set: fn(&mut LineComment, String), text| {
            if let Some(comment) = all.write().iter_mut().find(|it| is_this(it)) {
                set(comment, text);
            }
        };
        let (text, area) = (read(|it| it.text.clone()), NodeRef::<leptos::html::Textarea>::new());
        Effect::new(move |_| {
            // A document's comment is also in its diff, and the focus stays in the one that was clicked.
            let clicked = document().active_element().and_then(|it| it.closest("section").ok()?);
            let is_there = |area: &HtmlTextAreaElement| {
                clicked.as_ref().is_none_or(|it| it.contains(Some(area)))
            };
            area.get()
                .filter(|it| text.read_untracked().is_empty() && is_there(it))
                .map(|it| it.focus())
        });
        let severities =
            Vec::from_iter(Severity::ALL.iter().map(|it| (it.to_string(), it.to_string())));
        view! {
            <div class="line-comment">
                <textarea
                    node_ref=area
                    rows="2"
                    aria-label=format!("Your comment on {spot}")
                    placeholder="What has to change here"
                    prop:value=text
                    on:input:target=move |event| write(
                        |it, text| it.text = text,
                        event.target().value(),
                    )
                />
                <Field label="Severity">
                    <Select
                        options=severities
                        value=read(|it| it.severity.to_string())
                        set=move |word| write(
                            |it, word| it.severity = word.parse().unwrap_or_default(),
                            word,
                        )
                    />
                </Field>
                <Button
                    class="quiet square"
                    icon=LuX
                    label="Remove this comment"
                    act=move || all.write().retain(|it| !is_this(it))
                />
            </div>
        }
        .into_any()
    }
}
