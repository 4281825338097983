//! The variables that a member or a check inherits. Nothing else reaches a child.

use std::collections::BTreeMap;

use crate::team::Runtime;

pub type Environment = BTreeMap<String, String>;

/// What ordinary tools need. A trailing `*` matches any ending.
const TOOLS: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_*",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "GOPATH",
    "GOROOT",
    "JAVA_HOME",
    "NVM_DIR",
    "PYENV_ROOT",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

const CLAUDE_SIGN_IN: &[&str] = &[
    "ANTHROPIC_*",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_MAX_RETRIES",
    "CLAUDE_CODE_DISABLE_*",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
];

/// Whether a member on `runtime`, or a check if there is none, is given the variable.
pub fn is_inherited(name: &str, runtime: Option<Runtime>) -> bool {
    let sign_in = match runtime {
        Some(Runtime::Claude) => CLAUDE_SIGN_IN,
        Some(Runtime::Command) | None => &[],
    };
    TOOLS.iter().chain(sign_in).any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == *pattern,
    })
}

/// The part of an environment that some child could be given.
pub fn inheritable(
    variables: impl Iterator<Item = (std::ffi::OsString, std::ffi::OsString)>,
) -> Environment {
    variables
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| Runtime::ALL.iter().any(|&runtime| is_inherited(name, Some(runtime))))
        .collect()
}
