//! What stops a run that uses too much, or whose members only talk.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Run;
use super::transition::Transition;
use crate::attempt::Usage;
use crate::team::{Limits, Team, TeamMember};

/// So many messages, each sent by the one who got the last, with no handoff among them.
const LONGEST_EXCHANGE: usize = 40;

const MINUTE: f64 = 60_000.0;

impl Transition<'_> {
    pub fn follow_exchange(&mut self, from: &str, to: Option<&str>) {
        let run = &mut *self.run;
        let mut exchange = run.exchanges.get(from).cloned().unwrap_or_default();
        exchange.push(from.to_owned());
        if exchange.len() >= LONGEST_EXCHANGE && run.is_under_way() {
            let start =
                exchange[..exchange.len() - 1].iter().rposition(|name| name == from).unwrap_or(0);
            let ring = exchange[start..].join(" → ");
            return self.block(format!(
                "Members have answered each other {LONGEST_EXCHANGE} times in a row: {ring}."
            ));
        }
        for member in
            run.team.members.iter().filter(|it| it.id != from && to.is_none_or(|to| to == it.id))
        {
            let longest = run.exchanges.entry(member.id.clone()).or_default();
            if longest.len() < exchange.len() {
                longest.clone_from(&exchange);
            }
        }
    }
}

/// A member or a team within the run that has limits of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spender {
    name: String,
    limits: Limits,
}

/// What has been used, and how much may be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub spent: Usage,
    pub allowed: Limits,
}

impl Account {
    fn limit_reached(&self) -> Option<String> {
        let Self { spent, allowed } = self;
        Some(if spent.tokens >= allowed.tokens {
            format!("{} tokens, with {} used", allowed.tokens, spent.tokens)
        } else if let Some(usd) = spent.usd.filter(|&usd| usd >= allowed.usd) {
            format!("${:.2} (usd), with ${usd:.2} spent", allowed.usd)
        } else if self.millis_left() == 0 {
            format!("{} minutes of work", allowed.minutes)
        } else if spent.messages > allowed.messages {
            format!("{} messages", allowed.messages)
        } else {
            return None;
        })
    }

    pub fn millis_left(&self) -> u64 {
        ((self.allowed.minutes * MINUTE) as u64).saturating_sub(self.spent.work_millis)
    }

    pub fn usd_left(&self) -> f64 {
        self.allowed.usd - self.spent.usd.unwrap_or(0.0)
    }
}

impl Run {
    fn account(&self) -> Account {
        Account { spent: self.spent, allowed: self.allowance }
    }

    /// Told apart from a namesake in another of the run's teams.
    fn full_name(&self, id: &str) -> String {
        let is_outermost = self.team_task == self.root;
        if is_outermost { id.to_owned() } else { format!("{id} of {}", self.team.name) }
    }

    /// The team that works as the member `id`.
    pub(super) fn inner_spender(&self, id: &str, team: &Team) -> Spender {
        let name = format!("Team {}, as {},", team.name, self.full_name(id));
        Spender { name, limits: team.limits }
    }

    /// Those whom its holder's work is charged to.
    pub(super) fn spenders(&self) -> Vec<Spender> {
        let TeamMember { id, limits, .. } = &self.team.members[self.holder];
        let own = (!limits.are_none())
            .then(|| Spender { name: self.full_name(id), limits: limits.in_full() });
        self.within.iter().cloned().chain(own).collect()
    }

    /// Those that hold its holder, besides the whole run's.
    pub fn accounts_in(&self, root: &Self) -> Vec<Account> {
        self.spenders().iter().map(|it| root.account_of(it)).collect()
    }

    fn account_of(&self, Spender { name, limits }: &Spender) -> Account {
        let unused = Account { spent: Usage::default(), allowed: *limits };
        self.accounts.get(name).copied().unwrap_or(unused)
    }

    pub(super) fn charge(&mut self, spenders: Vec<Spender>, usage: Usage) {
        for spender in spenders {
            let mut account = self.account_of(&spender);
            account.spent += usage;
            self.accounts.insert(spender.name, account);
        }
    }

    /// Grants each member or team that has reached a limit of its own as much again.
    pub(super) fn renew_accounts(&mut self) {
        self.accounts.retain(|_, account| account.limit_reached().is_none());
    }

    /// Which limit the run, or a member or team within it, has reached, in words.
    pub(super) fn limit_reached(&self) -> Option<String> {
        let members = self.accounts.iter().map(|(name, account)| (name.as_str(), *account));
        let mut all = [("The run", self.account())].into_iter().chain(members);
        all.find_map(|(name, it)| {
            Some(format!("{name} reached its limit of {}.", it.limit_reached()?))
        })
    }

    pub fn millis_left(&self) -> u64 {
        self.account().millis_left()
    }

    pub fn usd_left(&self) -> f64 {
        self.account().usd_left()
    }

    /// Its limits, with the team's amount again of whatever has run out, and of nothing else.
    pub fn topped_up(&self) -> Limits {
        let (spent, grant, mut limits) = (self.spent, self.team.limits, self.allowance);
        if spent.tokens >= limits.tokens {
            limits.tokens = spent.tokens.saturating_add(grant.tokens);
        }
        if self.usd_left() <= 0.0 {
            limits.usd = spent.usd.unwrap_or(0.0) + grant.usd;
        }
        if self.millis_left() == 0 {
            limits.minutes = (spent.work_millis as f64 / MINUTE).ceil() + grant.minutes;
        }
        if spent.messages > limits.messages {
            limits.messages = spent.messages.saturating_add(grant.messages);
        }
        limits
    }
}
