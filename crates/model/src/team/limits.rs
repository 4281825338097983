//! What a run, and each of its members, may use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_DEPTH, MAX_PARALLEL};
use crate::{Error, Result};

const HIGHEST_LIMIT: f64 = 1e12;

/// How much one run may use before it stops and asks a person.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(rename = "Limits")]
pub struct Limits {
    /// Times that checks or members may send the work back.
    pub rounds: u32,
    /// Further tries after an attempt fails.
    pub retries: u32,
    pub messages: u64,
    /// Time that members work; waiting is free.
    pub minutes: f64,
    /// Tokens other than cache reads.
    pub tokens: u64,
    pub usd: f64,
    /// How far subtasks may be delegated on.
    pub depth: u32,
    /// Branches or subtasks of one task that work at once.
    pub parallel: u32,
    /// Minutes that a member may work without any output.
    pub silence: f64,
}
keys_in_any_case!(Limits, "limits such as rounds, minutes and usd");

impl Default for Limits {
    fn default() -> Self {
        Self {
            rounds: 5,
            retries: 3,
            messages: 500,
            minutes: 120.0,
            tokens: 5_000_000,
            usd: 25.0,
            depth: 2,
            parallel: 4,
            silence: 30.0,
        }
    }
}

impl Limits {
    pub fn validate(&self) -> Result<()> {
        let Self { minutes, usd, tokens, depth, parallel, silence, .. } = *self;
        let all = [
            ("minutes", minutes, HIGHEST_LIMIT),
            ("silence", silence, 1e6),
            ("usd", usd, HIGHEST_LIMIT),
            ("tokens", tokens as f64, HIGHEST_LIMIT),
            ("depth", depth.into(), MAX_DEPTH.into()),
            ("parallel", parallel.into(), MAX_PARALLEL.into()),
        ];
        match all.into_iter().find(|&(_, value, most)| !(value > 0.0 && value <= most)) {
            Some((name, _, most)) => Err(Error::invalid(format!(
                "the limit on {name} must be above 0, and at most {most}"
            ))),
            None => Ok(()),
        }
    }
}

/// How much one member may use in a run, within the team's limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(rename = "MemberLimits")]
pub struct MemberLimits {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minutes: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
}
keys_in_any_case!(MemberLimits, "a member's limits: usd, minutes and tokens");

impl MemberLimits {
    pub fn are_none(&self) -> bool {
        *self == Self::default()
    }

    /// With the highest that can be, where it has none.
    pub fn in_full(self) -> Limits {
        let Self { usd, minutes, tokens } = self;
        Limits {
            usd: usd.unwrap_or(HIGHEST_LIMIT),
            minutes: minutes.unwrap_or(HIGHEST_LIMIT),
            tokens: tokens.unwrap_or(HIGHEST_LIMIT as u64),
            messages: u64::MAX,
            ..Limits::default()
        }
    }
}
