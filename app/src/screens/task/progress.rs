//! The way from the first member to the target branch, and how far along it the work is.

use std::cmp::Ordering;

use baton_model::access::{BATON, OWNER};
use baton_model::flow::{Run, Stage};
use baton_model::task::TaskDetail;
use baton_model::team::Approval;
use leptos::prelude::*;

use crate::components::{Mark, display_name};

#[derive(Clone, PartialEq)]
struct Stop {
    who: String,
    doing: String,
    state: &'static str,
}

pub fn progress(detail: Memo<TaskDetail>) -> AnyView {
    let stops = Memo::new(move |_| {
        detail.read().run.as_ref().filter(|run| run.stage != Stage::Canceled).map(stops)
    });
    let stop = |Stop { who, doing, state }| {
        view! {
            <li data-state=state>
                <Mark name=who.clone() />
                <span class="row-text">
                    <strong>{display_name(&who).to_owned()}</strong>
                    <span class="muted">{doing}</span>
                </span>
            </li>
        }
    };
    let list = move |stops: Vec<Stop>| {
        view! {
            <ol class="pipeline" aria-label="Progress">
                {stops.into_iter().map(stop).collect_view()}
            </ol>
        }
    };
    (move || stops.get().map(list)).into_any()
}

fn stops(run: &Run) -> Vec<Stop> {
    let members = run.team.members.len();
    let (stage, is_stopped) = match &run.stage {
        Stage::Blocked { resume, .. } => (&**resume, true),
        Stage::Merging { progress } => (&run.stage, progress.obstacle.is_some()),
        stage => (stage, false),
    };
    let (reached, doing) = match stage {
        Stage::Working { .. } => (run.holder, "Working"),
        Stage::Checking => (run.holder, "Being checked"),
        Stage::Reviewing if run.holder_is_last() => (members, "Your turn"),
        Stage::Reviewing => (run.holder, "Waits for you"),
        Stage::Merging { .. } => (members + 1, "Merging"),
        Stage::Done | Stage::Canceled | Stage::Blocked { .. } => (members + 2, ""),
    };
    let is_empty = run.handoff.as_ref().is_some_and(|handoff| handoff.empty);
    let merge = format!("Merges into {}", run.target);

    let team = run.team.members.iter().map(|it| (it.id.as_str(), it.role.as_str(), "Handed off"));
    let ending = [
        (OWNER, "Approve", "Approved"),
        (BATON, &merge, if is_empty { "Nothing to merge" } else { "Merged" }),
    ];
    let stop = |(at, (who, ahead, behind)): (usize, (&str, &str, &str))| {
        let (state, doing) = match at.cmp(&reached) {
            Ordering::Less => ("behind", behind),
            Ordering::Equal if is_stopped => ("stopped", "Blocked"),
            Ordering::Equal if *stage == Stage::Reviewing => ("yours", doing),
            Ordering::Equal => ("busy", doing),
            Ordering::Greater => ("ahead", ahead),
        };
        let is_skipped = who == OWNER && run.team.approval == Approval::None && at != reached;
        (!is_skipped).then(|| Stop { who: who.to_owned(), doing: doing.to_owned(), state })
    };
    team.chain(ending).enumerate().filter_map(stop).collect()
}
