//! What Baton suggests for a repository, which runs only once the owner has accepted it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::chain::Writing;
use crate::github::Remote;

/// The form of `.baton/settings.yaml`. It cannot loosen confinement or raise a cap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(rename = "Recipe")]
pub struct Recipe {
    #[serde(alias = "setup", alias = "set-up", deserialize_with = "command")]
    pub set_up: String,
    #[serde(deserialize_with = "crate::team::lists::lines")]
    pub checks: Vec<String>,
    #[serde(alias = "copy", deserialize_with = "crate::team::lists::lines")]
    pub copies: Vec<String>,
    #[serde(deserialize_with = "command")]
    pub preview: String,
}
keys_in_any_case!(Recipe, "settings such as set_up, checks, copies and preview");

/// A key with nothing after it is none.
fn command<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    pub recipe: Recipe,
    /// The teams and roles in `.baton/`, whole, since they too hold commands.
    pub files: Vec<Writing>,
    /// Names all of the above, so that only what was seen is accepted.
    pub digest: String,
    pub is_accepted: bool,
    /// Where pull requests could go.
    pub github: Option<Remote>,
}

impl Proposal {
    /// Each part of its recipe, with a label.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let Recipe { set_up, checks, copies, preview } = self.recipe.clone();
        let all = [("Set-up", set_up)].into_iter();
        let all = all.chain(checks.into_iter().map(|it| ("Check", it)));
        let all =
            all.chain(copies.into_iter().map(|it| ("Copy", it))).chain([("Preview", preview)]);
        all.filter(|it| !it.1.is_empty()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.lines().is_empty() && self.files.is_empty()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub digest: String,
}
