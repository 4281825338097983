//! What the team designer does to a team, and says about it.

use crate::Result;
use crate::brief::{Brief, for_remote};
use crate::flow::{Delivery, Run, Stop};
use crate::runtime::Runtime;
use crate::task::TaskDetail;
use crate::team::{Approval, Crew, Pattern, Role, Team};

/// Something that can run, but is probably not what was meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub member: Option<usize>,
    pub text: String,
}

impl Crew {
    pub fn warnings(&self, installed: &[Runtime]) -> Vec<Warning> {
        let (team, roles, mut warnings) = (&self.team, &self.roles, Vec::new());
        let mut warn = |member, text| warnings.push(Warning { member, text });
        let is_judge = |at: usize| team.reviews(roles, at);
        for (at, member) in team.members.iter().enumerate() {
            let (name, runtime) = (&member.id, member.runtime());
            let shared = |other: usize| {
                let both = roles[at]
                    .capabilities
                    .iter()
                    .filter(|it| *it != "review" && roles[other].offers(it));
                // A lead gives each task to only one, and a judge is there to look at the same things.
                let is_meant =
                    team.pattern == Pattern::Supervisor || is_judge(at) != is_judge(other);
                Some((other, Vec::from_iter(both.cloned())))
                    .filter(|it| !it.1.is_empty() && !is_meant)
            };
            if let Some((other, both)) = (0..at).find_map(shared) {
                let other = &team.members[other].id;
                warn(
                    Some(at),
                    format!(
                        "{name} and {other} overlap in {}, and may do the same work twice.",
                        both.join(", ")
                    ),
                );
            }
            if runtime.cli().is_some() && !installed.contains(&runtime) {
                warn(
                    Some(at),
                    format!("{name} needs {}, which is not installed.", runtime.title()),
                );
            }
            if team.pattern == Pattern::Supervisor
                && at > 0
                && roles[at].reviews()
                && team.verdicts.is_empty()
            {
                warn(
                    Some(at),
                    format!(
                        "No work reaches {name} unless the lead delegates to it. Require its verdict."
                    ),
                );
            }
            if team.pattern == Pattern::Pipeline
                && is_judge(at)
                && (0..at).all(is_judge)
                && !(at..roles.len()).all(is_judge)
            {
                warn(
                    Some(at),
                    format!("No work reaches {name}: it reviews, and comes before those who work."),
                );
            }
        }
        if !roles.is_empty() && !(0..roles.len()).any(is_judge) {
            warn(None, "Nobody reviews the work. Add a reviewer or an editor.".to_owned());
        }
        if team.approval == Approval::None
            && team.checks.iter().chain(&team.merge_checks).all(|it| it.trim().is_empty())
        {
            warn(None, "The work merges by itself, and no check is run on it.".to_owned());
        }
        warnings
    }

    /// What a member is told at its first turn, with a stand-in for the task. The team must be valid.
    /// Without a `target`, the result is a document.
    pub fn brief(self, member: usize, target: Option<String>) -> String {
        let delivery = if target.is_some() { Delivery::Merge } else { Delivery::Document };
        let mut run = Run::unstarted(self, target.unwrap_or_default(), String::new());
        let is_its = |stop: &Stop| match stop {
            Stop::Board(members) => members.contains(&member),
            stop => *stop == Stop::Member(member),
        };
        match run.route.iter().position(is_its) {
            Some(position) => run.position = position,
            None => (run.is_branch, run.route) = (true, vec![Stop::Member(member)]),
        }
        (run.holder, run.delivery, run.packet_folder) =
            (member, delivery, format!("{}/TASK", crate::packet::PACKETS));
        let mut detail = TaskDetail::default();
        (detail.task.id, detail.task.title) = (1, "YOUR GOAL".to_owned());
        detail.packet.contract = "YOUR CONTRACT".to_owned();
        let Brief { role, assignment } = Brief::new(&run, &detail, &Default::default(), None);
        match run.drive().0 {
            Runtime::A2a => for_remote(&run, &detail, &Default::default(), &[]),
            _ => format!("{role}\n{assignment}"),
        }
    }
}

impl Team {
    /// Its members with their roles. Leaves out the teams within it.
    pub fn cast(&self, known: &[Role]) -> Result<Crew> {
        let roles = self.members.iter().map(|it| Ok(it.in_role(Role::find(known, &it.role)?)));
        Ok(Crew { roles: roles.collect::<Result<_>>()?, team: self.clone(), ..Crew::default() })
    }

    /// Has the work go from one member to another, as the pattern allows. Returns where `to` now is.
    pub fn connect(&mut self, from: usize, to: usize) -> usize {
        let [lead, giver, taker] = [0, from, to].map(|at| self.members[at].role.clone());
        if self.pattern != Pattern::Pipeline && from != to {
            // Apart from the lead's, the only work that goes from one member to another is to be judged.
            self.verdicts.retain(|role| *role != taker);
            self.verdicts.extend((from != 0 && taker != lead && taker != giver).then_some(taker));
        }
        self.place(to, if to > from { from + 1 } else { from })
    }

    /// Returns where the member now is.
    pub fn place(&mut self, member: usize, place: usize) -> usize {
        let moved = self.members.remove(member);
        let place = place.min(self.members.len());
        self.members.insert(place, moved);
        self.drop_idle_rules();
        place
    }

    /// Drops the verdicts and gates that a change of members or pattern has left with no meaning.
    pub fn drop_idle_rules(&mut self) {
        let roles: Vec<&String> = self.members.iter().map(|it| &it.role).collect();
        self.verdicts.retain(|role| roles.contains(&role) && roles[0] != role);
        for at in 0..self.members.len() {
            self.members[at].gated = self.members[at].gated && self.can_gate(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::team::TeamMember;

    fn team(pattern: Pattern, roles: &[&str]) -> Team {
        let member = |(at, role): (usize, &&str)| TeamMember {
            id: format!("m{at}"),
            role: (*role).into(),
            ..Default::default()
        };
        Team { pattern, members: roles.iter().enumerate().map(member).collect(), ..Team::default() }
    }

    fn warnings(team: Team, installed: &[Runtime]) -> Vec<String> {
        let role = |name: &str| Role {
            name: name.into(),
            capabilities: vec![name.into()],
            ..Role::default()
        };
        let crew = team.cast(&["code", "review", "lead"].map(role)).unwrap();
        crew.warnings(installed).into_iter().map(|it| it.text).collect()
    }

    #[test]
    fn each_flaw_has_its_warning_and_a_sound_team_has_none() {
        let sound = team(Pattern::Pipeline, &["code", "review"]);
        assert_eq!(warnings(sound.clone(), &[Runtime::Claude]), [""; 0]);
        assert_eq!(warnings(sound, &[])[0], "m0 needs Claude Code, which is not installed.");
        for (pattern, roles, expected) in [
            (Pattern::Pipeline, &["code"][..], "Nobody reviews"),
            (Pattern::Pipeline, &["code", "code", "review"], "m1 and m0 overlap in code"),
            (Pattern::Pipeline, &["review", "code"], "No work reaches m0"),
            (Pattern::Supervisor, &["lead", "code", "review"], "No work reaches m2"),
        ] {
            let found = warnings(team(pattern, roles), &[Runtime::Claude]);
            assert!(found.len() == 1 && found[0].starts_with(expected), "{found:?}");
        }
    }

    #[test]
    fn connecting_orders_a_pipeline_and_makes_a_judge_elsewhere() {
        let mut line = team(Pattern::Pipeline, &["a", "b", "c"]);
        assert_eq!((line.connect(0, 2), line.connect(2, 0)), (1, 2));
        assert_eq!(Vec::from_iter(line.members.iter().map(|it| &it.role)), ["c", "b", "a"]);

        let mut fan = team(Pattern::FanOut, &["lead", "code", "review"]);
        fan.connect(1, 2);
        assert_eq!(fan.verdicts, ["review"]);
        fan.connect(0, 2);
        assert_eq!(fan.verdicts, [""; 0]);
    }
}
