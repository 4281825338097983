//! The variables that a member or a check inherits. Nothing else reaches a child.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::runtime::Runtime;

pub type Environment = BTreeMap<String, String>;

words! {
    /// Those that can be spawned as peers.
    AgentCli, "agent CLI" {
        Claude = "claude",
        OpenCode = "opencode",
        Pi = "pi",
    }
}

/// What ordinary tools need. A `*` matches any start or ending.
const TOOLS: &str = "PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LC_* \
                     XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME \
                     CARGO_HOME RUSTUP_HOME GOPATH GOROOT JAVA_HOME NVM_DIR PYENV_ROOT \
                     SSL_CERT_DIR SSL_CERT_FILE NODE_EXTRA_CA_CERTS \
                     HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";

const BEADS: &str = "BEADS_* BD_*";
/// For `gh`, and for git when it pushes. A keyring is reached over the session bus.
const GITHUB: &str = "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GH_HOST GH_CONFIG_DIR \
                      SSH_AUTH_SOCK GIT_SSH_COMMAND DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR";

impl AgentCli {
    pub const fn runtime(self) -> Runtime {
        match self {
            Self::Claude => Runtime::Claude,
            Self::OpenCode => Runtime::OpenCode,
            Self::Pi => Runtime::Pi,
        }
    }
}

/// For the CLIs that work with any model. Keys to other services are none of their business.
macro_rules! providers {
    () => {
        "AI_GATEWAY_API_KEY ANTHROPIC_API_KEY AZURE_API_KEY AZURE_OPENAI_API_KEY CEREBRAS_API_KEY \
         COHERE_API_KEY DASHSCOPE_API_KEY DEEPINFRA_API_KEY DEEPSEEK_API_KEY FIREWORKS_API_KEY \
         GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GROQ_API_KEY KIMI_API_KEY \
         MINIMAX_API_KEY MISTRAL_API_KEY MOONSHOT_API_KEY NVIDIA_API_KEY OLLAMA_API_KEY \
         OPENAI_API_KEY OPENCODE_API_KEY OPENROUTER_API_KEY PERPLEXITY_API_KEY TOGETHER_API_KEY \
         XAI_API_KEY ZAI_API_KEY ZHIPU_API_KEY"
    };
}

const fn sign_in_variables(runtime: Runtime) -> &'static str {
    match runtime {
        Runtime::Claude => {
            "ANTHROPIC_* CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_MAX_RETRIES \
             CLAUDE_CODE_DISABLE_* DISABLE_AUTOUPDATER DISABLE_TELEMETRY"
        }
        Runtime::Codex => {
            "OPENAI_* AZURE_OPENAI_* CODEX_HOME CODEX_API_KEY CODEX_REFRESH_TOKEN_URL_OVERRIDE"
        }
        Runtime::Gemini => "GEMINI_* GOOGLE_*",
        Runtime::OpenCode => concat!(providers!(), " OPENCODE_*"),
        Runtime::Pi => concat!(providers!(), " PI_*"),
        Runtime::Acp => providers!(),
        Runtime::Command | Runtime::A2a | Runtime::Human | Runtime::Team => "",
    }
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    })
}

fn only(list: &str, variables: &Environment) -> Environment {
    let listed = variables.iter().filter(|(name, _)| is_listed(list, name));
    listed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub fn for_tools(variables: &Environment) -> Environment {
    only(TOOLS, variables)
}

pub fn for_beads(variables: &Environment) -> Environment {
    only(&format!("{TOOLS} {BEADS}"), variables)
}

pub fn for_github(variables: &Environment) -> Environment {
    only(&format!("{TOOLS} {GITHUB}"), variables)
}

pub fn for_sign_in(runtime: Runtime, variables: &Environment) -> Environment {
    only(sign_in_variables(runtime), variables)
}

/// The part of an environment that some child could be given.
pub fn inheritable(variables: impl Iterator<Item = (OsString, OsString)>) -> Environment {
    let lists =
        || Runtime::ALL.iter().map(|&it| sign_in_variables(it)).chain([TOOLS, BEADS, GITHUB]);
    variables
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| lists().any(|list| is_listed(list, name)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_of_model_providers_reach_a_cli() {
        let names = ["GROQ_API_KEY", "STRIPE_API_KEY"];
        let variables = Environment::from(names.map(|it| (it.to_owned(), "key".to_owned())));
        for runtime in [Runtime::OpenCode, Runtime::Pi, Runtime::Acp] {
            assert_eq!(Vec::from_iter(for_sign_in(runtime, &variables).keys()), [names[0]]);
        }
    }
}
