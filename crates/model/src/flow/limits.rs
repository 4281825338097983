use super::Run;

const MINUTE: f64 = 60_000.0;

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

    /// Grants the team's amount again of whatever has run out, and of nothing else.
    pub(super) fn top_up(&mut self) {
        let (spent, grant) = (self.spent, self.team.limits);
        if spent.tokens >= self.allowance.tokens {
            self.allowance.tokens = spent.tokens.saturating_add(grant.tokens);
        }
        if self.usd_left() <= 0.0 {
            self.allowance.usd = spent.usd.unwrap_or(0.0) + grant.usd;
        }
        if self.millis_left() == 0 {
            self.allowance.minutes = (spent.work_millis as f64 / MINUTE).ceil() + grant.minutes;
        }
        if spent.messages > self.allowance.messages {
            self.allowance.messages = spent.messages.saturating_add(grant.messages);
        }
        self.rounds = 0;
        self.failures = 0;
    }
}
