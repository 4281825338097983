//! One file's lines. A long file is drawn in pieces, each as it comes near.

use baton_model::diff::{self, Colours, Line, LineKind, Patch, Token};
use baton_model::text::printable;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::wasm_bindgen::JsCast;

use super::comments::{Comments, Spot};
use crate::components::{move_focus, no_output, typing_in, watch_approach};
use crate::data::Submit;
use crate::screens::route;

const PIECE: usize = 200;
const LINE_HEIGHT: usize = 20;

#[derive(Clone, Copy)]
pub struct Lines {
    file: StoredValue<Patch>,
    is_split: Signal<bool>,
    comments: Option<Comments>,
    /// Absent until it has been asked for.
    colours: RwSignal<Option<Colours>>,
}

impl Lines {
    pub fn new(
        path: String,
        patch: String,
        is_split: Signal<bool>,
        comments: Option<Comments>,
    ) -> Self {
        Self {
            file: StoredValue::new(Patch { path, patch }),
            is_split,
            comments,
            colours: RwSignal::default(),
        }
    }

    pub fn draw(self, first_lines: usize) -> AnyView {
        let total = diff::lines(&self.file.read_value().patch).count();
        if total == 0 {
            return no_output("Only its name has changed.");
        }
        let (submit, address) = (Submit::default(), StoredValue::new(route("highlights")));
        let colour = move || {
            if self.colours.read_untracked().is_none() && !self.file.read_value().path.is_empty() {
                submit.post(address.get_value(), &*self.file.read_value(), move |all| {
                    self.colours.set(Some(all))
                });
            }
        };
        let spots = Memo::new(move |_| {
            self.comments.map(|it| it.spots(&self.file.read_value().path)).unwrap_or_default()
        });
        let piece = |start: usize| {
            let (element, is_near, length) =
                (NodeRef::new(), RwSignal::new(start < first_lines), PIECE.min(total - start));
            watch_approach(element, is_near);
            Effect::new(move |_| is_near.get().then(colour));
            let content = move || match is_near.get() {
                true => self.rows(start, &spots.read()),
                false => view! { <svg width="1" height=length * LINE_HEIGHT></svg> }.into_any(),
            };
            view! { <div node_ref=element>{content}</div> }
        };
        let choose_line = |event: KeyboardEvent| {
            let is_down = event.key() == "ArrowDown";
            if (is_down || event.key() == "ArrowUp") && typing_in().is_none() {
                let moved = event
                    .current_target()
                    .and_then(|all| move_focus(all.unchecked_ref(), ".line button", is_down));
                moved.inspect(|()| event.prevent_default());
            }
        };
        view! {
            <div class="diff" tabindex="0" on:keydown=choose_line>
                {(0..total).step_by(PIECE).map(piece).collect_view()}
            </div>
        }
        .into_any()
    }

    fn rows(self, start: usize, spots: &[Spot]) -> AnyView {
        let (file, colours) = (self.file.read_value(), self.colours.read());
        let lines: Vec<Line> = diff::lines(&file.patch).skip(start).take(PIECE).collect();
        let comments = self.comments.filter(|it| it.are_wanted.get());
        let line = |at: usize| {
            let tokens = colours.as_ref().and_then(|all| all.get(start + at));
            self.line(lines[at], tokens.map_or(&[], Vec::as_slice), comments)
        };
        let comment = |at: usize| {
            let spot = Spot::of(&lines[at]).filter(|it| spots.contains(it))?;
            comments.map(|all| all.editor(file.path.clone(), spot))
        };
        if !self.is_split.get() {
            return (0..lines.len()).map(|at| (line(at), comment(at))).collect_view().into_any();
        }
        let pair = |[old, new]: [Option<usize>; 2]| {
            let is_note = old.is_some_and(|at| lines[at].kind == LineKind::Note);
            view! {
                <div class="pair" class:whole=is_note>
                    <div>{old.filter(|_| !is_note).map(line)}</div>
                    <div>{new.map(line)}</div>
                </div>
                {old.filter(|_| old != new).and_then(comment)}
                {new.and_then(comment)}
            }
        };
        diff::side_by_side(&Vec::from_iter(lines.iter().map(|it| it.kind)))
            .into_iter()
            .map(pair)
            .collect_view()
            .into_any()
    }

    fn line(
        self,
        line: Line,
        tokens: &[(usize, Token)],
        comments: Option<Comments>,
    ) -> impl IntoView + use<> {
        let class = match line.kind {
            LineKind::Note => "line note",
            LineKind::Context => "line context",
            LineKind::Added => "line added",
            LineKind::Removed => "line removed",
        };
        let mut start = 0;
        // Whatever the tokens say, all of the text is shown.
        let pieces = tokens.iter().copied().chain([(line.text.len(), Token::Plain)]).filter_map(|(end, token)| {
            let text = line.text.get(start..end).filter(|it| !it.is_empty())?;
            start = end;
            Some(view! { <span class=(token != Token::Plain).then(|| token.as_str())>{printable(text)}</span> })
        });
        let pieces = pieces.collect_view();
        let button = comments.zip(Spot::of(&line)).map(|(all, spot)| {
            let begin = move |_| all.begin(&self.file.read_value(), spot);
            view! { <button tabindex="-1" aria-label=format!("Comment on {spot}") on:click=begin></button> }
        });
        // The numbers are drawn by the stylesheet, so that copying takes only the code.
        view! {
            <div class=class data-old=line.old data-new=line.new>
                {button}
                <code>{pieces}</code>
            </div>
        }
    }
}
