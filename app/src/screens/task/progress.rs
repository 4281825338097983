//! The way from the first member to the target branch, and how far along it the work is.

use std::cmp::Ordering;

use baton_model::access::{BATON, OWNER};
use baton_model::flow::{Branch, Outcome, Run, Stage, Stop};
use baton_model::task::TaskDetail;
use baton_model::team::Approval;
use leptos::prelude::*;

use crate::components::{Group, Seat, groups, shape};
use crate::screens::task_page;

pub fn progress(detail: Memo<TaskDetail>) -> AnyView {
    let seats = Memo::new(move |_| {
        let detail = detail.read();
        let run = detail.run.as_ref().filter(|run| run.stage != Stage::Canceled)?;
        Some(Way::new(run, &detail).seats())
    });
    (move || seats.get().map(|seats| shape("Progress", seats))).into_any()
}

/// Past the route's own stops come the person's approval, and then the delivery.
struct Way<'a> {
    run: &'a Run,
    detail: &'a TaskDetail,
    reached: usize,
    /// The state and the words for whoever is there.
    there: (&'static str, &'static str),
}

impl<'a> Way<'a> {
    fn new(run: &'a Run, detail: &'a TaskDetail) -> Self {
        let (here, end) = (run.position, run.route.len());
        let (reached, there) = match run.stage.underlying() {
            Stage::Working { .. } => (here, ("busy", "Working")),
            Stage::Asking => (here, ("yours", "Your turn")),
            Stage::Waiting => (here, ("busy", "Waits for the others")),
            Stage::Combining { .. } => (here, ("busy", "Being combined")),
            Stage::Checking => (here, ("busy", "Being checked")),
            Stage::Reviewing if run.is_finishing() => (end, ("yours", "Your turn")),
            Stage::Reviewing => (here, ("yours", "Waits for you")),
            _ if run.waits_for_pull_request() => (end + 1, ("busy", "In a pull request")),
            Stage::Merging { .. } => (end + 1, ("busy", "Merging")),
            _ => (end + 2, ("", "")),
        };
        let there = match &run.stage {
            Stage::Held { .. } => ("ahead", "Held"),
            Stage::Working { retry: Some(retry) } if retry.for_quota => ("ahead", "Rate-limited"),
            _ if run.question.is_some() => ("yours", "Waits for you"),
            _ if run.is_taken_over => ("yours", "You have it"),
            Stage::Asking => there,
            _ if detail.task.needs_person() => ("stopped", "Blocked"),
            _ => there,
        };
        Self { run, detail, reached, there }
    }

    fn seats(&self) -> Vec<Vec<Seat>> {
        let run = self.run;
        let groups = if run.is_branch {
            vec![Group { members: vec![run.holder], stops: 0..1 }]
        } else {
            groups(&run.team)
        };
        let group = |group: &Group| {
            group.members.iter().map(|&member| self.member(member, group)).collect()
        };
        let mut seats: Vec<Vec<Seat>> = groups.iter().map(group).collect();
        let (end, is_whole) = (run.route.len(), run.parent.is_none());
        if is_whole && (run.team.approval != Approval::None || self.reached == end) {
            seats.push(vec![self.seat(OWNER, end.cmp(&self.reached), "Approve", "Approved")]);
        }
        if is_whole && run.delivery.lands() {
            let is_empty = run.handoff.as_ref().is_some_and(|handoff| handoff.empty);
            let (ahead, behind) = (
                format!("Merges into {}", run.target),
                if is_empty { "Nothing to merge" } else { "Merged" },
            );
            let seat = self.seat(BATON, (end + 1).cmp(&self.reached), &ahead, behind);
            seats.push(vec![if is_empty { Seat { state: "ahead", ..seat } } else { seat }]);
        }
        seats
    }

    fn member(&self, member: usize, Group { members, stops }: &Group) -> Seat {
        let run = self.run;
        let member =
            run.stand_ins.get(&member).copied().filter(|_| members.len() == 1).unwrap_or(member);
        let (name, role) = (run.member_name(member), &run.team.members[member].role);
        let own = run.branches.iter().filter(|it| it.member == member && it.task > 0);
        let is_here = stops.contains(&self.reached);
        if let Some(branch) =
            own.max_by_key(|it| it.outcome.is_none()).filter(|_| is_here || stops.is_empty())
        {
            return self.branch(name, branch);
        }
        let place = match is_here {
            true if member == run.holder || matches!(run.stop(), Stop::Together(_)) => {
                Ordering::Equal
            }
            false if stops.end <= self.reached => Ordering::Less,
            _ => Ordering::Greater,
        };
        // Among several, not everyone need have had a part.
        self.seat(
            name,
            place,
            role,
            if members.len() == 1 && !stops.is_empty() { "Handed off" } else { role },
        )
    }

    fn branch(&self, name: &str, branch: &Branch) -> Seat {
        let task = self.detail.related.iter().find(|it| it.id == branch.task);
        let (state, doing) = match &branch.outcome {
            Some(Outcome::Done { .. }) => ("behind", "Handed off"),
            Some(_) => ("stopped", "Did not finish"),
            None if task.is_some_and(|it| it.needs_person()) => ("stopped", "Needs you"),
            None if task.is_some_and(|it| it.reason.is_some()) => ("ahead", "Waiting"),
            None => ("busy", "Working"),
        };
        Seat {
            who: name.to_owned(),
            doing: doing.to_owned(),
            state,
            link: Some(task_page(branch.task)),
        }
    }

    fn seat(&self, who: &str, place: Ordering, ahead: &str, behind: &str) -> Seat {
        let (state, doing) = match place {
            Ordering::Less => ("behind", behind),
            Ordering::Equal => self.there,
            Ordering::Greater => ("ahead", ahead),
        };
        Seat { who: who.to_owned(), doing: doing.to_owned(), state, link: None }
    }
}
