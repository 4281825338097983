//! People with names of their own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::{Access, BATON, OWNER, Rights, WATCHDOG};
use crate::{Error, Millis, Result, text};

pub const SHORTEST_PASSWORD: usize = 12;
const LONGEST_PASSWORD: usize = 1000;
pub const MAX_APPROVERS: usize = 100;

words! {
    SignIn, "way to sign in" {
        NotYet = "not yet",
        Password = "password",
        Provider = "single sign-on",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub name: String,
    #[serde(flatten)]
    pub rights: Rights,
    pub signs_in: SignIn,
    pub created_at: Millis,
}

/// Sets what an account may do, and makes the account if need be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// For single sign-on, their email address.
    pub name: String,
    /// Absent, to take it away.
    pub access: Option<Access>,
    /// Absent for all projects.
    pub project: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Invitation {
    pub name: String,
    /// Lets them choose a password, once and within a week. Absent for an account that was there.
    pub url: Option<String>,
}

// No `Debug`, to keep them out of logs.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct PasswordChange {
    pub old: String,
    pub new: String,
}

/// In lower case, so that two people cannot have names that read the same.
pub fn account_name(typed: &str) -> Result<String> {
    let name = typed.trim().to_lowercase();
    text::check_filled("an account's name", &name, 254)?;
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|it| it.is_alphanumeric() || "@.+-_'".contains(it));
    match (is_plain, [OWNER, BATON, WATCHDOG].contains(&name.as_str())) {
        (true, false) => Ok(name),
        (false, _) => Err(Error::invalid(
            "an account's name is an email address, or letters and digits with . - or _",
        )),
        (_, true) => Err(Error::invalid(format!("Baton keeps the name '{name}' for itself"))),
    }
}

pub fn check_password(password: &str) -> Result<()> {
    match (SHORTEST_PASSWORD..=LONGEST_PASSWORD).contains(&password.chars().count()) {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "a password has from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters"
        ))),
    }
}

/// Who has to approve work, and how many of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Quorum {
    /// With none, any operator counts.
    pub approvers: Vec<String>,
    pub needed: u32,
}

impl Quorum {
    /// Nothing, where one approval by anyone will do.
    pub fn of(approvers: &[String], needed: Option<u32>) -> Option<Self> {
        let mut approvers = Vec::from_iter(approvers.iter().map(|it| it.trim().to_lowercase()));
        approvers.sort();
        approvers.dedup();
        let needed = needed.unwrap_or(1);
        (needed != 1 || !approvers.is_empty()).then_some(Self { approvers, needed })
    }

    pub fn validate(&self) -> Result<()> {
        let named = self.approvers.iter().filter(|it| *it != OWNER);
        named.map(|it| account_name(it)).try_for_each(|it| it.map(drop))?;
        let most = if self.approvers.is_empty() { MAX_APPROVERS } else { self.approvers.len() };
        match self.needed as usize {
            _ if most > MAX_APPROVERS => {
                Err(Error::invalid(format!("there can be at most {MAX_APPROVERS} approvers")))
            }
            needed if (1..=most).contains(&needed) => Ok(()),
            _ => Err(Error::invalid(format!(
                "the number of approvals is at least 1, and at most that of the approvers ({most})"
            ))),
        }
    }

    pub fn counts(&self, name: &str) -> bool {
        self.approvers.is_empty() || self.approvers.iter().any(|it| it == name)
    }

    /// What it still lacks, in words.
    pub fn lack(&self, given: &[String]) -> Option<String> {
        let have = given.iter().filter(|it| self.counts(it)).count() as u32;
        let missing = self.needed.checked_sub(have).filter(|&it| it > 0)?;
        let left = self.approvers.iter().filter(|it| !given.contains(it)).map(String::as_str);
        let number = text::count(missing, if have > 0 { "more approval" } else { "approval" });
        Some(match Vec::from_iter(left) {
            anyone if anyone.is_empty() => number,
            all if all.len() == missing as usize => {
                format!("the approval of {}", all.join(" and "))
            }
            some => format!("{number} from {}", some.join(" or ")),
        })
    }
}
