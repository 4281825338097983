//! Finding out whose a token is, on every request, and noticing when it no longer holds.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use baton_model::access::{Caller, Token};
use baton_model::error::Code;
use baton_model::{Error, Millis, Result};
use tokio::sync::watch;

use super::pace::Pace;
use crate::Engine;
use crate::store::hash;

const USE_NOTED_EVERY: Millis = 60_000;
const REMEMBERED: usize = 20_000;

/// The hash of a token, which is also what a browser's session holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Credential(pub(super) String);

impl Credential {
    pub fn of(secret: &str) -> Self {
        Self(hash(secret))
    }

    pub fn id(&self) -> &str {
        self.0.get(..16).unwrap_or_default()
    }
}

/// A token that was good when it was last looked up.
#[derive(Debug)]
pub struct Pass {
    pub credential: Credential,
    pub caller: Caller,
    expires_at: Millis,
    used_at: AtomicI64,
    /// For a process that Baton started.
    pace: Option<Arc<Pace>>,
    /// How many changes there had been before that.
    changes: (u64, u64),
}

#[derive(Default)]
pub(crate) struct Passes {
    known: parking_lot::RwLock<HashMap<Credential, Arc<Pass>>>,
    changes: watch::Sender<u64>,
    /// The minute in which expired ones were last removed.
    pub(super) swept: AtomicI64,
}

impl Engine {
    pub(crate) fn doubt_passes(&self) {
        self.0.passes.changes.send_modify(|count| *count += 1);
    }

    fn changes(&self) -> (u64, u64) {
        (*self.0.passes.changes.borrow(), *self.0.echoes.members.borrow())
    }

    pub async fn authenticate(&self, credential: &Credential) -> Result<Arc<Pass>> {
        let (pass, now) = (self.pass(credential).await?, self.now());
        pass.pace.iter().try_for_each(|pace| pace.admit())?;
        let is_due = |last: Millis| (now - last >= USE_NOTED_EVERY).then_some(now);
        if pass.caller.attempt().is_none()
            && pass.used_at.fetch_update(Ordering::Relaxed, Ordering::Relaxed, is_due).is_ok()
        {
            let (store, hash) = (self.0.store.clone(), credential.0.clone());
            tokio::spawn(async move { store.write_directly().await?.note_use(&hash, now).await });
        }
        Ok(pass)
    }

    async fn pass(&self, credential: &Credential) -> Result<Arc<Pass>> {
        let changes = self.changes();
        let holds = |it: &&Arc<Pass>| {
            it.changes.0 == changes.0
                && (it.changes.1 == changes.1 || !matches!(it.caller, Caller::Member { .. }))
        };
        let known = self.0.passes.known.read().get(credential).filter(holds).cloned();
        let pass = match known.filter(|_| self.hears_others()) {
            Some(pass) => pass,
            None => Box::pin(self.look_up(credential, changes)).await?,
        };
        match pass.expires_at > self.now() {
            true => Ok(pass),
            false => Err(Error::unauthenticated("the token has expired")),
        }
    }

    async fn look_up(&self, credential: &Credential, changes: (u64, u64)) -> Result<Arc<Pass>> {
        let unknown = || {
            Error::unauthenticated(
                "the token is not valid; it may have been revoked, and a member's ends with its attempt",
            )
        };
        let mut db = self.0.store.read().await?;
        let Token { holder: mut caller, expires_at, used_at, .. } =
            db.token(&credential.0).await?.ok_or_else(unknown)?;
        if let Caller::Person(person) = &mut caller
            && let Some(name) = &person.account
        {
            person.rights =
                person.rights.meet(&db.account(name).await?.ok_or_else(unknown)?.rights);
        }
        let (expires_at, used_at) =
            (expires_at.unwrap_or(Millis::MAX), used_at.unwrap_or(0).into());
        let is_paced =
            matches!(caller, Caller::Member { .. }) && db.ends_with_process(&credential.0).await?;
        let mut known = self.0.passes.known.write();
        let pace = is_paced
            .then(|| known.get(credential).and_then(|it| it.pace.clone()).unwrap_or_default());
        let pass = Arc::new(Pass {
            credential: credential.clone(),
            caller,
            expires_at,
            used_at,
            pace,
            changes,
        });
        if known.len() >= REMEMBERED {
            known.clear();
        }
        known.insert(credential.clone(), pass.clone());
        Ok(pass)
    }

    /// Returns once it is revoked or has expired, or its rights are no longer the same.
    pub async fn lapse(&self, pass: &Pass) -> Error {
        let (mut rights, mut members) =
            (self.0.passes.changes.subscribe(), self.0.echoes.members.subscribe());
        loop {
            match self.pass(&pass.credential).await {
                Ok(now) if now.caller != pass.caller => {
                    return Error::forbidden("your access has changed; ask again");
                }
                Err(error) if error.code == Code::Unauthenticated => return error,
                _ => {}
            }
            let left = self.sleep_towards(pass.expires_at).max(Duration::from_millis(100));
            tokio::select! {
                _ = rights.changed() => {}
                _ = members.changed(), if matches!(pass.caller, Caller::Member { .. }) => {}
                () = tokio::time::sleep(left), if pass.expires_at < Millis::MAX => {}
            }
        }
    }
}
