//! What a member is for, and the tools that it has.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::McpServer;
use crate::{Error, Result, text};

/// For a role that lists none.
pub const USUAL_TOOLS: [&str; 6] = ["Read", "Glob", "Grep", "Edit", "Write", "Bash"];
pub const OTHER_TOOLS: [&str; 4] = ["WebFetch", "WebSearch", "NotebookEdit", "TodoWrite"];

/// As Claude Code spells it, if it is a known one.
pub fn tool_name(written: &str) -> String {
    let mut known = USUAL_TOOLS.into_iter().chain(OTHER_TOOLS);
    known.find(|it| text::same(it, &written.replace('_', ""))).unwrap_or(written.trim()).to_owned()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Role {
    pub name: String,
    pub description: String,
    pub capabilities: Vec<String>,
    pub tools: Vec<String>,
    pub instructions: String,
    /// For a member that names none of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Its limit on minutes where it works alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minutes: Option<u32>,
    /// The project's secrets that it gets, as variables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// By name. One with no settings is the user's own of that name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp_servers: BTreeMap<String, Option<McpServer>>,
}

impl Role {
    /// A role that judges work is never the one that work is sent back to.
    pub fn reviews(&self) -> bool {
        self.capabilities.iter().any(|capability| capability == "review")
    }

    pub fn find<'a>(roles: &'a [Self], name: &str) -> Result<&'a Self> {
        roles.iter().find(|role| role.is_named(name)).ok_or_else(|| {
            let names: Vec<&str> = roles.iter().map(|role| role.name.as_str()).collect();
            Error::invalid(Error::unknown("role", name, &names))
        })
    }

    pub fn is_named(&self, name: &str) -> bool {
        text::same(&self.name, name)
    }

    /// By its name, or by a capability.
    pub fn offers(&self, wanted: &str) -> bool {
        self.capabilities.iter().chain([&self.name]).any(|it| text::same(it, wanted))
    }
}
