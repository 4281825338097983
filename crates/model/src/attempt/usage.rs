//! Tokens, money and time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a run has used, or an addition to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    pub tokens: u64,
    pub cached_tokens: u64,
    /// Unknown until something reports a price. Unknown is not free.
    pub usd: Option<f64>,
    /// Whether some of its tokens came with no price, so that `usd` is too low.
    pub unpriced: bool,
    pub messages: u64,
    pub work_millis: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.messages = self.messages.saturating_add(more.messages);
        self.work_millis = self.work_millis.saturating_add(more.work_millis);
        self.unpriced |= more.unpriced;
        if let Some(usd) = more.usd {
            self.usd = Some(self.usd.unwrap_or(0.0) + usd);
        }
    }
}

/// What a task has cost, over all its runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    pub tokens: u64,
    /// Unknown until something reports a price.
    pub usd: Option<f64>,
    /// Whether some of its tokens came with no price.
    #[serde(default)]
    pub unpriced: bool,
}

impl Cost {
    pub fn plus(self, spent: Usage) -> Self {
        let mut total = Usage {
            tokens: self.tokens,
            usd: self.usd,
            unpriced: self.unpriced,
            ..Usage::default()
        };
        total += spent;
        Self { tokens: total.tokens, usd: total.usd, unpriced: total.unpriced }
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.usd {
            Some(usd) if self.unpriced => write!(f, "at least ${usd:.2}"),
            Some(usd) => write!(f, "${usd:.2}"),
            None => f.write_str("cost unknown"),
        }
    }
}
