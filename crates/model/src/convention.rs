//! Words at the start of a message that ask for an operation.

use crate::claim::MAX_RESOURCE;
use crate::text::headline;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Convention {
    Claim(String),
    Release(String),
    /// `ACK-CLAIM`: the sender gives way. The rest of its line may say on what, or to whom.
    Yield(String),
    RoleCross,
    /// The rest of its line may name the member.
    Veto(String),
}

impl Convention {
    /// Capitals only, so that prose such as "Release: Friday" is left alone.
    pub fn find(body: &str, sender: &str) -> Option<Self> {
        let line = body.trim_start().lines().next()?;
        let (word, rest) = line.split_at(
            line.find(|c: char| !c.is_ascii_uppercase() && c != '-').unwrap_or(line.len()),
        );
        if rest.starts_with(char::is_alphanumeric) {
            return None;
        }
        let after_colon = rest.trim_start().strip_prefix(':');
        let subject = || unsigned(after_colon.unwrap_or(rest), sender);
        match (word, after_colon) {
            ("CLAIM", Some(_)) => Some(Self::Claim(subject())),
            ("RELEASE", Some(_)) => Some(Self::Release(subject())),
            ("ROLE-CROSS", Some(_)) => Some(Self::RoleCross),
            ("ACK-CLAIM", _) => Some(Self::Yield(subject())),
            ("VETO", _) => Some(Self::Veto(subject())),
            _ => None,
        }
    }
}

/// Without the "— name" that members sign a claim with.
fn unsigned(text: &str, sender: &str) -> String {
    let text = text.trim().trim_end_matches('.');
    let dashes = ["—", "–", " --", " -"];
    let before_name = text.strip_suffix(sender).map(str::trim_end);
    let subject =
        before_name.and_then(|before| dashes.iter().find_map(|dash| before.strip_suffix(dash)));
    headline(subject.unwrap_or(text), MAX_RESOURCE)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Convention::{self, *};

    #[test]
    fn conventions_are_read_as_agents_write_them() {
        let login = || "fix the log-in".to_owned();
        for (body, expected) in [
            ("CLAIM: fix the log-in — ada", Some(Claim(login()))),
            ("\n CLAIM:fix the log-in -- ada.\r\nStarting now", Some(Claim(login()))),
            ("CLAIM : fix the log-in - ada", Some(Claim(login()))),
            ("CLAIM: port to-ada", Some(Claim("port to-ada".into()))),
            ("RELEASE: fix the log-in", Some(Release(login()))),
            ("ACK-CLAIM", Some(Yield(String::new()))),
            ("ACK-CLAIM: fix the log-in — ada", Some(Yield(login()))),
            ("ROLE-CROSS: the tester is away", Some(RoleCross)),
            ("VETO bo: too risky", Some(Veto("bo: too risky".into()))),
            ("Release: Friday", None),
            ("CLAIMS: none", None),
            ("VETOed it", None),
            ("I will CLAIM: it", None),
            ("", None),
        ] {
            assert_eq!(Convention::find(body, "ada"), expected, "{body:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_claim_is_read_with_or_without_its_signature(
            subject in r"\w([\w /]{0,20}\w)?",
            signature in "( (—|–|--|-) ada)?",
            rest in "(\r?\n.*)?",
        ) {
            let body = format!("CLAIM: {subject}{signature}{rest}");
            prop_assert_eq!(Convention::find(&body, "ada"), Some(Claim(subject)));
        }
    }
}
