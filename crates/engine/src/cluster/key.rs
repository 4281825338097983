//! Gives each server the same `secrets.key`, without that ever standing in the database.
//!
//! A server that joins publishes half of a fresh X25519 key, and one that has the key seals it to that.

use std::time::Duration;

use baton_model::{Error, Result};
use ring::agreement::{EphemeralPrivateKey, UnparsedPublicKey, X25519, agree_ephemeral};
use ring::rand::SystemRandom;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use crate::Engine;
use crate::projects::hooks;
use crate::sealing::Key;
use crate::store::{Db, ServerRow, Signal};
use crate::teams::remotes;

const FINGERPRINT: &str = "key";

fn new_half() -> Result<(EphemeralPrivateKey, String)> {
    let private =
        EphemeralPrivateKey::generate(&X25519, &SystemRandom::new()).map_err(Error::unavailable)?;
    let public = hex::encode(private.compute_public_key().map_err(Error::unavailable)?);
    Ok((private, public))
}

fn agree(own: EphemeralPrivateKey, other: &str) -> Result<Key> {
    let other = UnparsedPublicKey::new(&X25519, hex::decode(other).map_err(Error::unavailable)?);
    agree_ephemeral(own, &other, |secret| Key(Sha256::digest(secret).into()))
        .map_err(Error::unavailable)
}

impl Engine {
    pub(super) async fn share_key(&self) -> Result<()> {
        let (own, (private, public)) = (self.0.config.key()?.fingerprint(), new_half()?);
        let mut has_asked = false;
        let (wanted, reply) = loop {
            let mut db = self.0.store.atomic().await?;
            let (wanted, servers) = (db.fact(FINGERPRINT).await?, db.servers().await?);
            let reply = servers
                .iter()
                .find(|it| it.server.id == self.id())
                .and_then(|it| it.key_reply.clone());
            let may_answer = |it: &ServerRow| it.server.id != self.id() && it.key_request.is_none();
            match (wanted, reply) {
                (Some(wanted), Some(reply)) => break (wanted, reply),
                (Some(wanted), None) if wanted != own && servers.iter().any(may_answer) => {
                    if !std::mem::replace(&mut has_asked, true) {
                        db.exchange_key(self.id(), Some(&public), None).await?;
                        db.commit(Some(&Signal::Fleet)).await?;
                    }
                }
                (wanted, _) => {
                    let is_known = wanted.is_some_and(|it| it == own);
                    if !is_known
                        && !self.0.config.takes_new_key
                        && self.is_locked_out(&mut db).await?
                    {
                        db.end_lease(self.id(), i64::MAX).await?;
                        db.commit(Some(&Signal::Fleet)).await?;
                        return Err(Error::invalid(
                            "this data folder's secrets.key does not open the database's secrets. Copy the right one here, or start a server that has it first. If it is lost, --new-key goes on without them",
                        ));
                    }
                    db.set_fact(FINGERPRINT, &own).await?;
                    db.exchange_key(self.id(), None, None).await?;
                    return db.commit(Some(&Signal::Fleet)).await;
                }
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        };
        let (other, sealed) = reply.split_once(' ').unwrap_or_default();
        let key = Key(agree(private, other)?.unseal(FINGERPRINT, sealed)?);
        if key.fingerprint() != wanted {
            return Err(Error::unavailable("another server gave the wrong secrets.key"));
        }
        self.0.config.replace_key(&key)?;
        self.0.store.write_directly().await?.exchange_key(self.id(), None, None).await
    }

    /// Whether there are sealed values, and this server's key opens none of them.
    async fn is_locked_out(&self, db: &mut Db) -> Result<bool> {
        let (key, all) =
            (self.0.config.key()?, db.sealed_values(hooks::SEALED_AS, remotes::SEALED_AS).await?);
        Ok(!all.is_empty()
            && all.iter().all(|(name, sealed)| key.unseal::<IgnoredAny>(name, sealed).is_err()))
    }

    pub(super) async fn hand_over_key(&self, servers: &[ServerRow]) -> Result<()> {
        for row in servers.iter().filter(|it| it.key_reply.is_none() && it.server.id != self.id()) {
            let Some(request) = &row.key_request else { continue };
            let (key, mut db) = (self.0.config.key()?, self.0.store.write_directly().await?);
            if db.fact(FINGERPRINT).await? == Some(key.fingerprint()) {
                let (private, public) = new_half()?;
                let reply =
                    format!("{public} {}", agree(private, request)?.seal(FINGERPRINT, &key.0)?);
                db.answer_key_request(&row.server.id, request, &reply).await?;
            }
        }
        Ok(())
    }
}
