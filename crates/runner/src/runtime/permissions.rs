//! Which of an agent's permission questions Baton answers itself.

use std::path::{Component, Path, PathBuf};

use baton_model::question::{rule, sole_program};
use baton_model::runtime::Runtime;
use regex::Regex;
use serde_json::Value;

use super::launch::{BATON_SERVER, Launch};

/// The tools that roles list. Any other is an agent's own, or an MCP server's.
const LISTED: [&str; 7] =
    ["Bash", "Edit", "Write", "NotebookEdit", "Read", "WebFetch", "WebSearch"];

/// What is written in these is run, or gives permissions.
const SETTINGS: &str =
    ".git .claude .codex .gemini .opencode .pi .mcp.json opencode.json opencode.jsonc";

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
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

    fn runs(&self, pattern: &str) -> bool {
        sole_program(&self.detail).is_some() && matches(pattern, self.detail.trim(), ".*")
    }

    pub fn text(&self) -> String {
        format!("{}: {}", self.tool, self.detail)
    }
}

pub struct Policy {
    /// Absent where the runtime cannot keep to them.
    tools: Option<Vec<String>>,
    own_commands: Vec<String>,
    is_free: bool,
    checkout: PathBuf,
}

/// The `baton` commands that every role may run. With no confinement, those that touch no file.
pub(super) fn own_commands(is_confined: bool) -> Vec<String> {
    const PLAIN: &str = "done,reject,accept,delegate,reassign,usage,bus send,bus recv,bus list,\
                         task show,task list,task log,task comment,context add,context show";
    match is_confined {
        true => vec!["baton *".to_owned()],
        false => PLAIN.split(',').map(|it| format!("baton {it} *")).collect(),
    }
}

/// As Claude Code reads the part of a rule in brackets. `star` is what a lone `*` stands for.
fn matches(pattern: &str, text: &str, star: &str) -> bool {
    let (pattern, ending) = match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
        Some(start) => (start, "( .*)?"),
        None => (pattern, ""),
    };
    let pattern = regex::escape(pattern)
        .replace(r"\*\*/", "(.*/)?")
        .replace(r"\*\*", ".*")
        .replace(r"\*", star);
    Regex::new(&format!("(?s)^{pattern}{ending}$")).is_ok_and(|it| it.is_match(text))
}

impl Policy {
    pub fn new(launch: &Launch) -> Self {
        let tools = Some(launch.charge.role.tools.clone())
            .filter(|_| launch.charge.runtime != Runtime::Codex);
        let own_commands = own_commands(launch.is_confined());
        Self { tools, own_commands, is_free: launch.is_free(), checkout: launch.checkout() }
    }

    /// None, if it is for a person to say.
    pub fn decide(&self, request: &Request) -> Option<bool> {
        let tool = request.tool.as_str();
        let is_own = tool == "Bash" && self.own_commands.iter().any(|it| request.runs(it));
        // Every role has to give its verdict.
        if is_own || tool.strip_prefix("mcp__") == Some(BATON_SERVER) {
            return Some(true);
        }
        if LISTED.contains(&tool) && !self.is_in_role(request)? {
            return Some(false);
        }
        let is_plain =
            |path: &Path| !path.iter().any(|name| SETTINGS.split(' ').any(|it| name == it));
        let is_harmless =
            ["Edit", "Write", "Read"].contains(&tool) && self.are_all_paths(request, is_plain);
        (!request.insists && (self.is_free || is_harmless)).then_some(true)
    }

    /// None, if a rule may mean it in a way that is not known here.
    fn is_in_role(&self, request: &Request) -> Option<bool> {
        let Some(rules) = &self.tools else { return Some(true) };
        // Only Claude Code tells editing a file from writing one.
        let kind = |tool| if tool == "Write" { "Edit" } else { tool };
        let mut verdict = Some(false);
        for rule in rules {
            let (tool, pattern) =
                rule.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((rule, ""));
            let is_covered =
                match (kind(tool), pattern.trim_start_matches("./").trim_start_matches('/')) {
                    (tool, _) if tool != kind(&request.tool) => false,
                    (_, "" | "*") => true,
                    ("Bash", _) => request.runs(pattern),
                    ("Edit" | "Read", pattern) => self.are_all_paths(request, |path| {
                        matches(pattern, &path.to_string_lossy(), "[^/]*")
                    }),
                    _ => {
                        verdict = None;
                        false
                    }
                };
            if is_covered {
                return Some(true);
            }
        }
        verdict
    }

    /// Whether it names paths, all within the checkout and such as `is_wanted`.
    fn are_all_paths(&self, request: &Request, is_wanted: impl Fn(&Path) -> bool) -> bool {
        let is_good = |path: &String| {
            // pi expands the first, and strips the second.
            let is_literal = !path.starts_with(['~', '@']);
            let path = self.checkout.join(path);
            is_literal
                && path.strip_prefix(&self.checkout).is_ok_and(|it| {
                    !it.components().any(|it| it == Component::ParentDir) && is_wanted(it)
                })
        };
        !request.paths.is_empty() && request.paths.iter().all(is_good)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_keeps_to_its_tools_and_only_a_confined_member_runs_commands_unasked() {
        let tools =
            "Edit,Bash(git *),Bash(npm test:*),Bash(make),Read(docs/**/*.md),WebSearch(rust)";
        let tools = Some(tools.split(',').map(String::from).collect::<Vec<_>>());
        for (is_free, tool, detail, expected) in [
            (true, "Bash", "git log", Some(true)),
            (true, "Bash", "rm x", Some(false)),
            (true, "Bash", "baton done --summary 'a; b'", Some(true)),
            (true, "Bash", "baton done; rm x", Some(false)),
            (true, "WebFetch", "", Some(false)),
            (false, "Bash", "git log", None),
            (false, "Write", "src/a", Some(true)),
            (false, "Write", "../a", None),
            (false, "Write", "~/.bashrc", None),
            (false, "Write", "@.git/config", None),
            (false, "Write", ".git/config", None),
            (false, "mcp__other", "", None),
            (false, "Write", ".claude/settings.local.json", None),
            (false, "Bash", "baton bus recv", Some(true)),
            (false, "Bash", "baton task attach 1 /etc/passwd", Some(false)),
            (true, "Bash", "npm test", Some(true)),
            (true, "Bash", "npm test -- a", Some(true)),
            (true, "Bash", "npm testify", Some(false)),
            (true, "Bash", "npm test && rm x", Some(false)),
            (true, "Bash", "make", Some(true)),
            (true, "Bash", "make clean", Some(false)),
            (true, "Read", "/checkout/docs/a.md", Some(true)),
            (true, "Read", "docs/../a.md", Some(false)),
            (true, "WebSearch", "rust", None),
        ] {
            let policy = Policy {
                tools: tools.clone(),
                own_commands: own_commands(is_free),
                is_free,
                checkout: "/checkout".into(),
            };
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
