//! Who is calling, and what they may do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The person's name on the bus.
pub const OWNER: &str = "owner";
/// The name under which Baton itself acts.
pub const BATON: &str = "baton";
pub const WATCHDOG: &str = "watchdog";

words! {
    /// Each level includes the ones before it.
    Access, "access level" {
        /// Reads everything.
        Viewer = "viewer",
        /// Starts runs, writes messages and decides reviews.
        Operator = "operator",
        /// Adds projects and teams, and so chooses which commands run.
        Admin = "admin",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Caller {
    Person { access: Access },
    Member { project: String, name: String, attempt: Option<AttemptKey> },
}

/// Ties a member's token to the one attempt that Baton started it for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AttemptKey {
    pub id: i64,
    pub task: i64,
    /// The task whose messages it shares.
    pub team_task: i64,
}

impl Caller {
    pub const OWNER: Self = Self::Person { access: Access::Admin };

    pub fn name(&self) -> &str {
        match self {
            Self::Person { .. } => OWNER,
            Self::Member { name, .. } => name,
        }
    }

    pub fn attempt(&self) -> Option<AttemptKey> {
        match self {
            Self::Person { .. } => None,
            Self::Member { attempt, .. } => *attempt,
        }
    }

    /// Passes only a person with at least this access.
    pub fn require(&self, needed: Access, action: &str) -> Result<()> {
        match self {
            Self::Person { access } if *access >= needed => Ok(()),
            Self::Person { .. } => {
                Err(Error::forbidden(format!("it takes {needed} access to {action}")))
            }
            Self::Member { .. } => Err(Error::forbidden(format!("only a person can {action}"))),
        }
    }

    /// Passes members too.
    pub fn require_participant(&self, action: &str) -> Result<()> {
        match self {
            Self::Person { .. } => self.require(Access::Operator, action),
            Self::Member { .. } => Ok(()),
        }
    }
}

/// Asks for a token: for a member of a project, or for a person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum NewToken {
    Member { project: String, member: String },
    Person { access: Access },
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Secret {
    pub secret: String,
}
