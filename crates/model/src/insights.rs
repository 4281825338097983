//! What runs cost, how long they take, and how often a person takes them as they come.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::attempt::{Cost, Usage};
use crate::chain::Action;
use crate::flow::Run;
use crate::project::DAY;
use crate::task::{Status, Task};

/// The little that insights need of one whole run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub team: String,
    pub started_at: Millis,
    pub done_at: Option<Millis>,
    pub waited_millis: Millis,
    pub waiting_since: Option<Millis>,
    pub is_approved: bool,
    pub is_sent_back: bool,
    pub shares: Vec<Share>,
}

/// What one role used on one model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub role: String,
    pub model: String,
    pub cost: Cost,
}

impl Tally {
    /// For the member that holds `run`, which may be a branch.
    pub fn charge(&mut self, run: &Run, usage: Usage) {
        let (role, (runtime, model)) = (run.roles[run.holder].name.clone(), run.drive());
        let model =
            model.map_or(runtime.title().to_owned(), |it| format!("{} {it}", runtime.title()));
        match self.shares.iter_mut().find(|it| it.role == role && it.model == model) {
            Some(share) => share.cost = share.cost.plus(usage),
            None => self.shares.push(Share { role, model, cost: Cost::default().plus(usage) }),
        }
    }

    pub fn follow(&mut self, task: &Task, now: Millis) {
        self.waited_millis += self.waiting_since.take().map_or(0, |since| (now - since).max(0));
        self.waiting_since = task.waits_for_person().then_some(now);
        self.done_at = (task.status == Status::Done).then_some(now);
    }

    /// For what a person did.
    pub fn note(&mut self, action: &Action) {
        self.is_approved |= matches!(action, Action::Approved { .. });
        self.is_sent_back |= matches!(action, Action::SentBack { .. } | Action::Overrode { .. });
    }
}

words! {
    #[derive(Default)]
    Grouping, "grouping" {
        #[default]
        Team = "team",
        Role = "role",
        Model = "model",
    }
}

pub const MAX_DAYS: u32 = 366;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Period {
    /// Counts the runs that started today, by UTC, or on the days before it.
    pub days: u32,
    pub by: Grouping,
}

impl Default for Period {
    fn default() -> Self {
        Self { days: 30, by: Grouping::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Insights {
    pub total: Figures,
    /// The costliest first.
    pub groups: Vec<Figures>,
    /// Oldest first, each named by its date.
    pub days: Vec<Figures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    pub name: String,
    pub runs: usize,
    #[serde(flatten)]
    pub cost: Cost,
    /// The median, from start to end, of the runs that are done.
    pub cycle_millis: Option<Millis>,
    /// The median time that those waited for a person.
    pub waiting_millis: Option<Millis>,
    /// The runs that a person sent back, or approved to the end.
    pub decided: usize,
    /// Those of them that were never sent back.
    pub first_pass: usize,
}

impl Figures {
    /// Each run comes with the part of its cost that counts here.
    fn of(name: String, runs: &[(&Tally, Usage)]) -> Self {
        let median = |measure: fn(&Tally) -> Option<Millis>| {
            let mut all: Vec<Millis> = runs.iter().filter_map(|it| measure(it.0)).collect();
            all.sort_unstable();
            Some((all.get(all.len() / 2)? + all[(all.len() - 1) / 2]) / 2)
        };
        let count = |holds: fn(&Tally) -> bool| runs.iter().filter(|it| holds(it.0)).count();
        let first_pass = count(|it| it.is_approved && it.done_at.is_some() && !it.is_sent_back);
        Self {
            name,
            runs: runs.len(),
            cost: runs.iter().fold(Cost::default(), |sum, it| sum.plus(it.1)),
            cycle_millis: median(|it| Some(it.done_at? - it.started_at)),
            waiting_millis: median(|it| it.done_at.map(|_| it.waited_millis)),
            decided: first_pass + count(|it| it.is_sent_back),
            first_pass,
        }
    }

    pub fn first_pass_rate(&self) -> Option<f64> {
        (self.decided > 0).then(|| self.first_pass as f64 / self.decided as f64)
    }
}

impl Insights {
    /// `dates` names each day from `since` on.
    pub fn new(tallies: &[Tally], by: Grouping, since: Millis, dates: Vec<String>) -> Self {
        let (mut all, mut days) = (Vec::new(), vec![Vec::new(); dates.len()]);
        let mut groups: BTreeMap<&str, Vec<(&Tally, Usage)>> = BTreeMap::new();
        for tally in tallies {
            let (mut whole, mut parts) = (Usage::default(), BTreeMap::<&str, Usage>::new());
            parts.extend((by == Grouping::Team).then_some((tally.team.as_str(), whole)));
            for Share { role, model, cost: Cost { tokens, usd, unpriced } } in &tally.shares {
                let usage =
                    Usage { tokens: *tokens, usd: *usd, unpriced: *unpriced, ..Usage::default() };
                let name = match by {
                    Grouping::Team => &tally.team,
                    Grouping::Role => role,
                    Grouping::Model => model,
                };
                *parts.entry(name).or_default() += usage;
                whole += usage;
            }
            parts
                .into_iter()
                .for_each(|(name, part)| groups.entry(name).or_default().push((tally, part)));
            if let Some(day) = days.get_mut(((tally.started_at - since) / DAY) as usize) {
                day.push((tally, whole));
            }
            all.push((tally, whole));
        }
        let mut groups: Vec<Figures> =
            groups.into_iter().map(|(name, runs)| Figures::of(name.to_owned(), &runs)).collect();
        groups.sort_by_key(|it| {
            std::cmp::Reverse(((it.cost.usd.unwrap_or(0.0) * 1e6) as u64, it.cost.tokens))
        });
        let days =
            dates.into_iter().zip(days).map(|(date, runs)| Figures::of(date, &runs)).collect();
        Self { total: Figures::of("All".to_owned(), &all), groups, days }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(minutes: Option<Millis>, is_sent_back: bool, shares: &[(&str, f64)]) -> Tally {
        let share = |&(role, usd): &(&str, f64)| Share {
            role: role.into(),
            model: format!("m{usd}"),
            cost: Cost { tokens: 10, usd: Some(usd), unpriced: false },
        };
        let shares = shares.iter().map(share).collect();
        Tally {
            team: "t".into(),
            done_at: minutes,
            is_approved: true,
            is_sent_back,
            shares,
            ..Tally::default()
        }
    }

    #[test]
    fn a_role_has_its_own_cost_and_the_times_of_its_runs() {
        let tallies = [
            tally(Some(10), false, &[("engineer", 1.0), ("engineer", 2.0), ("reviewer", 0.5)]),
            tally(Some(30), true, &[("engineer", 4.0)]),
            tally(None, false, &[("reviewer", 0.25)]),
        ];
        let insights = Insights::new(&tallies, Grouping::Role, 0, vec!["today".into()]);
        let row = |it: &Figures| (it.runs, it.cost.usd, it.cycle_millis, it.first_pass_rate());
        assert_eq!(row(&insights.total), (3, Some(7.75), Some(20), Some(0.5)));
        assert_eq!(row(&insights.days[0]), row(&insights.total));
        assert_eq!(
            Vec::from_iter(insights.groups.iter().map(row)),
            [(2, Some(7.0), Some(20), Some(0.5)), (2, Some(0.75), Some(10), Some(1.0))]
        );
    }
}
