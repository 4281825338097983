//! Who did what when, as one lane for each member.

use std::collections::{BTreeMap, HashMap};

use super::History;
use crate::Millis;
use crate::access::{BATON, OWNER};
use crate::attempt::AttemptStatus;
use crate::chain::Action;
use crate::event::{Change, Event};
use crate::flow::Stage;

words! {
    SpanKind, "kind of span" {
        Attempt = "attempt",
        Checks = "checks",
        Failure = "failure",
        Wait = "wait",
        /// These three take no time.
        ToolCall = "tool-call",
        Handoff = "handoff",
        Rejection = "rejection",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub kind: SpanKind,
    pub from: Millis,
    /// Absent while it lasts.
    pub to: Option<Millis>,
    pub about: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lane {
    pub member: String,
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    pub lanes: Vec<Lane>,
    /// The stretches in which anything worked, in order.
    busy: Vec<(Millis, Option<Millis>)>,
    pub start: Millis,
}

/// What a span that has not ended is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Open {
    Attempt(i64),
    Stage(i64),
    Person(i64),
    Holder(i64),
    Wait(i64),
}

#[derive(Default)]
struct Drawing {
    lanes: Vec<Lane>,
    /// Each one's lane, and its place there.
    open: HashMap<Open, (usize, usize)>,
}

impl Drawing {
    fn add(&mut self, member: &str, span: Span) -> (usize, usize) {
        let lane = self.lanes.iter().position(|it| it.member == member).unwrap_or_else(|| {
            self.lanes.push(Lane { member: member.to_owned(), spans: Vec::new() });
            self.lanes.len() - 1
        });
        self.lanes[lane].spans.push(span);
        (lane, self.lanes[lane].spans.len() - 1)
    }

    fn mark(&mut self, member: &str, kind: SpanKind, at: Millis, about: String) {
        self.add(member, Span { kind, from: at, to: Some(at), about });
    }

    fn begin(&mut self, open: Open, member: &str, kind: SpanKind, from: Millis, about: String) {
        if !self.open.contains_key(&open) {
            let place = self.add(member, Span { kind, from, to: None, about });
            self.open.insert(open, place);
        }
    }

    fn end(&mut self, open: Open, at: Millis, has_failed: bool) {
        if let Some((lane, place)) = self.open.remove(&open) {
            let span = &mut self.lanes[lane].spans[place];
            (span.to, span.kind) =
                (Some(at), if has_failed { SpanKind::Failure } else { span.kind });
        }
    }
}

impl Timeline {
    pub fn new(History { events, tool_calls, .. }: &History) -> Self {
        let (mut drawing, mut members, mut holders) =
            (Drawing::default(), BTreeMap::new(), BTreeMap::new());
        for &Event { at, ref change, .. } in events {
            match change {
                Change::AttemptChanged { attempt } => {
                    let (open, name) = (Open::Attempt(attempt.id), attempt.member.as_str());
                    holders.insert(attempt.task, name);
                    if members.insert(attempt.id, name).is_none() {
                        drawing.begin(
                            open,
                            name,
                            SpanKind::Attempt,
                            at,
                            format!("Works on task {}", attempt.task),
                        );
                    }
                    if attempt.status != AttemptStatus::Running {
                        drawing.end(open, at, attempt.status == AttemptStatus::Failed);
                    }
                }
                &Change::RunAdvanced { task, ref stage, .. } => {
                    drawing.end(Open::Stage(task), at, false);
                    let (name, kind, about) = match (stage, holders.get(&task)) {
                        (Stage::Checking, _) => (BATON, SpanKind::Checks, "Runs the checks"),
                        (Stage::Merging { .. }, _) => (BATON, SpanKind::Checks, "Merges"),
                        (Stage::Waiting, Some(&lead)) => {
                            (lead, SpanKind::Wait, "Waits for the others")
                        }
                        _ => continue,
                    };
                    drawing.begin(Open::Stage(task), name, kind, at, about.to_owned());
                }
                Change::TaskChanged { task } if task.waits_for_person() => {
                    // A merge that waits for the person does no work meanwhile, nor does a member.
                    drawing.end(Open::Stage(task.id), at, false);
                    if let Some(name) = task.assignee.as_ref().filter(|_| task.team.is_some()) {
                        drawing.begin(
                            Open::Holder(task.id),
                            name,
                            SpanKind::Wait,
                            at,
                            "Waits for you".to_owned(),
                        );
                    }
                    drawing.begin(
                        Open::Person(task.id),
                        OWNER,
                        SpanKind::Wait,
                        at,
                        format!("Task {} waits for you", task.id),
                    );
                }
                Change::TaskChanged { task } => [Open::Person(task.id), Open::Holder(task.id)]
                    .into_iter()
                    .for_each(|it| drawing.end(it, at, false)),
                Change::WaitBegan { wait } => {
                    let about = format!("Waits for {}", wait.on.as_deref().unwrap_or("anyone"));
                    drawing.begin(
                        Open::Wait(wait.message),
                        &wait.member,
                        SpanKind::Wait,
                        at,
                        about,
                    );
                }
                &Change::WaitEnded { message, .. } => drawing.end(Open::Wait(message), at, false),
                Change::StepAdded { task, step } => {
                    let kind = match &step.action {
                        Action::HandedOff(_) | Action::Approved { .. } | Action::Merged { .. } => {
                            SpanKind::Handoff
                        }
                        Action::SentBack { .. } | Action::Refused { .. } => SpanKind::Rejection,
                        Action::Checked(proof) if !proof.passed() => {
                            drawing.end(Open::Stage(*task), at, true);
                            continue;
                        }
                        _ => continue,
                    };
                    drawing.mark(
                        &step.by,
                        kind,
                        at,
                        format!("{} {}", step.who(), step.action.phrase()),
                    );
                }
                _ => {}
            }
        }
        for (name, calls) in
            tool_calls.iter().filter_map(|it| Some((members.get(&it.attempt)?, &it.calls)))
        {
            calls
                .iter()
                .for_each(|(at, text)| drawing.mark(name, SpanKind::ToolCall, *at, text.clone()));
        }
        let mut lanes = drawing.lanes;
        lanes.sort_by_key(|it| (it.member == OWNER, it.member == BATON));
        lanes.iter_mut().for_each(|lane| lane.spans.sort_by_key(|it| (it.kind, it.from)));
        Self {
            busy: busy_stretches(&lanes),
            lanes,
            start: events.first().map_or(0, |first| first.at),
        }
    }

    /// Where a time lies between the start and `end`, from 0 to 1. A stretch in which nothing works
    /// gets no more room than a tenth of the work, or else a night's wait would leave it none.
    pub fn scale(&self, end: Millis) -> impl Fn(Millis) -> f64 + use<> {
        let busy: Vec<_> =
            self.busy.iter().map(|&(from, to)| (from, to.unwrap_or(end).max(from))).collect();
        let longest_gap = (busy.iter().map(|it| it.1 - it.0).sum::<Millis>() / 10).max(1);
        // Times, each with its distance from the left.
        let (mut points, mut last) = (vec![(self.start, 0)], (self.start, 0));
        for (from, to) in busy.into_iter().chain([(end, end)]) {
            let (from, to) = (from.max(last.0), to.max(last.0));
            let left = last.1 + (from - last.0).min(longest_gap);
            last = (to, left + to - from);
            points.extend([(from, left), last]);
        }
        move |time| {
            let next = points.partition_point(|it| it.0 < time).clamp(1, points.len() - 1);
            let ((from, left), (to, right)) = (points[next - 1], points[next]);
            let part = (time - from) as f64 / (to - from).max(1) as f64;
            ((left as f64 + part * (right - left) as f64) / last.1.max(1) as f64).clamp(0.0, 1.0)
        }
    }
}

/// A member that waits in the middle of an attempt does no work meanwhile.
fn busy_stretches(lanes: &[Lane]) -> Vec<(Millis, Option<Millis>)> {
    let mut edges = Vec::new();
    for (lane, Lane { spans, .. }) in lanes.iter().enumerate() {
        for Span { kind, from, to, .. } in spans.iter().filter(|it| it.kind <= SpanKind::Wait) {
            let is_wait = usize::from(*kind == SpanKind::Wait);
            edges.extend(
                [(*from, 1)]
                    .into_iter()
                    .chain(to.map(|to| (to, -1)))
                    .map(|(at, step)| (at, step, lane, is_wait)),
            );
        }
    }
    edges.sort_unstable();
    let (mut open, mut stretches) =
        (vec![[0, 0]; lanes.len()], Vec::<(Millis, Option<Millis>)>::new());
    for (at, step, lane, is_wait) in edges {
        open[lane][is_wait] += step;
        match (
            open.iter().any(|&[work, waits]| work > 0 && waits <= 0),
            stretches.last_mut().filter(|it| it.1.is_none()),
        ) {
            (true, None) => stretches.push((at, None)),
            (false, Some(last)) => last.1 = Some(at),
            _ => {}
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_wait_leaves_room_for_the_work() {
        let span = |kind, from, to| Span { kind, from, to, about: String::new() };
        let spans =
            vec![span(SpanKind::Attempt, 0, None), span(SpanKind::Wait, 500, Some(1_000_000))];
        let busy = busy_stretches(&[Lane { member: String::new(), spans }]);
        let place = Timeline { busy, ..Timeline::default() }.scale(1_000_500);
        let places =
            [0, 250, 500, 1_000_000, 1_000_500, 2_000_000].map(|it| (place(it) * 1100.0).round());
        assert_eq!(places, [0.0, 250.0, 500.0, 600.0, 1100.0, 1100.0]);
    }
}
