use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Run;
use super::transition::Transition;
use crate::Millis;
use crate::attempt::Usage;
use crate::team::Limits;

/// So many messages, each sent by the one who got the last, with no handoff among them.
const LONGEST_EXCHANGE: usize = 40;

const MINUTE: f64 = 60_000.0;

/// Time that its holder spent waiting for a subtask, which is not work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Idleness {
    since: Option<Millis>,
    /// Not yet taken off the time that was reported.
    millis: u64,
    last_deducted: u64,
}

impl Transition<'_> {
    pub fn follow_exchange(&mut self, from: &str, to: Option<&str>) {
        let run = &mut *self.run;
        let mut exchange = run.exchanges.remove(from).unwrap_or_default();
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
            run.exchanges.insert(member.id.clone(), exchange.clone());
        }
    }
}

impl Run {
    pub(super) fn note_idleness(&mut self, now: Millis) {
        let is_working = matches!(self.stage, super::Stage::Working { .. });
        let waits =
            is_working && self.branches.iter().any(|it| it.is_awaited() && it.outcome.is_none());
        let began = std::mem::replace(&mut self.idleness.since, waits.then_some(now));
        self.idleness.millis += began.map_or(0, |began| (now - began).max(0) as u64);
    }

    pub(super) fn spend(&mut self, usage: Usage, now: Millis) {
        self.note_idleness(now);
        self.idleness.last_deducted = self.idleness.millis.min(usage.work_millis);
        self.idleness.millis -= self.idleness.last_deducted;
        self.spent += self.last_counted(usage);
    }

    /// As much of the usage that it was just given as it counted.
    pub(super) fn last_counted(&self, usage: Usage) -> Usage {
        Usage { work_millis: usage.work_millis - self.idleness.last_deducted, ..usage }
    }

    /// Which limit the run has reached, in words.
    pub(super) fn limit_reached(&self) -> Option<String> {
        let (spent, allowed) = (&self.spent, &self.allowance);
        let limit = if spent.tokens >= allowed.tokens {
            format!("{} tokens, with {} used", allowed.tokens, spent.tokens)
        } else if let Some(usd) = spent.usd.filter(|&usd| usd >= allowed.usd) {
            format!("${:.2} (usd), with ${usd:.2} spent", allowed.usd)
        } else if self.millis_left() == 0 {
            format!("{} minutes of work", allowed.minutes)
        } else if spent.messages > allowed.messages {
            format!("{} messages", allowed.messages)
        } else {
            return None;
        };
        Some(format!("The run reached its limit of {limit}."))
    }

    pub fn millis_left(&self) -> u64 {
        ((self.allowance.minutes * MINUTE) as u64).saturating_sub(self.spent.work_millis)
    }

    pub fn usd_left(&self) -> f64 {
        self.allowance.usd - self.spent.usd.unwrap_or(0.0)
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
