//! Where a team's members stand on a canvas, and the lines between them.

use leptos::prelude::*;

use super::{Mark, display_name};

type Point = (i32, i32);

const MARGIN: i32 = 12;

/// A group's place in the flow, and a member's within that group.
pub type Place = (usize, usize);

/// Groups follow each other, and all lines between two of them meet in a junction.
#[derive(Clone, PartialEq)]
pub struct Layout {
    sizes: Vec<usize>,
    flows_down: bool,
}

impl Layout {
    pub fn down(sizes: Vec<usize>) -> Self {
        Self { sizes, flows_down: true }
    }

    pub fn across(sizes: Vec<usize>) -> Self {
        Self { sizes, flows_down: false }
    }

    /// A node's size and the gap after it, each along the flow and then across it.
    fn measures(&self) -> (Point, Point) {
        if self.flows_down { ((52, 164), (68, 12)) } else { ((164, 52), (52, 12)) }
    }

    fn on_screen(&self, (along, across): Point) -> Point {
        if self.flows_down { (across, along) } else { (along, across) }
    }

    fn breadth(&self, nodes: usize) -> i32 {
        let (node, gap) = self.measures();
        nodes as i32 * (node.1 + gap.1) - gap.1
    }

    fn middle(&self) -> i32 {
        MARGIN + self.breadth(self.sizes.iter().copied().max().unwrap_or(1)) / 2
    }

    /// The middles of the sides that lines come in at, and go out from.
    fn ends(&self, (group, member): Place) -> [Point; 2] {
        let (node, gap) = self.measures();
        let along = MARGIN + group as i32 * (node.0 + gap.0);
        let across = self.middle() - self.breadth(self.sizes[group]) / 2
            + member as i32 * (node.1 + gap.1)
            + node.1 / 2;
        [(along, across), (along + node.0, across)]
    }

    /// The one after a group.
    fn junction(&self, group: usize) -> Point {
        (self.ends((group, 0))[1].0 + self.measures().1.0 / 2, self.middle())
    }

    fn curve(&self, points: &[Point]) -> String {
        let written = |point| {
            let (x, y) = self.on_screen(point);
            format!("{x} {y}")
        };
        let bends = points.iter().zip(&points[1..]).map(|(from, to)| {
            let half = (from.0 + to.0) / 2;
            format!("C{} {} {}", written((half, from.1)), written((half, to.1)), written(*to))
        });
        format!("M{}{}", written(points[0]), bends.collect::<String>())
    }

    /// The way along the lines from one node to another.
    pub fn way(&self, from: Place, to: Place) -> String {
        let (first, last) = (from.min(to), from.max(to));
        let mut points = match first.0 == last.0 {
            true => vec![self.ends(first)[1], self.junction(first.0), self.ends(last)[1]],
            false => [self.ends(first)[1]]
                .into_iter()
                .chain((first.0..last.0).map(|it| self.junction(it)))
                .chain([self.ends(last)[0]])
                .collect(),
        };
        if from > to {
            points.reverse();
        }
        self.curve(&points)
    }

    fn lines(&self) -> String {
        let arrow = if self.flows_down { "m-4 -6l4 5l4 -5" } else { "m-6 -4l5 4l-5 4" };
        let gap = |group: usize| {
            let junction = self.junction(group - 1);
            let out = (0..self.sizes[group - 1])
                .map(move |it| self.curve(&[self.ends((group - 1, it))[1], junction]));
            out.chain(
                (0..self.sizes[group])
                    .map(move |it| self.curve(&[junction, self.ends((group, it))[0]]) + arrow),
            )
        };
        (1..self.sizes.len()).flat_map(gap).collect()
    }

    /// Leaves room around it for outlines and handles.
    pub fn node(&self, place: Place, content: AnyView) -> AnyView {
        let ([start, end], node) = (self.ends(place), self.measures().0);
        self.boxed(
            ((start.0 + end.0) / 2, start.1),
            self.on_screen((node.0 + 16, node.1 + 16)),
            content,
        )
    }

    /// On the junction after a group.
    pub fn gate(&self, group: usize, content: AnyView) -> AnyView {
        self.boxed(self.junction(group), (150, 34), content)
    }

    fn boxed(&self, centre: Point, (width, height): Point, content: AnyView) -> AnyView {
        let (x, y) = self.on_screen(centre);
        view! {
            <foreignObject x=x - width / 2 y=y - height / 2 width=width height=height>
                {content}
            </foreignObject>
        }
        .into_any()
    }

    pub fn draw(&self, content: impl IntoView + 'static) -> AnyView {
        let length = self.ends((self.sizes.len() - 1, 0))[1].0 + MARGIN;
        let (width, height) = self.on_screen((length, 2 * self.middle()));
        // A larger one would be too small to read, and scrolls.
        let shrinks = width < if self.flows_down { 900 } else { 1500 };
        view! {
            <svg
                width=width
                height=height
                viewBox=format!("0 0 {width} {height}")
                class:shrinks=shrinks
            >
                <path class="lines" d=self.lines() />
                {content}
            </svg>
        }
        .into_any()
    }
}

/// What is in a node.
pub fn name_plate(who: String, about: impl IntoView + 'static) -> AnyView {
    view! {
        <Mark name=who.clone() />
        <span class="row-text">
            <strong class="truncate">{display_name(&who).to_owned()}</strong>
            <span class="muted truncate">{about}</span>
        </span>
    }
    .into_any()
}
