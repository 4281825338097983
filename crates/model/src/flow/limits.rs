use super::Run;
use super::transition::Transition;
use crate::team::Limits;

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

impl Run {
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
