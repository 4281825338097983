//! A team in words, and as a small drawing.

use baton_model::team::{Approval, Pattern, Team, TeamMember};
use leptos::prelude::*;

use crate::components::{Seat, groups, shape};

pub fn member_about(member: &TeamMember) -> String {
    let runtime = [&member.model, &member.team, &member.peer]
        .into_iter()
        .find_map(Option::as_deref)
        .unwrap_or(member.runtime().title());
    if member.id == member.role {
        runtime.to_owned()
    } else {
        format!("{} · {runtime}", member.role)
    }
}

pub(super) fn team_shape(team: &Team) -> AnyView {
    let seat = |&at: &usize| {
        let member = &team.members[at];
        Seat { who: member.id.clone(), doing: member_about(member), state: "", link: None }
    };
    let seats = groups(team).iter().map(|group| group.members.iter().map(seat).collect()).collect();
    (shape("Members", seats), view! { <p class="hint">{pattern_about(team.pattern)}</p> })
        .into_any()
}

/// Who is in a team, and the gates that its work passes.
pub fn team_outline(team: &Team) -> AnyView {
    let checks = match team.checks.is_empty() {
        true if team.merge_checks.is_empty() => "The project's, if it has any".into_any(),
        true => "None".into_any(),
        false => team
            .checks
            .iter()
            .map(|check| view! { <code>{check.clone()}</code> })
            .collect_view()
            .into_any(),
    };
    let limits = team.limits;
    let limits = format!("${} · {} minutes · {} rounds", limits.usd, limits.minutes, limits.rounds);
    view! {
        {team_shape(team)}
        <dl class="facts">
            <dt>"Checks"</dt>
            <dd>{checks}</dd>
            {(!team.merge_checks.is_empty())
                .then(|| {
                    view! {
                        <dt>"Before merging"</dt>
                        <dd>
                            {team
                                .merge_checks
                                .iter()
                                .map(|it| view! { <code>{it.clone()}</code> })
                                .collect_view()}
                        </dd>
                    }
                })}
            {(!team.verdicts.is_empty())
                .then(|| {
                    view! {
                        <dt>"Verdicts"</dt>
                        <dd>{team.verdicts.join(", ")}</dd>
                    }
                })}
            <dt>"Approval"</dt>
            <dd>
                {approval_label(team.approval)}
                {team
                    .members
                    .iter()
                    .filter(|it| it.gated)
                    .map(|it| format!("; you approve each handoff of {}", it.id))
                    .collect::<String>()}
            </dd>
            <dt>"Limits"</dt>
            <dd>{limits}</dd>
        </dl>
    }
    .into_any()
}

pub fn pattern_about(pattern: Pattern) -> &'static str {
    match pattern {
        Pattern::Pipeline => "The task passes through the members in order.",
        Pattern::RequestResponse => {
            "The first member asks, the second answers, and the first finishes."
        }
        Pattern::FanOut => {
            "The first member opens, the others work side by side, and the first joins their work."
        }
        Pattern::Supervisor => "The first member leads, and delegates subtasks to the others.",
        Pattern::Conversation => {
            "The first member moderates, the others speak in turns, and the first concludes."
        }
        Pattern::Blackboard => {
            "Members add to the shared context, and each change wakes the others."
        }
        Pattern::Peer => "All work at once with no leader, until all are done or quiet.",
    }
}

pub fn approval_label(approval: Approval) -> &'static str {
    match approval {
        Approval::Final => "You approve the finished work",
        Approval::Every => "You approve every handoff",
        Approval::None => "None: finished work merges by itself",
    }
}
