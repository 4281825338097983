//! Recognises secrets by the forms that their issuers give them.

use std::sync::LazyLock;

use baton_model::context::Item;
use baton_model::{Error, Result};
use regex::RegexSet;

const FORMS: [(&str, &str); 12] = [
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY"),
    ("a Baton token", r"baton_(share_)?[0-9a-f]{48}"),
    ("an API key", r"\bsk-(ant-[A-Za-z0-9_-]{20}|proj-[A-Za-z0-9_-]{20}|[A-Za-z0-9]{32})"),
    ("an AWS access key", r"\b(AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("a GitHub token", r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_[A-Za-z0-9_]{22})"),
    ("a GitLab token", r"\bglpat-[A-Za-z0-9_-]{20}"),
    ("a Google API key", r"\bAIza[A-Za-z0-9_-]{35}"),
    ("an npm token", r"\bnpm_[A-Za-z0-9]{36}"),
    ("a Slack token", r"\bxox[abprs]-[0-9][A-Za-z0-9-]{10}"),
    ("a Stripe key", r"\b[sr]k_live_[A-Za-z0-9]{20}"),
    ("a signed token (JWT)", r"\beyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{16}"),
    ("a password in a URL", r"://[^\s:/@]+:[^\s:/@$<{*][^\s/@]{7,}@"),
];

static PATTERNS: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(FORMS.map(|it| it.1)).expect("the patterns are valid"));

/// The error names the kind, and never the secret.
pub fn refuse(item: &Item) -> Result<()> {
    // Within JSON, a line break before a secret is spelt with a letter.
    let text = format!("{} {}", item.field, item.text().replace("\\n", " "));
    match PATTERNS.matches(&text).iter().next() {
        Some(at) => Err(Error::invalid(format!(
            "nothing was saved: an entry holds what looks like {}, and every member reads the shared context. \
             Say where the secret is kept instead",
            FORMS[at].0
        ))),
        None => Ok(()),
    }
}
