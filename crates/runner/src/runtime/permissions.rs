//! Which of an agent's permission questions Baton answers itself.

use std::path::{Component, Path, PathBuf};

use baton_model::question::{covers, rule};
use baton_model::runtime::Runtime;
use serde_json::Value;

use super::launch::{BATON_SERVER, Launch};

/// The tools that roles list. Any other is an agent's own, or an MCP server's.
const LISTED: [&str; 7] =
    ["Bash", "Edit", "Write", "NotebookEdit", "Read", "WebFetch", "WebSearch"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// As roles name it. An MCP server's is `mcp__SERVER`.
    pub tool: String,
    /// The command, or whatever else says what it would do.
    pub detail: String,
    pub(super) paths: Vec<String>,
    /// The user's own rules, or the agent's sandbox, want a person to be asked.
    pub(super) insists: bool,
    /// What its driver needs to answer it.
    pub(super) event: Value,
}

impl Request {
    pub fn rule(&self) -> String {
        rule(&self.tool, &self.detail)
    }

    pub fn text(&self) -> String {
        format!("{}: {}", self.tool, self.detail)
    }
}

pub struct Policy {
    /// Absent where the runtime cannot keep to them.
    tools: Option<Vec<String>>,
    is_free: bool,
    checkout: PathBuf,
}

impl Policy {
    pub fn new(launch: &Launch) -> Self {
        let tools = Some(launch.assignment.role.tools.clone())
            .filter(|_| launch.assignment.runtime != Runtime::Codex);
        Self { tools, is_free: launch.is_free(), checkout: launch.checkout() }
    }

    /// None, if it is for a person to say.
    pub fn decide(&self, request: &Request) -> Option<bool> {
        let (tool, rule) = (request.tool.as_str(), request.rule());
        let is_edit = ["Edit", "Write"].contains(&tool);
        // Only Claude Code tells editing a file from writing one.
        let has = |tools: &Vec<String>| {
            covers(tools, &rule) || is_edit && ["Edit", "Write"].iter().any(|it| covers(tools, it))
        };
        let is_inside = |path: &String| {
            let path = self.checkout.join(path);
            path.starts_with(&self.checkout)
                && !Path::components(&path)
                    .any(|it| it == Component::ParentDir || it.as_os_str() == ".git")
        };
        let is_harmless = (is_edit || tool == "Read")
            && !request.paths.is_empty()
            && request.paths.iter().all(is_inside);
        match () {
            // Every role has to give its verdict.
            () if rule == "Bash(baton *)" || tool.strip_prefix("mcp__") == Some(BATON_SERVER) => {
                Some(true)
            }
            () if LISTED.contains(&tool) && !self.tools.as_ref().is_none_or(has) => Some(false),
            () => (!request.insists && (self.is_free || is_harmless)).then_some(true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_keeps_to_its_tools_and_only_a_confined_member_runs_commands_unasked() {
        let tools = Some(vec!["Edit".to_owned(), "Bash(git *)".to_owned()]);
        for (is_free, tool, detail, expected) in [
            (true, "Bash", "git log", Some(true)),
            (true, "Bash", "rm x", Some(false)),
            (true, "Bash", "baton done --summary 'a; b'", Some(true)),
            (true, "Bash", "baton done; rm x", Some(false)),
            (true, "WebFetch", "", Some(false)),
            (false, "Bash", "git log", None),
            (false, "Write", "src/a", Some(true)),
            (false, "Write", "../a", None),
            (false, "Write", ".git/config", None),
            (false, "mcp__other", "", None),
        ] {
            let policy = Policy { tools: tools.clone(), is_free, checkout: "/checkout".into() };
            let request = Request {
                tool: tool.into(),
                detail: detail.into(),
                paths: vec![detail.into()],
                ..Request::default()
            };
            assert_eq!(policy.decide(&request), expected, "{tool}: {detail}");
        }
    }
}
