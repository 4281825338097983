//! What a member at work asks of a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// For one that is not about a permission, the id of its message.
    pub id: i64,
    pub text: String,
    /// For a permission: what "always" would allow, such as `Bash(npm *)`.
    pub rule: Option<String>,
}

words! {
    Decision, "decision" {
        Once = "once",
        /// For the member's role, in this project.
        Always = "always",
        Deny = "deny",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Permission {
    /// The id of the run's `question`.
    pub question: i64,
    pub decision: Decision,
}

/// The program of a command that runs just that one, with nothing hidden in its arguments.
pub fn sole_program(command: &str) -> Option<&str> {
    let (mut quote, command) = (None, command.trim());
    for c in command.chars() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`' | '\\') => return None,
            (None, '\'' | '"') => quote = Some(c),
            (None, _) if ";&|<>(){}#\n".contains(c) => return None,
            _ => {}
        }
    }
    let program = command.split([' ', '\t']).next().filter(|_| quote.is_none())?;
    Some(program).filter(|it| {
        !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
    })
}

/// The narrowest rule that allows a use of a tool.
pub fn rule(tool: &str, detail: &str) -> String {
    sole_program(detail)
        .filter(|_| tool == "Bash")
        .map_or(tool.to_owned(), |program| format!("Bash({program} *)"))
}

/// A tool's bare name covers all of its narrower rules.
pub fn covers(rules: &[String], rule: &str) -> bool {
    rules.iter().any(|it| it == rule || Some(it.as_str()) == rule.split('(').next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_command_gets_a_narrow_rule() {
        for command in ["npm test", " npm run 'a; $b'", "npm x \"a|b\""] {
            assert_eq!(rule("Bash", command), "Bash(npm *)");
        }
        for command in [
            "npm t; rm x",
            "npm \"$(rm x)\"",
            "npm t\nrm x",
            "A=1 npm t",
            "npm >x",
            "npm #'\nrm x '",
            "npm \\'; rm '",
            "",
        ] {
            assert_eq!(rule("Bash", command), "Bash", "{command}");
        }
        assert!(
            covers(&["Bash".into()], "Bash(npm *)") && !covers(&["Bash(npm *)".into()], "Bash")
        );
    }
}
