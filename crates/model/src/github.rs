//! A project's repository on GitHub: its issues, and the pull requests that runs open.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::task::Give;
use crate::text::{count, grouped};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Remote {
    /// The git remote, such as `origin`.
    pub name: String,
    pub host: String,
    /// `OWNER/NAME`.
    pub repository: String,
}

impl Remote {
    /// Reads the three forms that git takes: a URL, `ssh://`, and `USER@HOST:PATH`.
    pub fn parse(name: &str, url: &str) -> Option<Self> {
        let (place, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host = place.rsplit('@').next()?.split(':').next()?.to_lowercase();
        let path = path.trim_matches('/');
        let repository = path.strip_suffix(".git").unwrap_or(path);
        let is_plain = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (owner, own_name) = repository.split_once('/')?;
        // For networks that block port 22.
        let host = if host == "ssh.github.com" { "github.com".to_owned() } else { host };
        let is_valid = [&host, owner, own_name].into_iter().all(is_plain);
        is_valid.then(|| Self { name: name.to_owned(), host, repository: repository.to_owned() })
    }

    /// An issue's name, which is also its task's old id.
    pub fn issue(&self, number: u64) -> String {
        format!("{}#{number}", self.repository)
    }
}

/// The line that has GitHub close the issue, if the task came from one.
pub fn closing_line(old_id: Option<&str>) -> Option<String> {
    let (repository, number) = old_id?.split_once('#')?;
    let remote = Remote::parse("", &format!("host:{repository}"))?;
    Some(format!("Closes {}", remote.issue(number.parse().ok()?)))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// The last commit that Baton pushed to it.
    pub commit: String,
    /// The failures and comments that have been brought back.
    pub told: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IssueImport {
    /// As in GitHub's search box. Only open issues are found, unless it names a state.
    pub query: String,
    pub give: Give,
    /// The issues to queue, as a preview listed them. Without this, nothing is changed.
    pub confirmed: Option<Vec<u64>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Batch {
    pub repository: String,
    pub issues: Vec<BatchIssue>,
    /// How many more match, and are on the board already.
    pub known: usize,
    /// The limits of each run.
    pub usd_each: f64,
    pub tokens_each: u64,
    /// What the project's daily cap leaves.
    pub usd_left_today: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BatchIssue {
    pub number: u64,
    pub title: String,
    /// Absent in a preview.
    pub task: Option<i64>,
}

impl Batch {
    pub fn numbers(&self) -> Vec<u64> {
        self.issues.iter().map(|it| it.number).collect()
    }

    pub fn budget(&self) -> String {
        let (runs, left) = (self.issues.len(), self.usd_left_today);
        let usd = runs as f64 * self.usd_each;
        let cap = if usd > left { "pauses them after" } else { "leaves" };
        format!(
            "Budget: {} of at most ${:.2} and {} tokens each, so ${usd:.2} in all. Today's cap {cap} ${left:.2}.",
            count(runs, "run"),
            self.usd_each,
            grouped(self.tokens_each),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_remote_is_read_in_each_form() {
        for url in [
            "https://github.com/acme/shop.js.git",
            "https://user:token@GitHub.com/acme/shop.js/",
            "git@github.com:acme/shop.js.git",
            "ssh://git@ssh.github.com:443/acme/shop.js",
        ] {
            let remote = Remote::parse("origin", url).unwrap();
            assert_eq!([remote.host, remote.repository], ["github.com", "acme/shop.js"], "{url}");
        }
        for url in ["/srv/shop.git", "https://github.com/acme", "h:a/b/c", "h:../b", "h:a/b?c"] {
            assert_eq!(Remote::parse("origin", url), None, "{url}");
        }
        assert_eq!(closing_line(Some("acme/shop#7")).unwrap(), "Closes acme/shop#7");
        assert_eq!(closing_line(Some("bd-7")), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_form_of_an_address_names_the_same_repository(
            host in r"[a-z]{1,8}\.test",
            repository in "[A-Za-z0-9_-]{1,8}/[A-Za-z0-9_-]{1,8}",
            ending in r"(\.git)?/?",
        ) {
            let starts = ["https://HOST/", "https://a:b@HOST/", "ssh://git@HOST:22/", "git@HOST:"];
            for start in starts {
                let url = format!("{}{repository}{ending}", start.replace("HOST", &host));
                let remote = Remote::parse("origin", &url).map(|it| (it.host, it.repository));
                prop_assert_eq!(remote, Some((host.clone(), repository.clone())));
            }
        }
    }
}
