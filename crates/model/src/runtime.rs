//! How members are driven, and what each way can do.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

words! {
    Runtime, "runtime" {
        Claude = "claude",
        Codex = "codex",
        OpenCode = "opencode",
        Gemini = "gemini",
        Pi = "pi",
        /// Any program that speaks the Agent Client Protocol.
        Acp = "acp",
        Command = "command",
        /// An agent on another server, by the Agent2Agent protocol.
        A2a = "a2a",
        Human = "human",
        /// Another team.
        Team = "team",
    }
}

/// An agent CLI that Baton knows by name. Its program is named as its runtime is.
#[derive(Clone, Copy)]
pub struct Cli {
    pub package: &'static str,
    pub sign_in: &'static str,
}

/// What a person is told of a runtime.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// Whether a message reaches it before its turn has ended.
    pub hears_in_mid_turn: bool,
    /// What becomes of a role's list of tools.
    pub tools: &'static str,
    /// How fully it reports what it uses.
    pub usage: &'static str,
}

impl Runtime {
    /// Whether Baton starts a process for it.
    pub const fn is_program(self) -> bool {
        !matches!(self, Self::A2a | Self::Human | Self::Team)
    }

    pub const fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::OpenCode => "OpenCode",
            Self::Gemini => "Gemini CLI",
            Self::Pi => "pi",
            Self::Acp => "An ACP agent",
            Self::Command => "Command",
            Self::A2a => "An A2A peer",
            Self::Human => "A person",
            Self::Team => "Another team",
        }
    }

    pub const fn cli(self) -> Option<Cli> {
        let (package, sign_in) = match self {
            Self::Claude => {
                ("@anthropic-ai/claude-code", "Run `claude` and sign in, or set ANTHROPIC_API_KEY")
            }
            Self::Codex => ("@openai/codex", "Run `codex login`"),
            Self::OpenCode => {
                ("opencode-ai", "Run `opencode auth login`, or set your provider's key")
            }
            Self::Gemini => {
                ("@google/gemini-cli", "Run `gemini` and sign in, or set GEMINI_API_KEY")
            }
            Self::Pi => (
                "@mariozechner/pi-coding-agent",
                "Run `pi` and use /login, or set your provider's key",
            ),
            Self::Acp | Self::Command | Self::A2a | Self::Human | Self::Team => return None,
        };
        Some(Cli { package, sign_in })
    }

    /// None for those that make no attempts.
    pub const fn abilities(self) -> Option<Abilities> {
        const ASKED: &str = "enforced only where it asks";
        let (hears_in_mid_turn, tools, usage) = match self {
            Self::Claude => (true, "enforced", "tokens with each reply, cost with each turn"),
            Self::Codex => (true, "not enforced", "tokens with each reply, no cost"),
            Self::OpenCode => (true, "enforced", "tokens estimated, cost with each turn"),
            Self::Gemini => (false, ASKED, "tokens with each turn, no cost"),
            Self::Pi => (true, "enforced", "tokens and cost with each reply"),
            Self::Acp => (false, ASKED, "as far as it reports them"),
            Self::Command => (false, "not enforced", "only through `baton usage`"),
            Self::A2a => (false, "its own", "nothing"),
            Self::Human | Self::Team => return None,
        };
        Some(Abilities { hears_in_mid_turn, tools, usage })
    }

    pub const fn takes_command(self) -> bool {
        matches!(self, Self::Acp | Self::Command)
    }
}

/// `${NAME}` in a value stands for that variable of the member's, such as a secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct McpServer {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
}

/// What a later attempt needs to go on with an agent's conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Conversation {
    pub id: String,
    /// A remote agent's task, while it may still be at work on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// The totals already counted, for an agent that reports only those.
    pub usd: f64,
    pub context_tokens: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Protection {
    pub confined: bool,
    /// What confinement cannot do on this system.
    pub lacks: Vec<String>,
}

impl std::fmt::Display for Protection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lacks = self.lacks.join("; ");
        match (self.confined, lacks.is_empty()) {
            (true, true) => f.write_str("Confined"),
            (true, false) => write!(f, "Confined, but {lacks}"),
            (false, _) => write!(f, "Not confined: {lacks}"),
        }
    }
}

words! {
    Health, "state" {
        Good = "ok",
        /// Missing or weak, but nothing that this project uses.
        Notice = "notice",
        Problem = "problem",
    }
}

/// One line of `baton doctor`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    pub subject: String,
    pub state: Health,
    pub detail: String,
}

// No `Debug`: it holds keys.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Checkup {
    /// The caller's PATH and sign-in variables.
    pub environment: crate::environment::Environment,
}

/// The subcommand of `baton` under which every member and check runs.
pub const KEEPER: &str = "keep";

/// Where, and with what, a person starts a keeper to go on with a member's conversation.
// No `Debug`: the environment holds keys.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Terminal {
    pub folder: String,
    pub environment: crate::environment::Environment,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Talk {
    /// More words for the agent CLI.
    pub arguments: Vec<String>,
    /// The caller's PATH and sign-in variables.
    pub environment: crate::environment::Environment,
}
