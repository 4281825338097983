//! Tells a refused key and a spent quota from other failures. Most CLIs say which only in prose.

use std::sync::LazyLock;

use baton_model::runtime::Runtime;
use baton_model::text::headline;
use regex::Regex;

use super::Ending;

/// Seconds that are better waited with no process.
pub const LONG_WAIT: u64 = 20;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static SIGNED_OUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b401\b|unauthori[sz]ed|unauthenticated|authentication[ _](failed|error|required)|(invalid|incorrect|missing|no) (x-)?api[ _-]key|api key (is missing|not valid)|not (logged|signed) in|no models available",
    )
});
static LIMITED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b429\b|rate[ _]?limit|usage ?limit|quota|resource.exhausted|too many requests|hit your .*limit",
    )
});
/// Places in a stack trace, and a full disk.
static LOOKALIKES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)[\w/](\.[a-z]+|/\w+)(:\d+)+|line \d+|dis[ck] quota"));
static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(?:retry|retrying|try again|resets?) (?:in|after) ~?((?:[\d.]+ ?[a-z]+,? ?)+)")
});
static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d+(?:\.\d+)?) ?(ms|mil|[dhms])"));

pub fn not_installed(runtime: Runtime) -> String {
    match runtime.cli() {
        Some(cli) => format!(
            "{} is not installed, or `{runtime}` is not on the PATH. Install it with `npm install -g {}`.",
            runtime.title(),
            cli.package
        ),
        None => "The member's program is not installed, or is not on the PATH.".to_owned(),
    }
}

pub fn not_signed_in(runtime: Runtime) -> String {
    let remedy = runtime.cli().map_or(
        "Set its key, or sign in and let it read that with `baton project set --allow-read`",
        |cli| cli.sign_in,
    );
    format!("{} is not signed in, or its key was refused. {remedy}.", runtime.title())
}

pub fn recognize(runtime: Runtime, error: &str) -> Option<Ending> {
    let words = LOOKALIKES.replace_all(error, "");
    if SIGNED_OUT.is_match(&words) {
        return Some(Ending::Unusable(not_signed_in(runtime)));
    }
    LIMITED
        .is_match(&words)
        .then(|| Ending::Limited { seconds: wait(error), detail: headline(error, 200) })
}

fn wait(error: &str) -> Option<u64> {
    let span = WAIT.captures(error)?[1].to_lowercase();
    let part = |part: regex::Captures| {
        let unit = match &part[2] {
            "d" => 86_400.0,
            "h" => 3600.0,
            "m" => 60.0,
            "s" => 1.0,
            _ => 0.001,
        };
        part[1].parse().unwrap_or(0.0) * unit
    };
    Some(PART.captures_iter(&span).map(part).sum::<f64>().ceil() as u64)
}

/// From now until a Unix time.
pub fn seconds_until(time: u64) -> u64 {
    time.saturating_sub(std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_quota_is_recognized_with_its_wait() {
        for (error, expected) in [
            ("429 Too Many Requests", None),
            ("Quota exceeded. Please retry in 34.2s.", Some(35)),
            ("Your quota will reset after 2h3m4s.", Some(7384)),
            ("You have hit your usage limit. Try again in 1 day 2 hours.", Some(93_600)),
            ("rate_limit. Retrying after 1500ms...", Some(2)),
        ] {
            let found = recognize(Runtime::Pi, error);
            assert!(
                matches!(found, Some(Ending::Limited { seconds, .. }) if seconds == expected),
                "{error}: {found:?}"
            );
        }
        for error in [
            "500 after 14290 tokens",
            "at index.js:401:15",
            "node:internal/fs:429:1",
            "Disk quota exceeded",
        ] {
            assert_eq!(recognize(Runtime::Pi, error), None, "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_wait_is_the_sum_of_its_parts(hours in 0..99_u64, minutes in 0..60_u64, seconds in 0..60_u64) {
            for span in [format!("{hours}h{minutes}m{seconds}s"), format!("{hours} hours {minutes} minutes {seconds} seconds")] {
                prop_assert_eq!(wait(&format!("Try again in {span}.")), Some(hours * 3600 + minutes * 60 + seconds));
            }
        }
    }
}
