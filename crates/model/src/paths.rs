//! The addresses that the server, the dashboard and the CLI share.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub const API: &str = "/api/v1";

/// On each reply under a project: the reply holds everything up to this event.
pub const SEQ_HEADER: &str = "baton-seq";
/// Carries the key without which a session can only read, and names it in the page's storage.
pub const KEY_HEADER: &str = "baton-key";
/// Comes before that key in the address that a sign-in leads to.
pub const KEY_FRAGMENT: &str = "#key=";
/// Where a runner connects.
pub const RUNNER: &str = "/api/v1/runners/connect";
pub const MCP: &str = "/mcp";
/// The key in a tool call's `_meta` under which `baton mcp` passes on its environment.
pub const MCP_ENVIRONMENT: &str = "baton/environment";

/// Makes text safe as one path segment or query value.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn api(rest: &str) -> String {
    format!("{API}/{rest}")
}

pub fn project_api(project: &str, rest: &str) -> String {
    format!("{API}/projects/{}/{rest}", encode(project))
}

/// `place` is a project, or a share's secret.
pub fn a2a(place: &str, agent: &str) -> String {
    format!("/a2a/{}/{}", encode(place), encode(agent))
}

pub fn project_page(project: &str, rest: &str) -> String {
    format!("/p/{}/{rest}", encode(project))
}

pub fn task_page(project: &str, task: i64) -> String {
    project_page(project, &format!("tasks/{task}"))
}

pub fn sign_in(code: &str, next: Option<&str>) -> String {
    let next = next.map(|page| format!("&next={}", encode(page))).unwrap_or_default();
    format!("/sign-in?code={code}{next}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn encoded_text_is_one_segment_and_reads_back(text in any::<String>()) {
            let encoded = encode(&text);
            prop_assert!(encoded.chars().all(|c| c.is_ascii_alphanumeric() || "-_.%".contains(c)));
            prop_assert_eq!(percent_encoding::percent_decode_str(&encoded).decode_utf8_lossy(), text);
        }
    }
}
