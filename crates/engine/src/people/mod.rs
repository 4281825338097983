//! Who may come in: accounts, tokens, and signing in.

mod accounts;
mod audit;
mod pace;
mod passes;
mod sign_in;
mod tokens;

use baton_model::access::Caller;
use baton_model::{Error, Result};

pub(crate) use self::passes::Passes;
pub use self::passes::{Credential, Pass};
pub use self::sign_in::Welcome;
pub(crate) use self::tokens::token_for;
use crate::Engine;
use crate::store::{Atomic, Signal};

pub fn new_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(Error::unavailable)?;
    Ok(format!("baton_{}", hex::encode(bytes)))
}

impl Engine {
    /// With its line in the audit log. Every open stream then has its rights checked again.
    pub(crate) async fn commit_rights(
        &self,
        mut db: Atomic,
        by: &Caller,
        project: Option<&str>,
        what: String,
    ) -> Result<()> {
        db.add_deed(self.now(), by.author(), project, what)?;
        let outcome = db.commit(Some(&Signal::Rights)).await;
        self.doubt_passes();
        outcome
    }
}
